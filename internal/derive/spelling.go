package derive

import (
	"strings"
	"unicode/utf8"
	"unique"

	"github.com/downwind-data/downwind/internal/lineage"
)

// spelling is a column's name in one word of memory, since a build holds millions. The zero value is no name.
type spelling struct{ handle unique.Handle[lineage.Part] }

func spell(p lineage.Part) spelling {
	if p.Text == "" {
		return spelling{}
	}
	return spelling{unique.Make(p)}
}

func (s spelling) empty() bool { return s == spelling{} }

func (s spelling) part() lineage.Part {
	if s.empty() {
		return lineage.Part{}
	}
	return s.handle.Value()
}

func (s spelling) text() string { return s.part().Text }

// nameList is a list in one word of memory. It is never changed, and the zero value is empty.
type nameList struct{ names *[]string }

func listOf(names []string) nameList {
	if len(names) == 0 {
		return nameList{}
	}
	return nameList{&names}
}

func (l nameList) all() []string {
	if l.names == nil {
		return nil
	}
	return *l.names
}

// caselessHash is the same for names that any platform could fold to one.
func caselessHash(name string) uint32 {
	const prime, basis = 16777619, 2166136261
	if strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf }) {
		name = strings.ToLower(strings.ToUpper(name))
	}
	hash := uint32(basis)
	for i := range len(name) {
		hash = (hash ^ uint32(name[i]|0x20)) * prime
	}
	return hash
}
