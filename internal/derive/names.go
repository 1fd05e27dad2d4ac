package derive

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

// nameDatasets registers every dataset and column that a source names outright.
// What SQL names comes later, because SQL is read against these.
func (b *build) nameDatasets(declarations []declaration) {
	records := b.orderedRecords()
	for _, r := range records {
		b.names.logged[r.Warehouse] = true
	}
	for _, d := range declarations {
		if d.Script != nil {
			b.names.logged[b.namespace(d.Script.Namespace)] = true
		}
	}
	b.names.join(b.aliasGroups(declarations))
	b.nameAccessedObjects(records)

	seen := map[*content]bool{}
	for _, d := range declarations {
		if !seen[d.content] {
			seen[d.content] = true
			b.nameDeclared(d.content)
		}
	}
	b.findOnlyDatabases(records)
}

// aliasGroups gives the names that symlinks and the configuration say are one dataset.
// A symlink holds for all time unless its producer withdraws it.
func (b *build) aliasGroups(declarations []declaration) [][]lineage.DatasetName {
	var pairs [][2]lineage.DatasetName
	for _, alias := range b.DatasetAliases {
		pairs = append(pairs, [2]lineage.DatasetName{alias.SameAs, alias.Dataset})
	}
	var linked []lineage.DatasetName
	symlinks := map[lineage.DatasetName][]lineage.DatasetName{}
	for _, d := range declarations {
		for _, dataset := range d.Datasets {
			links, seen := symlinks[dataset.DatasetName]
			if slices.Contains(dataset.Cleared, lineage.FieldAliases) {
				links = nil
			} else if len(dataset.Aliases) == 0 {
				continue
			}
			for _, alias := range dataset.Aliases {
				if !slices.Contains(links, alias) {
					links = append(links, alias)
				}
			}
			if symlinks[dataset.DatasetName] = links; !seen {
				linked = append(linked, dataset.DatasetName)
			}
		}
	}
	for _, name := range linked {
		for _, alias := range symlinks[name] {
			pairs = append(pairs, [2]lineage.DatasetName{alias, name})
		}
	}
	return connect(pairs, func(name lineage.DatasetName) nameKey { return b.names.aliasKey(b.names.parse(name, byDeclaration)) })
}

// connect groups the items that pairs link, directly or not, in the order in which they first appear.
func connect[T any, K comparable](pairs [][2]T, key func(T) K) [][]T {
	var groups [][]T
	groupOf := map[K]int{}
	for _, pair := range pairs {
		var ends [2]int
		for i, item := range pair {
			if _, ok := groupOf[key(item)]; !ok {
				groupOf[key(item)] = len(groups)
				groups = append(groups, []T{item})
			}
			ends[i] = groupOf[key(item)]
		}
		if into, from := min(ends[0], ends[1]), max(ends[0], ends[1]); into != from {
			for _, item := range groups[from] {
				groupOf[key(item)] = into
			}
			groups[into], groups[from] = append(groups[into], groups[from]...), nil
		}
	}
	return slices.DeleteFunc(groups, func(group []T) bool { return len(group) < 2 })
}

func (b *build) nameAccessedObjects(records []*record) {
	type warehouseAccess struct {
		warehouse string
		id, state uint64
	}
	seen := map[warehouseAccess]bool{}
	for _, r := range records {
		for _, id := range r.Accesses {
			if key := (warehouseAccess{r.Warehouse, id, r.SessionState}); !seen[key] && !r.Failed {
				seen[key] = true
				b.nameAccess(r, b.accesses[id])
			}
		}
	}
}

var createsTemporary = regexp.MustCompile(`(?i)^create (or replace )?(secure )?(local |global )?(temp|temporary|volatile) `)

