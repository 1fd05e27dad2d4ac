package migration

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

// tableState is what the catalog does not say of a table: how the statements so far have brought it about.
type tableState struct {
	// before is nil for a table that the migration made, and sql is then its statement.
	before *catalog.Table
	sql    string
	// fromQuery is set when sql fills it or defines it by a query.
	fromQuery bool
	// renamed maps a column's name now to its first. added holds the new columns, and filled those of them that have values.
	renamed       map[string]string
	added, filled map[string]bool
	// hasRows is set for a new table that is given some, and unfilled for a materialized view that is left WITH NO DATA.
	hasRows, unfilled bool
	// keys are those that the migration has inserted, and that must still be there.
	keys map[string]row
	// disabled holds the triggers that are turned off.
	disabled map[string]bool
	// places says where each column was last changed, and under "" where the table was.
	places map[string]place
	// events are the changes that leave no mark on the catalog.
	events []change.Change
}

// state finds a table's state by its Origin, which follows it through renames.
func (r *replay) state(t *catalog.Table) *tableState {
	return lists.Ensure(&r.states, t.Origin, func() *tableState {
		s := &tableState{renamed: map[string]string{}, added: map[string]bool{}, filled: map[string]bool{}, disabled: map[string]bool{},
			keys: map[string]row{}, places: map[string]place{}}
		if t.Origin > 0 && t.Origin <= len(r.schema.Tables) {
			s.before = r.before.Table(r.schema.Tables[t.Origin-1].Name)
		}
		return s
	})
}

// originalName gives the name that a column had before the migration, if it had one.
func (s *tableState) originalName(column string) (name string, existed bool) {
	return cmp.Or(s.renamed[column], column), s.before != nil && !s.added[column]
}

func (s *tableState) originalNames(columns []string) (names []string) {
	for _, column := range columns {
		if first, existed := s.originalName(column); existed {
			names = lists.AddNew(names, first)
		}
	}
	return names
}

// mark notes that the current statement changes a column, or with "" the table.
func (r *replay) mark(t *catalog.Table, column string) {
	s := r.state(t)
	s.places[cmp.Or(s.renamed[column], column)] = r.at
}

func last(name catalog.Name) string {
	if len(name) == 0 {
		return ""
	}
	return name[len(name)-1]
}

// shown spells a name for a finding, in quotes only if folding would change it.
func (r *replay) shown(parts catalog.Name) string {
	if name := strings.Join(parts, "."); r.dialect.Case.Unquoted(name) == name && strings.Count(name, ".") == len(parts)-1 {
		return name
	}
	return lineage.Exact(parts...)
}

func live(c *catalog.Catalog, name catalog.Name) *catalog.Table {
	if t := c.Table(name); t != nil && !t.Dropped {
		return t
	}
	return nil
}

// index lets a table be found by the end of its name.
func (r *replay) index(name catalog.Name) {
	key := lineage.NameKey(last(name))
	if !slices.ContainsFunc(r.names[key], func(other catalog.Name) bool { return slices.Equal(other, name) }) {
		r.names[key] = append(r.names[key], name)
	}
}

// namesakes lists the names, in use now or earlier in the migration, that a name can stand for.
func (r *replay) namesakes(name catalog.Name) []catalog.Name {
	if r.now.Table(name) != nil {
		return []catalog.Name{name}
	}
	return lists.Filter(r.names[lineage.NameKey(last(name))], func(full catalog.Name) bool { return catalog.EndsWith(full, name) })
}

// full completes a name, if just one table fits it.
func (r *replay) full(name catalog.Name) catalog.Name {
	if name == nil {
		return nil
	}
	found := r.namesakes(name)
	if len(found) > 1 {
		found = slices.DeleteFunc(found, func(name catalog.Name) bool { return live(r.now, name) == nil })
	}
	if len(found) == 1 {
		return found[0]
	}
	return name
}

// find gives the table that has a name now, or says why there is none.
func (r *replay) find(name catalog.Name) (*catalog.Table, error) {
	name = r.full(name)
	if r.now.Table(name) == nil && r.schema.Lookup != nil {
		known, err := r.schema.Lookup(name)
		if err != nil {
			return nil, err
		}
		name = known
	}
	switch t := r.now.Table(name); {
	case t == nil:
		return nil, errors.New(strings.Join(name, ".") + " is not defined")
	case t.Dropped:
		return nil, fmt.Errorf("%s is gone by this point of the migration", strings.Join(name, "."))
	default:
		return t, nil
	}
}

