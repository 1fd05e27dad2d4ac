// Package subgraph picks a bounded part of the lineage around one subject, for a picture.
package subgraph

import (
	"cmp"
	"context"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
)

type Bounds struct {
	// Upstream and Downstream are numbers of steps.
	Upstream, Downstream int
	// Nodes is the most that are added in all, and Neighbors from one node in one direction.
	Nodes, Neighbors int
	// Known subjects count against neither.
	Known         map[impact.Subject]bool
	WithoutUpkeep bool
}

// Subgraph is a bounded part of the lineage around one subject.
type Subgraph struct {
	// Vertices has the origin first, and then the others by distance.
	Vertices []*Vertex
	Arcs     []*Arc
	// BeyondUpstream and BeyondDownstream count the subjects, at any depth, that are left out.
	BeyondUpstream, BeyondDownstream int
}

type Vertex struct {
	impact.Subject
	// Side means nothing for the origin, whose Depth is 0.
	Side  impact.Direction
	Depth int
	// Certain and Values describe its best path to or from the origin, shown or not.
	Certain, Values bool
	// Consumer is the workload or the place's dataset, downstream, as the origin's Impact has it.
	Consumer *impact.Consumer
	// HiddenUpstream and HiddenDownstream count its neighbours that are left out.
	HiddenUpstream, HiddenDownstream int
	// HiddenEnds counts those downstream that are unobserved or export.
	HiddenEnds int
}

// Arc is all the live edges from one subject to another.
type Arc struct {
	From, To impact.Subject
	Uses     lineage.Uses
	Certain  bool
	Values   bool
	Jobs     []*impact.Workload
}

// Around gives the lineage around a subject. Both sides grow by turns, a step at a time, and
// within a step each vertex adds one neighbour in turn, so that no hub crowds out the rest.
func Around(ctx context.Context, g *impact.Graph, origin impact.Subject, bounds Bounds, window impact.Window) (*Subgraph, error) {
	down, err := downstreamOf(ctx, g, origin, window)
	if err != nil {
		return nil, err
	}
	if bounds.WithoutUpkeep {
		down.leaveOutUpkeep()
	}
	up, err := upstreamOf(ctx, g, origin, window)
	if err != nil {
		return nil, err
	}
	root := &Vertex{Subject: origin, Certain: true, Values: true}
	d := &drawing{Subgraph: Subgraph{Vertices: []*Vertex{root}}, bounds: bounds, down: down, shown: map[impact.Subject]*Vertex{origin: root}}
	frontier := []*fan{d.open(down, origin, 0), d.open(up, origin, 0)}
	for len(frontier) > 0 {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		frontier = d.grow(frontier)
	}
	d.finish()
	d.BeyondDownstream, d.BeyondUpstream = d.leftOut(down), d.leftOut(up)
	return &d.Subgraph, nil
}

type drawing struct {
	Subgraph
	bounds Bounds
	down   *region
	shown  map[impact.Subject]*Vertex
	fans   []*fan
	added  int
}

// fan is the steps from one vertex in one direction, most important first.
type fan struct {
	region *region
	from   impact.Subject
	depth  int
	steps  []step
	// next is the first step that has not been considered, and added counts the vertices that they gave.
	next, added int
}

func (d *drawing) open(r *region, from impact.Subject, depth int) *fan {
	f := &fan{region: r, from: from, depth: depth, steps: r.steps(from)}
	r.opened[from], d.fans = true, append(d.fans, f)
	return f
}

func (d *drawing) grow(frontier []*fan) (next []*fan) {
	frontier = slices.DeleteFunc(frontier, func(f *fan) bool {
		return f.depth >= map[impact.Direction]int{impact.Upstream: d.bounds.Upstream, impact.Downstream: d.bounds.Downstream}[f.region.direction]
	})
	for len(frontier) > 0 {
		frontier = slices.DeleteFunc(frontier, func(f *fan) bool {
			to, ok := d.take(f)
			if ok && to.Workload == nil {
				next = append(next, d.open(f.region, to, f.depth+1))
			}
			return !ok
		})
	}
	return next
}

// take follows the next step of a fan that the bounds allow.
func (d *drawing) take(f *fan) (impact.Subject, bool) {
	for ; f.next < len(f.steps); f.next++ {
		to := f.steps[f.next].to
		free := d.shown[to] != nil || d.bounds.Known[to]
		if f.region.opened[to] || (!free && (f.added >= d.bounds.Neighbors || d.added >= d.bounds.Nodes)) {
			continue
		}
		if !free {
			f.added++
			d.added++
		}
		f.region.opened[to] = true
		if d.shown[to] == nil {
			d.shown[to] = d.newVertex(to, f.region, f.depth+1)
			d.Vertices = append(d.Vertices, d.shown[to])
		}
		return to, true
	}
	return impact.Subject{}, false
}

func (d *drawing) newVertex(s impact.Subject, r *region, depth int) *Vertex {
	if d.down.paths[s] != 0 {
		r = d.down
	}
	paths := r.paths[s]
	return &Vertex{Subject: s, Side: r.direction, Depth: depth, Certain: paths.certain(), Values: paths.values(), Consumer: r.consumer(s)}
}

// finish joins the vertices, and counts the neighbours that each is missing.
func (d *drawing) finish() {
	joined := map[[2]impact.Subject]bool{}
	for _, f := range d.fans {
		v := d.shown[f.from]
		for _, s := range f.steps {
			ends := [2]impact.Subject{f.from, s.to}
			if f.region.direction == impact.Upstream {
				ends = [2]impact.Subject{s.to, f.from}
			}
			switch {
			case d.shown[s.to] != nil && !joined[ends]:
				joined[ends] = true
				slices.SortFunc(s.jobs, func(a, b *impact.Workload) int {
					return impact.CompareSubjects(impact.Subject{Workload: a}, impact.Subject{Workload: b})
				})
				d.Arcs = append(d.Arcs, &Arc{ends[0], ends[1], s.uses, s.paths.certain(), s.paths.values(), s.jobs})
			case d.shown[s.to] != nil:
			case f.region.direction == impact.Upstream:
				v.HiddenUpstream++
			default:
				v.HiddenDownstream++
				if c := f.region.consumer(s.to); c != nil && (c.Unobserved != "" || (c.Exports && !c.Upkeep())) {
					v.HiddenEnds++
				}
			}
		}
	}
	slices.SortStableFunc(d.Vertices, func(a, b *Vertex) int { return cmp.Compare(a.Depth, b.Depth) })
}

func (d *drawing) leftOut(r *region) int {
	n := len(r.paths)
	for s := range d.shown {
		if r.paths[s] != 0 {
			n--
		}
	}
	return n
}