// nameAccess passes over temporary tables, which a warehouse reports as if they were lasting ones.
func (b *build) nameAccess(r *record, access *lineage.Access) {
	var temporary []string
	state := b.sessionStates[r.SessionState]
	inSession := func(t *table) bool {
		return state != nil && slices.ContainsFunc(temporaryKeys(t.platform.Dialect, t.keys(), analyzer.Session{}), func(key string) bool {
			return b.sessions().entry(state, key) != ""
		})
	}
	if createsTemporary.MatchString(b.shapes[r.Shape].Text) {
		for _, change := range access.Changes {
			temporary = append(temporary, lastPartOf(change.Name))
		}
		for _, object := range access.Writes {
			temporary = append(temporary, lastPartOf(object.Name))
		}
	}
	name := func(object string, view bool, columns ...string) {
		if t := b.accessed(r.Warehouse, object); t != nil && !containsFold(temporary, t.bareName()) && !inSession(t) {
			t.known, t.view = true, t.view || view
			t.defined = t.defined || !access.Partial
			for _, column := range columns {
				if column != "" {
					t.column(lineage.ColumnPart(column), byWarehouse)
				}
			}
		}
	}
	for _, object := range slices.Concat(access.Direct, access.Base) {
		name(object.Name, object.View, object.Columns...)
	}
	for _, object := range access.Writes {
		name(object.Name, false)
		for _, column := range object.Columns {
			name(object.Name, false, column.Name)
			for _, source := range slices.Concat(column.Direct, column.Base) {
				name(source.Object, false, source.Column)
			}
		}
	}
	for _, change := range access.Changes {
		if !change.Container {
			name(change.Name, change.View, change.Columns...)
		}
	}
}

func lastPartOf(name string) string {
	parts := lineage.SplitName(name)
	return parts[len(parts)-1].Text
}

// accessed gives the table that a warehouse reported, or nil for one of its own.
func (b *build) accessed(warehouse, object string) *table {
	t := b.names.named(lineage.DatasetName{Namespace: warehouse, Name: object}, byWarehouse)
	if isSystemName(t.platform.Dialect, t.keys()) {
		return nil
	}
	return t
}

// declared gives the table that a declaration names.
func (b *build) declared(name lineage.DatasetName) *table {
	t := b.names.named(name, byDeclaration)
	t.known, t.declared = true, true
	return t
}

func (b *build) nameDeclared(c *content) {
	for _, dataset := range c.Datasets {
		by := byDeclaration
		if dataset.Complete {
			by = byWarehouse
		}
		b.names.named(dataset.DatasetName, by)
		t := b.declared(dataset.DatasetName)
		t.hidden = t.hidden || dataset.Temporary
		for _, column := range dataset.Columns {
			t.column(lineage.ColumnPart(column.Name), by)
		}
		b.nameLineage(t, dataset.Lineage)
	}
	if c.Consumer == nil {
		return
	}
	for _, input := range c.Consumer.Inputs {
		t := b.declared(input.DatasetName)
		for _, column := range input.Columns {
			t.column(lineage.ColumnPart(column.Name), byDeclaration)
		}
	}
	for _, output := range c.Consumer.Outputs {
		b.nameLineage(b.declared(output.DatasetName), output.Lineage)
	}
}

func (b *build) nameLineage(target *table, stated *lineage.Lineage) {
	if stated == nil {
		return
	}
	for _, column := range stated.Columns {
		target.column(lineage.ColumnPart(column.Name), byDeclaration)
	}
	for source := range stated.Sources() {
		// A dotted name may be a field of a column, which only the schemas can tell.
		if t := b.declared(source.DatasetName); source.Column != "" && !strings.Contains(source.Column, ".") {
			t.column(lineage.ColumnPart(source.Column), byDeclaration)
		}
	}
	for _, input := range stated.Inputs {
		b.declared(input)
	}
	for _, copied := range stated.Copies {
		b.declared(copied.DatasetName)
	}
}

// findOnlyDatabases gives a default to SQL that names no database, such as a plain pg_dump,
// where everything else in its namespace is in one.
func (b *build) findOnlyDatabases(records []*record) {
	seen := map[string]map[string]bool{}
	add := func(namespace, database string) {
		if database != "" {
			seen[namespace] = with(seen[namespace], database, true)
		}
	}
	for _, r := range records {
		add(r.Warehouse, r.Database)
	}
	for _, t := range b.names.tables {
		if t.known && t.isSQL() && len(t.parts) == 3 {
			add(t.namespace, t.parts[0].key)
		}
	}
	for namespace, databases := range seen {
		if len(databases) > 1 && b.names.platform(namespace).Dialect == "postgres" {
			// Clients and monitors connect to these without keeping tables there.
			maps.DeleteFunc(databases, func(name string, _ bool) bool {
				return name == "postgres" || name == "rdsadmin" || name == "cloudsqladmin" || strings.HasPrefix(name, "template")
			})
		}
		if only := slices.Collect(maps.Keys(databases)); len(only) == 1 {
			b.names.databases[namespace] = only[0]
		}
	}
}
