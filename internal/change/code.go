package change

// Code names a kind of finding. The codes are stable, and docs/review.md describes each.
type Code string

// The codes. Every Kind but TypeChanged is one too.
const (
	RequiredColumnAdded Code = "REQUIRED_COLUMN_ADDED"
	ColumnsReordered    Code = "COLUMNS_REORDERED"

	TypeWidened        Code = "TYPE_WIDENED"
	TypeNarrowed       Code = "TYPE_NARROWED"
	TypeIncompatible   Code = "TYPE_INCOMPATIBLE"
	NullsAllowed       Code = "NULLS_ALLOWED"
	NullsForbidden     Code = "NULLS_FORBIDDEN"
	LogicalTypeChanged Code = "LOGICAL_TYPE_CHANGED"
	AvroIncompatible   Code = "AVRO_INCOMPATIBLE"

	KeyDropped     Code = "KEY_DROPPED"
	MeaningUnknown Code = "MEANING_UNKNOWN"

	DeliveryLater     Code = "DELIVERY_LATER"
	RetentionShorter  Code = "RETENTION_SHORTER"
	AccessNarrowed    Code = "ACCESS_NARROWED"
	ConstraintDropped Code = "CONSTRAINT_DROPPED"
	ContractDropped   Code = "CONTRACT_DROPPED"

	VersionNotRaised Code = "VERSION_NOT_RAISED"
	NoticeTooShort   Code = "NOTICE_TOO_SHORT"
	NotUnderstood    Code = "NOT_UNDERSTOOD"
	UnknownName      Code = "UNKNOWN_NAME"
)

// Codes gives the purpose of each code in a line.
var Codes = map[Code]string{
	Code(ColumnAdded):    "A column is added.",
	RequiredColumnAdded:  "A column is added that every writer must fill.",
	Code(ColumnRemoved):  "A column is removed.",
	Code(ColumnRenamed):  "A column is renamed.",
	ColumnsReordered:     "The columns are in a new order.",
	Code(DatasetAdded):   "A dataset is added.",
	Code(DatasetRemoved): "A dataset is removed.",
	Code(DatasetRenamed): "A dataset is renamed.",
	TypeWidened:          "The new type holds every old value.",
	TypeNarrowed:         "Values may round, overflow or be cut.",
	TypeIncompatible:     "The new type is of another family, or the two cannot be compared.",
	NullsAllowed:         "A column may now be null.",
	NullsForbidden:       "A column may no longer be null, or be left out.",
	LogicalTypeChanged:   "An Avro logical type changes, which a registry does not check.",
	AvroIncompatible:     "An Avro schema fails its compatibility mode.",
	Code(GrainChanged):   "What one row stands for changes.",
	KeyDropped:           "A primary key, unique key or uniqueness test is lost.",
	Code(MeaningChanged): "An expression, constant, filter or join changes.",
	MeaningUnknown:       "A definition changes, and the two cannot be compared.",
	Code(DataRestated):   "Stored values or rows are rewritten.",
	DeliveryLater:        "Data arrives later or less often.",
	RetentionShorter:     "Data is kept for less time.",
	AccessNarrowed:       "Fewer may read the data.",
	ConstraintDropped:    "A constraint or quality rule is dropped.",
	ContractDropped:      "A contract is dropped or retired.",
	Code(PromiseChanged): "Another promise is weakened.",
	VersionNotRaised:     "A contract or public model breaks without a new major version.",
	NoticeTooShort:       "A contract or public model breaks with less notice than the configured period.",
	NotUnderstood:        "A statement or file was not understood.",
	UnknownName:          "A table or column is not known.",
}
