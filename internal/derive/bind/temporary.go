package bind

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/session"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/platform"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

// temporary is one version of a temporary table. It is never changed once bound, because sessions share it.
// A write makes a new one, which has the last as its earlier.
type temporary struct {
	*tables.Table
	writes  [][]flow.Link
	earlier *temporary
	// shapes has that of the statement which left the table so, once that is bound, and used the temporary tables that it named.
	shapes []uint64
	used   []*temporary
}

type temporaries map[string]*temporary

// find gives the temporary table that a name means, and its key.
func (all temporaries) find(p *platform.Platform, written analyzer.Name, in analyzer.Session) (string, *temporary) {
	if len(all) == 0 {
		return "", nil
	}
	for _, key := range session.TemporaryKeys(p, written, in) {
		if t := all[key]; t != nil {
			return key, t
		}
	}
	return "", nil
}

func (t *temporary) allWrites() (writes [][]flow.Link) {
	for ; t != nil; t = t.earlier {
		writes = append(writes, t.writes...)
	}
	return writes
}

func (b *binder) temporaryKey(name analyzer.Name) string {
	if key, t := b.temporary.find(b.scope.platform, name, b.scope.session); t != nil {
		return key
	}
	return session.NewTemporaryKey(b.scope.platform, name, b.scope.session)
}

func (b *binder) newVersion(of *tables.Table) *temporary {
	t := &temporary{Table: of.Temporary(b.nextID())}
	b.versions = lists.Put(b.versions, t.ID, t)
	return t
}

// bindTemporary finds a table by the name that the catalog gave the analyzer, which a rename does not change.
func (b *binder) bindTemporary(use analyzer.TableUse) tables.ID {
	t := b.temporary[b.temporaryKey(session.WrittenName(use))]
	if t == nil {
		return b.newVersion(b.scope.known.Unlisted(b.scope.namespace, use.Name)).ID
	}
	b.usedTemporary = append(b.usedTemporary, t)
	return t.ID
}

// foldTemporary overwrites the list.
func (b *binder) foldTemporary(links []flow.Link) []flow.Link {
	if len(b.versions) == 0 {
		return links
	}
	links = slices.DeleteFunc(links, func(l flow.Link) bool { return l.From.IsTemporary() && l.Uses == lineage.UseWrite })
	return flow.Fold(links, b.scope.known, func(id tables.ID) ([][]flow.Link, bool) { return b.versions[id].allWrites(), id.IsTemporary() })
}

func (b *binder) changeTemporary(c Change, flows []*flow.Flow) {
	switch {
	case c.Kind.Creates():
		name := b.table(c.Table).Keys()
		t := b.newVersion(b.scope.known.Unlisted(b.scope.namespace, name))
		if !c.To.IsZero() {
			c.Columns, c.Complete = b.table(c.To).ListedColumns(), b.table(c.To).Complete
		}
		t.Known, t.Defined = true, true
		t.SetColumns(&catalog.Table{Columns: t.AddColumns(c.Columns, tables.BySQL), Complete: c.Complete})
		for _, f := range flows {
			if f.Target == c.Table {
				f.Target = t.ID
			}
		}
		b.temporary = lists.Put(b.temporary, b.temporaryKey(name), t)
	case c.Kind == lineage.ChangeRename:
		maps.DeleteFunc(b.temporary, func(_ string, t *temporary) bool { return t.ID == c.Table })
		b.temporary = lists.Put(b.temporary, b.temporaryKey(b.table(c.To).Keys()), b.versions[c.Table])
	case c.Kind == lineage.ChangeAddColumn:
		b.nextVersion(c.Table).Complete = false
	}
}

// nextVersion puts a new version of a temporary table in the place of its newest, and gives it.
func (b *binder) nextVersion(id tables.ID) *temporary {
	next := b.newVersion(b.table(id))
	for key, newest := range b.temporary {
		for t := newest; t != nil; t = t.earlier {
			if t.ID == id {
				next.earlier, next.Complete, b.temporary[key] = newest, newest.Complete, next
				break
			}
		}
	}
	return next
}

// feederShapes lists the shapes that filled some temporary tables, directly or not.
func feederShapes(used []*temporary) (shapes []uint64) {
	seen := map[tables.ID]bool{}
	for pending := slices.Clone(used); len(pending) > 0; pending = pending[1:] {
		if t := pending[0]; t != nil && !seen[t.ID] {
			seen[t.ID], shapes, pending = true, append(shapes, t.shapes...), append(append(pending, t.earlier), t.used...)
		}
	}
	slices.Sort(shapes)
	return slices.Compact(shapes)
}

// recallSession gives a unit the temporary tables and prepared statements of its session that it names.
func (r *logReader) recallSession(u *unit, state uint64) {
	definitions := map[string]string{}
	recall := func(name analyzer.Name) {
		for _, key := range session.TemporaryKeys(u.scope.platform, name, u.scope.session) {
			definitions[key] = r.Logs.Sessions.Entry(state, key)
		}
	}
	for texts := []string{u.text}; len(texts) > 0; texts = texts[1:] {
		for _, s := range r.Analyses.analyze(texts[0], u.scope).Result().Statements {
			for _, use := range s.Tables {
				recall(session.WrittenName(use))
			}
			for _, effect := range s.Effects {
				if text := r.Logs.Sessions.Entry(state, session.PreparedKey(effect.Name)); text != "" && u.prepared[effect.Name] == "" {
					u.prepared, texts = lists.Put(u.prepared, effect.Name, text), append(texts, text)
				}
			}
		}
	}
	for _, id := range u.scope.expected {
		recall(r.known.Get(id).Keys())
	}
	u.scope.temporary = r.temporaryTables(u.scope.namespace, definitions)
}

func (r *logReader) temporaryTables(warehouse string, definitions map[string]string) (found temporaries) {
	for _, key := range slices.Sorted(maps.Keys(definitions)) {
		if t := r.temporaryTable(warehouse, definitions[key]); t != nil {
			found = lists.Put(found, key, t)
		}
	}
	return found
}

// temporaryTable binds a definition's statement, which sees the table as the one before left it.
func (r *logReader) temporaryTable(warehouse, id string) *temporary {
	definition := r.Logs.Sessions.Table(id)
	if t, done := r.temporary[id]; done || definition == nil {
		return t
	}
	u := r.newUnit(digest.Of(warehouse, id), cmp.Or(r.Logs.Shapes[definition.Shape], &evidence.Shape{}), definition.Accesses,
		runContext{warehouse: warehouse, database: definition.LoggedDatabase, schema: definition.LoggedSchema, defaults: definition.Defaults})
	u.scope.temporary = r.temporaryTables(warehouse, definition.Others)
	if earlier := r.temporaryTable(warehouse, definition.Earlier); earlier != nil {
		u.scope.temporary = lists.Put(u.scope.temporary, definition.Key, earlier)
	}
	u.analysis = r.Analyses.analyze(u.text, u.scope)
	b := bindUnit(u, r.Analyses)
	r.mentions = append(r.mentions, b.mentions...)
	t := b.temporary[definition.Key]
	for _, name := range slices.Sorted(maps.Keys(b.temporary)) {
		// The session's follower may not have known the schema that the configuration gives.
		if t == nil && strings.HasSuffix(name, "."+definition.Key) {
			t = b.temporary[name]
		}
	}
	if t != nil {
		t = &temporary{Table: t.Temporary(u.id), writes: t.writes, earlier: t.earlier, shapes: []uint64{definition.Shape}, used: b.usedTemporary}
	}
	r.temporary = lists.Put(r.temporary, id, t)
	return t
}
