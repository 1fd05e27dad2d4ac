package lineage

import (
	"iter"
	"time"
)

// Declaration is a statement about the estate, made at one time by OpenLineage, dbt, a catalog,
// a BI tool or a file of DDL.
type Declaration struct {
	// Source names the kind of record, such as "openlineage" or "dbt-manifest".
	Source string
	// At is the event's own time. It is zero for a file that has none.
	At  time.Time
	Run *Run
	// Content is stored once, however many runs repeat it. Keep out of it what changes with every run.
	Content Content
}

// Content is what a declaration states. Any of its parts may be absent.
type Content struct {
	Consumer *Consumer `json:"consumer,omitempty"`
	Datasets []Dataset `json:"datasets,omitempty"`
	Script   *Script   `json:"script,omitempty"`
	Account  *Account  `json:"account,omitempty"`
	Coverage *Coverage `json:"coverage,omitempty"`
	Naming   *Naming   `json:"naming,omitempty"`
	Expired  *Expired  `json:"expired,omitempty"`
	// Listed names a scope that has been listed in full. A consumer or dataset of that scope ends if
	// it was last declared before this time. Report it after the members, with the same time.
	Listed string `json:"listed,omitempty"`
}

type RunState string

// The run states, as OpenLineage spells them.
const (
	RunStart    RunState = "START"
	RunRunning  RunState = "RUNNING"
	RunComplete RunState = "COMPLETE"
	RunAbort    RunState = "ABORT"
	RunFail     RunState = "FAIL"
	RunOther    RunState = "OTHER"
)

type Run struct {
	ID    string
	State RunState
	// QueryID is the warehouse's id of a statement that the run sent, and QuerySource that warehouse.
	QueryID, QuerySource string
}

// DatasetName identifies a table, view, topic or file, as one source spelled it.
type DatasetName struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// ConsumerName identifies a declared consumer. Its namespace is unrelated to those of datasets.
type ConsumerName struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// EntityKind is a kind of thing that can consume a column.
type EntityKind string

// The kinds of entity, as the API spells them.
const (
	KindDataset     EntityKind = "DATASET"
	KindJob         EntityKind = "JOB"
	KindDashboard   EntityKind = "DASHBOARD"
	KindApplication EntityKind = "APPLICATION"
	KindReader      EntityKind = "READER"
)

// Consumer is a declared job, dashboard or application, and what it reads and writes.
// An empty field states nothing, and leaves what was stated before.
type Consumer struct {
	ConsumerName
	Kind EntityKind `json:"kind"`
	// Label is shown in place of a Name that is an opaque id.
	Label string `json:"label,omitempty"`
	// Tool is the program that runs it, in lower case: "dbt", "airflow", "spark", "powerbi".
	Tool   string  `json:"tool,omitempty"`
	URL    string  `json:"url,omitempty"`
	Owners []Owner `json:"owners,omitempty"`
	// Tier is its importance, from 1, the highest.
	Tier int `json:"tier,omitempty"`
	// Keys are the ids by which tags and comments name it, such as a dbt node id.
	Keys   []string      `json:"keys,omitempty"`
	Parent *ConsumerName `json:"parent,omitempty"`
	// Scope is the listing that it belongs to. See Content.Listed.
	Scope string `json:"scope,omitempty"`
	// Routine is set, to the exact name, when this stands for a function or policy of which only the tables are known.
	Routine string `json:"routine,omitempty"`
	// Upkeep marks a test or monitor of what it reads.
	Upkeep bool `json:"upkeep,omitempty"`
	// Target is the environment that it was built for, such as a dbt target.
	Target string `json:"target,omitempty"`
	// Exports is set when it takes a copy out of sight, as a BI extract does.
	Exports bool `json:"exports,omitempty"`

	Inputs  []Input  `json:"inputs,omitempty"`
	Outputs []Output `json:"outputs,omitempty"`
	Queries []Query  `json:"queries,omitempty"`
	// Incomplete is set when the producer says that it failed to work out some of the lineage.
	Incomplete bool    `json:"incomplete,omitempty"`
	Cleared    []Field `json:"cleared,omitempty"`
	// Properties keeps what else the source says, by its own names.
	Properties map[string]string `json:"properties,omitempty"`
}

// Field names a part of a consumer or dataset that can be withdrawn.
type Field string

// The fields that can be withdrawn.
const (
	FieldOwners  Field = "owners"
	FieldColumns Field = "columns"
	FieldAliases Field = "aliases"
	FieldQueries Field = "queries"
	FieldLineage Field = "lineage"
)

type Input struct {
	DatasetName
	// Columns are those that it is known to use.
	Columns []ColumnUse `json:"columns,omitempty"`
	// Exhaustive is set when it uses no other column. Otherwise it may use any.
	Exhaustive bool `json:"exhaustive,omitempty"`
	// Star is set when it takes every column.
	Star bool `json:"star,omitempty"`
}

// ColumnUse is a column, and how it is used. No Uses means that the source does not say.
type ColumnUse struct {
	Name string `json:"name"`
	Uses Uses   `json:"uses,omitempty"`
}

type Output struct {
	DatasetName
	Lineage *Lineage `json:"lineage,omitempty"`
}

