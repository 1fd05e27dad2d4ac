package model

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/report/conv"
)

type ConsumerGroup struct {
	Key                                                    *string
	TotalCount, CertainCount, UpkeepCount, UnobservedCount int
	QueryCount                                             int64

	members []*impact.Consumer
	list    *groupList
}

type groupList struct {
	Origin string
	By     ConsumerGrouping
	Filter ConsumerFilter
	view   View
}

func (i *Impact) ConsumerGroups(ctx context.Context, by ConsumerGrouping, filter *ConsumerFilter, first *int, after *string) (*ConsumerGroupConnection, error) {
	if err := filter.check(); err != nil {
		return nil, err
	}
	list := &groupList{Origin: i.origin, By: by, Filter: conv.Value(filter)}
	p, err := paginate(i.view, first, after, []any{"groups", list}, func(v View) ([]*ConsumerGroup, error) { return list.load(ctx, v) })
	list.view = p.View
	return &ConsumerGroupConnection{Nodes: p.items, TotalCount: p.total, PageInfo: p.info}, err
}

func (l *groupList) load(ctx context.Context, v View) ([]*ConsumerGroup, error) {
	answer, err := v.impact(ctx, l.Origin)
	if err != nil {
		return nil, err
	}
	groups := map[string]*ConsumerGroup{}
	var keys []string
	for _, c := range l.Filter.apply(answer.Consumers) {
		keys = l.By.keys(keys, c)
		for _, key := range keys {
			lists.Ensure(&groups, key, func() *ConsumerGroup { return &ConsumerGroup{Key: conv.Optional(key), list: l} }).add(c)
		}
	}
	return slices.SortedFunc(maps.Values(groups), func(a, b *ConsumerGroup) int { return a.sortKey().compare(b.sortKey()) }), nil
}

func (g *ConsumerGroup) add(c *impact.Consumer) {
	g.members = append(g.members, c)
	g.TotalCount++
	g.QueryCount += c.Runs
	if c.Upkeep() {
		g.UpkeepCount++
	} else if c.Certain() {
		g.CertainCount++
	}
	if c.Unobserved != "" {
		g.UnobservedCount++
	}
}

// keys gives the groups that a consumer is in. The empty key is for those that have no such thing.
// It may write over spare.
func (by ConsumerGrouping) keys(spare []string, c *impact.Consumer) []string {
	keys := spare[:0]
	switch e := c.Entity(); {
	case by == ConsumerGroupingKind:
		keys = append(keys, string(e.Kind))
	case by == ConsumerGroupingDepth:
		keys = append(keys, strconv.Itoa(c.Depth()))
	case by == ConsumerGroupingCertainty:
		keys = append(keys, certainty(c.Certain()))
	case by == ConsumerGroupingReach:
		keys = append(keys, reach(c.Values()))
	case by == ConsumerGroupingUse:
		keys = c.Uses().Names()
	case by == ConsumerGroupingOwner:
		keys = lists.Map(e.Owners, func(o lineage.Owner) string { return o.Name })
		slices.Sort(keys)
	case by == ConsumerGroupingTier && e.Tier > 0:
		keys = append(keys, strconv.Itoa(e.Tier))
	case by == ConsumerGroupingNamespace:
		keys = append(keys, e.Namespace)
	case by == ConsumerGroupingTool && c.Workload != nil:
		keys = append(keys, c.Workload.Tool)
	case by == ConsumerGroupingUnobserved:
		keys = append(keys, string(c.Unobserved))
	}
	if len(keys) == 0 {
		return append(keys, "")
	}
	return slices.Compact(keys)
}

func (g *ConsumerGroup) sortKey() sortKey {
	if g.Key == nil {
		return sortsLast
	}
	switch by := g.list.By; by {
	case ConsumerGroupingKind, ConsumerGroupingDepth, ConsumerGroupingCertainty, ConsumerGroupingReach, ConsumerGroupingTier:
		// These are also orders, on which the members agree.
		return ConsumerOrder(by).key(g.members[0])
	case ConsumerGroupingUse:
		return sortKey{number: int64(slices.Index((^lineage.Uses(0)).Names(), *g.Key))}
	case ConsumerGroupingUnobserved:
		return sortKey{number: int64(slices.Index([]impact.Reason{impact.UnknownPrincipal, impact.UnknownWorkload, impact.UndeclaredRead}, impact.Reason(*g.Key)))}
	}
	return sortKey{-int64(g.TotalCount), *g.Key}
}

func (g *ConsumerGroup) Consumers(ctx context.Context, first *int, after *string) (*ConsumerConnection, error) {
	l := g.list
	return (&Impact{l.view, l.Origin}).consumers(ctx, first, after, []any{"group", l, g.Key}, func(v View, all []*impact.Consumer) []*impact.Consumer {
		if v == l.view {
			return g.members
		}
		return (&ConsumerFilter{Group: &ConsumerGroupKey{By: l.By, Key: g.Key}}).apply(l.Filter.apply(all))
	})
}
