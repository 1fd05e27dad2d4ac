package source

import (
	"slices"

	"github.com/downwind-data/downwind/internal/lineage"
)

// FindOrAdd gives the item of a list that passes a test, after adding fresh if none does. The pointer is good until the list grows.
func FindOrAdd[T any](list *[]T, fresh T, test func(T) bool) *T {
	i := slices.IndexFunc(*list, test)
	if i < 0 {
		i = len(*list)
		*list = append(*list, fresh)
	}
	return &(*list)[i]
}

// EnsureInput is FindOrAdd for a consumer's input from the dataset that fresh names.
func EnsureInput(c *lineage.Consumer, fresh lineage.Input) *lineage.Input {
	return FindOrAdd(&c.Inputs, fresh, func(in lineage.Input) bool { return in.DatasetName == fresh.DatasetName })
}
