package ast

import "github.com/downwind-data/downwind/internal/catalog"

// Statement is one statement. Those of a block are listed flat, in order.
type Statement struct {
	Pos, End int32
	// Node is nil for a statement that bears on no lineage.
	Node     Node
	Problems []Problem
	// Guarded is set inside an IF, a CASE or an exception handler, where it may not run.
	Guarded bool
	// Control is set for a step of a script that is no statement of SQL.
	Control bool
	// Holes is set when some of its names may hold a [Hole].
	Holes bool
	// Into are the variables, or fields of them, that take its result. With Declares, they are new.
	Into     [][]string
	Declares bool
	// BlockEnd is where the innermost branch, loop or block around it ends, and LoopEnd the outermost loop.
	// Each is 0 outside any.
	BlockEnd, LoopEnd int32
}

// ProblemKind says why some text is not in the tree.
type ProblemKind uint8

const (
	Syntax ProblemKind = iota
	CutOff
	Limit
	Unsupported
	Dynamic
	RoutineCall
)

// Problem is text that is not in the tree. Its message quotes no literal.
type Problem struct {
	Kind    ProblemKind
	Pos     int32
	Message string
}

type Node interface{ isNode() }

func (*Query) isNode()    {}
func (*Modify) isNode()   {}
func (*Export) isNode()   {}
func (*Create) isNode()   {}
func (*Alter) isNode()    {}
func (*Setting) isNode()  {}
func (*Routine) isNode()  {}
func (*Evaluate) isNode() {}
func (*Fill) isNode()     {}
func (*Mentions) isNode() {}
func (*RowTest) isNode()  {}
func (*Unparsed) isNode() {}

type Verb uint8

const (
	Insert Verb = iota
	Overwrite
	Update
	Delete
	Merge
)

// Modify is INSERT, UPDATE, DELETE, MERGE or a load from files.
type Modify struct {
	With []CTE
	Verb Verb
	// Target is the table of an UPDATE, DELETE or MERGE. An INSERT's are in its Actions.
	Target Table
	// Source is the query of an INSERT. It is nil for a load from files.
	Source *Query
	From   []*From
	// On and Using join the target to From, and Where chooses the rows.
	On        *Expr
	Using     []string
	Where     *Expr
	Actions   []Action
	Conflict  *Conflict
	Returning []Item
	// Versions are other names for the OLD and NEW of Returning.
	Versions []string
}

// Action is a SET list, a branch of a MERGE, or a target of an INSERT.
type Action struct {
	Verb   Verb
	Target Table
	When   *Expr
	// Replace is a condition on the target's own columns.
	Replace *Expr
	// Unmatched is set where the target has no row, and Orphaned where the source has none.
	Unmatched, Orphaned bool
	// Skips is set for DO NOTHING and ERROR, which are bound as a Delete is.
	Skips   bool
	Columns []string
	// Partitions are an INSERT's partition columns. One with a Value takes nothing from the query.
	Partitions []Assignment
	Values     []*Expr
	Set        []Assignment
	// ByName matches the source's columns to the target's by name, but for those in Except.
	// Whole takes them all by position.
	ByName, Whole bool
	Except        [][]string
}

// Assignment gives a value to one column, or a row to several. Each is a dotted name.
type Assignment struct {
	Columns [][]string
	Value   *Expr
}

type Conflict struct {
	// Keys and Constraint name a unique key, and Predicate is the condition of a partial one.
	Keys       []*Expr
	Constraint string
	Predicate  *Expr
	Set        []Assignment
	Where      *Expr
}

// Export sends a query's rows out of the warehouse.
type Export struct {
	Query *Query
	// Keys partition the files.
	Keys []*Expr
}

type SettingKind uint8

const (
	// SearchPath takes its schemas, and can be Local. With none it goes back to the session's default.
	SearchPath SettingKind = iota
	UseDatabase
	// Prepare takes a name and SQL, Execute a name, and Deallocate a name or none for all.
	Prepare
	Execute
	Deallocate
	// DiscardTemporary drops the session's temporary tables, and DiscardAll resets it.
	DiscardTemporary
	DiscardAll
	// EndTransaction is COMMIT.
	EndTransaction
	BeginTransaction
	Rollback
	// SetRole takes a name, or none for the session's own, and can be Local.
	SetRole
	// These take a name. RollbackTo keeps the savepoint, and Release forgets it and those after it.
	Savepoint
	RollbackTo
	Release
	// DefaultPath gives later sessions of a role and a database their search path. With no schemas it is RESET.
	DefaultPath
	// UseSchema takes a schema's one or two names.
	UseSchema
)

// Names that stand for others.
const (
	// CurrentRole is the role that runs a statement.
	CurrentRole = "$user"
	// AnySchema is schemas that are chosen at run time.
	AnySchema = "$any"
)

type Setting struct {
	Kind  SettingKind
	Names []string
	Local bool
	SQL   string
	// Role and Database are those whose default is set. An empty one stands for all.
	Role, Database string
	// Chained starts a new transaction as one ends.
	Chained bool
}

// Routine is a body of statements. With a Name it is being defined. Without one it runs now.
type Routine struct {
	Name []string
	// Kind is Function, Procedure, Task, Policy or Trigger. A macro is a function, a rule is a trigger, and a pipe or an alert is a task.
	Kind       catalog.Kind
	Parameters []string
	Signature  string
	// Types are those of its parameters, and SearchPath is set if it has one of its own.
	Types      []Typed
	SearchPath []string
	Returns    []string
	// Built is set when Body comes from text that the script builds, so that its positions mean nothing.
	Built bool
	// NamesFromArguments is set when each hole in that text is a name that the trigger is given as an argument.
	NamesFromArguments bool
	// TextVariable is the variable that holds what goes into that text.
	TextVariable string
	// On is the table of a trigger or policy, whose rows NEW and OLD are.
	On *Table
	// Changes are what defining it does to the catalog.
	Changes []Change
	Body    []Statement
}

// Typed is a variable with the name of its type, which may be a table's.
type Typed struct {
	Variable string
	Type     []string
	// IsAlias is set when Type is another variable, for which this one stands.
	IsAlias bool
}

// RowTest is what a trigger or policy tests of its table's rows.
type RowTest struct {
	Exprs []*Expr
	// Fields are the columns that a policy needs of any table that it is put on.
	Fields []string
	// PassesRows is set when the rows go on as a table, of which any column may be read.
	PassesRows bool
}

// Evaluate is a step of a script that works out values which go to no table.
type Evaluate struct {
	// Types are those of the variables that it declares.
	Types []Typed
	Exprs []*Expr
	// Returned is set when the values are the routine's result.
	Returned bool
	// Row is the type of a routine's result. If it is a table's, the result must have its columns, in their order.
	Row []string
	// Passed is set when the value only goes to a text that is known, whose statements show what they use of it.
	Passed bool
	// Procedure is the name after CALL.
	Procedure []string
}

// Fill makes a table or view from a query, under a name that has a hole.
type Fill struct {
	Table []string
	Query *Query
}

// Mentions stands for DDL with holes, of which only the columns that it may name are known.
type Mentions struct {
	Tables []Mention
}

// Mention is a table, and names that may be its columns.
type Mention struct {
	Table   Table
	Columns []string
}
