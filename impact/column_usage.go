package impact

import (
	"context"
	"iter"
	"math/bits"
	"slices"

	"github.com/downwind-data/downwind/internal/lineage"
)

// ColumnUsage sums up one column's Impact.
type ColumnUsage struct {
	Column  *Column
	Verdict Verdict
	// These count consumers. Upkeep is in no other count.
	Certain, Possible, Upkeep, Unobserved, Exporting int
	// Runs counts the executions in the window that certainly use the column itself, upkeep aside.
	Runs int64
	// LastRead is the newest such execution before the window's end, or Always.
	LastRead Instant
}

// columnSet has a bit for each column of one pass. A flood carries two: in the low half the columns
// that reach a node, and in the high half those that certainly do.
type columnSet uint32

const columnsPerPass = 32

func (s columnSet) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for left := s; left != 0; left &= left - 1 {
			if !yield(bits.TrailingZeros32(uint32(left))) {
				return
			}
		}
	}
}

func (s columnSet) certainly() uint64 { return uint64(s)<<columnsPerPass | uint64(s) }

// ColumnUsage sums up the impact of each of a dataset's columns, following many of them at once.
func (g *Graph) ColumnUsage(ctx context.Context, d *Dataset, window Window) ([]ColumnUsage, error) {
	ctx = ShareCounts(ctx)
	all := make([]ColumnUsage, len(g.Columns(d)))
	for i, c := range g.Columns(d) {
		all[i] = ColumnUsage{Column: c, LastRead: Always}
	}
	for usage := range slices.Chunk(all, columnsPerPass) {
		p := &usagePass{g: g, window: window, usage: usage, targets: map[Node]*usageTarget{}, consumers: map[*Entity]*usageConsumer{}}
		if err := p.run(ctx); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// usagePass does for up to 32 columns of a dataset what arrivals and survey do for one.
type usagePass struct {
	g         *Graph
	window    Window
	usage     []ColumnUsage
	targets   map[Node]*usageTarget
	consumers map[*Entity]*usageConsumer
	// unsettled columns need an Impact of their own.
	unsettled columnSet
}

// usageTarget is a target, with the columns that arrive there.
type usageTarget struct {
	reading *Reading
	// by has those that arrive with each standing.
	by [2 * working]columnSet
	// tables has, for each Edge.Table, those that arrive by it, upkeep aside. views has those that are behind it.
	tables, views []columnSet
	// itself has those that the reading certainly reads, with nothing between.
	itself columnSet
}

// usageConsumer has the columns that one entity consumes in each way.
type usageConsumer struct{ any, working, certain, ran, exports, unobserved columnSet }

// usageRead is a target with one of its activities, if it is a logged statement.
type usageRead struct {
	*usageTarget
	activity *Activity
}

func (p *usagePass) run(ctx context.Context) error {
	seeds := map[Node]uint64{}
	for i, u := range p.usage {
		seeds[u.Column.node] = columnSet(1 << i).certainly()
	}
	p.g.flood(seeds, Downstream, p.cross)
	counts, err := p.g.newCounter(ctx, p.window.Span, func(visit func(*Activity)) {
		for _, t := range p.targets {
			if t.reading != nil {
				for _, a := range t.reading.Activities {
					visit(a)
				}
			}
		}
	})
	if err != nil {
		return err
	}
	p.gather(counts)
	for _, c := range p.consumers {
		for i := range c.any.all() {
			has := func(s columnSet) bool { return s&(1<<i) != 0 }
			p.usage[i].add(!has(c.working), has(c.certain), has(c.unobserved), has(c.exports))
		}
	}
	for i := range p.usage {
		if err := p.judge(ctx, i); err != nil {
			return err
		}
	}
	return nil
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

// judge leaves a column that has no consumer to Impact, which weighs the gaps and has little to walk.
func (p *usagePass) judge(ctx context.Context, i int) error {
	u := &p.usage[i]
	if u.Verdict = Unknown; u.Certain > 0 {
		u.Verdict = InUse
	}
	if u.Certain+u.Possible > 0 && p.unsettled&(1<<i) == 0 {
		return nil
	}
	answer, err := p.g.Impact(ctx, Place{u.Column.Dataset, u.Column}, p.window)
	if err != nil {
		return err
	}
	*u = ColumnUsage{Column: u.Column, Verdict: answer.Verdict, Runs: u.Runs, LastRead: u.LastRead}
	for _, c := range answer.Consumers {
		u.add(c.Upkeep(), c.Certain(), c.Unobserved != "", c.Exports)
	}
	return nil
}

// origins gives the columns that are at a node without following any edge.
func (p *usagePass) origins(n Node) columnSet {
	first := p.usage[0].Column
	switch i := int(n - first.node); {
	case n == first.Dataset.Any():
		return columnSet(uint64(1)<<len(p.usage) - 1)
	case i >= 0 && i < len(p.usage):
		return 1 << i
	}
	return 0
}

func (p *usagePass) cross(e *Edge, carried uint64) uint64 {
	live, sure := p.g.state(e, p.window.end())
	if !live {
		return 0
	}
	if !sure {
		carried = uint64(columnSet(carried))
	}
	reading, key, arriving := p.g.reading(e.To), e.To, carried
	if reading == nil {
		key, arriving = p.g.places[e.To].Dataset.Whole(), carried&^p.origins(e.To).certainly()
	} else if e.Uses == lineage.UseWrite {
		arriving &= p.origins(e.From).certainly()
	}
	if arriving == 0 {
		return carried
	}
	t := p.targets[key]
	if t == nil {
		t = &usageTarget{reading: reading}
		p.targets[key] = t
	}
	rank, columns := direct|working, columnSet(arriving)
	if basis := p.g.basisOf(e); e.Flags&Upkeep != 0 || (basis != nil && basis.Upkeep) {
		rank &^= working
	} else if reading != nil {
		t.tables = addAt(t.tables, e.Table, columns)
		if sure && e.Uses != lineage.UseWrite {
			t.itself |= p.origins(e.From)
		}
	}
	if e.Flags&Behind != 0 {
		rank &^= direct
		t.views = addAt(t.views, e.Table, columns)
	}
	t.by[rank] |= columns
	t.by[rank|certain] |= columnSet(arriving >> columnsPerPass)
	return carried
}

func addAt(sets []columnSet, i uint8, columns columnSet) []columnSet {
	sets = append(sets, make([]columnSet, max(0, int(i)+1-len(sets)))...)
	sets[i] |= columns
	return sets
}

// best gives each standing, with those of some columns that arrive with no better one.
func (t *usageTarget) best(columns columnSet) iter.Seq2[standing, columnSet] {
	return func(yield func(standing, columnSet) bool) {
		for rank := len(t.by) - 1; rank >= 0; rank-- {
			if these := t.by[rank] & columns; these != 0 && !yield(standing(rank), these) {
				return
			}
			columns &^= t.by[rank]
		}
	}
}

// working gives the columns that arrive by a way that is not upkeep.
func (t *usageTarget) working() columnSet { return t.by[working] | t.by[working|direct] }

func (p *usagePass) gather(counts *counter) {
	const every = ^columnSet(0)
	before := map[*Workload][]usageRead{}
	for n, t := range p.targets {
		switch {
		case t.reading == nil:
			for rank, columns := range t.best(every) {
				p.offer(&p.g.places[n].Dataset.Entity, rank, columns)
			}
		case t.reading.Consumer != nil:
			p.admit(t.reading.Consumer, usageRead{t, nil}, every, false)
		default:
			for _, a := range t.reading.Activities {
				ran := counts.count(a)
				if ran.runs > 0 {
					p.admit(a.Workload, usageRead{t, a}, every, true)
				}
				if ran.last == Always || a.Upkeep || a.Workload.Upkeep {
					continue
				}
				if ran.runs == 0 {
					before[a.Workload] = append(before[a.Workload], usageRead{t, a})
				}
				for i := range t.itself.all() {
					p.usage[i].Runs += ran.runs
					p.usage[i].LastRead = max(p.usage[i].LastRead, ran.last)
				}
			}
		}
	}
	for workload, reads := range before {
		p.weighEarlier(workload, reads)
	}
}

// weighEarlier finds a workload's rhythm once for each set of columns that the same reads depend on.
func (p *usagePass) weighEarlier(workload *Workload, reads []usageRead) {
	var left columnSet
	for _, read := range reads {
		left |= read.working()
	}
	if c := p.consumers[&workload.Entity]; c != nil {
		left &^= c.ran & c.working
	}
	for left != 0 {
		alike, lowest := left, left&-left
		var shows []show
		for _, read := range reads {
			if read.working()&lowest == 0 {
				alike &^= read.working()
			} else {
				alike &= read.working()
				shows = append(shows, show{activity: read.activity})
			}
		}
		if rhythmOf(p.window.Until, shows).DueOn(p.window.end().Day()) {
			for _, read := range reads {
				p.admit(workload, read, alike&read.working(), false)
			}
		}
		left &^= alike
	}
}

func (p *usagePass) admit(workload *Workload, read usageRead, among columnSet, ran bool) {
	a := read.activity
	for rank, columns := range read.best(among) {
		own := rank
		if a != nil && a.Upkeep {
			own &^= working
		}
		c := p.offer(&workload.Entity, own, columns)
		if ran {
			c.ran |= columns
		}
		if read.reading.Exports || (a != nil && a.Exports) {
			c.exports |= columns
		}
		if a == nil {
			continue
		}
		for table, through := range read.tables {
			if through&columns != 0 && a.unaccounted(read.reading, table, p.window.Span) {
				c.unobserved |= through & columns
			}
		}
		if rank&direct == 0 {
			p.offerViews(read.usageTarget, rank, columns)
		}
	}
}

func (p *usagePass) offerViews(t *usageTarget, rank standing, columns columnSet) {
	var seen columnSet
	for table, behind := range t.views {
		if behind &= columns; behind != 0 {
			p.offer(&t.reading.Tables[table].Entity, rank, behind)
			// Which of two views is on the path depends on depths, which a flood does not know.
			p.unsettled |= seen & behind
			seen |= behind
		}
	}
}

func (p *usagePass) offer(entity *Entity, rank standing, columns columnSet) *usageConsumer {
	c := p.consumers[entity]
	if c == nil {
		c = &usageConsumer{}
		p.consumers[entity] = c
	}
	c.any |= columns
	if rank&working != 0 && !entity.Upkeep {
		c.working |= columns
		if rank&certain != 0 {
			c.certain |= columns
		}
	}
	return c
}
