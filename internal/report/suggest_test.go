package report

import (
	"regexp"
	"strconv"
	"testing"
)

func TestOnlyPlainTextGoesUnquoted(t *testing.T) {
	plain, keyword := regexp.MustCompile(`^[A-Za-z][\w.]*( [\w./()-]+)*$`), regexp.MustCompile(`(?i)^(y|n|no|on|null)$`)
	var check func(text string, more int)
	check = func(text string, more int) {
		want := text
		if !plain.MatchString(text) || keyword.MatchString(text) {
			want = strconv.Quote(text)
		}
		if got := scalar(text); got != want {
			t.Fatalf("%q is written as %s", text, got)
		}
		for _, c := range "No9_. /()-:é\n" {
			if more > 0 {
				check(text+string(c), more-1)
			}
		}
	}
	check("", 4)
	check("a b", 3)
	check("NULL", 1)
}
