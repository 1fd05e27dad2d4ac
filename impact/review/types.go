package review

import (
	"slices"
	"strings"
	"unicode"

	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/platform"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/ast"
)

// This file judges a type that holds every old value, and that functions and operators may still not take.

// takeAnyNumber are the functions that work alike on every type of number.
var takeAnyNumber = strings.Fields("sum count min max avg abs coalesce nullif greatest least array_agg first_value last_value")

// needsOldType says how a dependent may rest on the very type that the signal's column had, or gives "".
func (e encounter) needsOldType() string {
	otherForm, otherNumber := change.WideningOf(e.f.From, e.f.To, e.f.dialect())
	if otherForm {
		return "It reads " + subject + ", whose values take another form, and mix with other operators."
	}
	if !otherNumber || !platform.Of(e.f.Namespace).Types.ExactArguments {
		return ""
	}
	if job := e.job(); job != nil && job.Object.Kind == catalog.Trigger {
		return "It reads " + subject + ", and an open session keeps a plan of it for the old type."
	}
	for _, m := range e.mentions() {
		if m.Routine != nil && m.Returns != nil && m.command().ReturnsQuery {
			return "It returns " + subject + " as a type that it no longer has."
		}
		if word := m.riskyUse(e.column); word != "" {
			return "It gives " + subject + " to " + word + ", which may not take the new type."
		}
	}
	return ""
}

// riskyUse gives the first function or operator that a statement applies to the column, or to an alias of it, and that may take only the old type.
func (m mention) riskyUse(column string) string {
	script := m.parse()
	defer script.Release()
	names := aliasesOf(column, script.Statements, aliases.is)
	for node := range ast.All(script.Statements) {
		if unparsed, ok := node.(*ast.Unparsed); ok && lineage.ContainsName(unparsed.Words, column) {
			return "SQL that was not parsed"
		}
		switch e, _ := node.(*ast.Expr); {
		case e == nil:
		case e.Kind == ast.Call && !slices.Contains(takeAnyNumber, e.Text) && names.within(e.Args):
			return e.Text + "()"
		case applies(e, "<<", ">>") != "" && names.operand(e):
			return "the operator " + applies(e, "<<", ">>")
		// A date takes only a small integer.
		case applies(e, "+", "-") != "" && names.operand(e) && !m.isNumber(e, names):
			return "the operator " + applies(e, "+", "-")
		}
	}
	return ""
}

// applies gives the first of some operators that is in a chain of them, or "".
func applies(e *ast.Expr, operators ...string) string {
	if e.Kind != ast.Operator || len(e.Args) < 2 {
		return ""
	}
	for i, link := range append([]*ast.Expr{e}, e.Args[2:]...) {
		if link != nil && link.Kind == ast.Operator && (i == 0 || len(link.Args) == 1) && slices.Contains(operators, link.Text) {
			return link.Text
		}
	}
	return ""
}

// isNumber reports whether an expression is known to be made only of numbers, given some names that are.
func (m mention) isNumber(e *ast.Expr, numbers aliases) bool {
	switch {
	case e == nil:
		return false
	case e.Kind == ast.Operator:
		return lists.All(e.Args, func(arg *ast.Expr) bool { return m.isNumber(arg, numbers) })
	case e.Kind == ast.Cast:
		return change.IsNumber(e.Text, m.text.Dialect)
	case e.Kind == ast.Column:
		return numbers.is(e) || slices.ContainsFunc(m.Tables, func(use analyzer.TableUse) bool {
			return change.IsNumber(m.typeOf(use, e.Name[len(e.Name)-1]), m.text.Dialect)
		})
	}
	// A keyword such as CURRENT_DATE is a literal too.
	return e.Kind == ast.Integer || e.Kind == ast.Position || e.Kind == ast.Literal && strings.IndexFunc(e.Text, unicode.IsLetter) != 0
}

// divides reports whether a column, or something made from it, is in a division.
func (m mention) divides(column string) bool {
	script := m.parse()
	defer script.Release()
	names := aliasesOf(column, script.Statements, aliases.within)
	return anyExpr(script.Statements, func(e *ast.Expr) bool { return applies(e, "/") != "" && names.within(e) })
}
