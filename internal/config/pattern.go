package config

import (
	"slices"
	"strings"
)

// Pattern is text in which * stands for any run of characters. Case does not matter.
type Pattern string

// Matches reports whether the whole of text fits the pattern.
func (p Pattern) Matches(text string) bool {
	pieces := strings.Split(strings.ToLower(string(p)), "*")
	text = strings.ToLower(text)
	if len(pieces) == 1 {
		return text == pieces[0]
	}
	rest, ok := strings.CutPrefix(text, pieces[0])
	for _, piece := range pieces[1 : len(pieces)-1] {
		if !ok {
			return false
		}
		_, rest, ok = strings.Cut(rest, piece)
	}
	return ok && strings.HasSuffix(rest, pieces[len(pieces)-1])
}

// Carry gives the other pattern with its * replaced by what this one's * matches in text.
// Both have at most one.
func (p Pattern) Carry(text string, other Pattern) (string, bool) {
	prefix, suffix, starred := strings.Cut(string(p), "*")
	if !p.Matches(text) || len(text) < len(prefix)+len(suffix) {
		return "", false
	}
	if !starred {
		return string(other), true
	}
	return strings.Replace(string(other), "*", text[len(prefix):len(text)-len(suffix)], 1), true
}

// AnyMatches reports whether text fits one of the patterns.
func AnyMatches(patterns []Pattern, text string) bool {
	return slices.ContainsFunc(patterns, func(p Pattern) bool { return p.Matches(text) })
}
