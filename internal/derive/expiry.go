package derive

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/impact/rhythm"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/store"
)

const (
	// keptVisits is how many of the days on which a workload read a column outlive the retention.
	// It is enough to tell a quarterly close, a week long, from chance.
	keptVisits = 32
	// longestAbsence is two quarters and their slack, after which a workload has gone unless its cycle is longer still.
	longestAbsence = 210 * impact.OneDay
)

// Expire deletes the evidence that is older than the retention, and that no answer inside it needs.
// It costs a whole build, and so does the next snapshot.
func (b *Builder) Expire(ctx context.Context, retention time.Duration, now time.Time) (store.Expired, error) {
	// What a builder keeps only ever grows, so it starts again.
	b.forget()
	plan, err := guarded(func() (store.Expiry, error) { return b.planExpiry(ctx, retention, now) })
	if err != nil {
		return store.Expired{}, fmt.Errorf("find what has expired: %w", err)
	}
	return b.store.Expire(ctx, b.recipe, plan)
}

func (b *Builder) planExpiry(ctx context.Context, retention time.Duration, now time.Time) (store.Expiry, error) {
	whole, g, err := b.buildWhole(ctx)
	if err != nil {
		return store.Expiry{}, err
	}
	horizon := func(newest impact.Instant) time.Time {
		return min(newest, impact.At(now)).Time().Add(-retention).Truncate(24 * time.Hour)
	}
	plan := store.Expiry{Revision: whole.revision, Now: now, Horizons: map[string]store.Horizon{}, Reports: horizon(impact.Forever)}
	var newestDeclaration impact.Instant
	for _, d := range whole.declarations {
		if !d.undated {
			newestDeclaration = max(newestDeclaration, d.at)
		}
	}
	plan.Declarations = horizon(newestDeclaration)
	newest := map[string]impact.Instant{}
	for _, r := range whole.orderedRecords() {
		newest[r.Warehouse] = max(newest[r.Warehouse], r.lastRun())
	}
	for _, w := range g.Warehouses() {
		if last, logged := newest[w.Namespace]; logged {
			before := horizon(last)
			plan.Horizons[w.Namespace] = store.Horizon{Before: before, Unbroken: w.Assumed.Contains(impact.At(before))}
		}
	}
	whole.chooseExecutions(&plan)
	return plan, nil
}

// buildWhole makes a snapshot from nothing but the store, and gives its working too.
func (b *Builder) buildWhole(ctx context.Context) (whole *build, g *impact.Graph, err error) {
	rolled, err := b.rollUp(ctx)
	if err != nil {
		return nil, nil, err
	}
	analyses, err := loadAnalyses(ctx, b.store)
	if err != nil {
		return nil, nil, err
	}
	evidence := newEvidence()
	if err := evidence.catchUp(ctx, b.store, rolled); err != nil {
		return nil, nil, err
	}
	whole = newBuild(b.settings, evidence, analyses)
	whole.sheds = true
	g, err = whole.run(ctx, b.store)
	return whole, g, err
}

// habit is one sender's use of one column in one way, by whatever statements. The sender is spelled out as
// the logs had it, so that a rule or a declaration that comes later finds a read to apply to.
type habit struct {
	warehouse, principal, role, signature string
	workload                              *impact.Workload
	exports, upkeep                       bool

	table  *table
	extent extent
	column spelling
	names  string
	uses   lineage.Uses
	flags  impact.Flags
}

// expiring is an activity with its days before the horizon.
type expiring struct {
	*activity
	old []impact.DayCount
}

