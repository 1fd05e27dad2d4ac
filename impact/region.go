package impact

import (
	"cmp"
	"context"
	"slices"

	"github.com/downwind-data/downwind/internal/lineage"
)

// pathKinds is a set of the kinds of path that lead somewhere.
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
	g         *Graph
	origin    Subject
	direction Direction
	at        Instant
	paths     map[Subject]pathKinds
	// whole has the datasets with every column in the region.
	whole  map[*Dataset]bool
	opened map[Subject]bool

	// inflows are the first edges upstream of a workload or principal.
	inflows []inflow
	// consumers are downstream, by importance. readers has the workloads among them that each reading makes one.
	consumers []*Consumer
	rank      map[*Entity]int
	readers   map[*Reading][]reader
}

// reader is a workload, with the view that it reads through if only base objects show that.
type reader struct {
	*Workload
	view *Dataset
}

// step is all the edges from one subject to a neighbour.
type step struct {
	to    Subject
	uses  lineage.Uses
	paths pathKinds
	jobs  []*Workload
}

func (g *Graph) newRegion(origin Subject, direction Direction, window Window) *region {
	r := &region{g: g, origin: origin, direction: direction, at: window.end(),
		paths: map[Subject]pathKinds{}, whole: map[*Dataset]bool{}, opened: map[Subject]bool{}}
	if origin.Place.Column == nil {
		r.whole[origin.Place.Dataset] = true
	}
	return r
}

func (g *Graph) upstreamOf(ctx context.Context, origin Subject, window Window) (_ *region, err error) {
	r := g.newRegion(origin, Upstream, window)
	seeds := map[Node]uint64{}
	switch place := origin.Place; {
	case place.Column != nil:
		seeds[place.Column.node] = uint64(everyPath)
	case place.Dataset != nil:
		seeds[place.Dataset.Any()] = uint64(everyPath)
	default:
		if r.inflows, err = g.inflows(ctx, origin, window.Span); err != nil {
			return nil, err
		}
		for _, f := range r.inflows {
			seeds[f.From] |= r.cross(f.Edge, uint64(everyPath))
		}
	}
	g.flood(seeds, Upstream, r.cross)
	return r, nil
}

func (g *Graph) downstreamOf(ctx context.Context, origin Subject, window Window) (*region, error) {
	r := g.newRegion(origin, Downstream, window)
	if origin.Place.Dataset == nil {
		return r, nil
	}
	answer, err := g.SharedImpact(ctx, origin.Place, window)
	if err != nil {
		return nil, err
	}
	r.consumers, r.rank, r.readers = answer.Consumers, make(map[*Entity]int, len(answer.Consumers)), map[*Reading][]reader{}
	r.paths = make(map[Subject]pathKinds, len(answer.Consumers))
	g.flood(map[Node]uint64{origin.Place.start(): uint64(everyPath)}, Downstream, r.cross)
	for i, c := range answer.Consumers {
		r.rank[c.Entity()] = i + 1
		if c.Workload == nil {
			continue
		}
		r.paths[Subject{Workload: c.Workload}] = kindsOf(c.Certain(), c.Values())
		for _, s := range c.shows {
			by := reader{c.Workload, s.view(g)}
			if same := r.readers[s.reading]; len(same) == 0 || same[len(same)-1] != by {
				r.readers[s.reading] = append(same, by)
			}
			if view := (Subject{Place: Place{Dataset: by.view}}); by.view != nil && view != origin {
				r.paths[view] |= kindsOf(s.standing&certain != 0, s.values)
			}
		}
	}
	return r, nil
}

func (r *region) kinds(e *Edge) pathKinds {
	live, certain := r.g.state(e, r.at)
	if !live {
		return 0
	}
	return kindsOf(certain, e.Flags&RowsOnly == 0)
}

// subject gives what stands for a node. A dataset that is the origin stands for its columns.
func (r *region) subject(n Node) Subject {
	place := r.g.places[n]
	if r.origin.Place == (Place{Dataset: place.Dataset}) {
		return r.origin
	}
	return Subject{Place: place}
}

func (r *region) cross(e *Edge, carried uint64) uint64 {
	end := e.end(r.direction)
	if end >= r.g.firstReading {
		return 0
	}
	kinds := pathKinds(carried) & r.kinds(e)
	if s := r.subject(end); kinds != 0 && s != r.origin {
		r.paths[s] |= kinds
		if d := s.Place.Dataset; s.Place.Column == nil && (r.direction == Downstream || end == d.Any()) {
			r.whole[d] = true
		}
	}
	return uint64(kinds)
}

func (r *region) rankOf(s Subject) int {
	switch {
	case s.Workload != nil:
		return r.rank[&s.Workload.Entity]
	case s.Place.Dataset != nil:
		return r.rank[&s.Place.Dataset.Entity]
	}
	return 0
}

func (r *region) consumer(s Subject) *Consumer {
	if rank := r.rankOf(s); rank > 0 {
		return r.consumers[rank-1]
	}
	return nil
}

// nodesOf gives the nodes whose edges lead on from a place.
func (r *region) nodesOf(place Place) []Node {
	d := place.Dataset
	switch {
	case d == nil:
		return nil
	case place.Column != nil && r.direction == Downstream:
		return []Node{place.Column.node, d.Any()}
	case place.Column != nil:
		return []Node{place.Column.node, d.Whole()}
	case r.whole[d]:
		return r.g.nodesOf(d)
	case r.direction == Upstream:
		return []Node{d.Whole()}
	}
	return nil
}

// steps gives a subject's neighbours in the region, most important first.
func (r *region) steps(from Subject) []step {
	// The origin may have every consumer for a neighbour.
	var most int
	if from == r.origin {
		most = len(r.consumers)
	}
	steps, index := make([]step, 0, most), make(map[Subject]int, most)
	index[from] = -1
	add := func(to Subject, uses lineage.Uses, kinds pathKinds, job *Workload) {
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
	links := r.g.downstream
	if r.direction == Upstream {
		links = r.g.upstream()
	}
	for _, n := range r.nodesOf(from.Place) {
		for _, i := range links.of(n) {
			e := &r.g.edges[i]
			switch kinds, reading := r.kinds(e), r.g.reading(e.To); {
			case kinds == 0:
			case reading == nil:
				add(r.subject(e.end(r.direction)), e.Uses, kinds, r.g.basisOf(e).Job)
			case e.Uses != lineage.UseWrite || from == r.origin:
				for _, by := range r.readers[reading] {
					if e.Flags&Behind == 0 {
						add(Subject{Workload: by.Workload}, e.Uses, kinds, nil)
					} else if by.view == reading.Tables[e.Table].Dataset {
						add(Subject{Place: Place{Dataset: by.view}}, 0, kinds, nil)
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
	// A dataset's shows are the reads through it that only base objects tell of.
	if view := r.consumer(from); view != nil && from.Place.Column == nil {
		for _, s := range view.shows {
			add(Subject{Workload: s.activity.Workload}, s.uses, r.kinds(&r.g.edges[s.edge]), nil)
		}
	}
	return r.byImportance(steps)
}

// byImportance alternates places and workloads, so that a cut hides neither the pipeline nor all of its readers.
func (r *region) byImportance(steps []step) []step {
	type ranked struct{ rank, index int }
	var places, workloads []ranked
	for i, s := range steps {
		switch {
		case s.to.Workload != nil:
			workloads = append(workloads, ranked{r.rankOf(s.to), i})
		case r.direction == Upstream:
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
