package model

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/report"
	"github.com/downwind-data/downwind/internal/report/conv"
)

func (f *ConsumerFilter) check() error {
	if f == nil {
		return nil
	}
	for _, bound := range []*int{f.MinDepth, f.MaxDepth, f.MaxTier} {
		if bound != nil && *bound < 1 {
			return badInput("`minDepth`, `maxDepth` and `maxTier` must be 1 or more; leave one out for no limit")
		}
	}
	if f.MinDepth != nil && f.MaxDepth != nil && *f.MinDepth > *f.MaxDepth {
		return badInput("`minDepth` is above `maxDepth`, so that no consumer could pass")
	}
	return nil
}

// apply leaves the list that it is given as it was, since other fields share it.
func (f *ConsumerFilter) apply(consumers []*impact.Consumer) []*impact.Consumer {
	if f == nil {
		return consumers
	}
	return lists.Filter(consumers, func(c *impact.Consumer) bool {
		return f.passesPath(c) && f.passesEntity(c.Entity()) && (f.Group == nil || slices.Contains(f.Group.By.keys(nil, c), conv.Value(f.Group.Key)))
	})
}

func (f *ConsumerFilter) passesPath(c *impact.Consumer) bool {
	return c.Depth() >= conv.Value(f.MinDepth) && (f.MaxDepth == nil || c.Depth() <= *f.MaxDepth) &&
		isOrAny(f.Certainty, certainty(c.Certain())) && isOrAny(f.Reach, reach(c.Values())) &&
		isOrAny(f.Unobserved, c.Unobserved != "") && isOrAny(f.Upkeep, c.Upkeep()) && isOrAny(f.Exports, c.Exports) &&
		(len(f.Uses) == 0 || slices.ContainsFunc(c.Uses().Names(), lists.In(f.Uses)))
}

func (f *ConsumerFilter) passesEntity(e *impact.Entity) bool {
	return (len(f.Kinds) == 0 || slices.Contains(f.Kinds, string(e.Kind))) &&
		(f.Owner == nil || report.IsOwner(*f.Owner, e.Owners)) &&
		(f.MaxTier == nil || (e.Tier > 0 && e.Tier <= *f.MaxTier)) &&
		(f.NameContains == nil || strings.Contains(strings.ToLower(e.Name), strings.ToLower(*f.NameContains)))
}

func isOrAny[T comparable](wanted *T, value T) bool { return wanted == nil || *wanted == value }

var kindOrder = []lineage.EntityKind{lineage.KindDashboard, lineage.KindApplication, lineage.KindReader, lineage.KindJob, lineage.KindDataset}

// sortKey orders by number, and then by text.
type sortKey struct {
	number int64
	text   string
}

var sortsLast = sortKey{number: math.MaxInt64}

func (k sortKey) compare(other sortKey) int {
	return cmp.Or(cmp.Compare(k.number, other.number), strings.Compare(k.text, other.text))
}

// sort takes consumers in order of importance, and leaves that list as it was.
func (o ConsumerOrder) sort(consumers []*impact.Consumer) []*impact.Consumer {
	if o == ConsumerOrderImportance {
		return consumers
	}
	type keyed struct {
		key   sortKey
		index int
	}
	keys := make([]keyed, len(consumers))
	for i, c := range consumers {
		keys[i] = keyed{o.key(c), i}
	}
	slices.SortFunc(keys, func(a, b keyed) int { return cmp.Or(a.key.compare(b.key), a.index-b.index) })
	return lists.Map(keys, func(k keyed) *impact.Consumer { return consumers[k.index] })
}

func (o ConsumerOrder) key(c *impact.Consumer) sortKey {
	switch e := c.Entity(); {
	case o == ConsumerOrderName:
		return sortKey{text: strings.ToLower(e.Name)}
	case o == ConsumerOrderKind:
		return sortKey{number: int64(slices.Index(kindOrder, e.Kind))}
	case o == ConsumerOrderDepth:
		return sortKey{number: int64(c.Depth())}
	case o == ConsumerOrderCertainty && c.Certain(), o == ConsumerOrderReach && c.Values():
		return sortKey{}
	case o == ConsumerOrderUse:
		return sortKey{number: int64(bits.TrailingZeros16(uint16(c.Uses())))}
	case o == ConsumerOrderOwner && len(e.Owners) > 0:
		return sortKey{text: strings.ToLower(e.Owners[0].Name)}
	case o == ConsumerOrderTier && e.Tier > 0:
		return sortKey{number: int64(e.Tier)}
	case o == ConsumerOrderQueryCount:
		return sortKey{number: -c.Runs}
	case o == ConsumerOrderLastSeen:
		return sortKey{number: -int64(c.LastSeen())}
	}
	return sortsLast
}
