package change

// Code names a kind of finding. The codes are stable, and docs/reference/review.md describes each.
type Code string

// Rule is all that a review knows of a code. Whom a change reaches follows from its Kind.
type Rule struct {
	Purpose string
	// Message words a change that has no Message of its own. In it, {name} is the dataset or column, {from} and {to} are the
	// change's, {detail} is ": FROM becomes TO", and {risk} is what may happen to values of another type.
	Message string
	// Consequence completes "It reads orders.tax, ...", and may hold {risk} too.
	Consequence string
	// Advice is the next step, in place of the usual one for the change's Kind.
	Advice   string
	Severity Severity
	// Upgrade is ConsumersFirst unless it is set.
	Upgrade Upgrade
	// AlwaysBreaks and AlwaysNeedsReview hold whoever the consumers are.
	AlwaysBreaks, AlwaysNeedsReview bool
	// ChangesValues is set when those who read it get other values, and no error.
	ChangesValues bool
}

// Severity decides the step of a semantic version that a change calls for.
type Severity uint8

const (
	Incompatible Severity = iota
	// Additive changes hurt only in the ways that are looked for, so gaps in the logs do not count against them.
	Additive
	DataOnly
	Unclassified
)

// The codes that any format may give. Every Kind but TypeChanged is one too.
const (
	RequiredColumnAdded Code = "REQUIRED_COLUMN_ADDED"
	ColumnsReordered    Code = "COLUMNS_REORDERED"

	ColumnReplaced Code = "COLUMN_REPLACED"

	PartitioningChanged Code = "PARTITIONING_CHANGED"
	ProtocolUpgraded    Code = "PROTOCOL_UPGRADED"
	Unreadable          Code = "UNREADABLE"

	TypeWidened      Code = "TYPE_WIDENED"
	TypeNarrowed     Code = "TYPE_NARROWED"
	TypeIncompatible Code = "TYPE_INCOMPATIBLE"
	NullsAllowed     Code = "NULLS_ALLOWED"
	NullsForbidden   Code = "NULLS_FORBIDDEN"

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

var CommonCodes = map[Code]Rule{
	Code(ColumnAdded): {Purpose: "A column is added.", Message: "{name} is added.", Severity: Additive, Upgrade: AnyOrder},
	RequiredColumnAdded: {Purpose: "A column is added that every writer must fill.", Message: "{name} is added, and is required with no default.",
		Upgrade: ProducersFirst},
	Code(ColumnRemoved): {Purpose: "A column is removed.", Message: "{name} is removed."},
	Code(ColumnRenamed): {Purpose: "A column is renamed.", Message: "{name} is renamed to {to}.", Upgrade: Together},
	ColumnsReordered: {Purpose: "The columns are in a new order.", Message: "The columns of {name} are in a new order.",
		Severity: Additive, Upgrade: AnyOrder},
	ColumnReplaced: {Purpose: "A column keeps its name and gets another id, so it loses the values that it had.", ChangesValues: true, AlwaysNeedsReview: true,
		Message: "{name} is another column under the same name, and has none of the old one's values.", Upgrade: Together,
		Advice: "Keep the old column, or give the new one a name of its own."},
	PartitioningChanged: {Purpose: "A table is partitioned in another way.", Message: "The partitioning of {name} changes{detail}.", AlwaysNeedsReview: true,
		Advice: "Check the jobs that overwrite whole partitions, and the queries that count on skipping some.", Severity: DataOnly, Upgrade: AnyOrder},
	ProtocolUpgraded: {Purpose: "A table comes to need a feature that an older engine lacks.", Message: "{name} can be used only by an engine that supports {to}.",
		AlwaysNeedsReview: true, Consequence: "which an older engine can no longer read", Advice: "Check the version of each engine first: this can seldom be undone."},
	Unreadable: {Purpose: "One schema cannot read the other's data, and nothing refuses the change.", Message: "Nothing refuses this change to {name}, but {to}.",
		AlwaysNeedsReview: true, Consequence: "which it may be unable to decode", Advice: "Upgrade in the order given, or publish the new schema as a new dataset."},

	Code(DatasetAdded):   {Purpose: "A dataset is added.", Message: "{name} is added.", Severity: Additive, Upgrade: AnyOrder},
	Code(DatasetRemoved): {Purpose: "A dataset is removed.", Message: "{name} is removed."},
	Code(DatasetRenamed): {Purpose: "A dataset is renamed.", Message: "{name} is renamed to {to}.", Upgrade: Together},

	TypeWidened: {Purpose: "The new type holds every old value.", Message: "{name} widens from {from} to {to}.", Severity: Additive},
	TypeNarrowed: {Purpose: "Values may round, overflow or be cut.", Message: "{name} narrows from {from} to {to}: {risk}.",
		Consequence: "where {risk}", Upgrade: ProducersFirst},
	TypeIncompatible: {Purpose: "The new type is of another family, or the two cannot be compared.",
		Message: "{name} changes from {from} to {to}: {risk}.", Consequence: "where {risk}", Upgrade: Together},
	NullsAllowed:   {Purpose: "A column may now be null.", Message: "{name} may now be null.", Consequence: "which may now be null"},
	NullsForbidden: {Purpose: "A column may no longer be null, or be left out.", Message: "{name} must now have a value.", Upgrade: ProducersFirst},

	Code(GrainChanged):   {Purpose: "What one row stands for changes.", Message: "The grain of {name} changes{detail}."},
	KeyDropped:           {Purpose: "A primary key, unique key or uniqueness test is lost.", Message: "{name} is no longer known to be unique by {from}."},
	Code(MeaningChanged): {Purpose: "An expression, constant, filter or join changes.", Message: "The meaning of {name} changes{detail}."},
	MeaningUnknown: {Purpose: "A definition changes, and the two cannot be compared.",
		Message:     "The definition of {name} changes in a way that could not be compared.",
		Consequence: "whose definition changes in a way that could not be compared", Severity: Unclassified, Upgrade: AnyOrder},
	Code(DataRestated): {Purpose: "Stored values or rows are rewritten.", Message: "The data of {name} is rewritten{detail}.",
		Severity: DataOnly, Upgrade: AnyOrder},

	DeliveryLater:        {Purpose: "Data arrives later or less often.", Message: "{name} is delivered later{detail}.", Consequence: "which arrives later"},
	RetentionShorter:     {Purpose: "Data is kept for less time.", Message: "{name} is kept for less time{detail}.", Consequence: "which holds less history"},
	AccessNarrowed:       {Purpose: "Fewer may read the data.", Message: "Access to {name} narrows{detail}.", Consequence: "to which access narrows"},
	ConstraintDropped:    {Purpose: "A constraint or quality rule is dropped.", Message: "{name} loses a constraint{detail}."},
	ContractDropped:      {Purpose: "A contract is dropped or retired.", Message: "{name} loses its contract."},
	Code(PromiseChanged): {Purpose: "Another promise is weakened.", Message: "A promise about {name} is weakened{detail}."},

	VersionNotRaised: {Purpose: "A contract or public model breaks without a new major version."},
	NoticeTooShort:   {Purpose: "A contract or public model breaks with less notice than the configured period."},
	NotUnderstood:    {Purpose: "A statement or file was not understood."},
	UnknownName:      {Purpose: "A table or column is not known."},
}
