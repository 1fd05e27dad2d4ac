package impact

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lists"
)

// Warehouse is what is known of one namespace's logs.
type Warehouse struct {
	Namespace string
	// Databases gives the coverage of each database that holds a dataset, by the first part of its name.
	// General is that of any other. Databases of which nothing particular is known share it.
	Databases map[string]*Coverage
	General   *Coverage
	// Stated is when the logs of all its databases are known to be whole.
	Stated Spans
	// Assumed is when it has executions, and Sampled when it has those of a log that leaves others out.
	// They only tell logs that are missing from logs that nobody has vouched for.
	Assumed, Sampled Spans
	// Delay is how long a statement may take to appear in the logs.
	Delay      Instant
	Executions int64
	Doubts     []Doubt
	Agreement  Agreement
}

// Coverage is what the logs hold of one database's reads.
type Coverage struct {
	// Vouched spans were pulled or stated.
	Vouched Spans
	// Absent spans were stated of logs that hold no statement of the database.
	Absent Spans
	// Flawed is when records were rejected.
	Flawed Spans
	Holes  []Hole
	// Expired spans were whole until their executions expired. Each workload's last reads are all that is left of them.
	Expired Spans
}

// Hole is something that the logs lack for some time, even where they are vouched for.
type Hole struct {
	Code GapCode
	// Name is what a person waives it by. A caveat has none.
	Name, Text string
	Spans      Spans
}

// Whole is the time that is vouched for, with no evidence against it.
func (c *Coverage) Whole() Spans {
	whole := c.Vouched.Minus(c.Flawed)
	for _, hole := range c.Holes {
		if hole.Code.Blocking() {
			whole = whole.Minus(hole.Spans)
		}
	}
	return whole
}

// OnceCovered is the time that is or once was whole. A workload whose last read came before it was silent through it.
func (c *Coverage) OnceCovered() Spans { return Union(append(c.Whole(), c.Expired...)...) }

// Covered is the time of which there are logs, whole or not. No reassurance may rest on it: see Graph.CoveredFor.
func (w *Warehouse) Covered() Spans { return Union(slices.Concat(w.Stated, w.Assumed)...) }

// Database is the first part of a dataset's name, if it has several.
func (d *Dataset) Database() string {
	if len(d.Names) == 0 || len(d.Names[0].Parts) < 2 {
		return ""
	}
	return d.Names[0].Parts[0]
}

func (w *Warehouse) coverageOf(database string) *Coverage {
	return cmp.Or(w.Databases[database], w.General)
}

// coverageFor gives that of the logs which would show a dataset's readers. It is empty if there are none.
func (g *Graph) coverageFor(d *Dataset) *Coverage {
	if w := g.warehouses[d.Namespace]; w != nil {
		return w.coverageOf(d.Database())
	}
	return &Coverage{}
}

// CoveredFor is the time for which the logs that would show a dataset's readers are known to be whole.
func (g *Graph) CoveredFor(d *Dataset) Spans { return g.coverageFor(d).Whole() }

func (s Spans) Minus(other Spans) Spans {
	return lists.FlatMap(s, func(span Span) []Span { return other.Missing(span) })
}

func (s Spans) Within(other Spans) Spans { return s.Minus(s.Minus(other)) }

// Warehouse gives what is known of a namespace's logs, or nil if it has none.
func (g *Graph) Warehouse(namespace string) *Warehouse { return g.warehouses[namespace] }

func (g *Graph) Warehouses() []*Warehouse {
	return slices.SortedFunc(maps.Values(g.warehouses), func(a, b *Warehouse) int { return strings.Compare(a.Namespace, b.Namespace) })
}

func (g *Graph) LoggedWarehouse(namespace string) (*Warehouse, error) {
	if w := g.warehouses[g.NamespaceInUse(namespace)]; w != nil {
		return w, nil
	}
	logged := slices.Sorted(maps.Keys(g.warehouses))
	return nil, &NameError{Name: namespace, What: "warehouse with logs", Candidates: append([]string{}, logged...), Total: len(logged)}
}
