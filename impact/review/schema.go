package review

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/migration"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lineage/secrets"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/platform"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/sql/shape"
)

// migrate finds a migration's net effect. With no namespace, it takes the one warehouse that knows its tables best.
func (r *reviewer) migrate() (change.Set, error) {
	namespaces := r.warehouses()
	if namespaces == nil {
		namespaces = []string{cmp.Or(r.Namespace, platform.Default)}
	}
	var best change.Set
	var tied []string
	for _, namespace := range namespaces {
		d := platform.Of(namespace).SQL()
		set := migration.Apply(r.Migration, d, r.schemaOf(namespace, d))
		for i := range set.Changes {
			set.Changes[i].Namespace = namespace
		}
		switch order := cmp.Or(len(set.Problems)-len(best.Problems), impact.TrueFirst(set.Changes != nil, best.Changes != nil)); {
		case tied == nil || order < 0:
			best, tied = set, []string{namespace}
		case order == 0:
			tied = append(tied, namespace)
		}
	}
	if len(tied) > 1 && best.Changes != nil {
		return best, impact.Refuse("the migration fits %s alike: give a namespace", strings.Join(tied, " and "))
	}
	return best, nil
}

func (r *reviewer) schemaOf(namespace string, language *dialect.Dialect) migration.Schema {
	stored := func(text *impact.Text) migration.Text {
		return migration.Text{SQL: r.cache.statementText(text), Digest: text.Digest}
	}
	sources := map[*catalog.Object][]*impact.Text{}
	schema := migration.Schema{
		Lookup: func(name catalog.Name) (catalog.Name, error) {
			d, err := r.g.Dataset(lineage.Exact(name...), namespace)
			if refusal, ok := errors.AsType[*impact.NameError](err); ok {
				refusal.Name = strings.Join(name, ".")
			}
			switch {
			case d == nil:
				return nil, err
			case d.Dropped:
				return nil, fmt.Errorf("%s has already been dropped", d.Name)
			}
			return d.Names[0].Parts, nil
		},
		Query: func(table catalog.Name) migration.Text {
			if d := r.cache.dataset(namespace, table); d != nil {
				if texts := r.g.Definitions(d, r.window); len(texts) > 0 && (d.View || len(texts) == 1) {
					return stored(texts[0])
				}
			}
			return migration.Text{}
		},
		Source: func(o *catalog.Object) migration.Text {
			if len(sources[o]) == 0 {
				return migration.Text{}
			}
			return stored(sources[o][0])
		},
		Stored: func(sql string) migration.Text {
			stripped := shape.Definition(sql, language)
			return migration.Text{SQL: stripped.Text, Digest: secrets.Digest(r.g.DigestKey, stripped.Literals)}
		},
	}
	for _, o := range r.objectsOf(namespace).all {
		schema.Objects, sources[o.Object] = append(schema.Objects, o.Object), o.Texts
	}
	for _, d := range r.g.Datasets(namespace) {
		if d.Dropped || d.Names[0].Parts == nil {
			continue
		}
		t := catalog.Table{Name: d.Names[0].Parts, Complete: d.Complete, View: d.View}
		for _, c := range d.Columns {
			if !c.Dropped {
				t.Columns = append(t.Columns, lineage.Column{Name: c.Key, Type: c.Type, Nullable: c.Nullable, HasDefault: c.HasDefault})
			}
		}
		schema.Tables = append(schema.Tables, t)
		schema.Objects = append(schema.Objects, statedKeys(d, &r.objectsOf(namespace).catalog)...)
	}
	return schema
}

// statedKeys gives the keys that a source states of a dataset, where no DDL has given their names.
func statedKeys(d *impact.Dataset, known *catalog.Catalog) (keys []*catalog.Object) {
	table := d.Names[0].Parts
	if slices.ContainsFunc(known.On(table), func(o *catalog.Object) bool { return o.Kind.IsUnique() }) {
		return nil
	}
	for i, columns := range d.Keys {
		key := &catalog.Object{Kind: catalog.UniqueKey, Table: table, Key: lists.Map(columns, func(c *impact.Column) string { return c.Key })}
		if i == 0 {
			key.Kind = catalog.PrimaryKey
		}
		keys = append(keys, key)
	}
	return keys
}
