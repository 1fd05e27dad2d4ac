package analyzer

import (
	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/ast"
)

// Result is the analysis of a text: one entry for each statement in it, in order.
// Statements inside blocks and routine bodies are listed in place.
// It is plain data, so it can be stored.
type Result struct {
	Statements []Statement `json:"statements,omitempty"`
}

// Status says how much of a statement was understood.
type Status uint8

// The statuses, best first.
const (
	// Complete statements were parsed and bound in full.
	Complete Status = iota
	// Partial statements were parsed, and Gaps says what could not be bound.
	Partial
	// Failed statements were not parsed. Tables and Reads hold what the tokens suggest.
	Failed
)

// Statement is what one statement reads, writes and changes.
// Its parts name tables by their index in Tables.
type Statement struct {
	Status Status `json:"status,omitempty"`
	// Line and Column, from 1, are where the statement starts in the text.
	Line   int `json:"line,omitempty"`
	Column int `json:"column,omitempty"`
	// Routine names the function, procedure, task, policy or trigger whose body holds the statement.
	// Such a statement is being defined, and does not run. Every routine gives at least one.
	Routine Name `json:"routine,omitempty"`
	// RoutineKind is Function, Procedure, Task, Policy or Trigger. A trigger, or a policy that is put on a table, has that table
	// first in the Tables of its first statement. Its name is unique only together with that table's.
	RoutineKind catalog.Kind `json:"routineKind,omitempty"`
	// Signature tells the routine from others of its name.
	Signature string `json:"signature,omitempty"`
	// Guarded is set in a branch of a script, which may not have run.
	Guarded bool `json:"guarded,omitempty"`
	// Holes is set when some of its names are not known until run time. Changes and Writes may then lack some.
	Holes bool `json:"holes,omitempty"`
	// RowFields are the columns that a routine uses of whichever table it is put on: the fields of NEW and OLD.
	// "*" is the whole row.
	RowFields []string `json:"rowFields,omitempty"`
	// SetsFields are the fields of NEW that the statement assigns, each with the sources of its value.
	SetsFields []Output `json:"setsFields,omitempty"`
	// Calls lists each routine called, once for each count of arguments. The most common built-in functions are left out.
	Calls []Call `json:"calls,omitempty"`
	// Sequences are those given to nextval, currval and setval, as written.
	Sequences []Name `json:"sequences,omitempty"`

	// Tables lists each table that the statement names, once.
	Tables []TableUse `json:"tables,omitempty"`
	// Reads lists each column consumed, once. The named targets of a write are among them.
	Reads []Read `json:"reads,omitempty"`
	// Stars lists the tables of which every column is consumed, those not yet known included.
	Stars []Star `json:"stars,omitempty"`

	// Returns is what goes to the client or to an export: a query's result, or a RETURNING list.
	Returns *Flow `json:"returns,omitempty"`
	// Exports is set when Returns leaves the warehouse: COPY TO, UNLOAD, EXPORT DATA.
	Exports bool     `json:"exports,omitempty"`
	Writes  []Write  `json:"writes,omitempty"`
	Changes []Change `json:"changes,omitempty"`
	// Effects are the changes to the session, temporary tables aside.
	Effects []Effect `json:"effects,omitempty"`

	JoinKeys  [][2]ColumnRef `json:"joinKeys,omitempty"`
	GroupKeys []ColumnRef    `json:"groupKeys,omitempty"`

	Gaps []Gap `json:"gaps,omitempty"`
	// Unseen bounds what the statement's DYNAMIC_SQL gaps hide. With such a gap and no Unseen, they may hide anything.
	Unseen []Unseen `json:"unseen,omitempty"`
	// Words holds the distinct identifiers of any part that was not parsed, folded, so that a caller
	// can look for the names that it knows.
	Words []string `json:"words,omitempty"`
}

