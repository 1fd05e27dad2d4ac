// Package fields compares two decoded documents leaf by leaf. A format takes out what it judges itself and what is known
// not to matter, and reports the rest, so that a field which nobody thought of gives doubt and not silence.
package fields

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lists"
)

// Path leads to a leaf. An item of a list goes by its name if every item has one, and else by its index.
type Path []string

func (p Path) String() string { return strings.Join(p, ".") }

// Difference is a leaf before and after. A leaf that is absent, null or empty is "".
type Difference struct {
	Path          Path
	Before, After string
}

// String words it as a clause, such as "config.delimiter goes from , to ;".
func (d Difference) String() string {
	switch {
	case d.Before == "":
		return fmt.Sprintf("%s is set to %s", d.Path, shorten(d.After))
	case d.After == "":
		return fmt.Sprintf("%s is no longer %s", d.Path, shorten(d.Before))
	}
	return fmt.Sprintf("%s goes from %s to %s", d.Path, shorten(d.Before), shorten(d.After))
}

func shorten(text string) string {
	const longest = 120
	text = cmp.Or(strings.Join(strings.Fields(text), " "), strconv.Quote(text))
	if len(text) > longest {
		return strings.ToValidUTF8(text[:longest], "") + "..."
	}
	return text
}

// Compare lists the leaves that differ, in order of path.
func Compare(before, after any) []Difference { return compare(nil, before, after) }

func compare(path Path, before, after any) (found []Difference) {
	was, now := members(before), members(after)
	if a, b := Text(before), Text(after); a != b {
		found = append(found, Difference{slices.Clone(path), a, b})
	}
	for _, key := range Keys(was, now) {
		found = append(found, compare(append(path, key), was[key], now[key])...)
	}
	return found
}

// Keys lists, in order, the keys that either of two maps has.
func Keys[V any](a, b map[string]V) []string {
	return lists.Distinct(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))
}

// members gives the parts of an object, or of a list that holds objects. It is nil for a leaf.
func members(value any) map[string]any {
	list, isList := value.([]any)
	if !isList {
		object, _ := value.(map[string]any)
		return object
	}
	byName, byIndex := map[string]any{}, map[string]any{}
	nested := false
	for i, item := range list {
		object, isObject := item.(map[string]any)
		if name := Text(object["name"]); name != "" {
			byName[name] = item
		}
		byIndex[strconv.Itoa(i)], nested = item, nested || isObject
	}
	switch {
	case !nested:
		return nil
	case len(byName) == len(list):
		return byName
	}
	return byIndex
}

// Text spells a leaf. A list of one is spelled as its item, and whatever is not a leaf as "".
func Text(value any) string {
	switch value := value.(type) {
	case nil, map[string]any:
		return ""
	case []any:
		if len(value) == 0 || members(value) != nil {
			return ""
		} else if len(value) == 1 {
			return Text(value[0])
		}
		if text, err := json.Marshal(value); err == nil {
			return string(text)
		}
	}
	return fmt.Sprint(value)
}

// List is patterns of paths, parted by spaces. A * stands for any one step, and a pattern covers all that lies under it.
type List string

func (l List) Has(path Path) bool {
	for pattern := range strings.FieldsSeq(string(l)) {
		steps := strings.Split(pattern, ".")
		if len(steps) <= len(path) && slices.EqualFunc(steps, path[:len(steps)], func(step, key string) bool { return step == "*" || step == key }) {
			return true
		}
	}
	return false
}

// Harmless is a row of the documented list of fields that do not matter.
type Harmless struct {
	Fields List
	Why    string
}

func Listed(rows []Harmless, path Path) bool {
	return slices.ContainsFunc(rows, func(row Harmless) bool { return row.Fields.Has(path) })
}

// Sentence words some differences, the first few in full.
func Sentence(differences []Difference) string {
	const shown = 3
	clauses := lists.Map(differences[:min(len(differences), shown)], Difference.String)
	if more := len(differences) - shown; more > 0 {
		clauses = append(clauses, fmt.Sprintf("%d more", more))
	}
	return strings.Join(clauses, "; ")
}

// NotCompared reports some differences, if there are any, as one change whose effect is not known.
func NotCompared(column string, left []Difference) []change.Change {
	if len(left) == 0 {
		return nil
	}
	c := change.NotCompared(Sentence(left))
	c.Column, c.Digest = column, Digest(left)
	return []change.Change{c}
}

// Digest stands for all of some differences, so that a waiver fits only them.
func Digest(differences []Difference) string { return change.Digest(fmt.Sprintf("%#v", differences)) }
