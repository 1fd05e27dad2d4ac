// Package dialect holds the differences between SQL dialects as named settings.
package dialect

import (
	"cmp"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

type Dialect struct {
	Name string

	// Case folds names. TablesKeepCase exempts the names of tables and schemas.
	Case           lineage.Case
	TablesKeepCase bool
	// MaxNameBytes is the length at which the warehouse cuts a name, or 0.
	MaxNameBytes int

	Lexical
	Grammar
	Binding

	// functions are those that the warehouse provides, and extensions those that may be installed in any schema.
	functions, extensions func() *nameSet
}

// TableCase folds the names of tables and schemas.
func (d *Dialect) TableCase() lineage.Case {
	if d.TablesKeepCase {
		return lineage.CaseSensitive
	}
	return d.Case
}

// Lexical settings say how text is cut into tokens.
type Lexical struct {
	// DoubleQuotedStrings makes "a" a string and not a name.
	DoubleQuotedStrings bool
	// BackslashEscapes makes \' a quote inside any string. Otherwise only E'..' has escapes.
	BackslashEscapes bool
	// UnknownQuoting is set where the server may have BackslashEscapes or DoubleQuotedStrings all the same.
	UnknownQuoting bool
	TripleQuotes   bool
	// DollarQuotes is $$..$$, and DollarTags is $tag$..$tag$.
	DollarQuotes, DollarTags bool
	NestedComments           bool
	HashComments             bool
	SlashComments            bool
	// ClientCommands skips psql's backslash lines and the data that follows COPY FROM stdin.
	ClientCommands bool
	// NotebookCells ends a statement at the comment that parts a notebook's cells.
	NotebookCells bool
	// HashNames allows #name, a temporary table.
	HashNames bool
	// DigitNames allows a name to start with a digit, and a number to have a type suffix.
	DigitNames bool
	// DashedNames allows my-project.dataset.table, and dots inside one pair of backticks.
	DashedNames bool
	// Stages makes @name a location of files, and $1 a column by position.
	Stages bool
	// AtVariables makes @name a parameter.
	AtVariables bool
	// CustomOperators makes any run of operator characters one operator, ? among them.
	CustomOperators bool
}

// Grammar settings say what a sequence of tokens means.
type Grammar struct {
	// PostgresGrammar settles as PostgreSQL does what the dialects read differently, such as a column named identifier.
	PostgresGrammar bool
	// ColonPaths is column:field.
	ColonPaths bool
	// PrefixAliases is SELECT alias: expression.
	PrefixAliases bool
	// ArrowLambdas makes x -> y a lambda in the arguments of any function. With JSONArrows it is one
	// only in the functions that take lambdas.
	ArrowLambdas, JSONArrows bool
	// DeclareSections allows DECLARE .. BEGIN .. END outside a quoted body.
	DeclareSections bool
	// FileTables allows FROM 'file'.
	FileTables bool
	// ColumnPatterns is COLUMNS('regex').
	ColumnPatterns bool
	// DatePartFirst is DATE_TRUNC(month, d), and DatePartLast is DATE_TRUNC(d, month).
	DatePartFirst, DatePartLast bool
	// UseNamesDatabase makes USE x choose a database, and not a schema.
	UseNamesDatabase bool
	// DatabaseIsSchema makes DATABASE another word for SCHEMA.
	DatabaseIsSchema bool
	// RenamesIntoSession completes the short new name of a renamed table from the session, and not from its old name.
	RenamesIntoSession bool
	// BracketNames is [a name].
	BracketNames bool
	// BareDurations is d + 30 days.
	BareDurations bool
	// ListExclude is SELECT a, b EXCLUDE b.
	ListExclude bool
	// GroupByAuto is GROUP BY AUTO, which others spell ALL.
	GroupByAuto bool
	// MethodCalls is column.function().
	MethodCalls bool
	// PivotStatements allows PIVOT, UNPIVOT and SUMMARIZE as queries.
	PivotStatements bool
	// HiveClauses allows TRANSFORM .. USING, STREAM and generators in a select list, and names a pivot's
	// columns by their values alone when it has one measure.
	HiveClauses bool
	// PLpgSQL is the language of procedures.
	PLpgSQL bool
	// SandboxedFunctions says that a function in another language can run no SQL.
	SandboxedFunctions bool
	// StatementPipes makes ->> pass one statement's result to the next.
	StatementPipes bool
}

// Binding settings say what a name refers to.
type Binding struct {
	// LateralAliases lets a select item use the alias of an earlier one.
	LateralAliases bool
	// AliasesInWhere lets WHERE use the select list's aliases.
	AliasesInWhere bool
	// AliasesFirst makes GROUP BY, HAVING and QUALIFY prefer an alias to a column of that name.
	AliasesFirst bool
	// StrictHaving keeps aliases from HAVING.
	StrictHaving bool
	// RowReferences lets a table's alias stand for its whole row.
	RowReferences bool
	// DottedFields allows column.field without parentheses.
	DottedFields bool
	// ImplicitUnnest allows FROM t, t.array.
	ImplicitUnnest bool
	// ImplicitRecursion lets a CTE name itself without RECURSIVE.
	ImplicitRecursion bool
	// ImplicitLateral lets any subquery in FROM use the entries before it.
	ImplicitLateral bool
	// CallsNameOutputs names an output with no alias after its function.
	CallsNameOutputs bool
	// ValueTables makes the alias of UNNEST stand for the element.
	ValueTables bool
	// TargetInFrom makes an entry of FROM that repeats the target of an UPDATE or DELETE the target itself.
	TargetInFrom bool
	// TemporarySchema is the schema of temporary tables, where they have one of their own.
	TemporarySchema string
	// DefaultSchema fills the gap in database..table.
	DefaultSchema string
	// ValuesPrefix and ValuesBase name the columns of VALUES: column1, col0.
	ValuesPrefix string
	ValuesBase   int
	// QuotedPivotNames keeps the quotes of a pivot value in its column's name.
	QuotedPivotNames bool
	// MeasuresFirst puts the measure before the value in the columns of PIVOT and UNPIVOT.
	MeasuresFirst bool
	// ColonVariables says that SQL in a script names a variable as :name, so a bare name is a column.
	ColonVariables bool
	// NamesOutliveAliases lets a table's name qualify a column although the table has an alias.
	NamesOutliveAliases bool
	// TransactionalDDL makes ROLLBACK undo changes to tables and to the search path.
	TransactionalDDL bool
	// BodiesBindAtHome completes the short names in a view or routine from its own schema, and not from the session.
	BodiesBindAtHome bool
	// PseudoColumns are bare words that are no column of a table, in lower case, as are those that start with PseudoPrefix.
	PseudoColumns []string
	PseudoPrefix  string
}

// ByName finds a dialect by its name or a usual alias, in any case.
func ByName(name string) (*Dialect, bool) {
	name = strings.ToLower(strings.TrimSpace(name))
	name = cmp.Or(aliases[name], name)
	found := lists.Find(all, func(d *Dialect) bool { return d.Name == name })
	return found, found != nil
}

func Names() []string { return lists.Map(all, func(d *Dialect) string { return d.Name }) }