type Call struct {
	// Name is as written, and folded.
	Name Name `json:"name"`
	// Procedure is set for CALL, and Table for a function in FROM.
	Procedure bool `json:"procedure,omitempty"`
	Table     bool `json:"table,omitempty"`
	// Builtin is set when the warehouse provides one of that name. A user may have defined another all the same.
	Builtin bool `json:"builtin,omitempty"`
	// Possible is set for t.f where the table has no column f. It is a call only if there is such a function.
	Possible bool `json:"possible,omitempty"`
	// Arguments is how many it is given, which tells some overloads apart.
	Arguments int `json:"arguments,omitempty"`
	// Rows are the tables whose whole rows it is given, where the catalog has their types. Their columns are not in Reads
	// for that: a routine that declares the row's type reports those that it uses, and any other may use them all.
	Rows []int `json:"rows,omitempty"`
}

type TableUse struct {
	Name Name `json:"name"`
	// Written is the name before the session and the catalog completed it.
	Written    Name   `json:"written,omitempty"`
	Known      bool   `json:"known,omitempty"`
	Temporary  bool   `json:"temporary,omitempty"`
	Candidates []Name `json:"candidates,omitempty"`
	// Complete is set when all its columns were known.
	Complete bool `json:"complete,omitempty"`
	// Read is set when the statement depends on the table's rows, even through no column: count(*).
	// It is not set for a table that is only inserted into, cloned, altered or dropped.
	Read bool `json:"read,omitempty"`
	// InnerStar is set when a star over the table feeds an outer query that takes only some columns.
	InnerStar bool `json:"innerStar,omitempty"`
	// AnyColumn is set when a gap may hide the use of any of the table's columns.
	AnyColumn bool `json:"anyColumn,omitempty"`
}

type ColumnRef struct {
	Table  int    `json:"table,omitempty"`
	Column string `json:"column"`
}

type Aggregates uint8

// The aggregates that change review tells apart.
const (
	AggSum Aggregates = 1 << iota
	AggCount
	AggAvg
	AggMin
	AggMax
	// AggDistinct is an aggregate over distinct values, such as COUNT(DISTINCT c), or SELECT DISTINCT.
	AggDistinct
	AggOther
	// AggCountRows is COUNT(*). It has no column, so it appears only on a Flow.
	AggCountRows
)

// Read is a column that a statement consumes. One that a star names only to leave it out is Named,
// and has no Uses.
type Read struct {
	ColumnRef
	Uses       lineage.Uses `json:"uses,omitempty"`
	Aggregates Aggregates   `json:"aggregates,omitempty"`
	// Named is set when the statement stops binding if the column is renamed.
	// Otherwise only a star, a whole-row reference or a position covers it.
	Named bool `json:"named,omitempty"`
	// Possible is set when the name may belong to another table, or comes from unparsed text.
	Possible bool `json:"possible,omitempty"`
	// Fields are the paths read inside a struct or variant, such as "address.city".
	Fields []string `json:"fields,omitempty"`
}

// Star covers every column of a table but those in Except.
type Star struct {
	Table  int          `json:"table,omitempty"`
	Except []string     `json:"except,omitempty"`
	Uses   lineage.Uses `json:"uses,omitempty"`
}

// Source is a column that an output, or a choice of rows, depends on.
// An empty Column stands for the whole row of a table whose columns are not all known.
type Source struct {
	ColumnRef
	Field    string       `json:"field,omitempty"`
	Uses     lineage.Uses `json:"uses,omitempty"`
	Possible bool         `json:"possible,omitempty"`
}

type Output struct {
	Name    string   `json:"name"`
	Sources []Source `json:"sources,omitempty"`
	// RowFields are the fields of NEW and OLD that it comes from, where their table is not known. "*" is the whole row.
	RowFields []string `json:"rowFields,omitempty"`
}

// Flow says where the columns and rows of a result come from.
type Flow struct {
	Outputs []Output `json:"outputs,omitempty"`
	// Stars pass a table's columns through under their own names. Its known columns are in Outputs too.
	Stars []Star `json:"stars,omitempty"`
	// Open is set when Outputs is not the whole list, because a star covers unknown columns.
	Open bool `json:"open,omitempty"`
	// Rows are the columns that decide which rows there are. One that is Possible and has the use OUTPUT may
	// feed any output.
	Rows []Source `json:"rows,omitempty"`
	// RowFields are the fields of NEW and OLD that decide the rows, or feed outputs that have no known name.
	RowFields []string `json:"rowFields,omitempty"`
	// Aggregates is every aggregate on the way to the result.
	Aggregates Aggregates `json:"aggregates,omitempty"`
}

