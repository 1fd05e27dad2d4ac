package keyed_test

import (
	"fmt"
	"reflect"
	"testing"
	"unique"

	"github.com/downwind-data/downwind/internal/derive/keyed"
)

type link struct {
	from, to unique.Handle[string]
	uses     uint8
}

type result struct {
	name  string
	links []link
	texts []string
	pair  [2]int
	byKey map[string]*result
	held  any
	next  *result
}

func newResult() *result {
	r := &result{name: "r", byKey: map[string]*result{"a": {name: "a"}}, held: 1, next: &result{}, texts: []string{fmt.Sprint(10)}}
	for i := range 20 {
		r.links = append(r.links, link{unique.Make(fmt.Sprint(i)), unique.Make("to"), 1})
	}
	return r
}

func TestSameAgreesWithDeepEqual(t *testing.T) {
	changes := []func(*result){
		func(*result) {},
		func(r *result) { r.name = "other" },
		func(r *result) { r.links[19].uses++ },
		func(r *result) { r.links[0].from = unique.Make("other") },
		func(r *result) { r.links = r.links[:19] },
		func(r *result) { r.links = nil },
		func(r *result) { r.links = []link{} },
		func(r *result) { r.texts[0] = "11" },
		func(r *result) { r.pair[1]++ },
		func(r *result) { r.byKey["a"].name = "b" },
		func(r *result) { r.byKey = map[string]*result{"b": {name: "a"}} },
		func(r *result) { r.byKey = nil },
		func(r *result) { clear(r.byKey) },
		func(r *result) { r.held = int64(1) },
		func(r *result) { r.held = nil },
		func(r *result) { r.next = nil },
		func(r *result) { r.next.next = &result{} },
	}
	for i, one := range changes {
		for j, other := range changes {
			a, b := newResult(), newResult()
			one(a)
			other(b)
			if got, want := keyed.Same(a, b), reflect.DeepEqual(a, b); got != want {
				t.Errorf("changes %d and %d: got %v", i, j, got)
			}
		}
	}
}

func TestTwoCyclesDiffer(t *testing.T) {
	a, b := newResult(), newResult()
	a.next, b.next = a, b
	if keyed.Same(a, b) || !keyed.Same(a, a) {
		t.Error("a cycle must be the same as itself alone")
	}
}

func BenchmarkSame(b *testing.B) {
	var x, y []*result
	for range 1000 {
		x, y = append(x, newResult()), append(y, newResult())
	}
	for name, same := range map[string]func(a, b any) bool{"Same": keyed.Same[any], "DeepEqual": reflect.DeepEqual} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				same(x, y)
			}
		})
	}
}
