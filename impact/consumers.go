package impact

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/downwind-data/downwind/impact/rhythm"
	"github.com/downwind-data/downwind/internal/lineage"
)

// Impact is the answer to "who is affected if this changes?".
type Impact struct {
	Origin  Place
	Window  Window
	Verdict Verdict
	Reason  string
	// Consumers are in order of importance.
	Consumers []*Consumer
	Gaps      []Gap

	g *Graph
	// unobserved waits to be asked for, as ranking the readers costs as much as finding them.
	unobserved func() []*UnobservedPrincipal
	parallel   parallelEdges
}

// Unobserved lists the principals whose reads of the origin declared lineage does not account for, the most important first.
func (a *Impact) Unobserved() []*UnobservedPrincipal { return a.unobserved() }

// Consumer is a dataset or a workload that depends on the origin.
type Consumer struct {
	Dataset  *Dataset
	Workload *Workload
	// Runs counts its executions in the window that depend on the origin.
	Runs    int64
	Exports bool
	Dormant bool
	// Unobserved is empty when declared lineage accounts for it.
	Unobserved Reason
	// Rhythm is that of its reads of the origin. Its Kind is empty if there are none.
	Rhythm rhythm.Rhythm

	arrival
	impact *Impact
	// shows are the declarations and reads that make a workload a consumer. For a view that is known
	// only from base objects, they are the reads through it.
	shows []show
	// earlier are its other reads, from before the window.
	earlier []show
}

// show is a reading that was reached, with one of its activities if it is a logged statement.
type show struct {
	*target
	activity *Activity
	tally
	unobserved bool
}

// Entity is the dataset's or the workload's.
func (c *Consumer) Entity() *Entity {
	if c.Dataset != nil {
		return &c.Dataset.Entity
	}
	return &c.Workload.Entity
}

// Certain reports whether its best path is.
func (c *Consumer) Certain() bool { return c.standing&certain != 0 }

// Upkeep reports whether every path to it is upkeep.
func (c *Consumer) Upkeep() bool { return c.standing&working == 0 }

// Values reports whether the origin's values reach it, and not only its choice of rows.
func (c *Consumer) Values() bool { return c.values }

// Depth is the length of its path.
func (c *Consumer) Depth() int { return int(c.depth) }

// Uses says how it uses what it reads at that depth.
func (c *Consumer) Uses() lineage.Uses { return c.uses }

// Principals lists the accounts that it was seen running under, by name.
func (c *Consumer) Principals() []*Principal {
	if c.Workload == nil {
		return nil
	}
	var principals []*Principal
	// Most workloads have one account, however many statements.
	isNew := func(a *Activity) bool { return len(principals) == 0 || principals[len(principals)-1] != a.Principal }
	for _, s := range c.shows {
		if s.activity != nil && isNew(s.activity) {
			principals = append(principals, s.activity.Principal)
		}
	}
	for _, a := range c.Workload.Activities {
		if isNew(a) && len(a.daysIn(c.impact.Window.Span)) > 0 {
			principals = append(principals, a.Principal)
		}
	}
	slices.SortFunc(principals, comparePrincipals)
	return slices.Compact(principals)
}

func comparePrincipals(a, b *Principal) int {
	if order := strings.Compare(a.Name, b.Name); order != 0 {
		return order
	}
	return strings.Compare(a.Namespace, b.Namespace)
}

// Impact finds every consumer of a column or dataset. Nothing is capped.
func (g *Graph) Impact(ctx context.Context, origin Place, window Window) (*Impact, error) {
	targets, omitters := g.arrivals(origin, window.end())
	counts, err := g.newCounter(ctx, window.Span, func(visit func(*Activity)) {
		principals := map[*Principal]bool{}
		for i := range targets {
			if r := targets[i].reading; r != nil {
				visitWithPrincipals(r.Activities, principals, visit)
			}
		}
	})
	if err != nil {
		return nil, err
	}

	s := g.newSurvey(origin, window, counts, len(targets))
	s.gather(targets)
	answer := s.finish()
	sortConsumers(answer.Consumers)
	answer.Gaps = g.impactGaps(answer, s.earlier, omitters)
	answer.judge()
	return answer, nil
}

// survey turns the targets of a walk into consumers.
type survey struct {
	*Impact
	counts    *counter
	reasons   reasons
	byEntity  map[*Entity]*Consumer
	consumers slab[Consumer]
	// earlier are the reads before the window that named or exported the origin.
	earlier []show
}

func (g *Graph) newSurvey(origin Place, window Window, counts *counter, size int) *survey {
	return &survey{Impact: &Impact{Origin: origin, Window: window, g: g}, counts: counts, reasons: newReasons(counts),
		byEntity: make(map[*Entity]*Consumer, size)}
}

// slab makes values a batch at a time.
type slab[T any] struct {
	spare []T
	made  int
}

