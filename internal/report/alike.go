package report

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/report/words"
)

// fewestAlike is the size of the smallest family. Fewer tables read better by name.
const fewestAlike = 5

// Family is like tables, such as one table in each tenant's schema or one for each day, or else a single table.
type Family[T any] struct {
	// Name is the single table's, or a config.TablePattern that fits every member.
	Name    string
	Members []T
}

// Label says how many tables a pattern stands for.
func (f Family[T]) Label() string {
	if len(f.Members) == 1 {
		return f.Name
	}
	return words.Number(len(f.Members)) + " tables " + f.Name
}

var digits = regexp.MustCompile(`\d+`)

// Alike groups tables of one kind whose names differ only in the schema, only in the database, or only in their digits.
// Families come in the order of their first members.
func Alike[T any](items []T, describe func(T) (kind, name string)) []Family[T] {
	kinds, names, patterns := make([]string, len(items)), make([]string, len(items)), make([]string, len(items))
	for i, item := range items {
		kinds[i], names[i] = describe(item)
	}
	type key struct{ kind, form string }
	gather := func(form func(name string) string, pattern func(form string, names []string) string) {
		groups := map[key][]int{}
		for i, name := range names {
			if len(items) >= fewestAlike && patterns[i] == "" {
				k := key{kinds[i], form(name)}
				groups[k] = append(groups[k], i)
			}
		}
		for k, members := range groups {
			if len(members) < fewestAlike {
				continue
			}
			found := pattern(k.form, lists.Map(members, func(i int) string { return names[i] }))
			for _, i := range members {
				patterns[i] = found
			}
		}
	}
	for fromEnd := 2; fromEnd <= 3; fromEnd++ {
		gather(func(name string) string { return withPart(name, fromEnd, "*") },
			func(form string, names []string) string { return withPart(form, fromEnd, commonForm(names, fromEnd)) })
	}
	gather(func(name string) string { return digits.ReplaceAllString(name, "*") }, func(form string, _ []string) string { return form })

	var families []Family[T]
	places := map[key]int{}
	for i, item := range items {
		k := key{kinds[i], patterns[i]}
		if place, placed := places[k]; placed {
			families[place].Members = append(families[place].Members, item)
		} else if k.form == "" {
			families = append(families, Family[T]{names[i], items[i : i+1 : i+1]})
		} else {
			places[k], families = len(families), append(families, Family[T]{k.form, []T{item}})
		}
	}
	return families
}

// withPart replaces a part of a name, if it has so many.
func withPart(name string, fromEnd int, part string) string {
	end := len(name)
	for range fromEnd - 1 {
		if end = strings.LastIndexByte(name[:end], '.'); end < 0 {
			return name
		}
	}
	return name[:strings.LastIndexByte(name[:end], '.')+1] + part + name[end:]
}

// commonForm gives the words that one part of some names always starts with, and a *. It leaves out digits and
// parts of words, which the next tenant need not share.
func commonForm(names []string, fromEnd int) string {
	parts := make([]string, len(names))
	for i, name := range names {
		all := strings.Split(name, ".")
		parts[i] = strings.Trim(all[max(0, len(all)-fromEnd)], "\"`")
	}
	first, last := slices.Min(parts), slices.Max(parts)
	end := 0
	for i, c := range first {
		if !strings.HasPrefix(last, first[:i]) {
			break
		}
		if i > 0 && (unicode.IsDigit(c) || strings.ContainsRune("_-", rune(first[i-1]))) {
			end = i
		}
		if unicode.IsDigit(c) {
			break
		}
	}
	return first[:end] + "*"
}

// AlikeNames words some tables' names, with like tables as one.
func AlikeNames(names []string) []string {
	return lists.Map(Alike(names, func(name string) (string, string) { return "", name }), Family[string].Label)
}

func AlikeReads(reads []Read) []Family[Read] {
	return Alike(reads, func(r Read) (string, string) { return r.Namespace, r.Name })
}

// Merged gives one read for a family, with every column that is read of any member.
func Merged(f Family[Read]) Read {
	if len(f.Members) == 1 {
		return f.Members[0]
	}
	merged := Read{Name: f.Name, Namespace: f.Members[0].Namespace, Columns: []string{}}
	seen, unknown := map[string]bool{}, false
	for _, read := range f.Members {
		unknown = unknown || read.Columns == nil
		for _, column := range read.Columns {
			if !seen[column] {
				seen[column], merged.Columns = true, append(merged.Columns, column)
			}
		}
	}
	if seen["*"] {
		merged.Columns = []string{"*"}
	} else if unknown {
		merged.Columns = nil
	}
	return merged
}
