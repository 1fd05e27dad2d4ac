package lineage

import (
	"strings"
	"unicode"
	"unicode/utf8"
	"unsafe"

	"github.com/downwind-data/downwind/internal/lists"
)

// Case is a warehouse's rule for the letter case of names.
type Case uint8

const (
	CaseSensitive Case = iota
	// CaseInsensitive names are stored in lower case, quoted or not.
	CaseInsensitive
	CaseUpper
	// CaseLower stores unquoted names with A to Z in lower case. As in PostgreSQL, ÄRGER becomes Ärger.
	CaseLower
)

// Fold gives a name as the warehouse stores it.
func (c Case) Fold(p Part) string {
	if p.Quoted {
		return c.Quoted(p.Text)
	}
	return c.Unquoted(p.Text)
}

func (c Case) FoldName(name string) []string { return lists.Map(SplitName(name), c.Fold) }

// Unquoted folds a name that was written without quotes.
func (c Case) Unquoted(name string) string {
	switch c {
	case CaseInsensitive:
		return strings.ToLower(name)
	case CaseUpper:
		if IsASCII(name) {
			return mapBytes(name, &upperByte)
		}
		return strings.ToUpper(name)
	case CaseLower:
		return LowerASCII(name)
	}
	return name
}

func (c Case) Quoted(name string) string {
	if c == CaseInsensitive {
		return strings.ToLower(name)
	}
	return name
}

// SameName reports whether two names are the same in any case. A name is the same as each warehouse's folding of it.
func SameName(a, b string) bool {
	for i := range min(len(a), len(b)) {
		if (a[i] | b[i]) >= utf8.RuneSelf {
			return NameKey(a[i:]) == NameKey(b[i:])
		}
		if lowerByte[a[i]] != lowerByte[b[i]] {
			return false
		}
	}
	return len(a) == len(b)
}

// NameKey is equal for the names that SameName takes to be the same. It is for the keys of maps, and never for showing.
func NameKey(name string) string {
	if IsASCII(name) {
		return LowerASCII(name)
	}
	// Going by upper case joins the letters that share a capital, such as σ and ς, or i and ı.
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, name)
}

// IndexName gives the place of the first of names that is the same as name in any case, or -1.
func IndexName(names []string, name string) int {
	for i, other := range names {
		if SameName(other, name) {
			return i
		}
	}
	return -1
}

func ContainsName(names []string, name string) bool { return IndexName(names, name) >= 0 }

// IsASCII reports whether every folding of a text leaves each byte in its place.
func IsASCII(text string) bool {
	var all byte
	for ; len(text) >= 8; text = text[8:] {
		all |= text[0] | text[1] | text[2] | text[3] | text[4] | text[5] | text[6] | text[7]
	}
	for i := range len(text) {
		all |= text[i]
	}
	return all < utf8.RuneSelf
}

// LowerASCII lowers A to Z and leaves every other byte in its place.
func LowerASCII(text string) string { return mapBytes(text, &lowerByte) }

// mapBytes is called on whole statements, where it is faster than package strings.
func mapBytes(text string, table *[256]byte) string {
	for i := range len(text) {
		if table[text[i]] == text[i] {
			continue
		}
		mapped := []byte(text)
		for j, b := range mapped[i:] {
			mapped[i+j] = table[b]
		}
		return unsafe.String(&mapped[0], len(mapped)) //nolint:gosec // Nothing else holds it, and this spares a second copy.
	}
	return text
}

var lowerByte, upperByte = func() (lower, upper [256]byte) {
	for i := range lower {
		lower[i], upper[i] = byte(i), byte(i)
	}
	copy(lower['A':], "abcdefghijklmnopqrstuvwxyz")
	copy(upper['a':], "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
	return lower, upper
}()
