package meaning

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/downwind-data/downwind/internal/sql/ast"
)

// wholeGroup describes an aggregate with no GROUP BY.
const wholeGroup = "one row for all"

func (r *reader) with(ctes []ast.CTE, outer *scope) *scope {
	if ctes == nil {
		return outer
	}
	s := &scope{outer: outer, ctes: map[string]*relation{}}
	for _, cte := range ctes {
		if cte.Recursive {
			s.ctes[cte.Name] = &relation{open: []digest{hash("itself")}}
		}
		s.ctes[cte.Name] = r.query(cte.Query, s).renamed(cte.Columns)
	}
	return s
}

func (r *reader) query(q *ast.Query, outer *scope) *relation {
	if q == nil {
		return &relation{}
	}
	s := &scope{outer: r.with(q.With, outer), rows: &relation{}}
	switch modify, _ := q.Modify.(*ast.Modify); {
	case q.Select != nil:
		r.selectRows(q.Select, s)
	case q.Branches != nil:
		r.setOperation(q.Branches, s)
	case modify != nil:
		r.fail("it writes as well as reads")
		s.rows.sensitivity = r.modify(modify, s).worst()
	default:
		r.values(q.Values, s)
	}
	out := s.rows
	if q.OrderBy != nil {
		out.order = joined("order", "ORDER BY ", ", ", r.keys(q.OrderBy, s, true))
	}
	if q.Select != nil && q.Select.DistinctOn != nil && out.order != nil {
		out.add(filterFact, out.order.prefixed("the first row by "))
	}
	out.addOptions(q.Options)
	if q.Limit != nil {
		limit := r.list("limit", "LIMIT ", q.Limit, s)
		if out.order != nil {
			limit = joined("", "", " ", []*term{out.order, limit})
		}
		if out.facts = placed(out.facts, hash("limit")); out.repeats {
			out.sensitivity = max(out.sensitivity, Skews)
		}
		out.add(filterFact, limit)
	}
	return out
}

func (r *reader) values(rows [][]*ast.Expr, s *scope) {
	var columns [][]*ast.Expr
	for _, row := range rows {
		for i, value := range row {
			if i == len(columns) {
				columns = append(columns, nil)
			}
			columns[i] = append(columns[i], value)
		}
	}
	for i, values := range columns {
		name := r.Dialect.ValuesPrefix + strconv.Itoa(i+r.Dialect.ValuesBase)
		s.rows.columns = append(s.rows.columns, column{name: name, term: r.list("values", "VALUES ", values, s)})
	}
}

var setOperators = [...]string{ast.Union: "UNION", ast.Intersect: "INTERSECT", ast.Except: "EXCEPT"}

func (r *reader) setOperation(branches []ast.Branch, s *scope) {
	out := s.rows
	for i, branch := range branches {
		next := r.query(branch.Query, s.outer)
		if i == 0 {
			out.columns, out.open, out.key, out.repeats = slices.Clone(next.columns), next.open, next.key, next.repeats
			out.order = next.order
			out.absorb(next, next.facts)
			continue
		}
		if !branch.ByName {
			r.matches = append(r.matches, Match{Surplus: len(next.columns) - len(out.columns)})
		}
		operator := setOperators[branch.Operator]
		if branch.All {
			operator += " ALL"
		}
		if branch.Options != "" || branch.ByName && out.open != nil {
			operator += strings.TrimRight(" BY NAME "+branch.Options, " ")
		}
		out.absorb(next, placed(next.facts, hash("branch", digest(i))))
		out.add(grainFact, &term{id: hash(operator, append([]digest{digest(i)}, next.open...)...), text: operator})
		out.key, out.order, out.repeats = nil, nil, branch.All && (out.repeats || next.repeats)
		for n, other := range next.columns {
			if branch.ByName {
				if n = slices.IndexFunc(out.columns, func(c column) bool { return c.name == other.name }); n < 0 {
					out.columns = append(out.columns, other)
				}
			}
			if n >= 0 && n < len(out.columns) {
				c := &out.columns[n]
				c.term = &term{hash("or", c.id, other.id), c.name, []*term{c.term, other.term}}
			}
		}
		if !branch.All && (i == len(branches)-1 || branches[i+1].All) {
			out.distinct()
		}
	}
	s.outputs = out.columns
}

