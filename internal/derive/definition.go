package derive

import (
	"sort"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql"
)

// definitions lists what declarations say of the warehouse's objects, in order of time.
// Without readSQL, it has only what they state outright.
func (b *build) definitions(declarations []declaration, readSQL bool) []definition {
	bound := map[any]*statement{}
	if readSQL {
		bound = b.bindDefinitions(declarations)
	}
	var definitions []definition
	times := clock{}
	lists := findListings(declarations)
	type member struct {
		*table
		scope string
	}
	listed := map[member]impact.Instant{}
	var members []member
	drop := func(m member, next impact.Instant) {
		if at, ended := lists.end(m.scope, listed[m], next); ended {
			definitions = append(definitions, definition{at: at, step: step{changes: []change{{kind: lineage.ChangeDrop, table: m.table}}}})
		}
	}
	for _, d := range declarations {
		for i := range d.Datasets {
			stated := &d.Datasets[i]
			t := b.declared(stated.DatasetName)
			at := times.timeOf(d, t)
			definitions = append(definitions, b.statedDefinition(d, stated, at, bound[stated.Definition]))
			if m := (member{t, stated.Scope}); m.scope != "" {
				if _, seen := listed[m]; seen {
					drop(m, at)
				} else {
					members = append(members, m)
				}
				listed[m] = at
			}
		}
		if d.Script != nil && readSQL {
			definitions = append(definitions, b.scriptDefinitions(d, bound, times)...)
		}
	}
	for _, m := range members {
		drop(m, impact.Forever)
	}
	sortDefinitions(definitions)
	return definitions
}

// bindDefinitions binds each view's definition and each part of a script, by its address.
// A job's SELECT is bound too, for the columns that it gives its output.
func (b *build) bindDefinitions(declarations []declaration) map[any]*statement {
	var units []*unit
	var keys []any
	var models []*lineage.Query
	seen := map[*content]bool{}
	for _, d := range declarations {
		if seen[d.content] {
			continue
		}
		seen[d.content] = true
		for _, stated := range d.Datasets {
			if stated.Definition != nil {
				units, keys = append(units, b.viewUnit(b.declared(stated.DatasetName), *stated.Definition)), append(keys, stated.Definition)
			}
		}
		for i := range d.queries() {
			if query := &d.Consumer.Queries[i]; query.Into != nil {
				units, keys = append(units, b.queryUnit(query, b.datasetsOf(d.Consumer))), append(keys, query)
				models = append(models, query)
			}
		}
		if d.Script != nil {
			for i := range d.Script.Parts {
				part := &d.Script.Parts[i]
				query := lineage.Query{SQL: part.SQL, Namespace: d.Script.Namespace, Database: part.Database}
				units, keys = append(units, b.queryUnit(&query, nil)), append(keys, part)
			}
		}
	}
	b.analyzeUnits(units)
	bound := make(map[any]*statement, len(units))
	for i, u := range units {
		bound[keys[i]] = b.bindUnit(u)
	}
	for _, query := range models {
		b.declared(*query.Into).declareOutputs(bound[query].soleFlow().outputs)
	}
	return bound
}

// viewUnit reads a definition in the view's own schema unless it says otherwise.
func (b *build) viewUnit(view *table, query lineage.Query) *unit {
	if keys := view.keys(); view.namespace == b.namespace(query.Namespace) && query.Database == "" && query.Schema == "" && len(keys) == 3 {
		query.Database = keys[0]
		if view.platform.Dialect == "snowflake" {
			query.Schema = keys[1]
		}
	}
	return b.queryUnit(&query, nil)
}

func (b *build) statedDefinition(d declaration, stated *lineage.Dataset, at impact.Instant, bound *statement) definition {
	t := b.declared(stated.DatasetName)
	def := definition{at: at, order: d.order, stated: stated, sighting: d.sighting(t.name(), at)}
	switch {
	case stated.Change == lineage.ChangeDrop:
		def.changes = []change{{kind: lineage.ChangeDrop, table: t}}
	case stated.Change == lineage.ChangeRename && stated.RenamedFrom != nil:
		def.changes = []change{{kind: lineage.ChangeRename, table: b.declared(*stated.RenamedFrom), to: t, conditional: true}}
	}
	if bound != nil {
		f := bound.soleFlow()
		f.target, f.replaces = t, true
		def.flows, def.sql, def.text = []*flow{&f}, stated.Definition.SQL, bound.text
		b.links.fills(bound.text, t)
		t.declareOutputs(f.outputs)
	}
	return def
}

// soleFlow gives what a query, or a statement with one write, makes its result from.
// For one that was not parsed, that is whatever it may read.
func (s *statement) soleFlow() flow {
	if flows := s.flows(); len(flows) > 0 {
		return *flows[len(flows)-1]
	}
	if s.result != nil {
		return *s.result
	}
	return flow{links: s.reads}
}

func (t *table) declareOutputs(outputs []lineage.Part) {
	for _, name := range outputs {
		if name.Text != "" && t.mayHave(name) {
			t.column(name, bySQL)
		}
	}
}

func (b *build) scriptDefinitions(d declaration, bound map[any]*statement, times clock) []definition {
	var definitions []definition
	for i := range d.Script.Parts {
		part := &d.Script.Parts[i]
		script := bound[part]
		pieces := sql.Split(part.SQL, dialectNamed(b.names.platform(b.namespace(d.Script.Namespace)).Dialect))
		for _, s := range script.steps {
			def := definition{step: s, at: d.at, order: d.order, sql: textAt(pieces, s.line)}
			def.text = new(*script.text)
			def.text.Line = s.line
			var subject *table
			if len(s.changes) > 0 {
				subject = s.changes[0].table
			} else {
				subject = s.flows[0].target
			}
			def.at = times.timeOf(d, subject)
			if subject != nil {
				subject.declared = true
				def.sighting = d.sighting(subject.name(), def.at)
			}
			definitions = append(definitions, def)
		}
		for _, r := range script.routines {
			at := times.timeOf(d, r.name)
			definitions = append(definitions, definition{at: at, order: d.order, routines: []*routine{r}, sighting: d.sighting(r.name, at),
				sql: textAt(pieces, r.line)})
		}
	}
	return definitions
}

// textAt gives the statement of a script that a line lies in.
func textAt(pieces []sql.Piece, line int) string {
	i := sort.Search(len(pieces), func(i int) bool { return pieces[i].Line > line })
	if i == 0 {
		return ""
	}
	return pieces[i-1].Text
}

func (c *content) queries() []lineage.Query {
	if c.Consumer == nil {
		return nil
	}
	return c.Consumer.Queries
}
