package keyed_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/downwind-data/downwind/internal/derive/keyed"
)

func TestOnlyWhatLookedUpAChangeIsRedone(t *testing.T) {
	var inputs, parities, sums keyed.Results[int]
	var redone atomic.Int64
	update := func(set map[keyed.Key]int) int64 {
		redone.Store(0)
		inputs.Set(set)
		parities.Update(func(key keyed.Key, _ *keyed.Lookups) int { return inputs.Get(nil, key) % 2 }, inputs.Keys())
		sums.UpdateOnly(false, func(l *keyed.Lookups) int {
			redone.Add(1)
			return 100 + parities.Get(l, 1) + parities.Get(l, 2)
		})
		return redone.Load()
	}
	for _, step := range []struct {
		why         string
		set         map[keyed.Key]int
		redone, sum int
	}{
		{"the first load", map[keyed.Key]int{1: 1}, 1, 101},
		{"a key that it did not look up", map[keyed.Key]int{3: 1}, 0, 101},
		{"a change that the stage between absorbs", map[keyed.Key]int{1: 3}, 0, 101},
		{"a key that it looked up and missed", map[keyed.Key]int{2: 5}, 1, 102},
		{"a key that goes", map[keyed.Key]int{1: 0}, 1, 101},
	} {
		if got := update(step.set); int(got) != step.redone || sums.Get(nil, keyed.Only) != step.sum {
			t.Errorf("after %s it was redone %d times, and is %d", step.why, got, sums.Get(nil, keyed.Only))
		}
	}
	if got := maps.Collect(inputs.All()); !maps.Equal(got, map[keyed.Key]int{2: 5, 3: 1}) {
		t.Errorf("the inputs are %v", got)
	}
}

func TestAnIndexIsTheSortedListOfWhatWasAddedAndNotRemoved(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var index keyed.Index[keyed.Key]
	var want []keyed.Key
	for range 500 {
		before := slices.Clone(want)
		for range random.IntN(4) {
			if i := random.IntN(2*len(want) + 1); i < len(want) {
				index.Remove(keyed.Only, want[i])
				want = slices.Delete(want, i, i+1)
			} else {
				want = append(want, keyed.Key(random.IntN(8)))
				index.Add(keyed.Only, want[len(want)-1])
			}
		}
		slices.Sort(want)
		if changed := index.Commit(); !slices.Equal(index.Get(nil, keyed.Only), want) || (changed == nil) != slices.Equal(before, want) {
			t.Fatalf("from %v to %v it has %v, and changed %v", before, want, index.Get(nil, keyed.Only), changed)
		}
	}
}

func TestGroupsJoinAndPart(t *testing.T) {
	var values keyed.Results[*keyed.Linked[string]]
	var groups keyed.Groups[string]
	var joined keyed.Results[string]
	for _, step := range []struct {
		id   keyed.Key
		keys []keyed.Key
		want string
	}{
		{1, []keyed.Key{20, 10}, "map[10:1]"},
		{2, []keyed.Key{30, 40}, "map[10:1 30:2]"},
		{3, []keyed.Key{20, 30}, "map[10:123]"},
		{1, nil, "map[20:23]"},
		{3, []keyed.Key{20}, "map[20:3 30:2]"},
	} {
		values.Set(map[keyed.Key]*keyed.Linked[string]{step.id: keyed.Link(step.id, fmt.Sprint(step.id), step.keys)})
		joined.Update(func(key keyed.Key, _ *keyed.Lookups) string { return strings.Join(groups.Get(key).Values, "") }, groups.Update(values.Changes()))
		if got := fmt.Sprint(maps.Collect(joined.All())); got != step.want {
			t.Errorf("got %s, want %s", got, step.want)
		}
	}
}