// chooseExecutions lets go of all but DDL, writes that carry lineage, and the last reads of each habit.
func (b *build) chooseExecutions(plan *store.Expiry) {
	horizonOf := func(warehouse string) impact.Instant { return impact.At(plan.Horizons[warehouse].Before) }
	lasting, spared := map[uint64]bool{}, map[store.ActivityDay]bool{}
	spare := func(a expiring, day impact.DayCount) {
		// Whatever is judged by when an activity last ran must stay as it is.
		for _, kept := range [2]impact.DayCount{day, a.old[len(a.old)-1]} {
			spared[store.ActivityDay{Activity: a.ID, Day: store.Day(kept.Latest.Day())}] = true
		}
	}
	habits, lastSeen := map[habit][]expiring{}, map[*impact.Workload]impact.Instant{}
	for _, each := range b.activities {
		split, _ := slices.BinarySearchFunc(each.days, horizonOf(each.Warehouse), func(d impact.DayCount, at impact.Instant) int {
			return cmp.Compare(d.Earliest, at)
		})
		a := expiring{each, each.days[:split]}
		lastSeen[a.node.Workload] = max(lastSeen[a.node.Workload], a.lastRun())
		if lasting[a.ID] = a.carriesHistory() || len(a.routines) > 0; len(a.old) > 0 {
			a.eachHabit(func(h habit) { habits[h] = append(habits[h], a) })
		}
	}
	for h, activities := range habits {
		// A question finds a rhythm in all of a workload's reads that it reaches, so a habit that has ended still counts.
		horizon := horizonOf(h.warehouse)
		spareVisits(activities, horizon, lastSeen[h.workload] >= horizon-longestAbsence, spare)
	}
	for _, r := range b.orderedRecords() {
		if !lasting[r.ID] && r.days[0].Earliest < horizonOf(r.Warehouse) {
			plan.Passing = append(plan.Passing, r.ID)
		}
	}
	plan.Spared = slices.Collect(maps.Keys(spared))
}

func (a *activity) eachHabit(visit func(habit)) {
	h := habit{warehouse: a.Warehouse, principal: a.Principal, role: a.Role, signature: a.Signature, workload: a.node.Workload,
		exports: a.exports, upkeep: a.node.Upkeep}
	for _, l := range a.reads {
		h.table, h.extent, h.column, h.names, h.uses, h.flags = l.from, l.extent, l.column, strings.Join(l.names.all(), "\x00"), l.uses, l.flags
		visit(h)
	}
}

// spareVisits keeps a habit's last day before the horizon, and more of them if its rhythm can still matter.
func spareVisits(activities []expiring, horizon impact.Instant, goesOn bool, spare func(expiring, impact.DayCount)) {
	type visit struct {
		by  expiring
		day impact.DayCount
	}
	var visits []visit
	for _, a := range activities {
		for _, day := range a.old[max(0, len(a.old)-keptVisits):] {
			visits = append(visits, visit{a, day})
		}
	}
	slices.SortFunc(visits, func(x, y visit) int {
		return cmp.Or(cmp.Compare(y.day.Latest, x.day.Latest), cmp.Compare(x.by.ID, y.by.ID))
	})
	visits = slices.CompactFunc(visits, func(x, y visit) bool { return x.day.Latest.Day() == y.day.Latest.Day() })
	visits = visits[:min(len(visits), keptVisits)]
	var history rhythm.History
	for _, v := range visits {
		history.Add(v.day.Latest.Day(), v.day.Runs)
	}
	if !goesOn && !history.Rhythm().DueOn(horizon.Day()) {
		visits = visits[:1]
	}
	for _, v := range visits {
		spare(v.by, v.day)
	}
}

// thinning is the time before which repeated runs have expired.
type thinning impact.Instant

func findThinning(declarations []declaration) thinning {
	before := impact.Always
	for _, d := range declarations {
		if d.Expired != nil && d.Expired.Warehouse == "" {
			before = max(before, impact.At(d.Expired.Before))
		}
	}
	return thinning(before)
}

// consecutive leaves out the runs between which others may have expired, since those gaps were no pauses.
func (t thinning) consecutive(runs []*run) []*run {
	old := 0
	for i, r := range slices.Backward(runs) {
		if last := r.events[len(r.events)-1]; last.runID != "" && last.at < impact.Instant(t) {
			if old++; old == store.KeptRuns {
				return runs[i:]
			}
		}
	}
	return runs
}