func (s *slab[T]) new() *T {
	if len(s.spare) == 0 {
		s.spare = make([]T, min(4+s.made, 256))
	}
	value := &s.spare[0]
	s.spare, s.made = s.spare[1:], s.made+1
	return value
}

func (s *survey) gather(targets []target) {
	var outside []*Workload
	before := map[*Workload][]show{}
	for i := range targets {
		t := &targets[i]
		switch {
		case t.dataset != nil:
			s.offer(t.dataset, nil, t.arrival)
		case t.reading.Consumer != nil:
			s.admit(t.reading.Consumer, show{target: t})
		default:
			for _, a := range t.reading.Activities {
				if read := (show{target: t, activity: a, tally: s.counts.count(a)}); read.runs > 0 {
					s.admit(a.Workload, read)
				} else if read.last != Always {
					if before[a.Workload] == nil {
						outside = append(outside, a.Workload)
					}
					before[a.Workload] = append(before[a.Workload], read)
				}
			}
		}
	}
	for _, workload := range outside {
		s.weighEarlier(workload, before[workload])
	}
}

// weighEarlier keeps a recurring reader until it has missed two cycles, even outside the window.
func (s *survey) weighEarlier(workload *Workload, reads []show) {
	reads = slices.DeleteFunc(reads, func(read show) bool { return !read.working() })
	if c := s.byEntity[&workload.Entity]; c != nil && c.Runs > 0 && !c.Upkeep() {
		c.earlier = reads
		return
	}
	due := rhythmOf(s.Window.Until, reads).DueOn(s.Window.end().Day())
	for _, read := range reads {
		if due {
			s.admit(workload, read)
		} else if read.named || read.exports() {
			s.earlier = append(s.earlier, read)
		}
	}
}

func (s show) working() bool {
	return s.standing&working != 0 && (s.activity == nil || (!s.activity.Upkeep && !s.activity.Workload.Upkeep))
}

func (s show) exports() bool { return s.reading.Exports || (s.activity != nil && s.activity.Exports) }

func (s *survey) admit(workload *Workload, read show) {
	a := read.arrival
	if !read.working() {
		a.standing &^= working
	}
	c := s.offer(nil, workload, a)
	s.addShow(c, read, read.activity != nil && read.working())
	if read.activity == nil {
		return
	}
	if view := read.view(s.g); view != nil {
		a = read.arrival
		a.depth--
		a.uses = 0
		c := s.offer(view, nil, a)
		c.shows = append(c.shows, read)
	}
}

// addShow counts a read or a declaration towards a workload. Only some reads need accounting for.
func (s *survey) addShow(c *Consumer, read show, accountable bool) {
	if accountable {
		for range read.activity.undeclared(read.reading, read.tables, read.last) {
			read.unobserved, c.Unobserved = true, s.reasons.of(read.activity)
			break
		}
	}
	c.shows = append(c.shows, read)
	c.Runs += read.runs
	c.Exports = c.Exports || read.exports()
}

// view is the view through which a reading is reached, where only base objects show that.
func (t *target) view(g *Graph) *Dataset {
	if t.standing&direct != 0 {
		return nil
	}
	return t.reading.Tables[g.edges[t.edge].Table].Dataset
}

func (s *survey) offer(dataset *Dataset, workload *Workload, a arrival) *Consumer {
	entity := (&Consumer{Dataset: dataset, Workload: workload}).Entity()
	c := s.byEntity[entity]
	if c == nil {
		c = s.consumers.new()
		c.Dataset, c.Workload, c.impact = dataset, workload, s.Impact
		s.byEntity[entity] = c
		s.Consumers = append(s.Consumers, c)
	}
	if entity.Upkeep {
		a.standing &^= working
	}
	c.merge(a)
	return c
}

func (s *survey) finish() *Impact {
	answer, reasons := s.Impact, s.reasons
	for _, c := range answer.Consumers {
		if c.Workload != nil {
			c.Rhythm = rhythmOf(s.Window.Until, c.shows, c.earlier)
			c.Dormant = c.Runs == 0 && c.Workload.Dormant.Contains(s.Window.end())
		}
	}
	answer.unobserved = sync.OnceValue(func() []*UnobservedPrincipal {
		set := newUnobservedSet(reasons)
		for _, c := range answer.Consumers {
			for _, read := range c.shows {
				if read.unobserved {
					set.add(read.activity, read.reading, read.tables, read.tally)
				}
			}
		}
		return set.principals(answer.Window.Until)
	})
	return answer
}

func rhythmOf(until Instant, lists ...[]show) rhythm.Rhythm {
	var history rhythm.History
	for _, reads := range lists {
		for _, read := range reads {
			if read.activity != nil {
				read.activity.addDays(&history, until)
			}
		}
	}
	return history.Rhythm()
}

func (a *Activity) addDays(history *rhythm.History, until Instant) {
	for _, day := range a.daysIn(Span{Always, until}) {
		history.Add(day.Earliest.Day(), day.Runs)
	}
}
