package analyzer

import "github.com/downwind-data/downwind/internal/sql/ast"

// definitionOrder lists CTEs so that each follows those that it uses. Only RECURSIVE lets one use a later one.
func definitionOrder(ctes []ast.CTE) []int {
	order := make([]int, 0, len(ctes))
	if len(ctes) < 2 || !ctes[0].Recursive {
		for i := range ctes {
			order = append(order, i)
		}
		return order
	}
	waiting := make(map[string]int, len(ctes))
	for i := range ctes {
		waiting[ctes[i].Name] = i
	}
	placed := make([]bool, len(ctes))
	var place func(i int)
	place = func(i int) {
		if placed[i] {
			return
		}
		placed[i] = true
		tableNames(func(name string) {
			if used, ok := waiting[name]; ok {
				place(used)
			}
		}).query(ctes[i].Query)
		order = append(order, i)
	}
	for i := range ctes {
		place(i)
	}
	return order
}

func namesTable(branches []ast.Branch, name string) (found bool) {
	tableNames(func(other string) { found = found || other == name }).query(&ast.Query{Branches: branches})
	return found
}

// tableNames is called with each name of one part that a query reads from.
type tableNames func(name string)

func (visit tableNames) query(q *ast.Query) {
	if q == nil {
		return
	}
	for i := range q.With {
		visit.query(q.With[i].Query)
	}
	for _, branch := range q.Branches {
		visit.query(branch.Query)
	}
	if s := q.Select; s != nil {
		visit.from(s.From)
		visit.exprs(s.Where, s.Having, s.Qualify)
		for _, item := range s.Items {
			visit.exprs(item.Expr)
		}
	}
}

func (visit tableNames) from(list []*ast.From) {
	for _, f := range list {
		if len(f.Name) == 1 {
			visit(f.Name[0])
		}
		visit.query(f.Query)
		visit.from(f.Items)
		visit.exprs(f.Args...)
		visit.exprs(f.On...)
	}
}

func (visit tableNames) exprs(list ...*ast.Expr) {
	for _, e := range list {
		if e != nil {
			visit.query(e.Query)
			visit.exprs(e.Args...)
		}
	}
}
