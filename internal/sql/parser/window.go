package parser

import (
	"slices"

	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

func (p *parser) callClauses(e *ast.Expr) {
	for {
		switch next := p.peek(1).Text; {
		case p.at("over") && (next == "(" || p.peek(1).IsName() && !lexer.Reserved(next)):
			p.next()
			p.clausesOf(e).Over = p.window()
		case p.at("within") && p.acceptAll("within", "group", "(", "order", "by"):
			p.clausesOf(e).OrderBy, e.Call.WithinGroup = p.sortKeys(), true
			p.expect(")")
		case p.at("keep") && p.acceptAll("keep", "(", "dense_rank"):
			p.keepUntil(&e.Options, "by")
			p.next()
			p.clausesOf(e).OrderBy = p.sortKeys()
			p.expect(")")
		case p.atPair("filter", "("):
			p.seek(p.i + 2)
			p.accept("where")
			p.clausesOf(e).Filter = append(p.clausesOf(e).Filter, p.expr())
			p.expect(")")
		case next == "nulls" && (p.at("ignore") || p.at("respect")),
			e.Text == "nth_value" && p.at("from") && (next == "first" || next == "last"):
			p.keepNext(&e.Options, 2)
		default:
			return
		}
	}
}

// window reads a window's name, or its definition in parentheses.
func (p *parser) window() *ast.Window {
	w := new(ast.Window)
	if !p.accept("(") {
		w.Base = p.name()
		return w
	}
	if p.atName() && p.peek(1).Text != "by" && !p.atAny("rows", "range", "groups") {
		w.Base = p.name()
	}
	if p.acceptAll("partition", "by") || p.acceptAll("distribute", "by") || p.acceptAll("cluster", "by") {
		w.Keys = p.exprList()
		w.Partitions = len(w.Keys)
	}
	if p.acceptAll("order", "by") || p.acceptAll("sort", "by") {
		w.Keys = append(w.Keys, p.sortKeys()...)
		w.Sorts = len(w.Keys) - w.Partitions
	}
	if p.accept("measures") {
		outer := p.inPattern
		p.inPattern = true
		for _, measure := range p.labelledList() {
			w.Keys = append(w.Keys, measure.Expr)
		}
		p.inPattern = outer
	}
	if p.atAny("rows", "range", "groups") {
		p.frame(w)
	}
	if p.atAny("after", "initial", "seek", "pattern") {
		var pattern ast.Reshape
		start := p.i
		p.matchRecognize(&pattern)
		w.Keys = append(append(w.Keys, pattern.Keys...), p.keywords(start))
		unqualify(w.Keys, pattern.Names)
	}
	p.expect(")")
	return w
}

// frame reads ROWS, RANGE or GROUPS and its bounds.
func (p *parser) frame(w *ast.Window) {
	p.next()
	w.Keys = append(w.Keys, p.keywords(p.i-1))
	between := p.accept("between")
	for more := true; more; more = p.accept("and") {
		start := p.i
		if !p.acceptAll("current", "row") {
			if !p.accept("unbounded") {
				w.Keys = append(w.Keys, p.binary(precNot))
				start = p.i
			}
			p.acceptAny("preceding", "following")
		}
		w.Keys = append(w.Keys, p.keywords(start))
	}
	if !between {
		w.Keys = append(w.Keys, p.node(ast.Literal, "current row"))
	}
	if start := p.i; p.accept("exclude") {
		p.skipTo()
		w.Keys = append(w.Keys, p.keywords(start))
	}
}

// keywords makes a literal of the tokens since start.
func (p *parser) keywords(start int) *ast.Expr {
	e := p.node(ast.Literal, "")
	p.keep(&e.Text, start)
	return e
}

// unqualify takes a row pattern's variables off the columns that they qualify.
func unqualify(exprs []*ast.Expr, variables []string) {
	for _, e := range exprs {
		if e == nil {
			continue
		}
		if e.Kind == ast.Column && len(e.Name) > 1 && slices.Contains(variables, e.Name[0]) {
			e.Name = e.Name[1:]
		}
		unqualify(e.Args, variables)
	}
}
