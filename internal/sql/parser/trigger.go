package parser

import (
	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

func (p *parser) trigger() ast.Node {
	pos := p.pos()
	r, test := p.routineName(catalog.Trigger), &ast.RowTest{}
	o := catalog.Object{Kind: catalog.Trigger}
	for !p.done() && !p.at("on") {
		o.Events |= events[p.tok.Text]
		if p.acceptAll("update", "of") {
			o.Key = commaList(p, o.Key, p.name)
		} else {
			p.skip()
		}
	}
	test.Exprs = p.columnRefs(o.Key)
	p.expect("on")
	r.On = new(p.table())
	for !p.done() {
		switch {
		case p.acceptAll("new", "table"), p.acceptAll("old", "table"):
			test.PassesRows = true
			o.Transitions = append(o.Transitions, p.alias())
		case p.accept("when"):
			test.Exprs = append(test.Exprs, p.expr())
		case p.acceptAll("execute", "function"), p.acceptAll("execute", "procedure"):
			test.Exprs = append(test.Exprs, p.callOf(p.table().Name))
			for more := p.accept("("); more && !p.at(")"); more = p.acceptAhead(",") {
				o.Arguments = append(o.Arguments, p.value())
			}
			p.skipRest()
		case p.at("begin"), p.at("call"), p.at("set"), p.atModify() && p.peek(1).Kind == lexer.Word && p.peek(1).Text != "as":
			r.Body = p.inlineBody()
		default:
			p.skip()
		}
	}
	return p.withRowTest(r, o, test, pos)
}

func (p *parser) rule() ast.Node {
	pos := p.pos()
	r, test := p.routineName(catalog.Trigger), &ast.RowTest{}
	p.skipTo("to")
	o := catalog.Object{Kind: catalog.Rule, Events: events[p.previous()]}
	p.expect("to")
	r.On = new(p.table())
	if p.accept("where") {
		test.Exprs = p.exprLists.Copy(p.expr())
	}
	p.expect("do")
	p.acceptAny("also", "instead")
	switch {
	case p.accept("nothing"):
	case p.at("(") && p.tokens[p.end-1].Text == ")":
		p.next()
		p.end--
		r.Body = p.inlineBody()
		p.end++
		p.skipRest()
	default:
		r.Body = p.inlineBody()
	}
	return p.withRowTest(r, o, test, pos)
}
