package migration

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

// This file words the changes to objects, and picks out the statements that they hurt.

const everyEvent = catalog.OnSelect | catalog.OnInsert | catalog.OnUpdate | catalog.OnDelete | catalog.OnTruncate
const insertOrUpdate = catalog.OnInsert | catalog.OnUpdate

// advice is for the common codes, whose usual advice does not fit a warehouse's objects.
var advice = map[change.Code][]string{
	change.ConstraintDropped: {"First change the statements that rest on it, or keep it."},
	change.AccessNarrowed:    {"Check that these consumers keep the access that they need."},
}

// objectChange is a change that hurts only those whom its Hurts pick out.
func objectChange(code change.Code, object, format string, args ...any) change.Change {
	return change.Change{Kind: change.MeaningChanged, Code: code, Object: object, Message: fmt.Sprintf(format, args...), Advice: advice[code]}
}

func (r *replay) accessChange(table catalog.Name, object, what string, events catalog.Events) change.Change {
	c := change.Change{Kind: change.PromiseChanged, Code: change.AccessNarrowed, Object: object, To: what, Advice: advice[change.AccessNarrowed]}
	if events&catalog.OnSelect != 0 {
		c.Hurts = []change.Hurt{{Action: change.Reads, Reason: "It reads " + r.shown(table) + ", to which access changes."}}
	}
	c.Hurts = append(c.Hurts, Writers(events, nil, "It writes "+r.shown(table)+", to which access changes.")...)
	return c
}

// namedChange is a change to something that statements use by its name.
func (r *replay) namedChange(code change.Code, kind string, name catalog.Name, what string, fails bool) change.Change {
	c := objectChange(code, kind, "The %s %s %s.", kind, r.shown(name), what)
	c.Dataset = r.shown(name)
	c.Hurts = []change.Hurt{{Action: change.Calls, Name: last(name), Fails: fails, Reason: fmt.Sprintf("It uses %s %s, which %s.", kind, r.shown(name), what)}}
	return c
}

// Writers picks out those who write a table. An update counts if it sets one of some columns, or with nil any.
func Writers(events catalog.Events, columns []string, reason string) (hurts []change.Hurt) {
	add := func(event catalog.Events, action change.Action, columns []string) {
		if events&event != 0 {
			hurts = append(hurts, change.Hurt{Action: action, Columns: columns, Reason: reason})
		}
	}
	add(catalog.OnInsert, change.Inserts, nil)
	add(catalog.OnUpdate, change.Updates, columns)
	add(catalog.OnDelete, change.Deletes, nil)
	add(catalog.OnTruncate, change.Truncates, nil)
	return hurts
}

// onTable points hurts at a table, by the name that it had before the migration. A new table has nobody to hurt.
func (r *replay) onTable(table catalog.Name, hurts ...change.Hurt) []change.Hurt {
	t := r.now.Table(table)
	if t == nil {
		return nil
	}
	before := cmp.Or(r.state(t).before, r.before.Table(table))
	if before == nil {
		return nil
	}
	for i := range hurts {
		hurts[i].Dataset = r.shown(before.Name)
	}
	return hurts
}

// readers picks out those who read what the statements found so far then write differently.
func (r *replay) readers(table catalog.Name, columns []string) []change.Hurt {
	return r.onTable(table, change.Hurt{Action: change.Reads, Columns: columns, Follows: true,
		Reason: "It reads " + r.shown(table) + ", where other values may now be written."})
}

// triggeredBy picks out those who set off a trigger or rule, and those who read what it writes.
func (r *replay) triggeredBy(o *catalog.Object, what string) []change.Hurt {
	hurts := r.onTable(o.Table, Writers(o.Events, o.Key, "It fires "+r.describe(o)+", "+what+".")...)
	if columns := r.assignedBy(o); columns != nil {
		hurts = append(hurts, r.readers(o.Table, columns)...)
	}
	return append(hurts, r.readersOfWrites(o)...)
}

// readersOfWrites picks out the readers of what a routine writes.
func (r *replay) readersOfWrites(o *catalog.Object) (hurts []change.Hurt) {
	for _, s := range slices.Concat(r.bodies(o)...) {
		for _, write := range s.Writes {
			var columns []string
			for i := 0; write.Kind == analyzer.WriteUpdate && i < len(write.Outputs); i++ {
				columns = append(columns, write.Outputs[i].Name)
			}
			hurts = append(hurts, r.readers(r.full(s.Tables[write.Table].Name), columns)...)
		}
	}
	return hurts
}

// bodies gives the statements of a routine, and then of each one that it reaches.
func (r *replay) bodies(o *catalog.Object) (bodies [][]analyzer.Statement) {
	reached := []*catalog.Object{o}
	for i := 0; i < len(reached); i++ {
		statements := sql.Analyze(r.source(reached[i]).SQL, r.dialect, r.session, r).Statements
		bodies = append(bodies, statements)
		for _, s := range statements {
			for _, call := range s.Calls {
				reached = lists.AddNew(reached, r.routines(call.Name)...)
			}
		}
	}
	return bodies
}
