package contract

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/downwind-data/downwind/ingest/odcs"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lists"
)

// This file compares an object of a contract's schema, its properties and its rules.

// flatten lists properties, and those nested in them under dotted names.
func flatten(properties []odcs.Property, prefix odcs.Text) []odcs.Property {
	var all []odcs.Property
	for _, p := range properties {
		p.PhysicalName, p.Name = prefix+odcs.Text(p.RealName()), prefix+p.Name
		all = append(all, p)
		for holder := &p; holder != nil; holder = holder.Items {
			all = append(all, flatten(holder.Properties, p.PhysicalName+".")...)
		}
	}
	return all
}

func compareObjects(old, now odcs.Property, dialect string) []change.Change {
	c := change.Comparison{Before: change.Table{Keys: old.Keys()}, After: change.Table{Keys: now.Keys()}, Renamed: map[string]string{},
		Dialect: dialect, Written: true}
	after := flatten(now.Properties, "")
	lines := map[string]int{}
	for _, property := range after {
		c.After.Columns, lines[property.RealName()] = append(c.After.Columns, property.Column()), property.Line("")
	}
	changes := append(lostRules(old, now), objectLevel.leftOver(old.Source, now.Source, "the object")...)
	if old.Grain != "" && now.Grain != "" && !sameWords(old.Grain, now.Grain) {
		changes = append(changes, change.Change{Kind: change.GrainChanged, From: string(old.Grain), To: string(now.Grain), Line: now.Line("dataGranularityDescription")})
	}
	for _, a := range flatten(old.Properties, "") {
		c.Before.Columns = append(c.Before.Columns, a.Column())
		b, kept := match(a, after)
		if !kept {
			continue
		}
		column, level := a.RealName(), nestedLevel
		lines[column] = b.Line("")
		if b.RealName() != column {
			c.Renamed[column] = b.RealName()
		}
		if slices.ContainsFunc(old.Properties, func(p odcs.Property) bool { return p.RealName() == column }) {
			level = propertyLevel
		}
		changes = append(changes, compareProperties(a, b, column, level, dialect)...)
		for from, to := a.Items, b.Items; from != nil && to != nil; from, to = from.Items, to.Items {
			changes = append(changes, compareItems(*from, *to, column, dialect)...)
		}
	}
	changes = append(c.Changes(), changes...)
	for i := range changes {
		changes[i].Line = cmp.Or(changes[i].Line, lines[changes[i].Column], now.Line(""))
	}
	return changes
}

// compareProperties finds what the comparison of two lists of columns does not.
func compareProperties(a, b odcs.Property, column string, at level, dialect string) (changes []change.Change) {
	if a.LogicalType != b.LogicalType && a.LogicalType != "" && b.LogicalType != "" && physicalChanges(a, b, dialect) == nil {
		code, _ := change.CompareTypes(string(a.LogicalType), string(b.LogicalType), "")
		changes = append(changes, change.Change{Kind: change.TypeChanged, Code: code, From: string(a.LogicalType), To: string(b.LogicalType), Line: b.Line("logicalType")})
	}
	if a.TransformLogic != "" && b.TransformLogic != "" && !sameWords(a.TransformLogic, b.TransformLogic) {
		changes = append(changes, change.Change{Kind: change.MeaningChanged, From: string(a.TransformLogic), To: string(b.TransformLogic), Line: b.Line("transformLogic")})
	}
	if moreSecret(a.Classification, b.Classification) {
		changes = append(changes, change.Change{Kind: change.PromiseChanged, Code: change.AccessNarrowed,
			From: string(cmp.Or(a.Classification, "unclassified")), To: string(b.Classification), Line: b.Line("classification")})
	}
	changes = slices.Concat(changes, lostRules(a, b), at.leftOver(a.Source, b.Source, "the property"))
	for i := range changes {
		changes[i].Column = column
	}
	return changes
}

func physicalChanges(a, b odcs.Property, dialect string) []change.Change {
	return change.OfTypes("", string(a.PhysicalType), string(b.PhysicalType), dialect)
}

func compareItems(a, b odcs.Property, column, dialect string) []change.Change {
	changes := compareProperties(a, b, column, itemLevel, dialect)
	for _, c := range physicalChanges(a, b, dialect) {
		c.Column, c.Line = column, b.Line("physicalType")
		changes = append(changes, c)
	}
	for i, c := range changes {
		if c.Kind == change.TypeChanged {
			changes[i].From, changes[i].To = "array<"+c.From+">", "array<"+c.To+">"
		}
	}
	return changes
}

// moreSecret takes a label that it cannot rank to be stricter than any other.
func moreSecret(was, now odcs.Text) bool {
	rank := func(label odcs.Text) int {
		return slices.Index([]string{"public", "internal", "confidential", "restricted", "secret"}, strings.ToLower(string(cmp.Or(label, "public"))))
	}
	return !is(was, string(now)) && rank(now) != 0 && (rank(was) < 0 || rank(now) < 0 || rank(now) > rank(was))
}

// lostRules finds the quality rules, relationships and limits on values that are gone, looser, or say something else.
func lostRules(old, now odcs.Property) (changes []change.Change) {
	lose := func(text string) {
		changes = append(changes, change.Change{Kind: change.PromiseChanged, Code: change.ConstraintDropped, From: text})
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
	return slices.DeleteFunc(slices.Sorted(maps.Keys(rule)),
		lists.In([]string{"id", "name", "description", "tags", "businessImpact", "customProperties", "authoritativeDefinitions"}))
}

func describe(rule map[string]any) string {
	parts := lists.Map(termsOf(rule), func(key string) string { return fmt.Sprintf("%s: %v", key, rule[key]) })
	return cmp.Or(strings.Join(parts, ", "), fmt.Sprint(rule["description"]))
}

func keepsRule(old, now map[string]any) bool {
	terms := termsOf(old)
	if len(terms) == 0 {
		return describe(old) == describe(now)
	}
	return slices.Equal(terms, termsOf(now)) && lists.All(terms, func(key string) bool { return keepsTerm(key, old[key], now[key]) })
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
