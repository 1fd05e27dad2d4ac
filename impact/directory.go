package impact

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// Index gives a snapshot's one value of type T, which build makes when it is first wanted.
func Index[T any](g *Graph, build func(*Graph) T) T {
	key := (*T)(nil)
	once, ok := g.indexes.Load(key)
	if !ok {
		once, _ = g.indexes.LoadOrStore(key, sync.OnceValue(func() T { return build(g) }))
	}
	return once.(func() T)()
}

// Subject is anything with an id: a column, a dataset, a workload or a principal.
type Subject struct {
	Place     Place
	Workload  *Workload
	Principal *Principal
}

func (s Subject) ID() string {
	switch {
	case s.Workload != nil:
		return s.Workload.ID
	case s.Principal != nil:
		return s.Principal.ID
	}
	return s.Place.ID()
}

func (s Subject) FullName() string {
	switch {
	case s.Workload != nil:
		return s.Workload.Name
	case s.Principal != nil:
		return s.Principal.Name
	}
	return s.Place.FullName()
}

func (s Subject) Namespace() string {
	switch {
	case s.Workload != nil:
		return s.Workload.Namespace
	case s.Principal != nil:
		return s.Principal.Namespace
	}
	return s.Place.Dataset.Namespace
}

// directory has the workloads and principals by id, and lists them by namespace and name. The graph itself reaches them only through readings.
type directory struct{ lists.Ordered[string, *actor] }

// actor is a workload or a principal, with the readings that it declared or ran.
type actor struct {
	Subject
	readings []Node
}

func newDirectory(g *Graph) *directory {
	d := &directory{}
	add := func(s Subject, readings ...Node) {
		a := d.Ensure(s.ID(), func() *actor { return &actor{Subject: s} })
		for _, n := range readings {
			if len(a.readings) == 0 || a.readings[len(a.readings)-1] != n {
				a.readings = append(a.readings, n)
			}
		}
	}
	addActivity := func(a *Activity, readings ...Node) {
		add(Subject{Workload: a.Workload}, readings...)
		add(Subject{Principal: a.Principal}, readings...)
	}
	for _, w := range g.workloads {
		add(Subject{Workload: w})
	}
	for i, r := range g.readings {
		if r.Consumer != nil {
			add(Subject{Workload: r.Consumer}, g.firstReading+Node(i))
		}
		for _, a := range r.Activities {
			addActivity(a, g.firstReading+Node(i))
		}
	}
	for _, basis := range g.bases {
		if basis.Job != nil {
			add(Subject{Workload: basis.Job})
		}
		for _, a := range basis.Activities {
			addActivity(a)
		}
	}
	// A workload's principals include those under which it read nothing.
	for _, a := range d.All {
		if a.Workload != nil {
			for _, activity := range g.activities[a.Workload] {
				add(Subject{Principal: activity.Principal})
			}
		}
	}
	sortByRank(d.All, func(a *actor) [3]string { return [3]string{a.Namespace(), a.FullName(), a.ID()} },
		func(a, b *[3]string) int { return slices.Compare(a[:], b[:]) })
	return d
}

func (g *Graph) Subject(id string) (Subject, bool) {
	if place, ok := g.Find(id); ok {
		return Subject{Place: place}, true
	}
	if a := Index(g, newDirectory).Get(id); a != nil {
		return a.Subject, true
	}
	return Subject{}, false
}

// Actors lists the workloads and the principals, by namespace and name.
func (g *Graph) Actors() []Subject {
	return lists.Map(Index(g, newDirectory).All, func(a *actor) Subject { return a.Subject })
}

// IsNonProduction reports whether a dataset is a copy for development or CI: in such a schema, or made only by such work.
func (g *Graph) IsNonProduction(d *Dataset) bool { return Index(g, newCopies)[d] }

type copies map[*Dataset]bool

func newCopies(g *Graph) copies {
	found := copies{}
	for i := range g.edges {
		if e := &g.edges[i]; e.To < g.firstReading && g.BasisOf(e) != nil && g.places[e.From].Dataset != g.places[e.To].Dataset {
			d := g.places[e.To].Dataset
			only, seen := found[d]
			found[d] = g.BasisOf(e).Upkeep && (only || !seen)
		}
	}
	for _, d := range g.Datasets("") {
		found[d] = found[d] || d.Upkeep
	}
	return found
}

// Degree counts the edges, live or ended, that leave a place, or the readings of a workload or principal.
func (g *Graph) Degree(s Subject) int {
	switch d := s.Place.Dataset; {
	case d == nil:
		return len(Index(g, newDirectory).Get(s.ID()).readings)
	case s.Place.Column != nil:
		return len(g.downstream.of(s.Place.Column.node))
	default:
		return len(g.edgesFrom(d))
	}
}

