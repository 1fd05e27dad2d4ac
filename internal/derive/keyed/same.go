package keyed

import (
	"bytes"
	"reflect"
	"unsafe"
)

// deepest bounds the pointers that are followed in a row. Only a cycle goes so far.
const deepest = 32

// Same is reflect.DeepEqual, except that it takes two cycles to differ, which costs only some work done again. So it need not
// remember where it has been, which is most of that function's time on results: see BenchmarkSame.
func Same[V any](a, b V) bool {
	return same(reflect.ValueOf(&a).Elem(), reflect.ValueOf(&b).Elem(), 0)
}

// Shared gives the value that is kept already, if a fresh one is the same, so that it need not be held twice.
func Shared[V any](fresh, kept V) V {
	if Same(fresh, kept) {
		return kept
	}
	return fresh
}

func same(a, b reflect.Value, depth int) bool {
	switch a.Kind() {
	case reflect.Pointer:
		return a.UnsafePointer() == b.UnsafePointer() || (!a.IsNil() && !b.IsNil() && depth < deepest && same(a.Elem(), b.Elem(), depth+1))
	case reflect.Interface:
		return a.IsNil() == b.IsNil() && (a.IsNil() || (a.Elem().Type() == b.Elem().Type() && same(a.Elem(), b.Elem(), depth)))
	case reflect.Func:
		return a.IsNil() && b.IsNil()
	case reflect.Slice:
		return a.IsNil() == b.IsNil() && a.Len() == b.Len() && (bytes.Equal(memoryOf(a), memoryOf(b)) || sameParts(a, b, a.Len(), reflect.Value.Index, depth))
	case reflect.Array:
		return sameParts(a, b, a.Len(), reflect.Value.Index, depth)
	case reflect.Struct:
		return sameParts(a, b, a.NumField(), reflect.Value.Field, depth)
	case reflect.Map:
		return a.UnsafePointer() == b.UnsafePointer() || (a.IsNil() == b.IsNil() && a.Len() == b.Len() && sameEntries(a, b, depth))
	default:
		return a.Equal(b)
	}
}

// memoryOf gives a slice's bytes. Names and ids are interned, so equal lists of them are mostly equal byte for byte.
func memoryOf(slice reflect.Value) []byte {
	return unsafe.Slice((*byte)(slice.UnsafePointer()), slice.Len()*int(slice.Type().Elem().Size())) //nolint:gosec // It is only read.
}

func sameParts(a, b reflect.Value, count int, part func(reflect.Value, int) reflect.Value, depth int) bool {
	for i := range count {
		if !same(part(a, i), part(b, i), depth) {
			return false
		}
	}
	return true
}

func sameEntries(a, b reflect.Value, depth int) bool {
	for key, value := range a.Seq2() {
		if other := b.MapIndex(key); !other.IsValid() || !same(value, other, depth) {
			return false
		}
	}
	return true
}
