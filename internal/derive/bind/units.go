package bind

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/session"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

// Units sorts the activities that a warehouse bound by their unit: their SQL, with all that it is read by besides the tables.
type Units struct {
	Logs     *evidence.Logs
	Analyses *Analyses
	// CameOrWent lists the units that the latest update began or ended.
	CameOrWent []keyed.Key
	// Unsteady lists, by login, the units that call a routine which leaves the session another search path. A later stage fills it.
	Unsteady keyed.Index[keyed.Key]

	paths searchPaths
	// placed is keyed by activity, and the others by unit.
	placed  keyed.Results[placed]
	members keyed.Index[*evidence.Activity]
	exists  keyed.Results[bool]
}

type placed struct {
	*evidence.Activity
	unit keyed.Key
	// path is nil where the log gives the schema.
	path *defaultPath
}

type defaultPath struct {
	// user is set when the principal has a schema of its own, and schemas when the warehouse has a default for it.
	user    string
	schemas []string
	// unsure is set when the session may have had another path than the evidence gives.
	unsure bool
}

// runContext is where a statement ran, as the log and the session show it.
type runContext struct {
	warehouse, database, schema string
	defaults                    session.Defaults
	path                        defaultPath
}

// Update takes the layer that has the schemas. That is a later stage's, so see Stale.
func (x *Units) Update(declarations *evidence.Declarations, schemas *tables.Layer) {
	x.paths.update(x.Logs, declarations)
	x.placed.Update(func(id keyed.Key, l *keyed.Lookups) placed {
		if a := x.Logs.Activities.Get(nil, id); a != nil && !a.Refused && !a.Wrapper {
			return x.place(a, schemas.Tables(l))
		}
		return placed{}
	}, x.Logs.Activities.Keys())
	keyed.File(&x.members, x.placed.Changes(), func(p placed, give func(keyed.Key, *evidence.Activity)) { give(p.unit, p.Activity) })
	x.exists.Update(func(unit keyed.Key, _ *keyed.Lookups) bool { return x.members.Get(nil, unit) != nil }, x.members.Commit())
	x.CameOrWent = x.exists.Keys()
}

// Stale reports whether later stages have found something that changes what names mean, so that all must run again.
func (x *Units) Stale() bool { return x.placed.Stale() }

func (x *Units) Activities(l *keyed.Lookups, unit keyed.Key) []*evidence.Activity {
	return slices.Clone(x.members.Get(l, unit))
}

func (x *Units) place(a *evidence.Activity, known *tables.Tables) placed {
	p := placed{Activity: a,
		unit: digest.Of(a.Warehouse, a.Database, a.Schema, strconv.FormatBool(a.Failed)).AddNumbers(a.Shape, a.SessionState).AddNumbers(a.Accesses...)}
	if a.Schema != "" {
		return p
	}
	schemas, sure := x.paths.of(a, cmp.Or(a.Database, x.Logs.Sessions.Of(a.SessionState).Database), known.Lookups)
	p.path = &defaultPath{schemas: schemas, unsure: !sure || x.Unsteady.Get(known.Lookups, a.Login().Key()) != nil}
	if known.HasSchema(a.Warehouse, a.Principal) {
		p.path.user = a.Principal
	}
	p.unit = p.unit.Add(p.path.user, strconv.FormatBool(p.path.unsure)).Add(schemas...)
	return p
}

// Defines reports whether a unit can change a schema.
func (x *Units) Defines(unit keyed.Key) bool {
	members := x.members.Get(nil, unit)
	hasDDL := func(id uint64) bool { return len(x.Logs.Accesses[id].Changes) > 0 }
	return members != nil && !members[0].Failed && (members[0].SQL.Defines || slices.ContainsFunc(members[0].Accesses, hasDDL))
}

func (x *Units) Bind(key keyed.Key, known *tables.Tables) Bound { return x.bind(key, known, nil) }

// bind analyses the unit's SQL unless it is given the analysis.
func (x *Units) bind(key keyed.Key, known *tables.Tables, final impact.Analysis) Bound {
	u := x.open(key, known)
	if u == nil {
		return Bound{}
	}
	u.analysis = final
	if final == nil {
		u.analysis = x.Analyses.analyze(u.text, u.scope)
	}
	if u.failed && !u.couldBind() {
		return Bound{}
	}
	b := bindUnit(u, x.Analyses)
	// Only a declared query's result is ever read, and a log has millions.
	b.Result = nil
	return Bound{b.Statement, append(u.inSession, b.mentions...)}
}

// open gives nil for a unit that has gone.
func (x *Units) open(key keyed.Key, known *tables.Tables) *unit {
	members := x.members.Get(nil, key)
	if members == nil {
		return nil
	}
	a := x.placed.Get(nil, members[0].Key())
	state, r := x.Logs.Sessions.Of(a.SessionState), &logReader{Units: x, known: known}
	in := runContext{warehouse: a.Warehouse, database: a.Database, schema: a.Schema, defaults: state.Defaults}
	if a.path != nil {
		in.path = *a.path
	}
	u := r.newUnit(key, a.SQL, a.Accesses, in)
	u.failed, u.outcome = a.Failed, state.Outcome
	if state.Previous != 0 || len(state.Entries) > 0 {
		r.recallSession(u, a.SessionState)
	}
	u.inSession = r.mentions
	return u
}

type logReader struct {
	*Units
	known *tables.Tables
	// temporary holds the temporary tables that have been bound, by definition, and mentions is what they named.
	temporary map[string]*temporary
	mentions  tables.Mentions
}

func (r *logReader) newUnit(id digest.Sum, shape *evidence.Shape, accesses []uint64, in runContext) *unit {
	var path []string
	for _, each := range [][]string{session.PathOf(in.schema), in.defaults.LocalPath, in.defaults.Path, in.path.schemas} {
		if path == nil && len(each) > 0 {
			path = each
		}
	}
	s := newScope(r.known, in.warehouse, shape.Dialect, cmp.Or(in.database, in.defaults.Database), path)
	s.user, s.session.Role = in.path.user, cmp.Or(in.defaults.LocalRole, in.defaults.Role)
	s.pathUnproven = s.platform.DefaultPath != nil && (s.pathGuessed || in.path.unsure || s.session.Role == analyzer.AnySchema)
	expect := func(object string) {
		if t := r.known.Reported(in.warehouse, object); t != nil {
			s.expected = lists.AddNew(s.expected, t.ID)
		}
	}
	u := &unit{id: id, text: shape.Text, cut: shape.Cut, scope: s}
	for _, id := range accesses {
		access := r.Logs.Accesses[id]
		u.accesses = append(u.accesses, access)
		for _, object := range access.Direct {
			expect(object.Name)
		}
		for _, object := range access.Writes {
			expect(object.Name)
		}
	}
	return u
}
