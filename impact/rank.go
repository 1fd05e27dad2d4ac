package impact

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
)

// sortConsumers puts first what would hurt most. Each rank is worked out once, as the sort can be long.
func sortConsumers(consumers []*Consumer) {
	type rank struct {
		weights  [5]int64
		name     string
		consumer *Consumer
	}
	ranks := make([]rank, len(consumers))
	for i, c := range consumers {
		e := c.Entity()
		ranks[i] = rank{[5]int64{-int64(c.standing &^ direct), int64(cmp.Or(e.Tier, math.MaxInt)), int64(c.class()),
			int64(c.depth), -c.Runs}, e.Name, c}
	}
	slices.SortFunc(ranks, func(a, b rank) int {
		if a.weights != b.weights {
			return slices.Compare(a.weights[:], b.weights[:])
		}
		if order := strings.Compare(a.name, b.name); order != 0 {
			return order
		}
		return strings.Compare(a.consumer.Entity().ID, b.consumer.Entity().ID)
	})
	for i := range ranks {
		consumers[i] = ranks[i].consumer
	}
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

// CompareUnobserved puts first what would hurt most. No tier lifts a person's one-off queries above a job.
func CompareUnobserved(a, b *UnobservedWorkload) int { return a.rank().compare(b.rank()) }

// unobservedRank is worked out once for a long sort. Lower weights come first.
type unobservedRank struct {
	weights [8]int64
	*UnobservedWorkload
}

func (u *UnobservedWorkload) rank() unobservedRank {
	first := func(condition bool) int64 { return int64(trueFirst(condition, false)) }
	return unobservedRank{[8]int64{first(u.Lasting()), int64(cmp.Or(u.Tier(), math.MaxInt)), first(u.Rhythm.Recurs()), first(u.Exports),
		-int64(len(u.Datasets)), -int64(u.LastSeen.Day()), -u.Runs, -int64(u.LastSeen)}, u}
}

func (a unobservedRank) compare(b unobservedRank) int {
	if order := slices.Compare(a.weights[:], b.weights[:]); order != 0 {
		return order
	}
	if order := strings.Compare(a.Workload.Name, b.Workload.Name); order != 0 {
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

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
