package subgraph

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
)

type pathKinds uint8

const (
	anyPath pathKinds = 1 << iota
	valuesPath
	certainPath
	certainValuesPath

	everyPath = anyPath | valuesPath | certainPath | certainValuesPath
)

// kindsOf gives the kinds of path that can cross a step.
func kindsOf(certain, values bool) pathKinds {
	kinds := everyPath
	if !certain {
		kinds &^= certainPath | certainValuesPath
	}
	if !values {
		kinds &^= valuesPath | certainValuesPath
	}
	return kinds
}

func (k pathKinds) certain() bool { return k&certainPath != 0 }

// values reports whether any of the most certain paths carries them.
func (k pathKinds) values() bool {
	return k&certainValuesPath != 0 || (!k.certain() && k&valuesPath != 0)
}

// region is everything on one side of an origin, as the subjects that a picture would show.
type region struct {
	g         *impact.Graph
	origin    impact.Subject
	direction impact.Direction
	at        impact.Instant
	paths     map[impact.Subject]pathKinds
	// whole has the datasets with every column in the region.
	whole  map[*impact.Dataset]bool
	opened map[impact.Subject]bool

	// inflows are the first edges upstream of a workload or principal.
	inflows []impact.Inflow
	// consumers are downstream, by importance. readers has the workloads among them that each reading makes one.
	consumers []*impact.Consumer
	rank      map[*impact.Entity]int
	readers   map[*impact.Reading][]reader

	withoutUpkeep bool
}

// reader is a workload, with the view that it reads through if only base objects show that.
type reader struct {
	*impact.Workload
	view *impact.Dataset
}

// step is all the edges from one subject to a neighbour.
type step struct {
	to    impact.Subject
	uses  lineage.Uses
	paths pathKinds
	jobs  []*impact.Workload
}

func newRegion(g *impact.Graph, origin impact.Subject, direction impact.Direction, window impact.Window) *region {
	r := &region{g: g, origin: origin, direction: direction, at: window.End(),
		paths: map[impact.Subject]pathKinds{}, whole: map[*impact.Dataset]bool{}, opened: map[impact.Subject]bool{}}
	if origin.Place.Column == nil {
		r.whole[origin.Place.Dataset] = true
	}
	return r
}

func upstreamOf(ctx context.Context, g *impact.Graph, origin impact.Subject, window impact.Window) (_ *region, err error) {
	r := newRegion(g, origin, impact.Upstream, window)
	seeds := map[impact.Node]uint64{}
	switch place := origin.Place; {
	case place.Column != nil:
		seeds[place.Column.Node()] = uint64(everyPath)
	case place.Dataset != nil:
		seeds[place.Dataset.Any()] = uint64(everyPath)
	default:
		r.inflows, err = g.Inflows(ctx, origin, window.Span)
		if err != nil {
			return nil, err
		}
		for _, f := range r.inflows {
			seeds[f.From] |= r.cross(f.Edge, uint64(everyPath))
		}
	}
	g.Flood(seeds, impact.Upstream, r.cross)
	return r, nil
}

func downstreamOf(ctx context.Context, g *impact.Graph, origin impact.Subject, window impact.Window) (*region, error) {
	r := newRegion(g, origin, impact.Downstream, window)
	if origin.Place.Dataset == nil {
		return r, nil
	}
	answer, err := g.SharedImpact(ctx, origin.Place, window)
	if err != nil {
		return nil, err
	}
	r.consumers, r.rank, r.readers = answer.Consumers, make(map[*impact.Entity]int, len(answer.Consumers)), map[*impact.Reading][]reader{}
	r.paths = make(map[impact.Subject]pathKinds, len(answer.Consumers))
	g.Flood(map[impact.Node]uint64{origin.Place.Node(): uint64(everyPath)}, impact.Downstream, r.cross)
	for i, c := range answer.Consumers {
		r.rank[c.Entity()] = i + 1
		if c.Workload == nil {
			continue
		}
		r.paths[impact.Subject{Workload: c.Workload}] = kindsOf(c.Certain(), c.Values())
		for read := range c.Reads {
			by := reader{c.Workload, read.View}
			if same := r.readers[read.Reading]; len(same) == 0 || same[len(same)-1] != by {
				r.readers[read.Reading] = append(same, by)
			}
			if view := (impact.Subject{Place: impact.Place{Dataset: by.view}}); by.view != nil && view != origin {
				r.paths[view] |= kindsOf(read.Certain, read.Values)
			}
		}
	}
	return r, nil
}

func (r *region) kinds(e *impact.Edge) pathKinds {
	live, certain := r.g.State(e, r.at)
	if !live {
		return 0
	}
	return kindsOf(certain, e.Flags&impact.RowsOnly == 0)
}

// subject gives what stands for a node. A dataset that is the origin stands for its columns.
func (r *region) subject(n impact.Node) impact.Subject {
	place := r.g.PlaceAt(n)
	if r.origin.Place == (impact.Place{Dataset: place.Dataset}) {
		return r.origin
	}
	return impact.Subject{Place: place}
}

