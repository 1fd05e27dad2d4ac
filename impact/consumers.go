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
	// Doubts are those behind the blocking gaps that a person can settle, and RestsOn the settlements that changed the answer.
	Doubts  []*OpenDoubt
	RestsOn []*Settlement

	g *Graph
	// earlier are the reads before the window that keep the verdict open.
	earlier []reachedRead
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
	// holdsOrigin is set when it names the origin, or depends on its place, for certain and with nothing between.
	holdsOrigin bool
	// reads are the declarations and reads that make a workload a consumer. For a view that is known
	// only from base objects, they are the reads through it.
	reads []reachedRead
	// earlier are its other reads, from before the window.
	earlier []reachedRead
}

func (c *Consumer) Entity() *Entity { return entityOf(c.Dataset, c.Workload) }

func entityOf(dataset *Dataset, workload *Workload) *Entity {
	if dataset != nil {
		return &dataset.Entity
	}
	return &workload.Entity
}

// Certain reports whether its best path is.
func (c *Consumer) Certain() bool { return c.rank&certain != 0 }

// Upkeep reports whether every path to it is upkeep.
func (c *Consumer) Upkeep() bool { return c.rank&inUse == 0 }

// Values reports whether the origin's values reach it, and not only its choice of rows.
func (c *Consumer) Values() bool { return c.values }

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
	for _, s := range c.reads {
		if s.activity != nil && isNew(s.activity) {
			principals = append(principals, s.activity.Principal)
		}
	}
	for _, a := range c.impact.g.activities[c.Workload] {
		if isNew(a) && len(a.DaysIn(c.impact.Window.Span)) > 0 {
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
	return g.impact(ctx, origin, window, g.clearances(origin, window.Now))
}

func (g *Graph) impact(ctx context.Context, origin Place, window Window, cleared *clearances) (*Impact, error) {
	targets, withoutFilters, visits := g.findTargets(origin, window.End(), cleared)
	counts, err := g.newCounter(ctx, window.Span, func(visit func(*Activity)) {
		principals := map[*Principal]bool{}
		for i := range targets {
			g.visitWithPrincipals(targets[i].activities(), principals, visit)
		}
	})
	if err != nil {
		return nil, err
	}

	builder := g.newImpactBuilder(origin, window, counts, len(targets))
	rule := consumerRule{window: window, counts: counts, cleared: cleared, sink: builder}
	if origin.Column == nil {
		rule.whole = origin.Dataset
	}
	rule.apply(targets)
	answer := builder.finish()
	sortConsumers(answer.Consumers)
	answer.findGaps(visits, withoutFilters)
	if cleared != nil {
		answer.RestsOn = append(answer.RestsOn, cleared.used...)
	}
	answer.judge()
	return answer, nil
}

// impactBuilder is the consumerSink that keeps each consumer's path and reads.
type impactBuilder struct {
	*Impact
	reasons   reasons
	byEntity  map[*Entity]*Consumer
	consumers slab[Consumer]
}

func (g *Graph) newImpactBuilder(origin Place, window Window, counts *counter, size int) *impactBuilder {
	return &impactBuilder{Impact: &Impact{Origin: origin, Window: window, g: g}, reasons: g.newReasons(counts),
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

func (b *impactBuilder) add(dataset *Dataset, workload *Workload, rank pathRank, read reachedRead) {
	a := read.arrival
	a.rank = rank
	if dataset != nil && read.activity != nil {
		// The view is one step short of the statement that reads it.
		a.depth, a.uses = a.depth-1, 0
	}
	b.record(dataset, workload, a, read)
}

func (b *impactBuilder) record(dataset *Dataset, workload *Workload, a arrival, read reachedRead) {
	entity := entityOf(dataset, workload)
	c := b.byEntity[entity]
	if c == nil {
		c = b.consumers.new()
		c.Dataset, c.Workload, c.impact = dataset, workload, b.Impact
		b.byEntity[entity], b.Consumers = c, append(b.Consumers, c)
	}
	c.merge(a)
	if read.reading == nil {
		c.holdsOrigin = read.holdsOrigin
		return
	}
	c.reads = append(c.reads, read)
	if workload == nil {
		return
	}
	c.holdsOrigin = c.holdsOrigin || read.holdsOrigin
	c.Runs += read.runs
	c.Exports = c.Exports || read.exports()
	if read.unobserved {
		c.Unobserved = b.reasons.of(read.activity)
	}
}

func (b *impactBuilder) found(workload *Workload) (consumed, used originSet) {
	switch c := b.byEntity[&workload.Entity]; {
	case c == nil:
		return 0, 0
	case c.Runs == 0 || c.Upkeep():
		return onlyOrigin, 0
	}
	return onlyOrigin, onlyOrigin
}

func (b *impactBuilder) finish() *Impact {
	answer, reasons := b.Impact, b.reasons
	for _, c := range answer.Consumers {
		if c.Workload != nil {
			c.Rhythm = rhythmOf(b.Window.Until, c.reads, c.earlier)
			c.Dormant = c.Runs == 0 && c.Workload.Dormant.Contains(b.Window.End())
		}
	}
	answer.unobserved = sync.OnceValue(func() []*UnobservedPrincipal {
		set := unobservedSet{reasons: reasons}
		for _, c := range answer.Consumers {
			for _, read := range c.reads {
				if read.unobserved {
					set.add(read.activity, read.reading, read.tables, read.tally)
				}
			}
		}
		return set.principals(answer.Window.Until)
	})
	return answer
}

func rhythmOf(until Instant, lists ...[]reachedRead) rhythm.Rhythm {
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
	for _, day := range a.DaysIn(Span{Always, until}) {
		history.Add(day.Earliest.Day(), day.Runs)
	}
}