type Lineage struct {
	// Explicit is set when Inputs, and the datasets named below, are all that it is made from.
	// Otherwise any input of the job may feed it.
	Explicit bool          `json:"explicit,omitempty"`
	Inputs   []DatasetName `json:"inputs,omitempty"`
	// Columns gives the sources of its columns. A column that is left out has unknown sources.
	Columns []ColumnLineage `json:"columns,omitempty"`
	// Rows are the columns that bear on the dataset as a whole.
	Rows []SourceColumn `json:"rows,omitempty"`
	// Copies pass every column through under its own name, those in Except aside.
	Copies []Copy `json:"copies,omitempty"`
	// Partition is set when the dataset is a part of those that it copies, so that their readers read it too.
	Partition bool `json:"partition,omitempty"`
	// StatesFilters is set when the producer reports the columns that only filter or join.
	StatesFilters bool `json:"statesFilters,omitempty"`
}

// Sources yields the sources of its rows, and then those of each column.
func (l *Lineage) Sources() iter.Seq[SourceColumn] {
	return func(yield func(SourceColumn) bool) {
		for _, source := range l.Rows {
			if !yield(source) {
				return
			}
		}
		for _, column := range l.Columns {
			for _, source := range column.Sources {
				if !yield(source) {
					return
				}
			}
		}
	}
}

type ColumnLineage struct {
	Name    string         `json:"name"`
	Sources []SourceColumn `json:"sources,omitempty"`
}

// SourceColumn is a column that another column, or a dataset's rows, depend on.
type SourceColumn struct {
	DatasetName
	Column string `json:"column"`
	Uses   Uses   `json:"uses,omitempty"`
}

// Copy is a dataset whose columns pass through unchanged.
type Copy struct {
	DatasetName
	Except []string `json:"except,omitempty"`
}

// Query is SQL that a consumer runs, or that defines a view.
type Query struct {
	SQL       string `json:"sql"`
	Namespace string `json:"namespace"`
	// Dialect overrides the warehouse's.
	Dialect string `json:"dialect,omitempty"`
	// Database and Schema complete short names. They are exact and bare.
	Database string `json:"database,omitempty"`
	Schema   string `json:"schema,omitempty"`
	// Into is the dataset that a plain SELECT fills.
	Into *DatasetName `json:"into,omitempty"`
	// Logged is set for SQL that was run rather than written as code.
	// Its literals and comments are removed before it is stored.
	Logged bool `json:"logged,omitempty"`
	// Digest stands for the removed literals. It is filled in when they are removed.
	Digest string `json:"digest,omitempty"`
}

// Dataset is what a source says about a dataset. An empty field states nothing.
type Dataset struct {
	DatasetName
	View bool `json:"view,omitempty"`
	// Temporary datasets are folded into the edges through them.
	Temporary bool     `json:"temporary,omitempty"`
	Columns   []Column `json:"columns,omitempty"`
	// Complete is set when Columns is the whole list, in order, so that any other column is gone.
	Complete bool `json:"complete,omitempty"`
	// Keys are its primary and unique keys.
	Keys        [][]string    `json:"keys,omitempty"`
	Description string        `json:"description,omitempty"`
	Owners      []Owner       `json:"owners,omitempty"`
	Tier        int           `json:"tier,omitempty"`
	Aliases     []DatasetName `json:"aliases,omitempty"`
	// Definition is a view's SELECT, or its whole CREATE statement.
	Definition *Query `json:"definition,omitempty"`
	// Lineage is stated with no job, as for a view or a BI model.
	Lineage *Lineage `json:"lineage,omitempty"`
	// Change is ChangeCreate, ChangeDrop, ChangeTruncate or ChangeRename.
	Change      ChangeKind   `json:"change,omitempty"`
	RenamedFrom *DatasetName `json:"renamedFrom,omitempty"`
	// Publications are the publications and shares that send it elsewhere.
	Publications []string `json:"publications,omitempty"`
	// Unlogged says which of its reads the warehouse's logs leave out, and how to see them or rule them out.
	Unlogged string `json:"unlogged,omitempty"`
	// Scope is the listing that it belongs to. See Content.Listed.
	Scope   string  `json:"scope,omitempty"`
	Cleared []Field `json:"cleared,omitempty"`
	// Properties keeps what else the source says, by its own names.
	Properties map[string]string `json:"properties,omitempty"`
}

// Script is the DDL of one file, in order.
type Script struct {
	Namespace string       `json:"namespace"`
	Parts     []ScriptPart `json:"parts"`
	// Scope is set when the script lists all of some kind that a warehouse has, such as its policies. The constraints,
	// triggers, routines, policies and shares that an earlier script of that scope gave, and this one does not, are gone.
	Scope string `json:"scope,omitempty"`
}

// ScriptPart is a stretch of a script that runs in one database.
type ScriptPart struct {
	// Database is exact and bare. It is empty where the file does not say.
	Database string `json:"database,omitempty"`
	SQL      string `json:"sql"`
	// Digest stands for the removed literals: an entry for each line of SQL, with commas between. It is filled in when they are removed.
	Digest string `json:"digest,omitempty"`
}

// Account is what a warehouse says about one of its principals.
type Account struct {
	Warehouse string `json:"warehouse"`
	// Name is as the logs spell it. With SearchPath, an empty one stands for every principal.
	Name        string `json:"name,omitempty"`
	DisplayName string `json:"displayName,omitempty"`
	Email       string `json:"email,omitempty"`
	// Service is set when the warehouse says that no person is behind it.
	Service bool `json:"service,omitempty"`
	// SearchPath is its default in Database, or in every database if that is empty.
	SearchPath []string `json:"searchPath,omitempty"`
	Database   string   `json:"database,omitempty"`
}

// SubjectProperty starts the name of a property of a topic that holds one subject of a schema registry. The subject's name follows.
const SubjectProperty = "registry subject "

// DynamicProperty is set among the properties of a table that the warehouse keeps filled from a query.
const DynamicProperty = "IS_DYNAMIC"
