// Package lists has the operations on slices and maps that the standard library lacks. A result with no items is nil, except that of Map.
package lists

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Map converts every item. The result is never nil, so that its JSON is a list.
func Map[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// Filter gives a new list of the items that pass a test.
func Filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Find gives the first item that passes a test, or else the zero value.
func Find[T any](items []T, test func(T) bool) (found T) {
	if i := slices.IndexFunc(items, test); i >= 0 {
		return items[i]
	}
	return found
}

// All reports whether every item passes a test.
func All[T any](items []T, test func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !test(item) })
}

// In gives a test for being one of some items.
func In[T comparable](items []T) func(T) bool {
	return func(item T) bool { return slices.Contains(items, item) }
}

func Subset[T comparable](some, all []T) bool { return All(some, In(all)) }

// FlatMap joins the lists that a function gives for each item.
func FlatMap[From, To any](items []From, expand func(From) []To) (all []To) {
	for _, item := range items {
		all = append(all, expand(item)...)
	}
	return all
}

// AddNew adds to a short list the items that it lacks, and never writes into the list's own array.
func AddNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(slices.Clip(list), item)
		}
	}
	return list
}

func AddNewFunc[T any](list, items []T, same func(a, b T) bool) []T {
	for _, item := range items {
		if !slices.ContainsFunc(list, func(other T) bool { return same(item, other) }) {
			list = append(slices.Clip(list), item)
		}
	}
	return list
}

// Changed gives a list with a change made to each item. It copies the list only if one does change.
func Changed[T comparable](list []T, change func(T) T) []T {
	changed, shared := list, true
	for i, item := range list {
		if next := change(item); next != item {
			if shared {
				changed, shared = slices.Clone(list), false
			}
			changed[i] = next
		}
	}
	return changed
}

// Trimmed gives a list that is to be kept, without holding on to much room that it does not use.
func Trimmed[T any](list []T) []T {
	if cap(list)-len(list) > len(list)/8+1 {
		list = slices.Clone(list)
	}
	return slices.Clip(list)
}

// Present leaves out the items that are zero, such as empty texts.
func Present[T comparable](items ...T) []T {
	var zero T
	return Filter(items, func(item T) bool { return item != zero })
}

// Distinct gives the items in order, each once.
func Distinct[T cmp.Ordered](items []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}

// Unique keeps the first of each item. It overwrites the list.
func Unique[T comparable](items []T) []T {
	// Up to here, a search costs less than a map.
	const short = 48
	if len(items) <= short {
		kept := items[:0]
		for _, item := range items {
			if !slices.Contains(kept, item) {
				kept = append(kept, item)
			}
		}
		return kept
	}
	seen := make(map[T]bool, len(items))
	return slices.DeleteFunc(items, func(item T) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}

// Reach lists all that any number of steps lead to, each once. The start is first, and nearer ones come before farther.
func Reach[T comparable](start T, step func(T) []T) []T {
	reached := []T{start}
	for i := 0; i < len(reached); i++ {
		reached = AddNew(reached, step(reached[i])...)
	}
	return reached
}

// Abridge joins the first few names, and counts the rest.
func Abridge(names []string, shown int) string {
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
