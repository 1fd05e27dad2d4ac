package impact

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
)

// sortByRank works out each item's rank once, as the sort can be long, and moves only indexes.
func sortByRank[T, R any](items []T, rank func(T) R, compare func(a, b *R) int) {
	ranks, order := make([]R, len(items)), make([]int32, len(items))
	for i, item := range items {
		ranks[i], order[i] = rank(item), int32(i)
	}
	slices.SortFunc(order, func(a, b int32) int { return compare(&ranks[a], &ranks[b]) })
	unsorted := slices.Clone(items)
	for i, from := range order {
		items[i] = unsorted[from]
	}
}

// consumerRank has the lower weights first.
type consumerRank struct {
	weights [5]int64
	name    string
	entity  *Entity
}

// sortConsumers puts first what would hurt most.
func sortConsumers(consumers []*Consumer) {
	sortByRank(consumers, func(c *Consumer) consumerRank {
		e := c.Entity()
		return consumerRank{[5]int64{-int64(c.rank &^ direct), int64(cmp.Or(e.Tier, math.MaxInt)), int64(c.class()),
			int64(c.depth), -c.Runs}, e.Name, e}
	}, func(a, b *consumerRank) int {
		if order := compareWeights(a.weights[:], b.weights[:]); order != 0 {
			return order
		}
		if order := strings.Compare(a.name, b.name); order != 0 {
			return order
		}
		return strings.Compare(a.entity.ID, b.entity.ID)
	})
}

// compareWeights is slices.Compare for lists of one length, and small enough to be inlined.
func compareWeights(a, b []int64) int {
	for i, weight := range a {
		if weight != b[i] {
			return TrueFirst(weight < b[i], weight > b[i])
		}
	}
	return 0
}

// class orders kinds of consumer: those that people look at, those that no catalog would warn,
// the pipeline, and last whoever came by once.
func (c *Consumer) class() int {
	switch kind := c.Entity().Kind; {
	case kind == lineage.KindDashboard || kind == lineage.KindApplication:
		return 0
	case kind == lineage.KindReader && (c.Exports || c.Rhythm.Recurs()):
		return 1
	case kind == lineage.KindJob:
		return 2
	case kind == lineage.KindDataset:
		return 3
	}
	return 4
}

// SortUnobserved puts first what would hurt most. No tier lifts a person's one-off queries above a job.
func SortUnobserved[T any](items []T, workload func(T) *UnobservedWorkload) {
	sortByRank(items, func(item T) unobservedRank { return workload(item).rank() }, (*unobservedRank).compare)
}

// unobservedRank has the lower weights first.
type unobservedRank struct {
	weights [8]int64
	name    string
	*UnobservedWorkload
}

func (u *UnobservedWorkload) rank() unobservedRank {
	first := func(condition bool) int64 { return int64(TrueFirst(condition, false)) }
	return unobservedRank{[8]int64{first(u.Lasting()), int64(cmp.Or(u.Tier(), math.MaxInt)), first(u.Rhythm.Recurs()), first(u.Exports),
		-int64(len(u.Datasets)), -int64(u.LastSeen.Day()), -u.Runs, -int64(u.LastSeen)}, u.Workload.Name, u}
}

func (a *unobservedRank) compare(b *unobservedRank) int {
	if order := compareWeights(a.weights[:], b.weights[:]); order != 0 {
		return order
	}
	if order := strings.Compare(a.name, b.name); order != 0 {
		return order
	}
	return cmp.Or(strings.Compare(a.Workload.ID, b.Workload.ID), comparePrincipals(a.Principal, b.Principal))
}

// Lasting reports whether it is likely to outlive its reads: it recurs, exports, or is a service.
func (u *UnobservedWorkload) Lasting() bool { return u.Rhythm.Recurs() || u.Exports || u.Service() }

// Tier is the highest among the workload and what it reads, or 0.
func (u *UnobservedWorkload) Tier() int {
	tier := u.Workload.Tier
	for _, d := range u.Datasets {
		if compareTiers(d.Tier, tier) < 0 {
			tier = d.Tier
		}
	}
	return tier
}

func compareTiers(a, b int) int { return cmp.Compare(cmp.Or(a, math.MaxInt), cmp.Or(b, math.MaxInt)) }

// TrueFirst compares two conditions, so that what holds sorts first.
func TrueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