// need is find for a name that must be known. IF EXISTS is no excuse: the table may exist, and not have been ingested.
func (r *replay) need(name catalog.Name) *catalog.Table {
	t, err := r.find(name)
	switch {
	case err == nil:
	case isBookkeeping(name) && r.now.Table(r.full(name)) == nil:
		// A tool makes its table when it first runs, which need not have been ingested.
		return r.putNew(catalog.Table{Name: r.session.Qualify(name)})
	default:
		r.report(change.UnknownName, "Its readers cannot be found: %v", err)
	}
	return t
}

func (r *replay) lacksColumn(t *catalog.Table, column string) {
	if t.Complete || !isBookkeeping(t.Name) {
		r.report(change.UnknownName, "%s is not known to have a column %s, so its readers cannot be found.", r.shown(t.Name), column)
	}
}

// putNew puts in a table that was not there before the migration.
func (r *replay) putNew(t catalog.Table) *catalog.Table {
	r.lastOrigin++
	t.Origin = r.lastOrigin
	r.now.Put(t)
	r.index(t.Name)
	return r.now.Table(t.Name)
}

func (r *replay) Resolve(written analyzer.Name, session analyzer.Session) analyzer.Table {
	name := session.Qualify(written)
	candidates := []catalog.Name{name}
	for i := 0; len(written) == 1 && i < len(session.SearchPath); i++ {
		candidates = append(candidates, session.Qualify(analyzer.Name{session.SearchPath[i], written[0]}))
	}
	// The migration may run under a path of its role's, or of its tool's.
	if len(written) == 1 && (!r.pathSet || slices.Contains(session.SearchPath, analyzer.AnySchema)) {
		candidates = append(candidates, written)
	}
	for _, candidate := range candidates {
		if len(r.namesakes(candidate)) == 0 && len(candidate) == 1 && len(name) > 1 {
			continue
		}
		if t, _ := r.find(candidate); t != nil {
			types := lists.Map(t.Columns, func(c lineage.Column) string { return c.Type })
			return analyzer.Table{Name: t.Name, Known: true, Columns: t.ColumnNames(), Types: types, Complete: t.Complete}
		}
	}
	if len(written) == 1 && !r.pathSet && len(r.namesakes(name)) == 0 {
		name = written
	}
	return analyzer.Table{Name: r.full(name)}
}

// target gives the name of the table that a CREATE makes. With no path set, it goes in the platform's MigrationSchema,
// unless it replaces a table of that name elsewhere.
func (r *replay) target(use analyzer.TableUse, replaces bool) catalog.Name {
	if r.platform.MigrationSchema == "" || r.pathSet || len(use.Written) != 1 || len(r.namesakes(use.Name)) > 0 {
		return r.full(use.Name)
	}
	if elsewhere := r.namesakes(use.Written); len(elsewhere) == 1 && (replaces || live(r.now, elsewhere[0]) == nil) {
		return elsewhere[0]
	}
	return use.Name
}

// container completes the name of a schema or database, and reports whether any table is known in it.
func (r *replay) container(name catalog.Name, isSchema bool) (full catalog.Name, known bool) {
	full = name
	below := 2
	if isSchema {
		below = 1
	}
	for _, t := range r.now.Tables() {
		if outer := t.Name[:max(0, len(t.Name)-below)]; len(outer) > 0 && catalog.EndsWith(outer, name) {
			if known && !slices.Equal(outer, full) {
				return name, false
			}
			full, known = outer, true
		}
	}
	return full, known
}

func (r *replay) withChildren(root *catalog.Table) []*catalog.Table {
	return lists.Reach(root, func(t *catalog.Table) []*catalog.Table { return r.liveAmong(r.now.Children(t.Name)) })
}

// liveAmong gives the tables that have some names now.
func (r *replay) liveAmong(names []catalog.Name) []*catalog.Table {
	return lists.Filter(lists.Map(names, r.now.Table), func(t *catalog.Table) bool { return t != nil && !t.Dropped })
}
