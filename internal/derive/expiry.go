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
	"github.com/downwind-data/downwind/internal/derive/attribute"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/stages"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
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
// The next snapshot costs a whole build.
func (b *Builder) Expire(ctx context.Context, retention time.Duration, now time.Time) (store.Expired, error) {
	g, err := b.Build(ctx)
	if err != nil {
		return store.Expired{}, err
	}
	all := b.loaded.Stages
	// What a builder keeps only ever grows, so it starts again.
	b.forget()
	plan, err := guarded(func() (store.Expiry, error) { return planExpiry(all, g, retention, now), nil })
	if err != nil {
		return store.Expired{}, fmt.Errorf("find what has expired: %w", err)
	}
	return b.store.Expire(ctx, b.rules, plan)
}

func planExpiry(all *stages.Stages, g *impact.Graph, retention time.Duration, now time.Time) store.Expiry {
	horizon := func(newest impact.Instant) time.Time {
		return min(newest, impact.At(now)).Time().Add(-retention).Truncate(24 * time.Hour)
	}
	plan := store.Expiry{Revision: g.Revision, Now: now, Horizons: map[string]lineage.Expired{}, Reports: horizon(impact.Forever)}
	declared := map[int32]impact.Instant{}
	for d := range all.Environments.All {
		if !d.Undated && d.Coverage == nil && d.At <= impact.At(now) {
			declared[d.At.Day()] = max(declared[d.At.Day()], d.At)
		}
	}
	plan.Declarations = horizon(newestSteady(declared))
	logged := map[string]map[int32]impact.Instant{}
	for _, a := range all.Logs.Activities.All() {
		days := logged[a.Warehouse]
		for _, day := range a.Days {
			if day.Earliest <= impact.At(now) {
				days = lists.Put(days, day.Latest.Day(), max(days[day.Latest.Day()], day.Latest))
			}
		}
		logged[a.Warehouse] = days
	}
	for _, w := range g.Warehouses() {
		if days, ok := logged[w.Namespace]; ok {
			before := horizon(newestSteady(days))
			plan.Horizons[w.Namespace] = lineage.Expired{Before: before, Unbroken: w.Assumed.Contains(impact.At(before)),
				OnceCovered: coveredBefore(w, impact.At(before))}
		}
	}
	chooseExecutions(&plan, all)
	return plan
}

// newestSteady gives the time that the retention is counted back from, given the latest time of each day with evidence.
// A day or two that follow a long silence may be a stray record's, and count only once more have joined them.
func newestSteady(latest map[int32]impact.Instant) impact.Instant {
	const silentDays, steadyDays = 7, 3
	days := slices.Sorted(maps.Keys(latest))
	if len(days) == 0 {
		return 0
	}
	newest := len(days) - 1
	for first := newest; first > 0 && newest-first+1 < steadyDays; first-- {
		if days[first]-days[first-1] > silentDays {
			newest = first - 1
		}
	}
	return latest[days[newest]]
}

// coveredBefore gives the time before a horizon for which each database's logs were whole, as lineage.Expired keeps it.
func coveredBefore(w *impact.Warehouse, horizon impact.Instant) map[string][]lineage.Span {
	covered := map[string][]lineage.Span{}
	note := func(database string, c *impact.Coverage) {
		covered[database] = nil
		for _, span := range c.OnceCovered().Within(impact.Spans{{Since: impact.Always, Until: horizon}}) {
			covered[database] = append(covered[database], lineage.Span{From: span.Since.Time(), To: span.Until.Time()})
		}
	}
	note("", w.General)
	for database, c := range w.Databases {
		if c != w.General {
			note(database, c)
		}
	}
	return covered
}

// readPattern is one sender's use of one column in one way, by whatever statements. The sender is spelled out as
// the logs had it, so that a rule or a declaration that comes later finds a read to apply to.
type readPattern struct {
	warehouse, principal, role, signature string
	workload                              string
	exports, upkeep                       bool

	table  tables.ID
	extent flow.Extent
	column flow.Name
	names  string
	uses   lineage.Uses
	flags  impact.Flags
}

// expiring is an activity with its days before the horizon.
type expiring struct {
	attribute.Activity
	old []impact.DayCount
}

// chooseExecutions lets go of all but DDL, writes that carry lineage, and the last reads of each pattern.
func chooseExecutions(plan *store.Expiry, all *stages.Stages) {
	horizonOf := func(warehouse string) impact.Instant { return impact.At(plan.Horizons[warehouse].Before) }
	lasting, spared := map[uint64]bool{}, map[store.ActivityDay]bool{}
	spare := func(a expiring, day impact.DayCount) {
		// Whatever is judged by when an activity last ran must stay as it is.
		for _, kept := range [2]impact.DayCount{day, a.old[len(a.old)-1]} {
			spared[store.ActivityDay{Activity: a.ID, Day: store.Day(kept.Latest.Day())}] = true
		}
	}
	patterns, lastSeen := map[readPattern][]expiring{}, map[string]impact.Instant{}
	for _, each := range all.Attribution.Activities.All() {
		split, _ := slices.BinarySearchFunc(each.Days, horizonOf(each.Warehouse), func(d impact.DayCount, at impact.Instant) int {
			return cmp.Compare(d.Earliest, at)
		})
		a := expiring{each, each.Days[:split]}
		lastSeen[a.Workload] = max(lastSeen[a.Workload], a.LastRun())
		lasting[a.ID] = a.Statement.CarriesLineage() || a.Statement.SetsDefaultPath
		if len(a.old) > 0 {
			a.eachPattern(func(h readPattern) { patterns[h] = append(patterns[h], a) })
		}
	}
	for h, activities := range patterns {
		// A question finds a rhythm in all of a workload's reads that it reaches, so a pattern that has ended still counts.
		horizon := horizonOf(h.warehouse)
		spareVisits(activities, horizon, lastSeen[h.workload] >= horizon-longestAbsence, spare)
	}
	for _, a := range all.Logs.Activities.All() {
		if !lasting[a.ID] && a.FirstRun() < horizonOf(a.Warehouse) {
			plan.Expiring = append(plan.Expiring, a.ID)
		}
	}
	plan.Spared = slices.Collect(maps.Keys(spared))
}

func (a expiring) eachPattern(visit func(readPattern)) {
	h := readPattern{warehouse: a.Warehouse, principal: a.Principal, role: a.Role, signature: a.Signature, workload: a.Workload,
		exports: a.Statement.Exports, upkeep: a.Upkeep}
	for _, l := range a.Statement.Reads {
		h.table, h.extent, h.column, h.names, h.uses, h.flags = l.From, l.Extent, l.Column, strings.Join(l.Names.All(), "\x00"), l.Uses, l.Flags
		visit(h)
	}
}

// spareVisits keeps a pattern's last day before the horizon, and more of them if its rhythm can still matter.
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
	// A reader is awaited for twice the longest pause that it has come back from.
	awaited := false
	for i := 1; i < len(visits); i++ {
		awaited = awaited || 2*(visits[i-1].day.Latest-visits[i].day.Latest) > horizon-visits[0].day.Latest
	}
	if !goesOn && !awaited && !history.Rhythm().DueOn(horizon.Day()) {
		visits = visits[:1]
	}
	for _, v := range visits {
		spare(v.by, v.day)
	}
}
