package lists_test

import (
	"slices"
	"testing"

	"github.com/downwind-data/downwind/internal/lists"
)

// Callers compare results with nil.
func TestAResultWithNoItemsIsNil(t *testing.T) {
	if got := lists.Filter([]int{1}, lists.In([]int{2})); got != nil {
		t.Errorf("Filter gives %#v", got)
	}
	if got := lists.FlatMap([]int{1}, func(int) []int { return []int{} }); got != nil {
		t.Errorf("FlatMap gives %#v", got)
	}
}

func TestReachGoesRoundACircleOnce(t *testing.T) {
	next := map[string][]string{"a": {"b", "c"}, "b": {"d", "a"}, "c": {"d"}, "e": {"a"}}
	if got := lists.Reach("a", func(from string) []string { return next[from] }); !slices.Equal(got, []string{"a", "b", "c", "d"}) {
		t.Errorf("got %q", got)
	}
}

func TestAbridge(t *testing.T) {
	for shown, want := range map[int]string{1: "a and 2 more", 3: "a, b, c"} {
		if got := lists.Abridge([]string{"a", "b", "c"}, shown); got != want {
			t.Errorf("with %d shown: got %q, want %q", shown, got, want)
		}
	}
}

func TestEnsureMakesEachValueOnce(t *testing.T) {
	var lengths map[string]int
	var ordered lists.Ordered[string, int]
	made := 0
	for _, word := range []string{"ccc", "", "a", "", "ccc"} {
		length := func() int { made++; return len(word) }
		if a, b := lists.Ensure(&lengths, word, length), ordered.Ensure(word, length); a != len(word) || b != len(word) {
			t.Errorf("%q gives %d and %d", word, a, b)
		}
	}
	if made != 6 || !slices.Equal(ordered.All, []int{3, 0, 1}) || ordered.Get("a") != 1 || ordered.Get("absent") != 0 {
		t.Errorf("made %d values, and lists %v", made, ordered.All)
	}
}

func TestGroupsAreInOrderOfTheirFirstItems(t *testing.T) {
	got := lists.Groups([]int{3, 2, 5, 4}, func(n int) int { return n % 2 })
	if !slices.EqualFunc(got, [][]int{{3, 5}, {2, 4}}, slices.Equal) {
		t.Errorf("got %v", got)
	}
}

// A short list is searched, and a long one uses a map.
func TestUniqueKeepsTheFirstOfEach(t *testing.T) {
	for _, repeats := range []int{1, 100} {
		if got := lists.Unique(slices.Repeat([]int{3, 1, 3, 2, 1}, repeats)); !slices.Equal(got, []int{3, 1, 2}) {
			t.Errorf("%d times over gives %v", repeats, got)
		}
	}
}
