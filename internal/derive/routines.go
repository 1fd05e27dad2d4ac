package derive

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

// routine is a function, procedure, task, trigger or policy: code that reads columns with no statement in any log.
type routine struct {
	name string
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
		namespace: b.scope.namespace, line: s.Line, body: &statement{sound: true, text: b.text}}
	inner := *b
	inner.statement = r.body
	if attached := s.RoutineKind == analyzer.RoutineTrigger || s.RoutineKind == analyzer.RoutinePolicy; attached && len(s.Tables) > 0 {
		if on := inner.bindTable(s.Tables[0], s).tables; len(on) > 0 {
			r.table, r.key = on[0], nameKey{}
			r.name = s.RoutineKind + " " + s.Routine[len(s.Routine)-1] + " on " + on[0].name()
		}
	}
	if n := len(b.routines); n > 0 && b.routines[n-1].name == r.name {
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
	claims := map[*statement][]*claim{}
	for _, d := range defined {
		for _, r := range d.routines {
			if claims[r.body] == nil {
				claims[r.body] = routineClaims(r.body, d.sql)
			}
			j := b.jobs.named(lineage.ConsumerName{Namespace: r.namespace, Name: r.name}, lineage.KindJob)
			j.state(claims[r.body], &run{first: d.at, finished: true}, d.sighting)
		}
	}
}

func routineClaims(body *statement, sql string) []*claim {
	claims := []*claim{{inputs: tablesOf(body.reads), reads: body.reads, detailed: true, sql: sql, texts: body.texts()}}
	for _, f := range body.flows() {
		if i := slices.IndexFunc(claims, func(c *claim) bool { return c.output == f.target }); i >= 0 {
			claims[i].links = slices.Concat(claims[i].links, f.links)
		} else if !f.clones {
			claims = append(claims, &claim{output: f.target, links: f.links, detailed: true, sql: sql, texts: body.texts()})
		}
	}
	return claims
}
