package judge

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

const generatedSchema = `
	create table ta (ka int, a1 int, a2 int, shared int); create table tb (kb int, b1 int, b2 int, shared int);
	create table tc (kc int, c1 int, c2 int); create table td (kd int, d1 int, d2 int)`

// relation is something to select from, as the generator sees it.
type relation struct {
	name    string
	columns []string
}

// generator writes nested queries in which CTEs shadow tables, and stars, aliases and correlation mix.
type generator struct {
	*rand.Rand
	names int
}

func (g *generator) fresh(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

func pick[T any](g *generator, items []T) T { return items[g.IntN(len(items))] }

// column names a column of a relation in sight. It is bare only where no rename could make it mean another.
func (g *generator) column(visible []relation) string {
	r := pick(g, visible)
	name, holders := pick(g, r.columns), 0
	for _, other := range visible {
		if slices.Contains(other.columns, name) {
			holders++
		}
	}
	if holders == 1 && g.IntN(2) == 0 {
		return name
	}
	return r.name + "." + name
}

func (g *generator) value(depth int, tables, visible []relation) string {
	switch choice := g.IntN(9); {
	case choice == 0:
		return g.column(visible) + " + " + g.column(visible)
	case choice == 1:
		return fmt.Sprintf("case when %s > 0 then %s end", g.column(visible), g.column(visible))
	case choice == 2 && depth > 0:
		inner, columns := g.query(depth-1, tables, visible)
		alias := g.fresh("s")
		return fmt.Sprintf("(select max(%s.%s) from (%s) %s)", alias, pick(g, columns), inner, alias)
	}
	return g.column(visible)
}

func (g *generator) source(depth int, tables, outer []relation, lateral bool) (string, relation) {
	alias := g.fresh("r")
	if depth == 0 || g.IntN(2) == 0 {
		table := pick(g, tables)
		return table.name + " " + alias, relation{alias, table.columns}
	}
	inner, columns := g.query(depth-1, tables, outer)
	text := "(" + inner + ") " + alias
	if g.IntN(4) == 0 {
		columns = append([]string{g.fresh("n")}, columns[1:]...)
		text += " (" + columns[0] + ")"
	}
	if lateral {
		text = "lateral " + text
	}
	return text, relation{alias, columns}
}

func (g *generator) query(depth int, tables, outer []relation) (text string, columns []string) {
	if depth > 0 && g.IntN(3) == 0 {
		body, own := g.query(depth-1, tables, outer)
		cte := relation{pick(g, []string{"ta", "tc", g.fresh("w")}), own}
		others := slices.DeleteFunc(slices.Clone(tables), func(r relation) bool { return r.name == cte.name })
		// DuckDB binds a CTE only where it is used, so each one is.
		alias := g.fresh("r")
		rest, _ := g.query(depth-1, append(others, cte), append([]relation{{alias, own}}, outer...))
		return fmt.Sprintf("with %s as (%s) select %s.* from %s %s where exists (%s)", cte.name, body, alias, cte.name, alias, rest), own
	}
	from, first := g.source(depth, tables, outer, false)
	own := []relation{first}
	if g.IntN(2) == 0 {
		right, second := g.source(depth, tables, slices.Concat(own, outer), true)
		own = append(own, second)
		if slices.Contains(first.columns, "shared") && slices.Contains(second.columns, "shared") {
			from += " join " + right + " using (shared)"
		} else {
			from += fmt.Sprintf(" join %s on %s.%s = %s.%s", right, first.name, pick(g, first.columns), second.name, pick(g, second.columns))
		}
	}
	visible := slices.Concat(own, outer)
	items, columns := g.items(depth, tables, own, visible)
	text = "select " + strings.Join(items, ", ") + " from " + from
	switch g.IntN(6) {
	case 0:
		text += " where " + g.value(depth, tables, visible) + " > 0"
	case 1:
		text += " qualify row_number() over (partition by " + g.column(visible) + ") = 1"
	case 2:
		other := relation{g.fresh("r"), tables[0].columns}
		values := make([]string, len(columns))
		for i := range values {
			values[i] = g.column(slices.Concat([]relation{other}, outer))
		}
		text += fmt.Sprintf(" %s select %s from %s %s", pick(g, []string{"union all", "except"}), strings.Join(values, ", "), tables[0].name, other.name)
	case 3:
		text += " order by 1"
	}
	return text, columns
}

func (g *generator) items(depth int, tables, own, visible []relation) (items, columns []string) {
	if r := pick(g, own); g.IntN(2) == 0 {
		items, columns = []string{r.name + ".*"}, slices.Clone(r.columns)
		if len(columns) > 1 && columns[1] != "shared" && g.IntN(3) == 0 {
			items[0] += " exclude (" + columns[1] + ")"
			columns = slices.Delete(columns, 1, 2)
		}
	}
	for len(items) == 0 || g.IntN(2) == 0 {
		name := g.fresh("v")
		items, columns = append(items, g.value(depth, tables, visible)+" as "+name), append(columns, name)
	}
	return items, columns
}

func TestGeneratedQueries(t *testing.T) {
	t.Parallel()
	e := open(t, generatedSchema)
	var tables []relation
	for _, name := range []string{"ta", "tb", "tc", "td"} {
		tables = append(tables, relation{name, e.schema[name]})
	}
	g := &generator{Rand: rand.New(rand.NewPCG(7, 11))}
	var queries []string
	const wanted = 400
	for attempts := 0; len(queries) < wanted; attempts++ {
		if attempts > 2*wanted {
			t.Fatal("DuckDB rejects most of the generated queries")
		}
		if query, _ := g.query(1+g.IntN(3), tables, nil); e.binds(query) {
			queries = append(queries, query)
		}
	}
	e.judge(queries)
}
