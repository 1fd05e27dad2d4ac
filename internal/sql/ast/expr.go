// Package ast is the syntax tree of every dialect. It keeps what bears on lineage and on a query's meaning.
// Names are bare and already folded by the dialect's rule.
package ast

type ExprKind uint8

// The kinds of expression, and the fields that each uses.
const (
	// Literal is a constant, a bind marker or a keyword such as a date part: Text.
	Literal ExprKind = iota
	// Integer is a whole number, which may be a position: Text.
	Integer
	// Text is a string: Text is its value.
	Text
	// Column is a dotted name: Name, Quoted.
	Column
	// Position is a column by its place, $1 or #1: Text, and Name for its qualifier.
	Position
	// Star is *: Name for its qualifier, or Args[0] for a struct, and Star.
	Star
	// Operator applies Text to Args. A chain of one precedence is one node, in which an operand
	// that follows a different operator is wrapped in that operator.
	Operator
	// Cast converts Args[0] to the type in Text.
	Cast
	// Call is a function: Text is the last part of its name in lower case, with Name, Args and Call.
	Call
	// Case has Args: its operand or nil, then pairs of condition and result, then ELSE or nil.
	Case
	// Field is the member Text of the struct Args[0].
	Field
	// Path is the member Text of the semi-structured Args[0].
	Path
	// Index is the element Args[1:] of Args[0].
	Index
	// Row is a tuple or struct of Args, which may be Named.
	Row
	// Array is a list of Args.
	Array
	// Named gives Args[0] the name Text: an argument, or a member of a struct.
	Named
	// Lambda binds the parameters in Name within Args.
	Lambda
	// Subquery is a value from Query, and Exists a test of it.
	Subquery
	Exists
	// TableArgument is a whole Query passed to a function. Args are its partition keys.
	TableArgument
	// Sort orders by Args[0] in the direction Text.
	Sort
	// Unknown is text that was not parsed: Unparsed.
	Unknown
)

type Expr struct {
	Kind   ExprKind
	Quoted bool
	Pos    int32
	Text   string
	// Options spells what changes its value and has no field of its own, such as IGNORE NULLS.
	Options  string
	Name     []string
	Args     []*Expr
	Query    *Query
	Call     *CallClauses
	Star     *StarClauses
	Unparsed *Unparsed
}

// Variable gives the name in a marker such as :v, $v, @v or $1, or nothing.
func (e *Expr) Variable() string {
	if e.Kind != Literal || len(e.Text) < 2 || e.Text[0] != ':' && e.Text[0] != '$' && e.Text[0] != '@' {
		return ""
	}
	return e.Text[1:]
}

// CallClauses are the parts of an aggregate or window call beyond its arguments.
type CallClauses struct {
	Distinct bool
	// Filter holds FILTER (WHERE ..), HAVING MAX and LIMIT.
	Filter  []*Expr
	OrderBy []*Expr
	// WithinGroup is set when OrderBy came from WITHIN GROUP.
	WithinGroup bool
	Over        *Window
}

type Window struct {
	// Name is set in a WINDOW clause. Base names the window that this one extends.
	Name, Base string
	// Keys are the partition keys, the sort keys and the frame. Partitions and Sorts count the first two.
	Keys              []*Expr
	Partitions, Sorts int
}

// StarClauses narrow or change a star.
type StarClauses struct {
	// Except holds dotted names.
	Except  [][]string
	Replace []Item
	Rename  [][2]string
	// Pattern is a regular expression that a column's name must match, or must not when Negated.
	Pattern string
	Negated bool
	// Each is set for COLUMNS(..), which repeats the expression around it for each column.
	Each bool
	// Dynamic is set when the choice of columns is made at run time.
	Dynamic bool
}

// Unparsed is what the tokens of unreadable text suggest.
type Unparsed struct {
	Tables []Table
	// Columns are the dotted names that may be columns. A last part of "*" is a star.
	Columns [][]string
	Words   []string
}

type Table struct {
	Name  []string
	Alias string
	Pos   int32
}
