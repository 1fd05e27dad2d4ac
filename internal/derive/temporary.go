package derive

import (
	"maps"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

// A temporary table is never changed once bound, because sessions share it. A write makes a new one,
// which has the last as its earlier.

// findTemporary gives the temporary table that a name means, and its key.
func findTemporary(tables map[string]*table, dialect string, written analyzer.Name, session analyzer.Session) (string, *table) {
	if len(tables) == 0 {
		return "", nil
	}
	for _, key := range temporaryKeys(dialect, written, session) {
		if t := tables[key]; t != nil {
			return key, t
		}
	}
	return "", nil
}

// temporaryKey gives the key of a name that the analyzer says is a temporary table's.
func (b *binder) temporaryKey(name analyzer.Name) string {
	dialect := b.scope.platform.Dialect
	if key, t := findTemporary(b.statement.temporary, dialect, name, b.scope.session); t != nil {
		return key
	}
	return append(temporaryKeys(dialect, name, b.scope.session), bareKey(name))[0]
}

func (b *binder) newTemporary(name analyzer.Name) *table {
	t := b.names.newTable(b.scope.namespace, exactName(b.scope.platform, name))
	t.temporary = true
	return t
}

// bindTemporary finds a table by the name that the catalog gave the analyzer, which a rename does not change.
func (b *binder) bindTemporary(use analyzer.TableUse) *table {
	t := b.statement.temporary[b.temporaryKey(writtenName(use))]
	if t == nil {
		return b.newTemporary(use.Name)
	}
	b.usesTemporary = append(b.usesTemporary, t)
	return t
}

// allFeeds gives the flows into a scratch or temporary table.
func (t *table) allFeeds() []*flow {
	var flows []*flow
	for ; t != nil; t = t.earlier {
		flows = append(flows, t.feeds...)
	}
	return flows
}

func (b *binder) foldTemporary(links []link) []link {
	links = slices.DeleteFunc(links, func(l link) bool { return l.from.temporary && l.uses == lineage.UseWrite })
	return fold(links, func(t *table) ([]*flow, bool) {
		if !t.temporary {
			return nil, false
		}
		return t.allFeeds(), true
	})
}

func (b *binder) changeTemporary(c change, flows []*flow) {
	switch {
	case creates(c.kind):
		t := b.newTemporary(c.table.keys())
		applyToSchema(change{kind: c.kind, table: t, to: c.to, columns: c.columns, complete: c.complete}, bySQL)
		for _, f := range flows {
			if f.target == c.table {
				f.target = t
			}
		}
		b.statement.temporary = with(b.statement.temporary, b.temporaryKey(c.table.keys()), t)
	case c.kind == lineage.ChangeRename:
		maps.DeleteFunc(b.statement.temporary, func(_ string, t *table) bool { return t == c.table })
		b.statement.temporary = with(b.statement.temporary, b.temporaryKey(c.to.keys()), c.table)
	case c.kind == lineage.ChangeAddColumn:
		b.amendTemporary(c.table).complete = false
	}
}

// amendTemporary puts a new table in the place of one, and gives it.
func (b *binder) amendTemporary(t *table) *table {
	amended := *t
	amended.earlier, amended.feeds, amended.madeBy = t, nil, nil
	for key, other := range b.statement.temporary {
		if other == t {
			b.statement.temporary[key] = &amended
		}
	}
	return &amended
}

// maker is the statement that left a temporary table as it is.
type maker struct {
	shape uint64
	used  []*table
}

// feederShapes lists the shapes that filled some temporary tables, directly or not.
func feederShapes(tables []*table) []uint64 {
	var shapes []uint64
	seen := map[*table]bool{nil: true}
	for pending := slices.Clone(tables); len(pending) > 0; pending = pending[1:] {
		if t := pending[0]; !seen[t] {
			seen[t], pending = true, append(pending, t.earlier)
			if t.madeBy != nil {
				shapes, pending = append(shapes, t.madeBy.shape), append(pending, t.madeBy.used...)
			}
		}
	}
	slices.Sort(shapes)
	return slices.Compact(shapes)
}

func (b *build) sessions() *sessions {
	if b.names.sessions == nil {
		b.names.sessions = indexSessions(b.sessionStates)
	}
	return b.names.sessions
}

// recall gives a unit the temporary tables and prepared statements of its session that it names.
func (b *build) recall(u *unit, state *sessionState) {
	if state.Previous == 0 && len(state.Entries) == 0 {
		return
	}
	ids := map[string]string{}
	for texts := []string{u.text}; len(texts) > 0; texts = texts[1:] {
		for _, s := range b.analyses.analyze(texts[0], u.scope).statements() {
			for _, use := range s.Tables {
				for _, key := range temporaryKeys(u.scope.platform.Dialect, writtenName(use), u.scope.session) {
					ids[key] = b.sessions().entry(state, key)
				}
			}
			for _, effect := range s.Effects {
				if text := b.sessions().entry(state, preparedKey(effect.Name)); text != "" && u.prepared[effect.Name] == "" {
					u.prepared, texts = with(u.prepared, effect.Name, text), append(texts, text)
				}
			}
		}
	}
	for _, t := range u.scope.expected {
		for _, key := range temporaryKeys(u.scope.platform.Dialect, t.keys(), u.scope.session) {
			ids[key] = b.sessions().entry(state, key)
		}
	}
	u.scope.temporary = b.temporaryTables(u.scope.namespace, ids)
}

func (b *build) temporaryTables(warehouse string, ids map[string]string) map[string]*table {
	var tables map[string]*table
	for _, key := range slices.Sorted(maps.Keys(ids)) {
		if t := b.temporaryTable(warehouse, ids[key]); t != nil {
			tables = with(tables, key, t)
		}
	}
	return tables
}

// temporaryTable binds a definition's statement, which sees the table as the one before left it.
func (b *build) temporaryTable(warehouse, id string) *table {
	definition := b.sessions().tables[id]
	if t, done := b.temporary[warehouse+id]; done || definition == nil {
		return t
	}
	u := b.newUnit(unitKey{warehouse: warehouse, shape: definition.Shape, database: definition.LoggedDatabase, schema: definition.LoggedSchema},
		definition.Accesses, definition.Defaults)
	u.scope.temporary = b.temporaryTables(warehouse, definition.Others)
	if earlier := b.temporaryTable(warehouse, definition.Earlier); earlier != nil {
		u.scope.temporary = with(u.scope.temporary, definition.Key, earlier)
	}
	b.analyzeUnits([]*unit{u})
	bound := b.bindUnit(u)
	t := bound.temporary[definition.Key]
	for _, key := range slices.Sorted(maps.Keys(bound.temporary)) {
		// The follower may not have known the schema that the configuration gives.
		if t == nil && strings.HasSuffix(key, "."+definition.Key) {
			t = bound.temporary[key]
		}
	}
	if t != nil {
		t = new(*t)
		t.madeBy = &maker{definition.Shape, bound.usesTemporary}
	}
	b.temporary[warehouse+id] = t
	return t
}
