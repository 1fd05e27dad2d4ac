package impact

import "github.com/downwind-data/downwind/internal/lists"

// Timeline is what has happened to each dataset, in no order. Lineage that began or ended is in the edges.
type Timeline map[*Dataset]*DatasetEvents

type DatasetEvents struct {
	Schema   []SchemaChange
	Rewrites []Rewrite
	Failures []Failure
	// Releases is what dbt has said of the model's versions, each time that it changed, oldest first.
	Releases []Release
}

// Act is the run, statement or declaration by which something happened.
type Act struct {
	Sighting
	// Workload and Principal are nil where the evidence does not say.
	Workload  *Workload
	Principal *Principal
	SQL       string
}

type SchemaChangeKind string

// The kinds, as the API spells them.
const (
	ColumnAdded    SchemaChangeKind = "COLUMN_ADDED"
	ColumnRemoved  SchemaChangeKind = "COLUMN_REMOVED"
	ColumnRenamed  SchemaChangeKind = "COLUMN_RENAMED"
	TypeChanged    SchemaChangeKind = "TYPE_CHANGED"
	DatasetRemoved SchemaChangeKind = "DATASET_REMOVED"
	DatasetRenamed SchemaChangeKind = "DATASET_RENAMED"
)

type SchemaChange struct {
	Act
	Kind   SchemaChangeKind
	Column string
	// Before and After are types or names. Either may be unknown.
	Before, After string
}

// Rewrite is SQL that took the place of other SQL in making a dataset. The two may mean the same.
type Rewrite struct {
	Act
	Before, Dialect string
	// Constants is set when the two have no literals, and the digests of those that were removed differ.
	Constants bool
}

// Failure is a job's run, or a day's executions of a statement, that did not write a dataset.
type Failure struct {
	Act
	Runs int64
}

// Release is a dbt model's place among its versions, as dbt spelled it.
type Release struct {
	At                                     Instant
	Node, Version, Latest, DeprecationDate string
}

// Feed is the lineage from one place into a column, or into a dataset's rows.
type Feed struct {
	From, To Place
	Bases    []*Basis
}

// Ancestry is all that has been upstream of a place at some time in a span, the place included.
type Ancestry struct {
	// Datasets is in order of depth.
	Datasets []*Dataset
	Depth    map[*Dataset]int
	// Columns are those that bear on the place. All of a dataset in Whole does.
	Columns map[*Column]bool
	Whole   map[*Dataset]bool
	// Feeds lead into those columns and datasets, at any time.
	Feeds []*Feed
}

// Ancestry walks upstream over every edge that was live at some time in a span, or just before it.
func (g *Graph) Ancestry(origin Place, span Span) *Ancestry {
	a := &Ancestry{Depth: map[*Dataset]int{}, Columns: map[*Column]bool{}, Whole: map[*Dataset]bool{}}
	var queue []visit
	seen := map[Node]bool{}
	push := func(n Node, depth int32) {
		if !seen[n] {
			seen[n], queue = true, append(queue, visit{node: n, depth: depth})
		}
	}
	reach := func(n Node, depth int32) {
		place := g.places[n]
		d := place.Dataset
		if _, known := a.Depth[d]; !known {
			a.Depth[d], a.Datasets = int(depth), append(a.Datasets, d)
		}
		push(d.Whole(), depth)
		if place.Column != nil {
			a.Columns[place.Column] = true
			push(n, depth)
		} else if n == d.Any() && !a.Whole[d] {
			a.Whole[d] = true
			for _, c := range d.Columns {
				a.Columns[c] = true
				push(c.node, depth)
			}
		}
	}
	if origin.Column != nil {
		reach(origin.Column.node, 0)
	} else {
		reach(origin.Dataset.Any(), 0)
	}
	links := g.upstream()
	for i := 0; i < len(queue); i++ {
		v := queue[i]
		var feeds lists.Ordered[Place, *Feed]
		for _, edge := range links.of(v.node) {
			e := &g.edges[edge]
			basis, from := g.BasisOf(e), g.places[e.From]
			if basis.Upkeep {
				continue
			}
			feed := feeds.Ensure(from, func() *Feed { return &Feed{From: from, To: g.places[v.node]} })
			feed.Bases = append(feed.Bases, basis)
			if last, began := basis.LastLive(span.Until); began && last+1 >= span.Since {
				reach(e.From, v.depth+1)
			}
		}
		a.Feeds = append(a.Feeds, feeds.All...)
	}
	return a
}

// SightingAt gives the first run or declaration from a time on, or else the last. With none, it has only the time.
func (b *Basis) SightingAt(at Instant) Sighting {
	if len(b.Sightings) == 0 {
		return Sighting{At: at}
	}
	return b.Sightings[min(len(b.sightingsBefore(at)), len(b.Sightings)-1)]
}