// SplitName divides a dataset's name into its schema or folder, and its last part.
func (d *Dataset) SplitName() (schema, last string) {
	cut := strings.LastIndexByte(strings.TrimRight(d.Name, "/"), '/')
	if d.Names[0].Parts != nil {
		cut = -1
		var quote byte
		for i := range len(d.Name) {
			switch c := d.Name[i]; {
			case c == quote:
				quote = 0
			case quote != 0:
			case c == '"' || c == '`':
				quote = c
			case c == '.':
				cut = i
			}
		}
	}
	return d.Name[:max(cut, 0)], d.Name[cut+1:]
}

func (g *Graph) ColumnCount(d *Dataset) (n int) {
	for _, c := range d.Columns {
		if !c.Dropped {
			n++
		}
	}
	return n
}

// Namespace sums up what one system holds.
type Namespace struct {
	Name                                     string
	Datasets, Columns, Workloads, Principals int
	HasLogs                                  bool
	// Schemas are in order of name.
	Schemas []*Schema
}

// Schema is the datasets of one namespace whose names differ only in the last part.
type Schema struct {
	Name     string
	Datasets []*Dataset
	Columns  int
}

// Namespaces lists every system that holds a dataset, a workload, a principal or logs, by name.
func (g *Graph) Namespaces() []*Namespace { return Index(g, newNamespaces) }

// SchemaName gives the name of the schema that lists a dataset, as the first dataset in it spells it.
func (g *Graph) SchemaName(d *Dataset) string {
	name, _ := Index(g, newSchemaHeads)[d.schemaKey()].SplitName()
	return name
}

// schemaHeads has the first dataset of each schema.
type schemaHeads map[schemaKey]*Dataset

func newSchemaHeads(g *Graph) schemaHeads {
	heads := schemaHeads{}
	for i, d := range g.datasets {
		if i == 0 || !d.sameSchema(g.datasets[i-1]) {
			key := d.schemaKey()
			heads[key] = cmp.Or(heads[key], d)
		}
	}
	return heads
}

// sameSchema reports whether two tables are plainly in one schema, as neighbours in the graph's order mostly are.
func (d *Dataset) sameSchema(other *Dataset) bool {
	a, b := d.Names[0].Parts, other.Names[0].Parts
	return d.Namespace == other.Namespace && len(a) > 0 && len(b) > 0 && slices.Equal(a[:len(a)-1], b[:len(b)-1])
}

// schemaKey is folded, since sources spell one schema in several ways.
type schemaKey struct{ namespace, name string }

func (d *Dataset) schemaKey() schemaKey {
	if parts := d.Names[0].Parts; len(parts) > 0 {
		return schemaKey{d.Namespace, strings.Join(parts[:len(parts)-1], "\x00")}
	}
	folder, _ := d.SplitName()
	return schemaKey{d.Namespace, folder}
}

func newNamespaces(g *Graph) []*Namespace {
	byName := map[string]*Namespace{}
	namespace := func(name string) *Namespace {
		return lists.Ensure(&byName, name, func() *Namespace { return &Namespace{Name: name} })
	}
	schemas := map[schemaKey]*Schema{}
	for _, d := range g.datasets {
		n, key, columns := namespace(d.Namespace), d.schemaKey(), g.ColumnCount(d)
		if schemas[key] == nil {
			name, _ := d.SplitName()
			schemas[key] = &Schema{Name: name}
			n.Schemas = append(n.Schemas, schemas[key])
		}
		schemas[key].Datasets = append(schemas[key].Datasets, d)
		schemas[key].Columns += columns
		n.Datasets++
		n.Columns += columns
	}
	for _, a := range Index(g, newDirectory).All {
		if n := namespace(a.Namespace()); a.Workload != nil {
			n.Workloads++
		} else {
			n.Principals++
		}
	}
	for name := range g.warehouses {
		namespace(name).HasLogs = true
	}
	for _, n := range byName {
		slices.SortFunc(n.Schemas, func(a, b *Schema) int { return strings.Compare(a.Name, b.Name) })
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *Namespace) int { return strings.Compare(a.Name, b.Name) })
}

// DatasetsIn lists the datasets of the schemas with a name, in one namespace or in all.
// Case counts only where it tells two schemas apart.
func (g *Graph) DatasetsIn(namespace, schema string) (datasets []*Dataset) {
	namespace = g.NamespaceInUse(namespace)
	for _, n := range g.Namespaces() {
		if namespace != "" && n.Name != namespace {
			continue
		}
		exact := slices.ContainsFunc(n.Schemas, func(s *Schema) bool { return s.Name == schema })
		for _, s := range n.Schemas {
			if s.Name == schema || (!exact && lineage.SameName(s.Name, schema)) {
				datasets = append(datasets, s.Datasets...)
			}
		}
	}
	return datasets
}
