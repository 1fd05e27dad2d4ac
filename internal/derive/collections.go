package derive

import (
	"slices"
	"strings"
)

// with sets a key in a map that may be nil.
func with[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	if m == nil {
		m = map[K]V{}
	}
	m[key] = value
	return m
}

// union adds to a short list the items that it lacks, and never writes into the list's own array.
func union[T comparable](list, more []T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(slices.Clip(list), item)
		}
	}
	return list
}

func containsFold(list []string, text string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return strings.EqualFold(item, text) })
}

// trimmed gives a list that is to be kept, without holding on to much room that it does not use.
func trimmed[T any](list []T) []T {
	if cap(list)-len(list) > len(list)/8+1 {
		list = slices.Clone(list)
	}
	return slices.Clip(list)
}
