package lists

import "maps"

// Put sets a key in a map that may be nil.
func Put[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	if m == nil {
		m = map[K]V{}
	}
	m[key] = value
	return m
}

// Ensure gives a key's value. If the map, which may be nil, has none, it first adds the one that create makes.
func Ensure[M ~map[K]V, K comparable, V any](m *M, key K, create func() V) V {
	value, known := (*m)[key]
	if !known {
		value = create()
		*m = Put(*m, key, value)
	}
	return value
}

// Ordered holds one value for each key, and lists them in the order in which their keys came. The zero value is empty.
type Ordered[K comparable, V any] struct {
	All   []V
	byKey map[K]V
}

// Get gives the zero value for a key that has none.
func (o *Ordered[K, V]) Get(key K) V { return o.byKey[key] }

// Ensure gives a key's value, which create makes when the key is new.
func (o *Ordered[K, V]) Ensure(key K, create func() V) V {
	value, known := o.byKey[key]
	if !known {
		value = create()
		o.byKey = Put(o.byKey, key, value)
		o.All = append(o.All, value)
	}
	return value
}

func GroupBy[T any, K comparable](list []T, key func(T) K) map[K][]T {
	groups := map[K][]T{}
	for _, item := range list {
		k := key(item)
		groups[k] = append(groups[k], item)
	}
	return groups
}

// Groups is GroupBy as a list, in the order in which the keys first come.
func Groups[T any, K comparable](list []T, key func(T) K) [][]T {
	groups := GroupBy(list, key)
	return Map(Unique(Map(list, key)), func(k K) []T { return groups[k] })
}

// Overlay gives some properties with newer ones on top, and changes neither.
func Overlay(older, newer map[string]string) map[string]string {
	if len(older) == 0 {
		return newer
	}
	if len(newer) == 0 {
		return older
	}
	merged := maps.Clone(older)
	maps.Copy(merged, newer)
	return merged
}

// Count adds to a key's count, and keeps none of 0.
func Count[K comparable](counts map[K]int, key K, n int) map[K]int {
	counts = Put(counts, key, counts[key]+n)
	if counts[key] == 0 {
		delete(counts, key)
	}
	return counts
}
