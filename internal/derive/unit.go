package derive

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

// unit is some SQL in its scope, with the warehouse's account of it. It is analysed and bound once,
// however many principals ran it.
type unit struct {
	text     string
	cut      bool
	undone   bool
	scope    *scope
	accesses []*lineage.Access
	prepared map[string]string

	analysis *analysis
	bound    *statement
}

type unitKey struct {
	warehouse, database, schema string
	shape, sessionState         uint64
	accesses                    string
	// user is set when the principal has a schema or a search path of its own.
	user string
}

// activity is a stored activity as this build understands it.
type activity struct {
	*record
	*statement
	node *impact.Activity
	job  *job
	// destinations are the lasting tables that its writes end up in.
	destinations []*table
}

func (b *build) newUnit(key unitKey, accesses []uint64, session defaults) *unit {
	shape := b.shapes[key.shape]
	database, path := cmp.Or(key.database, session.Database), pathOf(key.schema)
	for _, other := range [][]string{session.LocalPath, session.Path, b.searchPaths.of(key.warehouse, key.user, database)} {
		if path == nil {
			path = other
		}
	}
	u := &unit{text: shape.Text, cut: shape.Cut, scope: b.newScope(key.warehouse, shape.Dialect, database, path)}
	u.scope.user, u.scope.session.Role = key.user, cmp.Or(session.LocalRole, session.Role)
	for _, id := range accesses {
		access := b.accesses[id]
		u.accesses = append(u.accesses, access)
		for _, object := range access.Direct {
			u.scope.expect(b.accessed(key.warehouse, object.Name))
		}
		for _, object := range access.Writes {
			u.scope.expect(b.accessed(key.warehouse, object.Name))
		}
	}
	return u
}

func (s *scope) expect(t *table) {
	if t != nil {
		s.expected = append(s.expected, t)
	}
}

// unitOf gives a record's unit, and whether it is new.
func (b *build) unitOf(r *record) (*unit, bool) {
	key := unitKey{warehouse: r.Warehouse, database: r.Database, schema: r.Schema, shape: r.Shape, sessionState: r.SessionState}
	if len(r.Accesses) > 0 {
		key.accesses = fmt.Sprint(r.Accesses)
	}
	if own := (nameKey{r.Warehouse, r.Principal}); r.Schema == "" && (b.schemas[own] || b.searchPaths.users[own]) {
		key.user = r.Principal
	}
	if u := b.units[key]; u != nil {
		return u, false
	}
	state := cmp.Or(b.sessionStates[r.SessionState], &sessionState{})
	u := b.newUnit(key, r.Accesses, state.defaults)
	u.undone = state.Undone
	b.recall(u, state)
	b.units[key] = u
	return u, true
}

// queryUnit gives the unit of declared SQL. expected are the datasets declared beside it.
func (b *build) queryUnit(q *lineage.Query, expected []*table) *unit {
	u := &unit{text: q.SQL, scope: b.newScope(b.namespace(q.Namespace), q.Dialect, q.Database, pathOf(q.Schema))}
	u.scope.expected = expected
	return u
}

func (b *build) analyzeUnits(units []*unit) {
	inParallel(len(units), func(i int) { units[i].analysis = b.analyses.analyze(units[i].text, units[i].scope) })
}

func (b *build) bindUnit(u *unit) *statement {
	if u.bound == nil {
		u.bound = b.bind(u)
		if len(u.accesses) > 0 {
			b.reconcile(u)
		}
		if u.undone {
			u.bound.undo()
		}
		u.scope, u.accesses = nil, nil
	}
	return u.bound
}

// bindActivities binds every logged statement. What the statements name beyond doubt is learned first,
// since one query's `o.amount` settles another's bare `amount`.
func (b *build) bindActivities() {
	b.forgetUnits()
	var units []*unit
	records := b.orderedRecords()
	unitsOf := make([]*unit, len(records))
	for i, r := range records {
		if !r.Failed && !r.Wrapper {
			var fresh bool
			if unitsOf[i], fresh = b.unitOf(r); fresh {
				units = append(units, unitsOf[i])
			}
		}
	}
	b.analyzeUnits(units)
	b.analyzeUnits(slices.DeleteFunc(units, b.learnFrom))
	for i, u := range unitsOf {
		if u != nil {
			r := records[i]
			b.activities = append(b.activities, &activity{record: r, statement: b.bindUnit(u),
				node: &impact.Activity{ID: r.ID, Source: r.Source, SQL: u.text, Days: r.days, LastReference: r.lastReference()}})
		}
	}
}

// forgetUnits lets the logged statements be read again, against the catalog as it now is.
func (b *build) forgetUnits() {
	clear(b.units)
	clear(b.temporary)
	b.schemas = map[nameKey]bool{}
	for _, t := range b.names.tables {
		if n := len(t.parts); t.known && t.isSQL() && n > 1 {
			b.schemas[nameKey{t.namespace, t.parts[n-2].key}] = true
		}
	}
}

// learnFrom notes the tables and columns that a unit names beyond doubt. It reports whether that is all of them.
func (b *build) learnFrom(u *unit) (settled bool) {
	if !u.analysis.teaches && !u.cut {
		return true
	}
	settled = true
	for _, s := range u.analysis.statements() {
		if s.Status == analyzer.Failed || u.cut {
			settled = false
			continue
		}
		tables := make([]*table, len(s.Tables))
		for i, use := range s.Tables {
			switch {
			case use.Temporary || isSystemName(u.scope.platform.Dialect, use.Name):
			case use.Candidates != nil || (!use.Known && len(use.Written) == 1 && u.scope.pathGuessed):
				settled = false
			default:
				tables[i] = b.names.resolved(u.scope.namespace, use.Name)
				tables[i].known = true
			}
		}
		for _, read := range s.Reads {
			if read.Possible {
				settled = false
			} else if t := tables[read.Table]; t != nil && read.Named && !t.complete {
				t.column(exact(read.Column), bySQL)
			}
		}
	}
	return settled
}

// searchPaths holds the defaults that PostgreSQL keeps for roles and databases.
type searchPaths struct {
	paths map[[3]string][]string
	users map[nameKey]bool
}

func (b *build) findSearchPaths(declarations []declaration) {
	for _, d := range declarations {
		if a := d.Account; a != nil && a.SearchPath != nil {
			warehouse := b.namespace(a.Warehouse)
			b.searchPaths.paths = with(b.searchPaths.paths, [3]string{warehouse, a.Name, a.Database}, a.SearchPath)
			b.searchPaths.users = with(b.searchPaths.users, nameKey{warehouse, a.Name}, true)
		}
	}
}

// of follows PostgreSQL's order: the role in that database, the role, the database, the server.
func (s searchPaths) of(warehouse, user, database string) []string {
	for _, key := range [][3]string{{warehouse, user, database}, {warehouse, user, ""}, {warehouse, "", database}, {warehouse, "", ""}} {
		if path := s.paths[key]; path != nil {
			return path
		}
	}
	return nil
}

// mayDefine picks out, without an analysis, the statements that can change a schema.
func (b *build) mayDefine(r *record) bool {
	if r.Failed || r.Wrapper {
		return false
	}
	if slices.ContainsFunc(r.Accesses, func(id uint64) bool { return len(b.accesses[id].Changes) > 0 }) {
		return true
	}
	text := strings.ToLower(b.shapes[r.Shape].Text)
	return strings.Contains(text, "create ") || strings.Contains(text, "alter ") || strings.Contains(text, " to share ") ||
		(strings.Contains(text, " into ") && !strings.Contains(text, "insert into ") && !strings.Contains(text, "merge into "))
}