func (r *region) cross(e *impact.Edge, carried uint64) uint64 {
	end := e.End(r.direction)
	if r.g.ReadingAt(end) != nil {
		return 0
	}
	kinds := pathKinds(carried) & r.kinds(e)
	if s := r.subject(end); kinds != 0 && s != r.origin {
		r.paths[s] |= kinds
		if d := s.Place.Dataset; s.Place.Column == nil && (r.direction == impact.Downstream || end == d.Any()) {
			r.whole[d] = true
		}
	}
	return uint64(kinds)
}

func (r *region) rankOf(s impact.Subject) int {
	switch {
	case s.Workload != nil:
		return r.rank[&s.Workload.Entity]
	case s.Place.Dataset != nil:
		return r.rank[&s.Place.Dataset.Entity]
	}
	return 0
}

func (r *region) consumer(s impact.Subject) *impact.Consumer {
	if rank := r.rankOf(s); rank > 0 {
		return r.consumers[rank-1]
	}
	return nil
}

func (r *region) leaveOutUpkeep() {
	r.withoutUpkeep = true
	maps.DeleteFunc(r.paths, func(s impact.Subject, _ pathKinds) bool { return r.leavesOut(s) })
}

func (r *region) leavesOut(s impact.Subject) bool {
	return r.withoutUpkeep && r.consumer(s) != nil && r.consumer(s).Upkeep()
}

// nodesOf gives the nodes whose edges lead on from a place.
func (r *region) nodesOf(place impact.Place) []impact.Node {
	d := place.Dataset
	switch {
	case d == nil:
		return nil
	case place.Column != nil && r.direction == impact.Downstream:
		return []impact.Node{place.Column.Node(), d.Any()}
	case place.Column != nil:
		return []impact.Node{place.Column.Node(), d.Whole()}
	case r.whole[d]:
		return r.g.NodesOf(d)
	case r.direction == impact.Upstream:
		return []impact.Node{d.Whole()}
	}
	return nil
}

// steps gives a subject's neighbours in the region, most important first.
func (r *region) steps(from impact.Subject) []step {
	// The origin may have every consumer for a neighbour.
	var most int
	if from == r.origin {
		most = len(r.consumers)
	}
	steps, index := make([]step, 0, most), make(map[impact.Subject]int, most)
	index[from] = -1
	add := func(to impact.Subject, uses lineage.Uses, kinds pathKinds, job *impact.Workload) {
		i, known := index[to]
		if !known {
			i, index[to], steps = len(steps), len(steps), append(steps, step{to: to})
		}
		if i < 0 {
			return
		}
		s := &steps[i]
		s.uses, s.paths = s.uses|uses, s.paths|kinds
		if job != nil && !slices.Contains(s.jobs, job) {
			s.jobs = append(s.jobs, job)
		}
	}
	for _, n := range r.nodesOf(from.Place) {
		for e := range r.g.Edges(n, r.direction) {
			switch kinds, reading := r.kinds(e), r.g.ReadingAt(e.To); {
			case kinds == 0:
			case reading == nil:
				add(r.subject(e.End(r.direction)), e.Uses, kinds, r.g.BasisOf(e).Job)
			case !e.OnlyFromOrigin() || from == r.origin:
				for _, by := range r.readers[reading] {
					if e.Flags&impact.ThroughView == 0 {
						add(impact.Subject{Workload: by.Workload}, e.Uses, kinds, nil)
					} else if by.view == reading.Tables[e.Table].Dataset {
						add(impact.Subject{Place: impact.Place{Dataset: by.view}}, 0, kinds, nil)
					}
				}
			}
		}
	}
	if from == r.origin {
		for _, f := range r.inflows {
			add(r.subject(f.From), f.Uses, r.kinds(f.Edge), nil)
		}
	}
	if view := r.consumer(from); view != nil && from.Place.Column == nil {
		for read := range view.Reads {
			add(impact.Subject{Workload: read.Activity.Workload}, read.Uses, r.kinds(read.Edge), nil)
		}
	}
	return r.byImportance(slices.DeleteFunc(steps, func(s step) bool { return r.leavesOut(s.to) }))
}

// byImportance alternates places and workloads, so that a cut hides neither the pipeline nor all of its readers.
func (r *region) byImportance(steps []step) []step {
	type ranked struct{ rank, index int }
	var places, workloads []ranked
	for i, s := range steps {
		switch {
		case s.to.Workload != nil:
			workloads = append(workloads, ranked{r.rankOf(s.to), i})
		case r.direction == impact.Upstream:
			places = append(places, ranked{-int(s.paths), i})
		default:
			places = append(places, ranked{r.rankOf(s.to), i})
		}
	}
	lists := [][]ranked{places, workloads}
	for _, list := range lists {
		slices.SortFunc(list, func(a, b ranked) int { return cmp.Or(a.rank-b.rank, a.index-b.index) })
	}
	sorted := make([]step, 0, len(steps))
	for i := 0; len(sorted) < len(steps); i++ {
		for _, list := range lists {
			if i < len(list) {
				sorted = append(sorted, steps[list[i].index])
			}
		}
	}
	return sorted
}
