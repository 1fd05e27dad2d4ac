package tables

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// ErrRenamed means that a namespace's names are to be read in another way than they were, so that nothing known of them holds.
var ErrRenamed = errors.New("a namespace has turned out to be a warehouse")

// Stage gives every dataset and column that a source names outright. What SQL names comes later, because SQL is read against these.
type Stage struct {
	Layer
	// byContent has the names in each content.
	byContent keyed.Results[[]*declared]
	// contents and activities are keyed by each family that they name, as they spell it.
	contents   keyed.Index[*declared]
	activities keyed.Index[keyed.Key]
	aliases    aliases
	// inDatabase counts the activities and tables of each database, by namespace.
	inDatabase map[string]map[string]int
}

// Update takes the declarations that are new.
func (s *Stage) Update(estate *Estate, logs *evidence.Logs, declarations []*evidence.Declaration) error {
	s.names = cmp.Or(s.names, &Names{Estate: estate})
	activities := logs.CameOrWent()
	if err := s.names.noteLogged(activities, declarations); err != nil {
		return err
	}
	s.fileContents(declarations)
	keyed.File(&s.activities, activities, func(a *evidence.Activity, give func(keyed.Key, keyed.Key)) {
		s.eachFamily(a, logs, func(family keyed.Key) { give(family, a.Key()) })
	})
	s.aliases.update(s.names, declarations)
	s.Families.Update(func(key keyed.Key, l *keyed.Lookups) Family { return s.collect(key, logs, l) },
		s.contents.Commit(), s.activities.Commit(), s.aliases.byFamily.Keys())
	s.list()
	s.findOnlyDatabases(activities)
	return nil
}

// fileContents takes each content at its first declaration.
func (s *Stage) fileContents(declarations []*evidence.Declaration) {
	first := map[keyed.Key]*evidence.Declaration{}
	for _, d := range declarations {
		earlier := first[d.Key]
		if filed := s.byContent.Get(nil, d.Key); earlier == nil && filed != nil {
			earlier = filed[0].first
		}
		if earlier == nil || d.Compare(earlier) < 0 {
			first[d.Key] = d
		}
	}
	s.byContent.Update(func(key keyed.Key, _ *keyed.Lookups) []*declared { return s.names.declaredBy(first[key]) }, slices.Collect(maps.Keys(first)))
	keyed.File(&s.contents, s.byContent.Changes(), func(all []*declared, give func(keyed.Key, *declared)) {
		for _, d := range all {
			give(d.spelling.family, d)
		}
	})
}

func (n *Names) noteLogged(activities []keyed.Change[*evidence.Activity], declarations []*evidence.Declaration) error {
	namespaces, logged := map[string]bool{}, map[keyed.Key]bool{}
	for _, c := range activities {
		namespaces[cmp.Or(c.New, c.Old).Warehouse] = true
	}
	for _, d := range declarations {
		if d.Script != nil {
			namespaces[n.Estate.Namespace(d.Script.Namespace)] = true
		}
	}
	for namespace := range namespaces {
		if p := n.platforms[namespace]; p != nil && p.Dialect == "" {
			return ErrRenamed
		}
		logged[digest.Of(namespace)] = true
	}
	n.logged.Set(logged)
	return nil
}

// eachFamily visits those that an activity's access rows name.
func (s *Stage) eachFamily(a *evidence.Activity, logs *evidence.Logs, visit func(keyed.Key)) {
	var seen []keyed.Key
	collector{wants: func(name lineage.DatasetName) bool {
		if family := s.names.spelling(name).family; !slices.Contains(seen, family) {
			seen = append(seen, family)
			visit(family)
		}
		return false
	}}.addAccessRows(a, logs)
}

// spelledAs gives the keys under which the evidence on a family is filed: its own, and those of its other names.
func (s *Stage) spelledAs(family keyed.Key, l *keyed.Lookups) []keyed.Key {
	keys := []keyed.Key{family}
	for _, name := range s.aliases.byFamily.Get(l, family) {
		keys = lists.AddNew(keys, s.names.spelling(name).family)
	}
	return keys
}

func (s *Stage) declaredOf(l *keyed.Lookups, family keyed.Key) []*declared {
	all := lists.FlatMap(s.spelledAs(family, l), func(key keyed.Key) []*declared { return s.contents.Get(l, key) })
	slices.SortFunc(all, (*declared).Compare)
	return all
}

// Naming gives the first declaration of each content that names a table of a family, in order.
func (s *Stage) Naming(l *keyed.Lookups, family keyed.Key) []*evidence.Declaration {
	return slices.Compact(lists.Map(s.declaredOf(l, family), func(d *declared) *evidence.Declaration { return d.first }))
}

func (s *Stage) collect(key keyed.Key, logs *evidence.Logs, l *keyed.Lookups) Family {
	editor, names := (&Layer{names: s.names}).Tables(nil).Edit(), s.aliases.byFamily.Get(nil, key)
	if names == nil {
		// Its evidence is filed under its own key, which Update is given.
		l = nil
	} else if main := s.names.spelling(names[0]); main.family != key {
		return Family{Alias: main.id}
	} else {
		editor.joinAliases(names)
	}
	keys, last := s.spelledAs(key, l), lineage.DatasetName{}
	wanted := false
	c := collector{editor, func(name lineage.DatasetName) bool {
		if name != last {
			last, wanted = name, slices.Contains(keys, s.names.spelling(name).family)
		}
		return wanted
	}}
	for _, spelled := range keys {
		for _, id := range s.activities.Get(l, spelled) {
			c.addAccessRows(logs.Activities.Get(nil, id), logs)
		}
	}
	editor.addDeclared(s.declaredOf(l, key))
	return editor.kept(key)
}

// findOnlyDatabases gives a default to SQL that names no database, such as a plain pg_dump,
// where everything else in its namespace is in one.
func (s *Stage) findOnlyDatabases(activities []keyed.Change[*evidence.Activity]) {
	touched := map[string]bool{}
	count := func(namespace, database string, n int) {
		if database != "" {
			touched[namespace] = true
			s.inDatabase = lists.Put(s.inDatabase, namespace, lists.Count(s.inDatabase[namespace], database, n))
		}
	}
	keyed.Tally(activities, func(a *evidence.Activity, n int) { count(a.Warehouse, a.Database, n) })
	keyed.Tally(s.Families.Changes(), func(f Family, n int) {
		for _, t := range f.Tables {
			if t.Known && len(t.Parts) == 3 {
				count(t.Namespace, t.Database(), n)
			}
		}
	})
	only := map[keyed.Key]string{}
	for namespace := range touched {
		databases := slices.Collect(maps.Keys(s.inDatabase[namespace]))
		if len(databases) > 1 {
			databases = slices.DeleteFunc(databases, s.names.Platform(namespace).IsServiceDatabase)
		}
		only[digest.Of(namespace)] = ""
		if len(databases) == 1 {
			only[digest.Of(namespace)] = databases[0]
		}
	}
	s.names.databases.Set(only)
}