func (r *reader) selectRows(q *ast.Select, s *scope) {
	out := s.rows
	s.windows = q.Windows
	r.from(q.From, s)
	repeatsIn := out.repeats
	r.items(q, s)
	generated := s.generators
	r.filter("WHERE ", q.Where, s)
	if q.Connect != nil {
		out.add(grainFact, r.list("connect", "CONNECT BY ", q.Connect, s))
	}

	// HAVING is read before the facts are placed, since its aggregates may be all that groups the rows.
	having := r.conditions(q.Having, s)
	if keys := r.groupKeys(q, s); keys != nil || s.aggregates {
		out.facts, out.key, out.order = placed(out.facts, hash("group")), ids(keys), nil
		grouping := keyed("group", "GROUP BY ", keys)
		if keys == nil {
			grouping.text = wholeGroup
		}
		out.add(grainFact, grouping)
		s.groupedRepeats, out.repeats = out.repeats, false
	}
	for _, condition := range having {
		out.add(filterFact, condition.prefixed("HAVING "))
	}
	if facts := out.facts; s.windowed {
		// WHERE and GROUP BY may name the outputs, but a window sees the rows that they leave.
		r.items(q, s)
		out.facts = facts
	}
	for _, call := range generated {
		out.key = nil
		out.add(grainFact, call)
	}
	r.filter("QUALIFY ", q.Qualify, s)
	if q.DistinctOn != nil {
		keys := r.keys(q.DistinctOn, s, true)
		out.facts, out.key = placed(out.facts, hash("pick")), ids(keys)
		out.add(grainFact, keyed("pick", "DISTINCT ON ", keys))
		if repeatsIn {
			out.repeats, out.sensitivity = false, max(out.sensitivity, Picks)
		}
	} else if q.Distinct {
		out.distinct()
	}
}

func (r *reader) items(q *ast.Select, s *scope) {
	s.outputs, s.generators, s.rows.open = nil, nil, nil
	for _, item := range q.Items {
		r.item(item, s)
	}
	s.rows.columns = without(s.outputs, q.Exclude)
	s.rows.noteExcluded(s.rows.open, q.Exclude)
}

func (r *relation) distinct() {
	var all []*term
	for _, c := range r.columns {
		all = append(all, &term{id: c.id, text: cmp.Or(c.name, c.text)})
	}
	r.facts, r.key, r.repeats = placed(r.facts, hash("group")), nil, false
	if r.open == nil {
		r.key = ids(all)
	}
	r.add(grainFact, keyed("group", "DISTINCT ", all))
}

func (r *reader) filter(clause string, condition *ast.Expr, s *scope) {
	s.readsRank = false
	for _, t := range r.conditions(condition, s) {
		kind := filterFact
		if clause == "QUALIFY " {
			kind = grainFact
		}
		s.rows.add(kind, t.prefixed(clause))
	}
	if s.readsRank {
		s.rows.repeats = false
	}
}

func (r *reader) groupKeys(q *ast.Select, s *scope) []*term {
	keys := r.keys(q.GroupBy, s, false)
	if q.GroupByAll {
		for _, item := range q.Items {
			inner := *s
			inner.aggregates, inner.rows = false, &relation{}
			if t := r.expr(item.Expr, &inner); !inner.aggregates && item.Expr.Kind != ast.Literal && item.Expr.Kind != ast.Text {
				keys = append(keys, t)
			}
		}
	}
	return keys
}

// keys reads the entries of GROUP BY or ORDER BY, in which a number is a place in the select list.
func (r *reader) keys(keys []*ast.Expr, s *scope, aliasesFirst bool) []*term {
	var terms []*term
	for _, key := range keys {
		direction := ""
		for ; key.Kind == ast.Sort; key = key.Args[0] {
			direction = " " + key.Text + direction
		}
		var t *term
		if n, _ := strconv.Atoi(key.Text); key.Kind == ast.Integer && n >= 1 && n <= len(s.outputs) {
			t = s.outputs[n-1].term
		} else if key.Kind == ast.Column && len(key.Name) == 1 && (aliasesFirst || r.Dialect.AliasesFirst) {
			if c, ok := (&relation{columns: s.outputs}).find(key.Name[0]); ok {
				t = c.term
			}
		}
		if t == nil {
			t = r.expr(key, s)
		}
		if direction != "" {
			t = &term{hash(direction, t.id), t.text + direction, t.inputs}
		}
		terms = append(terms, t)
	}
	return terms
}

func (r *reader) item(item ast.Item, s *scope) {
	e := item.Expr
	if e.Kind == ast.Star && e.Args == nil {
		r.star(e, s)
		return
	}
	s.readsRank = false
	c := column{name: item.Alias, term: r.expr(e, s)}
	c.ranks, c.fills = s.readsRank, s.fills(e)
	for ; e.Kind == ast.Cast && r.Dialect.CallsNameOutputs; e = e.Args[0] {
		if len(e.Args) == 0 || e.Args[0] == nil {
			break
		}
	}
	if e.Kind == ast.Column {
		c.name = cmp.Or(c.name, e.Name[len(e.Name)-1])
	} else if e.Kind == ast.Field || e.Kind == ast.Call && r.Dialect.CallsNameOutputs {
		c.name = cmp.Or(c.name, e.Text)
	}
	if item.Aliases == nil {
		s.outputs = append(s.outputs, c)
	}
	for i, alias := range item.Aliases {
		s.outputs = append(s.outputs, column{name: alias, term: &term{hash("part", c.id, digest(i)), c.text, c.inputs}})
	}
}

// keyed is a clause whose keys may come in any order.
func keyed(label, prefix string, keys []*term) *term {
	t := joined(label, prefix, ", ", keys)
	t.id = hash(label, ids(sorted(keys))...)
	return t
}
