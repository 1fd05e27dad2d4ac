package impact

import (
	"context"
	"slices"

	"github.com/downwind-data/downwind/internal/lineage"
)

// DirectUser is a dataset or a workload that has, at any time, used a place directly. Upkeep is left out.
type DirectUser struct {
	*Entity
	Dataset  *Dataset
	Workload *Workload
	Ties     []Tie
}

// Tie is one logged statement or one piece of lineage by which something uses a place.
type Tie struct {
	*Usage
	// Activity is nil for what is declared, and Basis for a plain read.
	Activity *Activity
	Basis    *Basis
}

// Usage is what one statement or declaration does with a place.
type Usage struct {
	Uses    lineage.Uses
	Columns []*Column
	Certain bool
	// Hidden is set when it names some view, and only the warehouse's base objects show the place.
	Hidden bool

	edge   int32
	values bool
	tables uint64
}

func (u *Usage) add(g *Graph, edge int32) {
	e := &g.edges[edge]
	if !u.Certain && (e.Flags&Possible == 0 || u.tables == 0) {
		u.edge, u.Certain = edge, e.Flags&Possible == 0
	}
	u.Uses, u.values, u.tables = u.Uses|e.Uses, u.values || e.Flags&RowsOnly == 0, u.tables|1<<e.Table
	// Edges come column by column, so a repeat follows at once.
	if c := g.places[e.From].Column; c != nil && e.Flags&Possible == 0 && (len(u.Columns) == 0 || u.Columns[len(u.Columns)-1] != c) {
		u.Columns = append(u.Columns, c)
	}
}

// usageKey is one reading or one dataset's lineage. view is the view that a reading goes through.
type usageKey struct {
	reading       *Reading
	basis         *Basis
	dataset, view *Dataset
}

// DirectUsers lists whoever has used a place directly, in an order that depends only on the evidence.
func (g *Graph) DirectUsers(origin Place) []*DirectUser {
	var users []usageKey
	usages := map[usageKey]*Usage{}
	for _, n := range g.usedFrom(origin) {
		for _, i := range g.downstream.of(n) {
			e := &g.edges[i]
			u := usageKey{reading: g.reading(e.To), basis: g.basisOf(e)}
			hidden := false
			switch {
			case u.reading == nil:
				u.dataset = g.places[e.To].Dataset
			case e.Flags&Behind != 0:
				u.view = u.reading.Tables[e.Table].Dataset
			default:
				hidden = e.Table < MaxTable && u.reading.Tables[e.Table].Dataset != origin.Dataset
			}
			if e.Flags&Upkeep != 0 || (u.basis != nil && u.basis.Upkeep) || u.dataset == origin.Dataset {
				continue
			}
			if usages[u] == nil {
				usages[u], users = &Usage{Hidden: true}, append(users, u)
			}
			usages[u].add(g, i)
			usages[u].Hidden = usages[u].Hidden && hidden
		}
	}
	set := userSet{byEntity: map[*Entity]*DirectUser{}}
	for _, u := range users {
		set.addUser(u, usages[u])
	}
	return set.all
}

type userSet struct {
	all      []*DirectUser
	byEntity map[*Entity]*DirectUser
}

func (s *userSet) addUser(u usageKey, usage *Usage) {
	switch {
	case u.dataset != nil && (u.dataset.View || len(u.basis.Sightings) > 0 || len(u.basis.Activities) == 0):
		s.add(u.dataset, nil, Tie{usage, nil, u.basis})
	case u.dataset != nil:
		for _, a := range u.basis.Activities {
			s.add(u.dataset, nil, Tie{usage, a, u.basis})
		}
	case u.reading.Consumer != nil:
		s.add(nil, u.reading.Consumer, Tie{usage, nil, u.basis})
	default:
		for _, a := range u.reading.Activities {
			if u.view != nil {
				s.add(u.view, nil, Tie{usage, a, nil})
			} else {
				s.add(nil, a.Workload, Tie{usage, a, nil})
			}
		}
	}
}

func (s *userSet) add(dataset *Dataset, workload *Workload, tie Tie) {
	entity := (&Consumer{Dataset: dataset, Workload: workload}).Entity()
	if entity.Upkeep || (tie.Activity != nil && tie.Activity.Upkeep) {
		return
	}
	d := s.byEntity[entity]
	if d == nil {
		d = &DirectUser{Entity: entity, Dataset: dataset, Workload: workload}
		s.byEntity[entity], s.all = d, append(s.all, d)
	}
	d.Ties = append(d.Ties, tie)
}

// DaysBefore gives the days on which its statement ran before a time. A day that the time splits may end later.
// A statement can outlast the lineage that it once made, and counts only while that was live.
func (t Tie) DaysBefore(until Instant) []DayCount {
	days := t.Activity.daysIn(Span{Always, until})
	if t.Basis == nil {
		return days
	}
	return slices.DeleteFunc(slices.Clone(days), func(day DayCount) bool {
		return !t.Basis.Live.Contains(day.Earliest) && !t.Basis.Live.Contains(day.Latest)
	})
}

// LastBefore gives its newest execution before a time, or Always. On a day that the time splits, it may be early.
func (a *Activity) LastBefore(until Instant) Instant { return a.lastBefore(until) }

// LastLive gives the last instant before a time at which the basis was live, if there is one.
func (b *Basis) LastLive(until Instant) (Instant, bool) {
	for _, span := range slices.Backward(b.Live) {
		if span.Since < until {
			return min(span.Until, until) - 1, true
		}
	}
	return 0, false
}

