package derive

import (
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

// routine is a function, procedure, task, trigger or policy: code that reads columns with no statement in any log.
type routine struct {
	name, signature string
	// key is how a call finds it.
	key       nameKey
	namespace string
	line      int
	body      *statement
	// table is the one that a trigger or policy is on.
	table *table
}

// call is a use of a routine by name. Overloads and namesakes in other schemas are not told apart.
type call struct {
	key nameKey
	// hidesReads is set when, if the routine is unknown, it likely reads tables that the logs do not show.
	hidesReads bool
}

func (b *binder) addToRoutine(s *analyzer.Statement) {
	r := &routine{name: strings.Join(b.scope.session.Qualify(s.Routine), ".") + "()", key: nameKey{b.scope.namespace, bareKey(s.Routine)},
		namespace: b.scope.namespace, signature: s.Signature, line: s.Line, body: &statement{sound: true, text: b.text}}
	inner := *b
	inner.statement = r.body
	if attached := s.RoutineKind == analyzer.RoutineTrigger || s.RoutineKind == analyzer.RoutinePolicy; attached && len(s.Tables) > 0 {
		if on := inner.bindTable(s.Tables[0], s).tables; len(on) > 0 {
			r.table, r.key = on[0], nameKey{}
			r.name = s.RoutineKind + " " + s.Routine[len(s.Routine)-1] + " on " + on[0].name()
		}
	}
	if n := len(b.routines); n > 0 && b.routines[n-1].name == r.name && b.routines[n-1].signature == r.signature {
		inner.statement = b.routines[n-1].body
	} else {
		b.routines = append(b.routines, r)
	}
	inner.add(s)
}

func (b *binder) bindCalls(s *analyzer.Statement) []call {
	var calls []call
	postgres := b.scope.platform.Dialect == "postgres"
	for _, c := range s.Calls {
		// Other warehouses log the statements of a procedure by themselves.
		if c.Builtin || isSystemName(b.scope.platform.Dialect, c.Name) || (c.Procedure && !postgres) {
			continue
		}
		calls = append(calls, call{nameKey{b.scope.namespace, bareKey(c.Name)}, c.Procedure || c.Table || (postgres && len(c.Name) > 1)})
	}
	return calls
}

// followCalls makes whoever calls a routine a reader of what its body reads, and a trigger of the fields
// that its function uses. A call whose body is not known is a doubt.
func (b *build) followCalls(definitions []definition) {
	var routines []*routine
	var statements []*statement
	var flows []*flow
	seen := map[*statement]bool{}
	for _, d := range definitions {
		routines, flows = append(routines, d.routines...), append(flows, d.flows...)
	}
	for _, a := range b.activities {
		if !seen[a.statement] {
			seen[a.statement] = true
			routines, statements, flows = append(routines, a.routines...), append(statements, a.statement), append(flows, a.flows()...)
		}
	}
	// Bodies are copied before any gains its callees' reads, so that the order does not matter.
	bodies := map[nameKey][]statement{}
	for _, r := range routines {
		b.knownRoutines = with(b.knownRoutines, r.key, true)
		bodies[r.key], statements, flows = append(bodies[r.key], *r.body), append(statements, r.body), append(flows, r.body.flows()...)
	}
	for _, r := range routines {
		if r.table == nil {
			continue
		}
		for _, field := range expand(r.body.calls, bodies).rowFields {
			if name := exact(strings.TrimPrefix(field, "*")); r.table.mayHave(name) || field == "*" {
				r.body.reads = append(slices.Clip(r.body.reads), columnLink(r.table, name, 0).with(impact.Named))
			}
		}
	}
	for _, s := range statements {
		if len(s.calls) > 0 {
			called := expand(s.calls, bodies)
			s.reads, s.doubts = distinct(slices.Concat(s.reads, called.reads)), union(s.doubts, called.doubts)
		}
	}
	for _, f := range flows {
		for _, l := range expand(f.calls, bodies).reads {
			f.links, f.tables = append(slices.Clip(f.links), l.with(impact.Possible)), nil
		}
	}
}

// expand adds up the bodies of some calls, and of those that they make.
func expand(calls []call, bodies map[nameKey][]statement) (all statement) {
	for i := 0; i < len(calls); i++ {
		c := calls[i]
		if bodies[c.key] == nil && c.hidesReads {
			all.addDoubt(impact.GapHiddenRoutine, c.key.name)
		}
		for _, body := range bodies[c.key] {
			for _, l := range body.reads {
				l.flags &^= impact.Named
				all.reads = append(all.reads, l)
			}
			calls, all.doubts, all.rowFields = union(calls, body.calls), union(all.doubts, body.doubts), union(all.rowFields, body.rowFields)
		}
	}
	return all
}

// declareRoutines makes a job of each function and procedure, since its body is in no log.
func (b *build) declareRoutines(definitions []definition) {
	defined := slices.DeleteFunc(slices.Clone(definitions), func(d definition) bool { return len(d.routines) == 0 })
	for _, a := range b.activities {
		if len(a.routines) == 0 {
			continue
		}
		for _, day := range a.days {
			defined = append(defined, definition{at: day.Latest, routines: a.routines, sql: a.node.SQL,
				sighting: impact.Sighting{Source: a.Source, Reference: a.routines[0].name, At: day.Latest}})
		}
	}
	sortDefinitions(defined)
	// One job stands for all the overloads of a name, and a definition replaces only its own.
	overloads, claims := map[*job][]*routine{}, map[string][]*claim{}
	for _, d := range defined {
		for _, r := range d.routines {
			j := b.jobs.named(lineage.ConsumerName{Namespace: r.namespace, Name: r.name}, lineage.KindJob)
			overloads[j] = append(slices.DeleteFunc(overloads[j], func(old *routine) bool { return old.signature == r.signature }), r)
			slices.SortFunc(overloads[j], func(x, y *routine) int { return strings.Compare(x.signature, y.signature) })
			var key strings.Builder
			for _, each := range overloads[j] {
				fmt.Fprintf(&key, "%p", each.body)
			}
			if claims[key.String()] == nil {
				claims[key.String()] = b.routineClaims(overloads[j], d.sql)
			}
			j.state(claims[key.String()], &run{first: d.at, finished: true}, d.sighting)
		}
	}
}

func (b *build) routineClaims(routines []*routine, sql string) []*claim {
	reader := &claim{detailed: true, sql: sql}
	claims := []*claim{reader}
	for _, r := range routines {
		reader.reads, reader.texts = slices.Concat(reader.reads, r.body.reads), union(reader.texts, r.body.texts())
		if r.table != nil {
			reader.reads = append(reader.reads, b.history.afterRenames(linksFrom(r.body.reads, r.table), r.table)...)
		}
		for _, f := range r.body.flows() {
			if i := slices.IndexFunc(claims, func(c *claim) bool { return c.output == f.target }); i >= 0 {
				claims[i].links = slices.Concat(claims[i].links, f.links)
			} else if !f.clones {
				claims = append(claims, &claim{output: f.target, links: f.links, detailed: true, sql: sql, texts: r.body.texts()})
			}
		}
	}
	reader.inputs = tablesOf(reader.reads)
	return claims
}

// afterRenames gives the links from a table as they are under the names that it, or its columns, have since been given.
// A trigger or a policy stays on the data.
func (h *history) afterRenames(links []link, t *table) (renamed []link) {
	for held := h.first[t]; held != nil; held = held.next {
		if home := held.data.home; home.open() && (home.table != t || held.data.renames != nil) {
			for _, l := range links {
				for _, rename := range held.data.renames {
					if l.extent == oneColumn && l.covers(rename.from.Text) {
						l.column = spell(rename.to)
					}
				}
				l.from = home.table
				renamed = append(renamed, l)
			}
		}
	}
	return renamed
}
