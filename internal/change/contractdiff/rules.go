package contractdiff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/downwind-data/downwind/ingest/odcs"
	"github.com/downwind-data/downwind/internal/change"
)

// lostRules finds the quality rules, relationships and limits on values that are gone, looser, or say something else.
func lostRules(old, now odcs.Property, column string) (changes []change.Change) {
	lose := func(text string) {
		changes = append(changes, change.Change{Kind: change.PromiseChanged, Code: change.ConstraintDropped, Column: column, From: text})
	}
	kept := slices.Concat(now.Quality, now.Relationships)
	for _, rule := range slices.Concat(old.Quality, old.Relationships) {
		if !slices.ContainsFunc(kept, func(other map[string]any) bool { return keepsRule(rule, other) }) {
			lose(describe(rule))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(old.Options)) {
		if was := old.Options[key]; was != false && !keepsTerm(key, was, now.Options[key]) {
			lose(fmt.Sprintf("%s: %v", key, was))
		}
	}
	return changes
}

// termsOf lists the keys of a rule that say what it checks.
func termsOf(rule map[string]any) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(rule)), func(key string) bool {
		return slices.Contains([]string{"id", "name", "description", "tags", "businessImpact", "customProperties", "authoritativeDefinitions"}, key)
	})
}

func describe(rule map[string]any) string {
	var parts []string
	for _, key := range termsOf(rule) {
		parts = append(parts, fmt.Sprintf("%s: %v", key, rule[key]))
	}
	return cmp.Or(strings.Join(parts, ", "), fmt.Sprint(rule["description"]))
}

func keepsRule(old, now map[string]any) bool {
	terms := termsOf(old)
	if len(terms) == 0 {
		return describe(old) == describe(now)
	}
	return slices.Equal(terms, termsOf(now)) && !slices.ContainsFunc(terms, func(key string) bool { return !keepsTerm(key, old[key], now[key]) })
}

// keepsTerm reports whether a value is the same, or a tighter bound.
func keepsTerm(key string, old, now any) bool {
	was, is := fmt.Sprint(old), fmt.Sprint(now)
	a, errBefore := strconv.ParseFloat(was, 64)
	b, errAfter := strconv.ParseFloat(is, 64)
	switch bound := strings.ToLower(strings.TrimPrefix(key, "exclusive")); {
	case errBefore != nil || errAfter != nil:
		return sameWords(odcs.Text(was), odcs.Text(is))
	case strings.HasPrefix(bound, "min"), strings.HasPrefix(bound, "mustbegreater"):
		return b >= a
	case strings.HasPrefix(bound, "max"), strings.HasPrefix(bound, "mustbeless"):
		return b <= a
	}
	return a == b
}