// WriteKind says what a write does to what its target held.
type WriteKind uint8

const (
	// WriteInsert adds rows: INSERT, COPY FROM, LOAD, an overwrite of some partitions.
	WriteInsert WriteKind = iota
	WriteUpdate
	WriteDelete
	WriteMerge
	// WriteOverwrite replaces every row and keeps the table.
	WriteOverwrite
	// WriteCreate fills a new table, or defines a view. A ChangeCreate goes with it.
	WriteCreate
	// WriteComputed defines generated columns from others of the same table.
	WriteComputed
)

// Write is a flow into a table. Its outputs bear the target's column names.
type Write struct {
	Table int       `json:"table,omitempty"`
	Kind  WriteKind `json:"kind,omitempty"`
	Flow
	// Positional is set when there is no column list, so the target's order matters.
	Positional bool `json:"positional,omitempty"`
	// Guessed is set when the target's columns were unknown, and the query's output names stand in.
	Guessed bool `json:"guessed,omitempty"`
	// Conflict is set for an upsert.
	Conflict *Conflict `json:"conflict,omitempty"`
}

// Conflict names the unique key that an upsert rests on. An empty one rests on every unique key of the table.
type Conflict struct {
	// Columns are those in the conflict target, its expressions included and its WHERE left out.
	Columns    []string `json:"columns,omitempty"`
	Constraint string   `json:"constraint,omitempty"`
}

// Effect is a change to the session. USE SCHEMA is reported as a SearchPath.
type Effect struct {
	Kind ast.SettingKind `json:"kind"`
	Path []string        `json:"path,omitempty"`
	// Local is set when the effect lasts only until the transaction ends.
	Local bool `json:"local,omitempty"`
	// Name is that of a database, role, savepoint or prepared statement. For one that is chosen at run time,
	// it is empty in UseDatabase and AnySchema in SetRole. In DefaultPath, an empty Name or Database stands for all.
	Name     string `json:"name,omitempty"`
	Database string `json:"database,omitempty"`
	SQL      string `json:"sql,omitempty"`
}

// GapCode names a kind of gap. The codes are part of the JSON output.
type GapCode string

// The gaps that callers act on.
const (
	GapSyntax          GapCode = "SYNTAX_ERROR"
	GapCutOff          GapCode = "CUT_OFF"
	GapLimit           GapCode = "LIMIT_EXCEEDED"
	GapUnsupported     GapCode = "UNSUPPORTED_SYNTAX"
	GapAmbiguousColumn GapCode = "AMBIGUOUS_COLUMN"
	GapUnknownColumn   GapCode = "UNKNOWN_COLUMN"
	GapUnknownSchema   GapCode = "UNKNOWN_SCHEMA"
	// GapDynamicSQL is SQL, or a table's name, that is built at run time.
	GapDynamicSQL GapCode = "DYNAMIC_SQL"
	// GapRoutineCall is a CALL, whose body the text does not show.
	GapRoutineCall GapCode = "ROUTINE_CALL"
	// GapEarlierResult is a read of another statement's result, such as RESULT_SCAN.
	GapEarlierResult GapCode = "EARLIER_RESULT"
	GapInternal      GapCode = "INTERNAL_ERROR"
)

// Gap is something that the analysis could not settle. Its message quotes no literal.
type Gap struct {
	Code    GapCode `json:"code"`
	Message string  `json:"message"`
	Line    int     `json:"line,omitempty"`
	Column  int     `json:"column,omitempty"`
	// Name is the one that is unknown or ambiguous, for those two codes.
	Name string `json:"-"`
}

var aggregateNames = [...]string{"SUM", "COUNT", "AVG", "MIN", "MAX", "DISTINCT", "OTHER", "COUNT_ROWS"}

// Names spells the set as the JSON output does.
func (a Aggregates) Names() []string {
	var names []string
	for i, name := range aggregateNames {
		if a&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}
