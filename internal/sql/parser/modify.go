package parser

import (
	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

func (p *parser) atModify() bool {
	return p.at("insert") || p.at("update") || p.at("delete") || p.at("merge")
}

func (p *parser) modify(with []ast.CTE) *ast.Modify {
	m := &ast.Modify{With: with}
	switch {
	case p.accept("update"):
		p.update(m)
	case p.accept("delete"):
		p.accept("from")
		m.Verb, m.Target = ast.Delete, p.target()
		p.modifyTail(m)
	case p.accept("merge"):
		p.merge(m)
	case p.acceptAny("insert", "replace"):
		p.insert(m)
	}
	if p.accept("returning") || p.acceptAll("then", "return") {
		if p.acceptAll("with", "(") {
			for more := true; more; more = p.accept(",") {
				p.next() // OLD or NEW
				m.Versions = append(m.Versions, p.alias())
			}
			p.expect(")")
		} else if p.acceptAll("with", "action") && p.at("as") {
			p.alias()
		}
		m.Returning = p.itemList()
		if p.at("into") {
			p.selectInto()
		}
	}
	return m
}

func (p *parser) target() ast.Table {
	if p.peek(1).IsName() {
		p.accept("only")
	}
	table := p.relation()
	p.accept("*")
	p.tableOption(&ast.From{})
	table.Alias = p.alias()
	return table
}

func (p *parser) insert(m *ast.Modify) {
	if p.accept("or") {
		p.next()
	}
	p.accept("ignore")
	p.acceptAll("with", "schema", "evolution")
	action := p.insertAction()
	if (p.peek(1).Text == "into" || p.peek(1).Text == "when") && p.acceptAny("all", "first") {
		p.multiInsert(m, action.Verb)
		return
	}
	p.insertTarget(&action)
	m.Actions = []ast.Action{action}
	if p.acceptAll("default", "values") {
		m.Source = &ast.Query{Values: [][]*ast.Expr{nil}}
	} else {
		m.Source = p.query()
	}
	if p.acceptAll("on", "conflict") {
		m.Conflict = p.conflict()
	} else if p.acceptAll("on", "duplicate", "key", "update") {
		m.Conflict = &ast.Conflict{Set: p.assignments()}
	}
}

func (p *parser) insertAction() ast.Action {
	if p.accept("overwrite") {
		return ast.Action{Verb: ast.Overwrite}
	}
	return ast.Action{Verb: ast.Insert}
}

func (p *parser) insertTarget(action *ast.Action) {
	p.accept("into")
	if p.at("table") && p.peek(1).Text != "(" {
		p.next()
	}
	action.Target = p.relation()
	if p.at("@") {
		p.tableOption(&ast.From{})
	}
	if next := p.peek(1); p.at("as") && next.IsName() && !startsQuery(next) || p.atName() && !p.at("table") && (next.Text == "replace" || next.Text == "by") {
		action.Target.Alias = p.alias()
	}
	p.insertOptions(action)
}

// insertOptions reads what stands between an INSERT's target and its query.
func (p *parser) insertOptions(action *ast.Action) {
	for {
		switch {
		case p.at("(") && !startsQuery(p.peek(1)) && p.peek(1).Text != "(":
			action.Columns = p.nameList()
		case p.acceptAll("partition", "("):
			for more := true; more; more = p.accept(",") {
				partition := ast.Assignment{Columns: [][]string{{p.name()}}}
				if p.accept("=") {
					partition.Value = p.expr()
				}
				action.Partitions = append(action.Partitions, partition)
			}
			p.expect(")")
			action.Verb = ast.Insert // the other partitions stay
		case p.acceptAll("by", "name"):
			action.ByName = true
		case p.acceptAll("replace", "where"), p.acceptAll("replace", "on"), p.acceptAll("replace", "using"):
			action.Replace = p.exprBeforeQuery()
		case p.acceptAll("sequence", "by"):
			action.When = p.expr()
		case p.accept("overriding"):
			p.seek(p.i + 2)
		case p.atPair("with", "("), p.atPair("options", "("):
			p.next()
			p.skip()
		case p.acceptAll("by", "position"), p.acceptAll("if", "not", "exists"):
		default:
			return
		}
	}
}

// exprBeforeQuery reads an expression that a query in parentheses may follow, which is then no argument list.
func (p *parser) exprBeforeQuery() *ast.Expr {
	start, end := p.i, p.end
	for !p.done() && !p.atQuery() {
		before := &p.tokens[p.i-1]
		if p.at("(") && startsQuery(p.peek(1)) && before.IsName() && !lexer.Reserved(before.Text) && before.Text != "exists" && before.Text != "any" {
			p.end = p.i
			break
		}
		p.skip()
	}
	p.resumeAt(start)
	e := p.expr()
	p.end = end
	p.resumeAt(p.i)
	return e
}

func (p *parser) multiInsert(m *ast.Modify, verb ast.Verb) {
	var when *ast.Expr
	for {
		switch {
		case p.accept("when"):
			when = p.expr()
			p.expect("then")
		case p.accept("else"):
		case p.at("into"):
			action := ast.Action{Verb: verb, When: when}
			p.insertTarget(&action)
			if p.acceptAll("values", "(") {
				action.Values = p.exprList()
				p.expect(")")
			}
			m.Actions = append(m.Actions, action)
		default:
			m.Source = p.query()
			return
		}
	}
}

func (p *parser) conflict() *ast.Conflict {
	c := &ast.Conflict{}
	if p.accept("(") {
		for more := true; more; more = p.acceptAhead(",") {
			c.Keys = append(c.Keys, p.expr())
		}
		p.expect(")")
	} else if p.acceptAll("on", "constraint") {
		c.Constraint = p.name()
	}
	c.Predicate = p.where()
	p.expect("do")
	if !p.accept("nothing") {
		p.expect("update")
		p.expect("set")
		c.Set = p.assignments()
		c.Where = p.where()
	}
	return c
}

func (p *parser) assignments() []ast.Assignment {
	var list []ast.Assignment
	for more := true; more; more = p.accept(",") {
		var assignment ast.Assignment
		if p.at("(") && p.atModifyAfter() {
			// BigQuery's nested DML on an array column.
			start := p.i
			p.note(ast.Unsupported, "nested DML on an array is not resolved")
			p.skip()
			list = append(list, ast.Assignment{Value: p.salvage(start, p.i)})
			continue
		}
		p.oneOrGroup(func() {
			assignment.Columns = append(assignment.Columns, p.dottedName())
			for p.at("[") || p.at(".") || p.at(":") || p.tok.IsName() && p.tokens[p.i-1].Kind == lexer.Symbol {
				p.skip()
			}
		})
		p.expect("=")
		assignment.Value = p.expr()
		list = append(list, assignment)
	}
	return list
}

func (p *parser) atModifyAfter() bool {
	next := p.peek(1).Text
	return (next == "insert" || next == "update" || next == "delete") && p.peek(2).Text != "," && p.peek(2).Text != ")"
}

func (p *parser) update(m *ast.Modify) {
	m.Verb, m.Target = ast.Update, p.target()
	if !p.at("set") && !p.at("from") {
		// UPDATE a JOIN b ON .. SET names its target among its sources.
		m.From = p.joins([]*ast.From{p.fromTable(m.Target)})
	}
	if p.accept("from") {
		m.From = p.fromList()
	}
	p.expect("set")
	m.Actions = []ast.Action{{Verb: ast.Update, Set: p.assignments()}}
	p.modifyTail(m)
}

func (p *parser) modifyTail(m *ast.Modify) {
	if p.acceptAny("from", "using") {
		m.From = append(m.From, p.fromList()...)
	}
	m.Where = p.where()
	if p.acceptAll("order", "by") {
		m.Where = p.node(ast.Operator, "and", append(p.sortKeys(), m.Where)...)
	}
	if p.accept("limit") {
		p.expr()
	}
}

func (p *parser) merge(m *ast.Modify) {
	p.acceptAll("with", "schema", "evolution")
	p.accept("into")
	m.Verb, m.Target = ast.Merge, p.target()
	p.expect("using")
	m.From = p.joins([]*ast.From{p.fromItem()})
	if p.accept("using") {
		m.Using = p.nameList()
	} else {
		p.expect("on")
		m.On = p.expr()
	}
	if p.acceptAll("remove", "duplicates") {
		m.Actions = []ast.Action{{Verb: ast.Insert, Unmatched: true, Whole: true}}
	}
	for p.accept("when") {
		action := ast.Action{Unmatched: p.accept("not")}
		p.expect("matched")
		if p.acceptAll("by", "source") {
			action.Unmatched, action.Orphaned = false, true
		}
		p.acceptAll("by", "target")
		if p.accept("and") {
			action.When = p.expr()
		}
		p.expect("then")
		p.mergeAction(&action)
		if p.accept("where") {
			action.When = p.node(ast.Operator, "and", action.When, p.expr())
		}
		m.Actions = append(m.Actions, action)
	}
	if m.Actions == nil {
		p.expected("WHEN")
	}
}

func (p *parser) mergeAction(action *ast.Action) {
	switch {
	case p.accept("update"):
		action.Verb = ast.Update
		if p.accept("set") && !p.at("*") {
			action.Set = p.assignments()
			return
		}
	case p.accept("insert"):
		if p.at("(") {
			p.oneOrGroup(func() {
				name := p.dottedName()
				action.Columns = append(action.Columns, name[len(name)-1])
			})
		}
		if p.accept("overriding") {
			p.seek(p.i + 2)
		}
		if p.acceptAll("values", "(") {
			action.Values = p.exprList()
			p.expect(")")
			return
		}
		if p.acceptAll("default", "values") {
			return
		}
	case p.accept("delete"), p.acceptAll("do", "nothing"), p.accept("error"):
		action.Verb, action.Skips = ast.Delete, p.previous() != "delete"
		p.skipTo("when", "returning", "where")
		return
	default:
		p.expected("UPDATE, INSERT or DELETE")
	}
	if p.at("*") {
		action.ByName = true
		if star := p.star(nil); star.Star != nil {
			action.Except = star.Star.Except
		}
		return
	}
	action.ByName = p.acceptAll("all", "by", "name") || p.acceptAll("by", "name")
	action.Whole = !action.ByName
	_ = p.accept("row") || p.acceptAll("by", "position")
}

// multiInsertFollows reports whether the FROM at the cursor leads to Hive's INSERT clauses.
func (p *parser) multiInsertFollows() bool {
	start := p.i
	p.skipTo("insert", "select", "|>")
	found := p.at("insert")
	p.resumeAt(start)
	return found
}

// fromInserts reads Hive's FROM source INSERT .. SELECT .. INSERT .. SELECT .., as a statement for each target.
func (p *parser) fromInserts(with []ast.CTE) ast.Node {
	p.next()
	from := p.fromList()
	script := &ast.Routine{}
	for p.at("insert") {
		statement := ast.Statement{Pos: p.pos()}
		directory := p.directory()
		var action ast.Action
		if !directory {
			p.next()
			action = p.insertAction()
			p.insertTarget(&action)
		}
		start := p.i
		q := p.selectQuery(from)
		if p.at("from") { // it has a source of its own
			p.seek(start)
			q = p.selectQuery(nil)
		}
		p.queryTail(q)
		q.With = with
		statement.Node = &ast.Modify{Source: q, Actions: []ast.Action{action}}
		if directory {
			statement.Node = &ast.Export{Query: q}
		}
		script.Body = append(script.Body, statement)
	}
	return script
}

// directory passes INSERT OVERWRITE DIRECTORY and its options.
func (p *parser) directory() bool {
	if !p.acceptAll("insert", "overwrite", "directory") && !p.acceptAll("insert", "overwrite", "local", "directory") {
		return false
	}
	p.skipTo("select", "with", "from", "values", "table")
	return true
}
