package search

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// quality says how well a word of a query fits a word of a name.
type quality uint8

const (
	noFit quality = iota
	withTypo
	inside
	atStart
	exact
)

// The lengths, in bytes, from which a word may fit more loosely.
const (
	shortestEnd       = 2
	shortestInside    = 3
	shortestTypo      = 4
	shortestTypoStart = 5
	shortestTwoTypos  = 8
)

// split divides text at whatever is no letter or digit, and drops accents.
func split(text string) []string {
	if strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		text = strings.Map(func(r rune) rune {
			if unicode.Is(unicode.Mn, r) {
				return -1
			}
			return r
		}, norm.NFKD.String(text))
	}
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r) })
}

// nameWords gives a name's words in lower case. Camel case divides them too.
func nameWords(name string) (words []string) {
	for _, piece := range split(name) {
		start, previous := 0, rune(0)
		for i, r := range piece {
			if unicode.IsUpper(r) && unicode.IsLower(previous) {
				words, start = append(words, strings.ToLower(piece[start:i])), i
			}
			previous = r
		}
		words = append(words, strings.ToLower(piece[start:]))
	}
	return words
}

// isInside takes a very short word only at the end, as id is in customerid.
func isInside(typed, word string) bool {
	if len(typed) < shortestInside {
		return len(typed) >= shortestEnd && strings.HasSuffix(word, typed)
	}
	return strings.Contains(word, typed)
}

// letters is a rough set of a word's bytes, which rules out most typos at little cost.
func letters(word string) (set uint64) {
	for i := range len(word) {
		set |= 1 << (word[i] % 64)
	}
	return set
}

// typosAllowed is 0 for a number, since the next one is another thing.
func typosAllowed(word string) int {
	switch {
	case len(word) < shortestTypo || !strings.ContainsFunc(word, unicode.IsLetter):
		return 0
	case len(word) < shortestTwoTypos:
		return 1
	}
	return 2
}

// speller measures typos: a byte missed, added or changed, or two swapped.
type speller struct {
	typed   string
	allowed int
	rows    [3][]int
}

func newSpeller(typed string) *speller {
	s := &speller{typed: typed, allowed: typosAllowed(typed)}
	for i := range s.rows {
		s.rows[i] = make([]int, len(typed)+1)
	}
	return s
}

// near reports whether what was typed may be a word, or the start of it.
func (s *speller) near(word string) bool {
	older, above, row := s.rows[0], s.rows[1], s.rows[2]
	for j := range above {
		above[j] = j
	}
	for i := 1; i <= len(word); i++ {
		row[0] = i
		least := i
		for j := 1; j < len(row); j++ {
			row[j] = min(above[j], row[j-1], above[j-1]) + 1
			if word[i-1] == s.typed[j-1] {
				row[j] = above[j-1]
			} else if i > 1 && j > 1 && word[i-1] == s.typed[j-2] && word[i-2] == s.typed[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
			least = min(least, row[j])
		}
		if row[len(s.typed)] <= s.allowed && (i == len(word) || len(s.typed) >= shortestTypoStart) {
			return true
		}
		if least > s.allowed {
			return false
		}
		older, above, row = above, row, older
	}
	return false
}
