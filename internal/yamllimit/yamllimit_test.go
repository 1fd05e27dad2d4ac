package yamllimit

import (
	"fmt"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
)

// lines writes a line for each number from 1. In the format, %[1]d is the number, and %[2]d the one before.
func lines(count int, format string) string {
	var text strings.Builder
	for i := 1; i <= count; i++ {
		text.WriteString(strings.NewReplacer("%[1]d", fmt.Sprint(i), "%[2]d", fmt.Sprint(i-1)).Replace(format) + "\n")
	}
	return text.String()
}

func indented(depth int) (text string) {
	for i := range depth {
		text += strings.Repeat(" ", i) + "a:\n"
	}
	return text
}

func TestCheck(t *testing.T) {
	repeat := strings.Repeat
	for name, c := range map[string]struct{ text, want string }{
		"brackets at the limit":     {repeat("[", maxDepth) + repeat("]", maxDepth), ""},
		"brackets past it":          {repeat("[", maxDepth+1), "line 1: it is nested more than 64"},
		"indents at the limit":      {indented(maxDepth), ""},
		"indents past it":           {indented(maxDepth + 1), "line 65: it is nested"},
		"dashes":                    {repeat("- ", maxDepth+1) + "a", "line 1: it is nested"},
		"brackets in text":          {"a: |\n  " + repeat("[", 500) + "\nb: '" + repeat("{", 500) + "' # " + repeat("[", 500), ""},
		"keys at the limit":         {lines(maxKeys, "k%[1]d: [a, {b: c}]"), ""},
		"keys past it":              {lines(maxKeys+1, "k%[1]d:\n- a"), "line 4001: a mapping has more than 2000 keys"},
		"keys behind anchors":       {lines(maxKeys+1, "&a%[1]d k%[1]d: v"), "line 2001: a mapping"},
		"a long list of mappings":   {"list:\n" + lines(3*maxKeys, "- name: a\n  type: {b: c}"), ""},
		"many documents":            {lines(2*maxKeys, "---\nname: a"), ""},
		"a long way to a value":     {repeat("k", 600) + ":\n  " + repeat("k", 600) + ": v", "line 2: the keys that lead here"},
		"too many marks":            {repeat(",", maxMarks+1), "split the file"},
		"aliases as people use":     {"base: &base {a: 1}\n" + lines(500, "k%[1]d: {<<: *base, b: 2}"), ""},
		"aliases of aliases":        {"a0: &a0 x\n" + lines(30, "a%[1]d: &a%[1]d [*a%[2]d, *a%[2]d]"), "line 19: aliases here expand too far"},
		"aliases of a long text":    {"a: &a " + repeat("x", 64<<10) + "\nb:\n" + lines(2000, "- *a"), "aliases here expand too far"},
		"aliases that nest":         {"a0: &a0 x\n" + lines(100, "a%[1]d: &a%[1]d [*a%[2]d]"), "line 67: aliases"},
		"an alias inside its value": {"a: &a [*a]", "line 1: aliases here expand too far, or refer to themselves"},
		"a mistake of syntax":       {"a: [*b", ""},
	} {
		err := Check([]byte(c.text))
		if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

// FuzzCheck requires that whatever passes can be decoded, or refused, without a panic or a hang.
func FuzzCheck(f *testing.F) {
	f.Add("a: &a {b: [1, 2], ? c : !!str d}\ne:\n- *a\n- <<: *a\n  f: |\n    text\n---\n&k g: h\n")
	f.Fuzz(func(_ *testing.T, text string) {
		if Check([]byte(text)) == nil {
			_ = yaml.Unmarshal([]byte(text), new(any))
		}
	})
}
