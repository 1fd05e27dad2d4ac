// Package objects follows the keys, indexes, triggers, policies and routines through time, and finds what each statement sets off.
//
// In: the definitions, the bound statements with every run of their DDL, and the tables. Out: Objects, each with the time for which
// a catalog had it, the next layer of tables, with their keys, and the statements and definitions again, which now also read
// whatever they set off.
package objects

import (
	"cmp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/derive/bind"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// Object is a constraint, index, trigger, policy, routine or the like, with all the time for which a catalog had it just so.
type Object struct {
	*catalog.Object
	ID        digest.Sum
	Namespace string
	// Label is its name as a consumer.
	Label string
	// On is the table that it is on, if any, and Held has the table of each of its Holds.
	On   tables.ID
	Held []tables.ID
	Live impact.Spans
	// Origins are the runs that made it, in order.
	Origins []flow.Origin
	// Body is nil for an object that is no routine. PutOn is the table that a trigger or policy was first put on.
	Body  *bind.Statement
	PutOn tables.ID
}

func (o *Object) Newest() flow.Origin { return o.Origins[len(o.Origins)-1] }

func (o *Object) Exists() bool {
	return len(o.Live) > 0 && o.Live[len(o.Live)-1].Until == impact.Forever
}

// RunsOnSelect reports whether it is a policy or mask that every read of its table sets off now.
func (o *Object) RunsOnSelect() bool { return o.Events&catalog.OnSelect != 0 && o.Exists() }

func (o *Object) Sighting(from flow.Origin) impact.Sighting {
	from.Sighting.Reference = o.Label
	return from.Sighting
}

func (o *Object) Basis() flow.Basis {
	return flow.Basis{Live: o.Live, SQL: o.Newest().SQL, Sightings: lists.Map(o.Origins, o.Sighting)}
}

func label(o *catalog.Object, table string) string {
	switch {
	case table == "" && o.Kind.IsRoutine():
		return strings.Join(o.FullName(), ".") + "()"
	case table == "":
		return string(o.Kind) + " " + strings.Join(o.FullName(), ".")
	case o.Kind == catalog.Query:
		return "view " + table
	case o.Kind == catalog.Default:
		return "default of " + o.Column + " on " + table
	}
	return strings.TrimSpace(string(o.Kind)+" "+cmp.Or(o.Name, o.Column)) + " on " + table
}

// Compare puts the older first, and those of one file in its order.
func (o *Object) Compare(other *Object) int {
	return cmp.Or(cmp.Compare(o.Live[0].Since, other.Live[0].Since), cmp.Compare(o.Origins[0].Text.Line, other.Origins[0].Text.Line),
		strings.Compare(o.Label, other.Label), o.ID.Compare(other.ID))
}

// Objects is all that the catalogs have ever held, as one piece of work sees it.
type Objects struct {
	index   *keyed.Index[*Object]
	lookups *keyed.Lookups
}

// The lists in the index.
const (
	// on has the objects on a table, and holding those that hold it from outside.
	on, holding keyed.Key = 1, 2
	// named has the routines and sequences of a bare name, and imported the databases that arrive through a share.
	named, imported = "named", "imported"
	// wide has the publications that take a whole schema or database now, and roles where a database role is given now.
	wide, roles = "wide", "roles"
	// pathSetters has the routines that leave a session another search path.
	pathSetters = "path"
)

func tableKey(list keyed.Key, table tables.ID) keyed.Key { return list.AddNumbers(table.Sum()) }

func file(o *Object, give func(keyed.Key, *Object)) {
	if !o.On.IsZero() {
		give(tableKey(on, o.On), o)
	}
	for _, held := range o.Held {
		give(tableKey(holding, held), o)
	}
	if o.Body != nil && o.Body.SetsPath {
		give(digest.Of(pathSetters, o.Namespace), o)
	}
	switch name := lineage.NameKey(o.Name); {
	case o.Kind == catalog.Imported:
		give(digest.Of(imported, o.Namespace, name), o)
	case (o.Kind == catalog.SharedRole || o.Kind == catalog.NestedRole) && o.Exists():
		give(digest.Of(roles, o.Namespace, o.Name), o)
	case o.Kind == catalog.Publication && o.On.IsZero() && o.Exists():
		give(digest.Of(wide, o.Namespace), o)
	case o.Kind == catalog.Sequence || (o.On.IsZero() && o.Kind.IsRoutine()):
		give(digest.Of(named, o.Namespace, name), o)
	}
}

func (x *Objects) list(key ...string) []*Object { return x.index.Get(x.lookups, digest.Of(key...)) }

func (x *Objects) On(table tables.ID) []*Object { return x.index.Get(x.lookups, tableKey(on, table)) }

func (x *Objects) holding(table tables.ID) []*Object {
	return x.index.Get(x.lookups, tableKey(holding, table))
}

func (x *Objects) Named(namespace, name string) []*Object {
	return x.list(named, namespace, lineage.NameKey(name))
}

func (x *Objects) IsImported(namespace, database string) bool {
	return x.list(imported, namespace, lineage.NameKey(database)) != nil
}

// Family gives a table with its parents and its partitions, whose objects act on the same rows.
func (x *Objects) Family(table tables.ID) []tables.ID {
	isPartition := func(o *Object) bool { return o.Kind == catalog.Partition }
	parents := func(id tables.ID) []tables.ID {
		return lists.Map(lists.Filter(x.On(id), isPartition), func(o *Object) tables.ID { return o.Held[0] })
	}
	partitions := func(id tables.ID) []tables.ID {
		return lists.Map(lists.Filter(x.holding(id), isPartition), func(o *Object) tables.ID { return o.On })
	}
	return lists.AddNew(lists.Reach(table, parents), lists.Reach(table, partitions)...)
}

// PublishedIn gives the publications and shares that an object puts tables into, through any database roles.
func (x *Objects) PublishedIn(o *Object) (names []string) {
	if o.Kind == catalog.Publication {
		return []string{o.Name}
	}
	for reached, i := []string{o.Name}, 0; o.Kind == catalog.Grant && i < len(reached); i++ {
		for _, given := range x.list(roles, o.Namespace, reached[i]) {
			if given.Kind == catalog.SharedRole {
				names = lists.AddNew(names, given.Signature)
			} else {
				reached = lists.AddNew(reached, given.Signature)
			}
		}
	}
	return names
}

// routinesFor gives the routines that a call may mean. Each thing known of it narrows them, unless that would leave none.
func (x *Objects) routinesFor(c flow.Call, during impact.Span) []*Object {
	routines := lists.Filter(x.Named(c.Namespace, c.Name), func(o *Object) bool {
		return o.Body != nil && (c.Schema == "" || len(o.Schema) == 0 || lineage.SameName(o.Schema[len(o.Schema)-1], c.Schema))
	})
	for _, fits := range []func(o *Object) bool{
		func(o *Object) bool { return len(o.Schema) < 2 || lineage.SameName(o.Schema[0], c.Database) },
		func(o *Object) bool { return o.Live.Overlaps(during) },
		func(o *Object) bool { return strings.Count(o.Signature, ",") == c.Arguments },
	} {
		if fitting := lists.Filter(routines, fits); fitting != nil {
			routines = fitting
		}
	}
	return routines
}

var allTime = impact.Span{Since: impact.Always, Until: impact.Forever}

// Now is the span of a statement that is declared, and so meets the objects that there are today.
var Now = impact.Span{Since: impact.Forever - 1, Until: impact.Forever}

// Follow gives a statement that also depends on all that it sets off, by the objects of the time during which it ran.
func (x *Objects) Follow(s *bind.Statement, during impact.Span, known *tables.Tables) *bind.Statement {
	s = s.MapFlows(func(f *flow.Flow) *flow.Flow { return x.followFlow(f, during.Since, known) })
	if len(s.Calls)+len(s.RowChanges)+len(s.Sequences) == 0 && (s.Result == nil || s.Result.Calls == nil) {
		return s
	}
	followed, e := *s, x.setOffBy(s, during, known)
	if s.Result != nil {
		followed.Result = x.followFlow(s.Result, during.Since, known)
	}
	if len(e.Reads) > 0 {
		indirect := lists.Changed(e.Reads, func(l flow.Link) flow.Link { return l.AsIndirect().With(flow.PossibleIf(s.Failed)) })
		followed.Reads = flow.Distinct(slices.Concat(s.Reads, indirect))
	}
	followed.Ran, followed.Doubts = e.ran, flow.AddDoubts(s.Doubts, e.Doubts...)
	return &followed
}

// followFlow lets whatever a flow's functions read feed any of its target.
func (x *Objects) followFlow(f *flow.Flow, since impact.Instant, known *tables.Tables) *flow.Flow {
	if len(f.Calls) == 0 {
		return f
	}
	followed, e := *f, x.setOffBy(&bind.Statement{Calls: f.Calls}, impact.Span{Since: since, Until: impact.Forever}, known)
	followed.Links = slices.Clip(f.Links)
	for _, l := range e.Reads {
		if l.Uses != lineage.UseWrite {
			l.Flags = l.Flags&^impact.Named | impact.Possible
			followed.Links = append(followed.Links, l)
		}
	}
	followed.Calls, followed.Doubts = nil, flow.AddDoubts(f.Doubts, e.Doubts...)
	return &followed
}
