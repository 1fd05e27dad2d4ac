package impact

import (
	"context"
	"slices"
)

type ColumnUsage struct {
	Column  *Column
	Verdict Verdict
	Reason  string
	// These count consumers. Upkeep is in no other count.
	Certain, Possible, Upkeep, Unobserved, Exporting int
	// Runs counts the executions in the window that certainly use the column itself, upkeep aside.
	Runs int64
	// LastRead is the newest such execution before the window's end, or Always.
	LastRead Instant
}

// ColumnUsage sums up the impact of each of a dataset's columns, following many of them at once.
func (g *Graph) ColumnUsage(ctx context.Context, d *Dataset, window Window) ([]ColumnUsage, error) {
	ctx = ShareCounts(ctx)
	var all []ColumnUsage
	var reach columnReach
	sink := &usageSink{places: map[*Entity]int{}}
	for columns := range slices.Chunk(d.Columns, mostOrigins) {
		targets, ambiguous := reach.find(g, columns, window.End())
		counts, err := g.newCounter(ctx, window.Span, func(visit func(*Activity)) {
			for i := range targets {
				for _, a := range targets[i].activities() {
					visit(a)
				}
			}
		})
		if err != nil {
			return nil, err
		}
		sink.start(columns)
		rule := consumerRule{window: window, counts: counts, sink: sink}
		rule.apply(targets)
		usage := sink.finish()
		for i := range usage {
			if err := g.judgeUsage(ctx, &usage[i], ambiguous&(1<<i) != 0, window); err != nil {
				return nil, err
			}
		}
		all = append(all, usage...)
	}
	return all, nil
}

// judgeUsage leaves a column that has no consumer to Impact, which weighs the gaps and has little to walk.
// So it does one whose counts depend on its paths, or on a person's word.
func (g *Graph) judgeUsage(ctx context.Context, u *ColumnUsage, ambiguous bool, window Window) error {
	place := Place{u.Column.Dataset, u.Column}
	if u.Certain+u.Possible > 0 && !ambiguous && (u.Possible == 0 || g.clearances(place, window.Now) == nil) {
		u.Verdict, u.Reason = u.judge()
		return nil
	}
	answer, err := g.Impact(ctx, place, window)
	if err != nil {
		return err
	}
	*u = ColumnUsage{Column: u.Column, Verdict: answer.Verdict, Reason: answer.Reason, Runs: u.Runs, LastRead: u.LastRead}
	u.addAll(answer.Consumers)
	return nil
}

func (u *ColumnUsage) addAll(consumers []*Consumer) {
	for _, c := range consumers {
		u.add(c.Upkeep(), c.Certain(), c.Unobserved != "", c.Exports)
	}
}

func (u *ColumnUsage) add(upkeep, certain, unobserved, exports bool) {
	switch {
	case upkeep:
		u.Upkeep++
		return
	case certain:
		u.Certain++
	default:
		u.Possible++
	}
	if unobserved {
		u.Unobserved++
	}
	if exports {
		u.Exporting++
	}
}

// usageSink only counts the consumers of some columns.
type usageSink struct {
	usage     []ColumnUsage
	consumers []consumption
	places    map[*Entity]int
}

// consumption has the columns that one entity consumes in each way.
type consumption struct{ any, inUse, certain, ran, exports, unobserved originSet }

func (s *usageSink) start(columns []*Column) {
	s.usage, s.consumers = s.usage[:0], s.consumers[:0]
	for _, c := range columns {
		s.usage = append(s.usage, ColumnUsage{Column: c, LastRead: Always})
	}
	clear(s.places)
}

func (s *usageSink) add(dataset *Dataset, workload *Workload, rank pathRank, read reachedRead) {
	entity := entityOf(dataset, workload)
	i, known := s.places[entity]
	if !known {
		i = len(s.consumers)
		s.places[entity], s.consumers = i, append(s.consumers, consumption{})
	}
	c := &s.consumers[i]
	mark := func(set *originSet, holds bool) {
		if holds {
			*set |= read.origins
		}
	}
	mark(&c.any, true)
	mark(&c.inUse, rank&inUse != 0)
	mark(&c.certain, rank&inUse != 0 && rank&certain != 0)
	if workload != nil {
		mark(&c.ran, read.runs > 0)
		mark(&c.exports, read.exports())
		mark(&c.unobserved, read.unobserved)
		s.countRuns(read)
	}
}

func (s *usageSink) found(workload *Workload) (consumed, used originSet) {
	if i, known := s.places[&workload.Entity]; known {
		return s.consumers[i].any, s.consumers[i].ran & s.consumers[i].inUse
	}
	return 0, 0
}

func (s *usageSink) addEarlier(_ *Workload, reads []reachedRead) {
	for _, read := range reads {
		s.countRuns(read)
	}
}

func (s *usageSink) countRuns(read reachedRead) {
	if !read.readsOrigin || read.activity == nil || read.isUpkeep() {
		return
	}
	for i := range read.origins.all() {
		s.usage[i].Runs += read.runs
		s.usage[i].LastRead = max(s.usage[i].LastRead, read.last)
	}
}

func (s *usageSink) finish() []ColumnUsage {
	for _, c := range s.consumers {
		for i := range c.any.all() {
			has := func(set originSet) bool { return set&(1<<i) != 0 }
			s.usage[i].add(!has(c.inUse), has(c.certain), has(c.unobserved), has(c.exports))
		}
	}
	return s.usage
}
