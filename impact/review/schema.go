package review

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/migration"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/dialect"
)

// migrate finds a migration's net effect. With no namespace, it takes the one warehouse that knows its tables best.
func (r *reviewer) migrate() (change.Set, error) {
	namespaces := r.warehouses()
	if namespaces == nil {
		namespaces = []string{cmp.Or(r.Namespace, "postgres")}
	}
	var best change.Set
	var tied []string
	for _, namespace := range namespaces {
		d, _ := dialect.ByName(cmp.Or(lineage.PlatformOf(namespace).Dialect, "ansi"))
		set := migration.Apply(r.Migration, d, &schema{r, namespace, map[*impact.Dataset]*migration.Relation{}})
		for i := range set.Changes {
			set.Changes[i].Namespace = namespace
		}
		switch order := cmp.Or(len(set.Problems)-len(best.Problems), falseFirst(best.Changes != nil, set.Changes != nil)); {
		case tied == nil || order < 0:
			best, tied = set, []string{namespace}
		case order == 0:
			tied = append(tied, namespace)
		}
	}
	if len(tied) > 1 && best.Changes != nil {
		return best, &InputError{fmt.Sprintf("the migration fits %s alike: give a namespace", strings.Join(tied, " and "))}
	}
	return best, nil
}

// schema shows a migration one namespace of the graph.
type schema struct {
	*reviewer
	namespace string
	relations map[*impact.Dataset]*migration.Relation
}

// Relation implements migration.Schema.
func (s *schema) Relation(name []string) (*migration.Relation, error) {
	d, err := s.g.Dataset(lineage.Exact(name...), s.namespace)
	if refusal, ok := errors.AsType[*impact.NameError](err); ok {
		if refusal.Name = strings.Join(name, "."); refusal.Ambiguous && len(name) == 1 && lineage.PlatformOf(s.namespace).Dialect == "postgres" {
			d, _ = s.g.Dataset(lineage.Exact("public", name[0]), s.namespace)
		}
		if refusal.Ambiguous {
			err = migration.AmbiguousError{Cause: err}
		}
	}
	switch {
	case d == nil:
		return nil, err
	case d.Dropped:
		return nil, fmt.Errorf("%s has already been dropped", d.Name)
	}
	return s.relation(d), nil
}

// Within implements migration.Schema.
func (s *schema) Within(container []string, isSchema bool) (members []*migration.Relation) {
	below := 2
	if isSchema {
		below = 1
	}
	for _, d := range s.g.Datasets(s.namespace) {
		parts := d.Names[0].Parts
		outer := parts[:max(0, len(parts)-below)]
		if n := min(len(outer), len(container)); n > 0 && !d.Dropped && slices.Equal(outer[len(outer)-n:], container[len(container)-n:]) {
			members = append(members, s.relation(d))
		}
	}
	return members
}

func (s *schema) relation(d *impact.Dataset) *migration.Relation {
	if known := s.relations[d]; known != nil {
		return known
	}
	relation := &migration.Relation{Name: d.Name, Parts: d.Names[0].Parts, Complete: d.Complete, View: d.View}
	for _, c := range s.g.Columns(d) {
		if !c.Dropped {
			relation.Columns = append(relation.Columns, lineage.Column{Name: c.Key, Type: c.Type, Nullable: c.Nullable, HasDefault: c.HasDefault})
		}
	}
	for _, key := range d.Keys {
		var names []string
		for _, c := range key {
			names = append(names, c.Key)
		}
		relation.Keys = append(relation.Keys, names)
	}
	if texts := s.g.Definitions(d, s.window); len(texts) > 0 && (d.View || len(texts) == 1) {
		relation.SQL = s.texts.statementText(texts[0])
	}
	s.relations[d] = relation
	return relation
}
