package pull

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/v1"
	"github.com/jackc/pgx/v5"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/platform"
)

const catalogSource = "postgres-catalog"

// relationsQuery needs no privilege on the tables, unlike information_schema.
const relationsQuery = `
select n.nspname::text, c.relname::text, c.relkind in ('v', 'm'),
  coalesce(obj_description(c.oid, 'pg_class'), ''),
  case when c.relkind in ('v', 'm') then coalesce(pg_get_viewdef(c.oid), '') else '' end,
  (select json_agg(json_build_object('name', a.attname, 'type', format_type(a.atttypid, a.atttypmod),
      'description', col_description(c.oid, a.attnum), 'nullable', not a.attnotnull,
      'hasDefault', a.atthasdef or a.attidentity <> '') order by a.attnum)
    from pg_attribute a where a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped),
  (select json_agg((select json_agg(a.attname order by k.place)
        from unnest(i.indkey::int2[]) with ordinality k(attnum, place)
        join pg_attribute a on a.attrelid = c.oid and a.attnum = k.attnum where k.place <= i.indnkeyatts)
      order by i.indisprimary desc, i.indkey::text)
    from pg_index i where i.indrelid = c.oid and i.indisunique and i.indisvalid and i.indpred is null and i.indexprs is null),
  (select json_agg(json_build_array(pn.nspname, pc.relname) order by h.inhseqno)
    from pg_inherits h join pg_class pc on pc.oid = h.inhparent join pg_namespace pn on pn.oid = pc.relnamespace
    where h.inhrelid = c.oid)
from pg_class c
join pg_namespace n on n.oid = c.relnamespace
where c.relkind in ('r', 'p', 'v', 'm', 'f') and n.nspname !~ '^pg_' and n.nspname <> 'information_schema'
  and not exists (select from pg_depend d where d.classid = 'pg_class'::regclass and d.objid = c.oid and d.deptype = 'e')
order by 1, 2`

type relation struct {
	Schema, Name string
	View         bool
	Description  string
	Definition   string
	Columns      []lineage.Column
	Keys         [][]string
	Parents      [][2]string
}

// catalog is one database's tables, views and other objects, at one moment.
type catalog struct {
	Database  string
	At        time.Time
	relations []relation
	// objects is the DDL of all that holds on to their columns.
	objects []string
}

func (s *server) loadCatalog(ctx context.Context, database string) (catalog, error) {
	var loaded catalog
	conn, err := s.connect(ctx, database)
	if err != nil {
		return loaded, err
	}
	defer conn.Close(ctx)
	// With no search path, the server writes every name in a view's definition in full.
	// A view that a migration has locked must not stall the pull.
	const begin = "begin isolation level repeatable read read only; set local search_path = ''; set local lock_timeout = '30s'; set local jit = off"
	if _, err := conn.Exec(ctx, ownComment+begin); err != nil {
		return loaded, err
	}
	if err := conn.QueryRow(ctx, ownComment+"select current_database()::text, now()").Scan(&loaded.Database, &loaded.At); err != nil {
		return loaded, err
	}
	if loaded.relations, err = query[relation](ctx, conn, relationsQuery); err != nil {
		return loaded, fmt.Errorf("reading the catalog of %s: %w", loaded.Database, err)
	}
	rows, _ := conn.Query(ctx, ownComment+objectsQuery) // CollectRows gives its error.
	if loaded.objects, err = pgx.CollectRows(rows, pgx.RowTo[string]); err != nil {
		return loaded, fmt.Errorf("reading the constraints, triggers and routines of %s: %w", loaded.Database, err)
	}
	_, err = conn.Exec(ctx, ownComment+"commit")
	return loaded, err
}

// readCatalog lists a database in full, if anything in it has changed.
func (r *run) readCatalog(ctx context.Context, database string) error {
	loaded, err := r.loadCatalog(ctx, database)
	if err != nil {
		return err
	}
	scope := catalogSource + " " + platform.NormalNamespace(r.options.Namespace) + " " + loaded.Database
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode([]any{scope, loaded.relations, loaded.objects}); err != nil {
		return err
	}
	digest := fmt.Sprintf("%.12x", hash.Sum(nil))
	if r.Catalogs[loaded.Database] == digest {
		return nil
	}
	r.sink.Reading("the catalog of " + loaded.Database)
	declare := func(content lineage.Content) *lineage.Declaration {
		return &lineage.Declaration{Source: catalogSource, At: loaded.At.UTC(), Content: content}
	}
	for _, listed := range loaded.relations {
		dataset := listed.dataset(r.options.Namespace, loaded.Database)
		dataset.Scope = scope
		if err := r.sink.Add(declare(lineage.Content{Datasets: []lineage.Dataset{dataset}})); err != nil {
			return err
		}
	}
	script := &lineage.Script{Namespace: r.options.Namespace, Scope: scope,
		Parts: []lineage.ScriptPart{{Database: loaded.Database, SQL: noPath + strings.Join(loaded.objects, ";\n") + ";\n"}}}
	if err := r.sink.AddGroup(0, declare(lineage.Content{Listed: scope}), declare(lineage.Content{Script: script})); err != nil {
		return err
	}
	r.Catalogs[loaded.Database] = digest
	return r.commit()
}

func (r relation) dataset(namespace, database string) lineage.Dataset {
	name := func(schema, table string) lineage.DatasetName {
		return lineage.DatasetName{Namespace: namespace, Name: lineage.Exact(database, schema, table)}
	}
	dataset := lineage.Dataset{
		DatasetName: name(r.Schema, r.Name), View: r.View, Complete: true, Description: r.Description,
	}
	for _, column := range r.Columns {
		column.Name = lineage.Exact(column.Name)
		dataset.Columns = append(dataset.Columns, column)
	}
	for _, key := range r.Keys {
		dataset.Keys = append(dataset.Keys, lists.Map(key, func(column string) string { return lineage.Exact(column) }))
	}
	if r.Definition != "" {
		dataset.Definition = &lineage.Query{SQL: r.Definition, Namespace: namespace, Database: database}
	}
	// A change to a parent's column is a change to its partitions, which have readers of their own.
	if r.Parents != nil {
		dataset.Lineage = &lineage.Lineage{Explicit: true, Partition: true, StatesFilters: true}
		for _, parent := range r.Parents {
			dataset.Lineage.Copies = append(dataset.Lineage.Copies, lineage.Copy{DatasetName: name(parent[0], parent[1])})
		}
	}
	return dataset
}
