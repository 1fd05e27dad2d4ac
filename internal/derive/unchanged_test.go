package derive_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/downwind-data/downwind/internal/derive"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/stages"
	"github.com/downwind-data/downwind/internal/testkit/scenario"
)

// checkStagesChangeNothing fails if anything that one stage gave is different once a later one has run.
func checkStagesChangeNothing(t *testing.T, story *scenario.Story, world *scenario.World) {
	type output struct {
		stage string
		value reflect.Value
		sum   digest.Sum
	}
	var outputs []output
	check := func(after string) {
		for i, o := range outputs {
			if sum := deepSum(o.value); sum != o.sum {
				t.Errorf("the %s that %s gave had changed after %s", o.value.Type(), o.stage, after)
				outputs[i].sum = sum
			}
		}
	}
	builder, seen := derive.New(world.Store, story.Config.Estate, world.Pipeline.Tools), map[uintptr]bool{}
	builder.Watch(func(all *stages.Stages, stage string) {
		check(stage)
		eachResults(all, func(results reflect.Value) {
			keys := results.FieldByName("changed")
			if keys.Len() == 0 || seen[keys.Pointer()] {
				return
			}
			seen[keys.Pointer()] = true
			changes := reflect.NewAt(results.Type(), results.Addr().UnsafePointer()).MethodByName("Changes").Call(nil)[0]
			outputs = append(outputs, output{stage, changes, deepSum(changes)})
		})
	})
	_, err := builder.Build(t.Context())
	if err != nil || len(outputs) == 0 {
		t.Fatalf("%d outputs were seen: %v", len(outputs), err)
	}
	check("the last stages")
}

// eachResults visits every keyed.Results that the stages hold.
func eachResults(all *stages.Stages, visit func(reflect.Value)) {
	var walk func(v reflect.Value)
	walk = func(v reflect.Value) {
		switch {
		case strings.HasPrefix(v.Type().String(), "keyed.Results["):
			visit(v)
		case v.Kind() == reflect.Struct:
			for _, value := range v.Fields() {
				walk(value)
			}
		case v.Kind() == reflect.Array || v.Type().String() == "[]*schema.round":
			for _, element := range v.Seq2() {
				walk(reflect.Indirect(element))
			}
		}
	}
	walk(reflect.ValueOf(all).Elem())
}

// deepSum changes when anything that a value leads to does, exported or not.
func deepSum(value reflect.Value) digest.Sum {
	s := summer{seen: map[uintptr]bool{}}
	own := s.sum(value)
	return own + s.behindPointers
}

type summer struct {
	seen map[uintptr]bool
	// behindPointers adds up in any order, since maps are walked in any.
	behindPointers digest.Sum
}

func (s *summer) sum(v reflect.Value) (sum digest.Sum) {
	add := func(part reflect.Value) { sum = sum.AddNumbers(uint64(s.sum(part))) }
	switch v.Kind() {
	case reflect.Pointer:
		// A struct and its first field have one address.
		if key := v.Pointer() + v.Type().Elem().Size()<<48; !v.IsNil() && !s.seen[key] {
			s.seen[key] = true
			behind := s.sum(v.Elem()).AddNumbers(uint64(key))
			s.behindPointers += behind
		}
		return sum.AddNumbers(uint64(v.Pointer()))
	case reflect.Interface:
		add(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			add(v.Field(i))
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			add(v.Index(i))
		}
	case reflect.Map:
		for key, element := range v.Seq2() {
			sum += s.sum(key).AddNumbers(uint64(s.sum(element)))
		}
	case reflect.String:
		return digest.Of(v.String())
	case reflect.Bool:
		if v.Bool() {
			return 1
		}
	default:
		if v.CanInt() {
			return digest.Sum(v.Int())
		} else if v.CanUint() {
			return digest.Sum(v.Uint())
		}
	}
	return sum
}

func TestDeepSumSeesAChangeAtAnyDepth(t *testing.T) {
	type node struct {
		next  *node
		flags map[string][]bool
	}
	first := &node{next: &node{flags: map[string][]bool{"a": {false}, "b": nil}}}
	first.next.next = first
	before := deepSum(reflect.ValueOf(first))
	if deepSum(reflect.ValueOf(first)) != before {
		t.Error("the sum of one value varies")
	}
	first.next.flags["a"][0] = true
	if deepSum(reflect.ValueOf(first)) == before {
		t.Error("a change was not seen")
	}
}
