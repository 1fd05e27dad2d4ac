package parser

import (
	"regexp"
	"strings"

	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

func (p *parser) star(qualifier []string) *ast.Expr {
	e := p.node(ast.Star, "")
	e.Name = qualifier
	p.next()
	var clauses ast.StarClauses
	start := p.i
	for p.starClause(&clauses) {
	}
	if p.i > start {
		e.Star = new(clauses)
	}
	return e
}

func (p *parser) starClause(s *ast.StarClauses) bool {
	grouped := p.peek(1).Text == "("
	switch word := p.tok.Text; {
	case word == "except" && grouped && !startsQuery(p.peek(2)) && p.peek(2).Text != "(", word == "exclude" && p.startsOperand(1):
		p.next()
		p.oneOrGroup(func() { s.Except = append(s.Except, p.dottedName()) })
	case word == "replace" && p.startsOperand(1):
		p.next()
		p.oneOrGroup(func() { s.Replace = append(s.Replace, ast.Item{Expr: p.expr(), Alias: p.alias()}) })
	case word == "rename" && p.startsOperand(1):
		p.next()
		p.oneOrGroup(func() {
			old := p.dottedName()
			s.Rename = append(s.Rename, [2]string{old[len(old)-1], p.alias()})
		})
	case p.accept("not"):
		s.Negated = true
	case p.acceptAny("ilike", "like", "glob", "similar"):
		p.accept("to")
		if p.tok.Kind == lexer.String {
			s.Pattern = namePattern(word, p.value())
		} else {
			s.Dynamic = true
		}
		p.next()
	default:
		return false
	}
	return true
}

// namePattern turns a pattern over column names into a regular expression.
func namePattern(operator, pattern string) string {
	switch operator {
	case "like", "ilike":
		pattern = strings.NewReplacer("%", ".*", "_", ".").Replace(regexp.QuoteMeta(pattern))
	case "glob":
		pattern = strings.NewReplacer(`\*`, ".*", `\?`, ".", `\[`, "[", `\]`, "]").Replace(regexp.QuoteMeta(pattern))
	}
	return "^(?:" + pattern + ")$"
}
