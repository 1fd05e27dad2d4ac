package bind

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/session"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/ast"
)

// searchPaths holds the defaults that warehouses keep for roles and databases, over time.
type searchPaths struct {
	// setters and defaults are keyed by warehouse.
	setters  keyed.Index[*evidence.Activity]
	defaults keyed.Results[defaultPaths]
	// activities and firstSeen are keyed by login.
	activities keyed.Index[*evidence.Activity]
	firstSeen  keyed.Results[*impact.Instant]
	warehouses map[keyed.Key]string
}

type defaultPaths map[pathOwner][]timedPath

// pathOwner has an empty role or database for all.
type pathOwner struct{ role, database string }

type timedPath struct {
	since impact.Instant
	// path is nil after RESET.
	path []string
}

func (s *searchPaths) update(logs *evidence.Logs, declarations *evidence.Declarations) {
	var added []keyed.Key
	keyed.File(&s.activities, logs.Activities.Changes(), func(a *evidence.Activity, give func(keyed.Key, *evidence.Activity)) {
		give(a.Login().Key(), a)
		if key := digest.Of(a.Warehouse); s.warehouses[key] == "" {
			s.warehouses, added = lists.Put(s.warehouses, key, a.Warehouse), append(added, key)
		}
	})
	s.firstSeen.Update(func(login keyed.Key, _ *keyed.Lookups) *impact.Instant {
		first := impact.Forever
		for _, a := range s.activities.Get(nil, login) {
			first = min(first, a.FirstRun())
		}
		return &first
	}, s.activities.Commit())
	keyed.File(&s.setters, logs.Activities.Changes(), func(a *evidence.Activity, give func(keyed.Key, *evidence.Activity)) {
		if a.SQL.SetsDefaultPath && !a.Failed && !a.Wrapper && logs.Sessions.Of(a.SessionState).Outcome != session.RolledBack {
			give(digest.Of(a.Warehouse), a)
		}
	})
	s.defaults.Update(func(key keyed.Key, l *keyed.Lookups) defaultPaths {
		return findDefaultPaths(declarations.About(l, evidence.SearchPathsOf(s.warehouses[key])), s.setters.Get(nil, key))
	}, added, s.setters.Commit())
}

// findDefaultPaths takes them from catalogs and dumps, and from the statements in the logs that set them.
func findDefaultPaths(declarations []*evidence.Declaration, setters []*evidence.Activity) (all defaultPaths) {
	add := func(owner pathOwner, at impact.Instant, path []string) {
		all = lists.Put(all, owner, append(all[owner], timedPath{at, path}))
	}
	for _, d := range declarations {
		if owner := (pathOwner{d.Account.Name, d.Account.Database}); all[owner] == nil {
			add(owner, impact.Always, d.Account.SearchPath)
		} else {
			add(owner, d.At, d.Account.SearchPath)
		}
	}
	for _, a := range setters {
		for _, effect := range defaultPathsSetBy(a.SQL.Shape) {
			owner := pathOwner{effect.Name, effect.Database}
			if owner.role == ast.CurrentRole {
				owner.role = a.Principal
			}
			for _, day := range a.Days {
				add(owner, day.Earliest, effect.Path)
				add(owner, day.Latest, effect.Path)
			}
		}
	}
	for owner, paths := range all {
		slices.SortStableFunc(paths, func(x, y timedPath) int { return cmp.Compare(x.since, y.since) })
		// A catalog says the same at each pull.
		all[owner] = slices.CompactFunc(paths, func(x, y timedPath) bool { return reflect.DeepEqual(x.path, y.path) })
	}
	return all
}

func defaultPathsSetBy(shape lineage.Shape) (effects []analyzer.Effect) {
	for _, s := range session.EffectsOf(shape).Statements {
		effects = append(effects, lists.Filter(s.Effects, func(e analyzer.Effect) bool { return e.Kind == ast.DefaultPath })...)
	}
	return effects
}

// at follows PostgreSQL's order: the role in that database, the role, the database, the server.
func (all defaultPaths) at(owner pathOwner, at impact.Instant) []string {
	for _, key := range []pathOwner{owner, {owner.role, ""}, {"", owner.database}, {}} {
		var path []string
		for _, timed := range all[key] {
			if timed.since <= at {
				path = timed.path
			}
		}
		if path != nil {
			return path
		}
	}
	return nil
}

// of gives the default path of a statement's last run, and whether all its runs are sure to have had that.
// A session keeps the default that it began with, so one that was open at a change may have had the old one.
func (s *searchPaths) of(a *evidence.Activity, database string, l *keyed.Lookups) (path []string, sure bool) {
	defaults, owner := s.defaults.Get(l, digest.Of(a.Warehouse)), pathOwner{a.Principal, database}
	if defaults == nil {
		return nil, true
	}
	path = defaults.at(owner, a.LastRun())
	return path, slices.Equal(path, defaults.at(owner, max(a.FirstRun()-impact.OneDay, *s.firstSeen.Get(l, a.Login().Key()))))
}
