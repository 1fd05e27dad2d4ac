package ast

import "github.com/downwind-data/downwind/internal/lineage"

// Statement is one statement. Those of a block are listed flat, in order.
type Statement struct {
	Pos, End int32
	// Node is nil for a statement that bears on no lineage.
	Node     Node
	Problems []Problem
	// Guarded is set inside an IF, a CASE or an exception handler, where it may not run.
	Guarded bool
}

// ProblemKind says why some text is not in the tree.
type ProblemKind uint8

// The kinds of problem.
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

// Node is the content of a statement.
type Node interface{ isNode() }

func (*Query) isNode()    {}
func (*Modify) isNode()   {}
func (*Export) isNode()   {}
func (*Create) isNode()   {}
func (*Alter) isNode()    {}
func (*Setting) isNode()  {}
func (*Routine) isNode()  {}
func (*Evaluate) isNode() {}
func (*Guard) isNode()    {}
func (*Unparsed) isNode() {}

// Verb is what a write does.
type Verb uint8

// The verbs.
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
	On      *Expr
	Using   []string
	Where   *Expr
	Actions []Action
	// Conflict is an INSERT's ON CONFLICT.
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
	Columns             []string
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

// Conflict is ON CONFLICT or ON DUPLICATE KEY.
type Conflict struct {
	Keys  []*Expr
	Set   []Assignment
	Where *Expr
}

// Export sends a query's rows out of the warehouse.
type Export struct {
	Query *Query
	// Keys partition the files.
	Keys []*Expr
}

// Create makes a table or view.
type Create struct {
	Table                                      Table
	View, Materialized, Temporary, Conditional bool
	Columns                                    []lineage.Column
	// Partitions are columns declared apart, which follow all others.
	Partitions []lineage.Column
	Keys       [][]string
	// Computed are the generated columns.
	Computed []Item
	Query    *Query
	// Clone and Like are tables to copy, and Parents those that it is a partition or child of.
	Clone   *Table
	Like    []Table
	Parents []Table
	// Open is set when it has columns that the statement does not list.
	Open bool
	// DropsOnCommit is ON COMMIT DROP.
	DropsOnCommit bool
	// Stream is set for a view that only shows another table's changes.
	Stream bool
}

// Alter is any other DDL.
type Alter struct {
	Changes []Change
}

// Change is one change to a table, or with Container to a schema or database.
type Change struct {
	Kind      lineage.ChangeKind
	Table, To Table
	// Container is the number of parts in the container's full name: 1 for a database, 2 for a schema.
	Container                                int
	View, Materialized, Conditional, Cascade bool
	Columns                                  []lineage.Column
	NewColumn                                string
	Keys                                     [][]string
	Computed                                 []Item
	// Publication is the publication or share that a table is added to.
	Publication string
	// Constraint names a dropped constraint.
	Constraint string
}

// SettingKind is a kind of change to the session.
type SettingKind uint8

// The kinds of setting, and the fields that each uses.
const (
	// SearchPath takes Names and Local. No Names is the default.
	SearchPath SettingKind = iota
	// UseDatabase takes one name, and UseSchema a schema's one or two.
	UseDatabase
	UseSchema
	// Prepare takes a name and SQL, Execute a name, and Deallocate one or none.
	Prepare
	Execute
	Deallocate
	DiscardTemporary
	DiscardAll
	EndTransaction
	BeginTransaction
	Rollback
	// SetRole takes Local, and a name or none.
	SetRole
)

// Setting changes the session.
type Setting struct {
	Kind  SettingKind
	Names []string
	Local bool
	SQL   string
	// Chained starts a new transaction as one ends.
	Chained bool
}

// The kinds of routine.
const (
	Function  = "function"
	Procedure = "procedure"
	Task      = "task"
	Policy    = "policy"
	Trigger   = "trigger"
)

// Routine is a body of statements. With a Name it is being defined. Without one it runs now.
type Routine struct {
	Name       []string
	Kind       string
	Parameters []string
	// Signature tells it from others of its name.
	Signature string
	// Types are those of its parameters, and SearchPath is set if it has one of its own.
	Types      []Typed
	SearchPath []string
	// On is the table of a trigger or policy, whose rows NEW and OLD are.
	On   *Table
	Body []Statement
}

// Typed is a variable with the name of its type, which may be a table's.
type Typed struct {
	Variable string
	Type     []string
}

// Guard is what a trigger or policy tests of its table's rows.
type Guard struct {
	Exprs []*Expr
	// Fields are the columns that a policy needs of any table that it is put on.
	Fields []string
	// PassesRows is set when the rows go on as a table, of which any column may be read.
	PassesRows bool
}

// Evaluate is a step of a script: it declares variables, and works out values that go to no table.
type Evaluate struct {
	Declares []string
	Types    []Typed
	Exprs    []*Expr
	// Procedure is the name after CALL.
	Procedure []string
}
