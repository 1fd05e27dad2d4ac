package impact

import (
	"context"
	"slices"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// DirectUser is a dataset or a workload that has, at any time, used a place directly. Upkeep is left out.
type DirectUser struct {
	*Entity
	Dataset      *Dataset
	Workload     *Workload
	Dependencies []Dependency
}

// Dependency is one logged statement or one piece of lineage by which something uses a place.
type Dependency struct {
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
			u := usageKey{reading: g.ReadingAt(e.To), basis: g.BasisOf(e)}
			hidden := false
			switch {
			case u.reading == nil:
				u.dataset = g.places[e.To].Dataset
			case e.Flags&ThroughView != 0:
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
	var set userSet
	for _, u := range users {
		set.addUser(u, usages[u])
	}
	return set.All
}

type userSet struct {
	lists.Ordered[*Entity, *DirectUser]
}

func (s *userSet) addUser(u usageKey, usage *Usage) {
	switch {
	case u.dataset != nil && (u.dataset.View || len(u.basis.Sightings) > 0 || len(u.basis.Activities) == 0):
		s.add(u.dataset, nil, Dependency{usage, nil, u.basis})
	case u.dataset != nil:
		for _, a := range u.basis.Activities {
			s.add(u.dataset, nil, Dependency{usage, a, u.basis})
		}
	case u.reading.Consumer != nil:
		s.add(nil, u.reading.Consumer, Dependency{usage, nil, u.basis})
	default:
		for _, a := range u.reading.Activities {
			if u.view != nil {
				s.add(u.view, nil, Dependency{usage, a, nil})
			} else {
				s.add(nil, a.Workload, Dependency{usage, a, nil})
			}
		}
	}
}

func (s *userSet) add(dataset *Dataset, workload *Workload, dependency Dependency) {
	entity := entityOf(dataset, workload)
	if entity.Upkeep || (dependency.Activity != nil && dependency.Activity.Upkeep) {
		return
	}
	d := s.Ensure(entity, func() *DirectUser { return &DirectUser{Entity: entity, Dataset: dataset, Workload: workload} })
	d.Dependencies = append(d.Dependencies, dependency)
}

// DaysBefore gives the days on which its statement ran before a time. A day that the time splits may end later.
// A statement can outlast the lineage that it once made, and counts only while that was live.
func (t Dependency) DaysBefore(until Instant) []DayCount {
	days := t.Activity.DaysIn(Span{Always, until})
	if t.Basis == nil {
		return days
	}
	return slices.DeleteFunc(slices.Clone(days), func(day DayCount) bool {
		return !t.Basis.Live.Contains(day.Earliest) && !t.Basis.Live.Contains(day.Latest)
	})
}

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
			for _, dependency := range d.Dependencies {
				if dependency.Activity != nil {
					g.visitWithPrincipals([]*Activity{dependency.Activity}, principals, visit)
				}
			}
		}
	})
	if err != nil {
		return nil, err
	}
	builder := g.newImpactBuilder(origin, window, counts, len(users))
	for _, d := range users {
		for _, dependency := range d.Dependencies {
			builder.addDependency(d, dependency, counts)
		}
	}
	return builder.finish(), nil
}

// addDependency offers a dependency as a walk of one step, taken when the dependency last held.
func (b *impactBuilder) addDependency(d *DirectUser, dependency Dependency, counts *counter) {
	start := visit{node: b.Origin.Node(), parent: -1, edge: noEdge, values: true}
	w := &walk{g: b.g, at: b.Window.End(), visits: []visit{start}}
	var read tally
	if dependency.Activity != nil {
		if read = counts.count(dependency.Activity); read.last == Always {
			return
		}
	}
	if dependency.Basis != nil {
		var began bool
		w.at, began = dependency.Basis.LastLive(b.Window.Until)
		if !began {
			return
		}
	}
	e := &b.g.edges[dependency.edge]
	t := &target{reading: b.g.ReadingAt(e.To), tables: dependency.tables, arrival: arrival{
		rank: direct | inUse, depth: 1, values: dependency.values, pathValues: dependency.values, uses: dependency.Uses, walk: w, edge: dependency.edge, table: e.Table}}
	if _, sure := b.g.State(e, w.at); sure {
		t.rank |= certain
	}
	reached := reachedRead{target: t, activity: dependency.Activity, tally: read}
	reached.unobserved = d.Workload != nil && read.runs > 0 && reached.isUndeclared()
	b.record(d.Dataset, d.Workload, t.arrival, reached)
}

// TiersServed gives, for each dataset downstream of a place and each job that makes one, the highest tier
// among itself and all that it passes the place on to.
func (g *Graph) TiersServed(origin Place, window Window) map[*Entity]int {
	feeders := map[*Entity][]*Entity{}
	var tiered []*Entity
	link := func(from *Dataset, to *Entity) {
		if known := feeders[to]; !to.Upkeep && (len(known) == 0 || known[len(known)-1] != &from.Entity) {
			feeders[to] = append(known, &from.Entity)
			if len(known) == 0 && to.Tier > 0 {
				tiered = append(tiered, to)
			}
		}
	}
	makers := map[*Entity][]*Entity{}
	for w := range g.walks(window.End()) {
		w.run(origin, func(c *crossing, _ basisState, _ bool) {
			e := &c.Edge
			from, basis := g.places[e.From].Dataset, g.BasisOf(e)
			switch r := g.ReadingAt(e.To); {
			case e.Flags&Upkeep != 0 || (basis != nil && basis.Upkeep):
			case r == nil:
				to := &g.places[e.To].Dataset.Entity
				link(from, to)
				if from == origin.Dataset {
					makers[to] = append(makers[to], basis.makers()...)
				}
			case r.Consumer != nil:
				link(from, &r.Consumer.Entity)
			default:
				for _, a := range r.Activities {
					if a.Workload.Tier > 0 && !a.Upkeep && len(a.DaysIn(window.Span)) > 0 {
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
	return lists.Map(b.Activities, func(a *Activity) *Entity { return &a.Workload.Entity })
}

func (g *Graph) DatasetsDownstream(d *Dataset, at Instant) []*Dataset {
	targets, _, _ := g.findTargets(Place{Dataset: d}, at, nil)
	var datasets []*Dataset
	for _, t := range targets {
		if t.dataset != nil {
			datasets = append(datasets, t.dataset)
		}
	}
	return datasets
}