// AsConsumers describes some of a place's users as its consumers, in their order, whether or not
// they still are. Each must have used it before the window's end. The answer has no verdict and no gaps.
func (g *Graph) AsConsumers(ctx context.Context, origin Place, users []*DirectUser, window Window) (*Impact, error) {
	counts, err := g.newCounter(ctx, window.Span, func(visit func(*Activity)) {
		principals := map[*Principal]bool{}
		for _, d := range users {
			for _, tie := range d.Ties {
				if tie.Activity != nil {
					visitWithPrincipals([]*Activity{tie.Activity}, principals, visit)
				}
			}
		}
	})
	if err != nil {
		return nil, err
	}
	s := g.newSurvey(origin, window, counts, len(users))
	for _, d := range users {
		for _, tie := range d.Ties {
			s.addTie(d, tie)
		}
	}
	return s.finish(), nil
}

// addTie offers a tie as a walk of one step, taken when the tie last held.
func (s *survey) addTie(d *DirectUser, tie Tie) {
	start := visit{node: s.Origin.start(), parent: -1, edge: noEdge, values: true}
	w := &walk{g: s.g, at: s.Window.end(), visits: []visit{start}}
	var read tally
	if tie.Activity != nil {
		if read = s.counts.count(tie.Activity); read.last == Always {
			return
		}
	}
	if tie.Basis != nil {
		var began bool
		if w.at, began = tie.Basis.LastLive(s.Window.Until); !began {
			return
		}
	}
	e := &s.g.edges[tie.edge]
	t := &target{reading: s.g.reading(e.To), tables: tie.tables, arrival: arrival{
		standing: direct | working, depth: 1, values: tie.values, pathValues: tie.values, uses: tie.Uses, walk: w, edge: tie.edge}}
	if _, sure := s.g.state(e, w.at); sure {
		t.standing |= certain
	}
	c := s.offer(d.Dataset, d.Workload, t.arrival)
	if t.reading == nil {
		return
	}
	if shown := (show{target: t, activity: tie.Activity, tally: read}); d.Workload != nil {
		s.addShow(c, shown, read.runs > 0)
	} else {
		c.shows = append(c.shows, shown)
	}
}

// TiersServed gives, for each dataset downstream of a place and each job that makes one, the highest tier
// among itself and all that it passes the place on to.
func (g *Graph) TiersServed(origin Place, window Window) map[*Entity]int {
	feeders := map[*Entity][]*Entity{}
	var tiered []*Entity
	link := func(from *Dataset, to *Entity) {
		if known := feeders[to]; !to.Upkeep && (len(known) == 0 || known[len(known)-1] != &from.Entity) {
			if feeders[to] = append(known, &from.Entity); len(known) == 0 && to.Tier > 0 {
				tiered = append(tiered, to)
			}
		}
	}
	makers := map[*Entity][]*Entity{}
	for w := range g.walks(window.end()) {
		w.run(origin, func(c *crossing, _ footing, _ bool) {
			e := &c.Edge
			from, basis := g.places[e.From].Dataset, g.basisOf(e)
			switch r := g.reading(e.To); {
			case e.Flags&Upkeep != 0 || (basis != nil && basis.Upkeep):
			case r == nil:
				to := &g.places[e.To].Dataset.Entity
				if link(from, to); from == origin.Dataset {
					makers[to] = append(makers[to], basis.makers()...)
				}
			case r.Consumer != nil:
				link(from, &r.Consumer.Entity)
			default:
				for _, a := range r.Activities {
					if a.Workload.Tier > 0 && !a.Upkeep && len(a.daysIn(window.Span)) > 0 {
						link(from, &a.Workload.Entity)
					}
				}
			}
		})
	}
	slices.SortFunc(tiered, func(a, b *Entity) int { return compareTiers(a.Tier, b.Tier) })
	served := map[*Entity]int{}
	for _, top := range tiered {
		for queue := []*Entity{top}; len(queue) > 0; queue = queue[1:] {
			if e := queue[0]; served[e] == 0 {
				served[e], queue = top.Tier, append(append(queue, feeders[e]...), makers[e]...)
			}
		}
	}
	return served
}

func (b *Basis) makers() []*Entity {
	if b.Job != nil {
		return []*Entity{&b.Job.Entity}
	}
	makers := make([]*Entity, len(b.Activities))
	for i, a := range b.Activities {
		makers[i] = &a.Workload.Entity
	}
	return makers
}

// DatasetsDownstream lists the datasets that a dataset reaches at a time.
func (g *Graph) DatasetsDownstream(d *Dataset, at Instant) []*Dataset {
	targets, _ := g.arrivals(Place{Dataset: d}, at)
	var datasets []*Dataset
	for _, t := range targets {
		if t.dataset != nil {
			datasets = append(datasets, t.dataset)
		}
	}
	return datasets
}

// Warehouse gives what is known of a namespace's logs, or nil if it has none.
func (g *Graph) Warehouse(namespace string) *Warehouse { return g.warehouses[namespace] }

// DirectGaps says what could hide a direct consumer of a place in a window.
func (g *Graph) DirectGaps(origin Place, window Window) []Gap {
	d := origin.Dataset
	return slices.Concat(g.warehouses[d.Namespace].gaps(d.Namespace, origin, window), twinGaps([]*Dataset{d}), g.ProvisionalGaps())
}
