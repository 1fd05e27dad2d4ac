package workload

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/v1"
)

// The ways in which an annotation can be written.
const (
	syntaxJSON         = "json"
	syntaxSQLCommenter = "sqlcommenter"
	syntaxMarginalia   = "marginalia"
	syntaxPairs        = "pairs"
)

const (
	maxAnnotationBytes = 64 << 10
	maxProseBytes      = 256
	maxNesting         = 3
)

// fields are an annotation's values by their keys' normal form.
type fields map[string]string

// annotation is a tag or a comment, read as keys and values.
type annotation struct {
	// prose is the start of the text outside any JSON.
	prose  string
	syntax string
	fields fields
	// hasProse is set on a comment with words besides its keys and values, such as disabled SQL.
	// Only a marker with a text can claim it.
	hasProse bool
}

var (
	pairPattern         = regexp.MustCompile(`([A-Za-z][\w.-]*)['"]?[ \t]*[:=][ \t]*('(?:[^'\\]|\\.)*'|"[^"]*"|[^\s,;&|}]+)`)
	sqlCommenterPattern = regexp.MustCompile(`^[\w%.-]+='(?:[^'\\]|\\.)*'(?:, ?[\w%.-]+='(?:[^'\\]|\\.)*')*$`)
	marginaliaPattern   = regexp.MustCompile(`^[a-z_]+:[^\s,]+(?:,[a-z_]+:.*)?$`)
)

func readAnnotation(text string) annotation {
	text = strings.TrimSpace(text[:min(len(text), maxAnnotationBytes)])
	n := annotation{syntax: syntaxPairs, fields: fields{}}
	if object, around, ok := cutObject(text); ok {
		n.syntax, text = syntaxJSON, around
		n.fields.addObject("", object, maxNesting)
	}
	n.prose = text[:min(len(text), maxProseBytes)]
	switch {
	case !strings.ContainsAny(text, ":="):
		return n
	case n.syntax == syntaxJSON:
	case sqlCommenterPattern.MatchString(text):
		n.syntax = syntaxSQLCommenter
	case marginaliaPattern.MatchString(text):
		n.syntax = syntaxMarginalia
	}
	n.fields.addPairs(text, n.syntax == syntaxSQLCommenter)
	return n
}

func readComment(text string) annotation {
	n := readAnnotation(text)
	if len(n.fields) > 0 && n.prose != "" && (n.syntax == syntaxJSON || n.syntax == syntaxPairs) {
		n.hasProse = strings.ContainsFunc(pairPattern.ReplaceAllString(n.prose, ""), unicode.IsLetter) || strings.Contains(n.prose, " = ")
	}
	return n
}

// cutObject finds the first JSON object in a text, and gives the text around it.
func cutObject(text string) (object map[string]any, around string, ok bool) {
	if strings.HasPrefix(text, `"`) {
		// Tableau also writes its object without the outer braces.
		text = "{" + text + "}"
	}
	start := strings.IndexByte(text, '{')
	if start < 0 {
		return nil, "", false
	}
	decoder := json.NewDecoder(strings.NewReader(text[start:]))
	decoder.UseNumber()
	if decoder.Decode(&object) != nil {
		return nil, "", false
	}
	return object, strings.TrimSpace(text[:start] + " " + text[start+int(decoder.InputOffset()):]), true
}

func (f fields) addObject(prefix string, object map[string]any, depth int) {
	for key, value := range object {
		key = prefix + normalKey(key)
		switch value := value.(type) {
		case string, json.Number, bool:
			f.add(key, fmt.Sprint(value))
		case map[string]any:
			f.add(key, "{}")
			if depth > 1 {
				f.addObject(key+".", value, depth-1)
			}
		}
	}
}

func (f fields) addPairs(text string, urlEncoded bool) {
	for _, pair := range pairPattern.FindAllStringSubmatch(text, -1) {
		value := pair[2]
		if last := len(value) - 1; last > 0 && value[0] == value[last] && (value[0] == '"' || value[0] == '\'') {
			value = strings.ReplaceAll(value[1:last], `\'`, `'`)
		}
		if urlEncoded {
			if decoded, err := url.QueryUnescape(strings.ReplaceAll(value, "%%", "%")); err == nil {
				value = decoded
			}
		}
		f.add(normalKey(pair[1]), value)
	}
}

// add takes the least of two spellings of one key, so that a map's order cannot matter.
func (f fields) add(key, value string) {
	value = strings.TrimSpace(value)
	if value == "" || value == "null" || value == "None" {
		return
	}
	if old, ok := f[key]; !ok || value < old {
		f[key] = value
	}
}

// first gives the first of the keys that is present.
func (f fields) first(keys []string) (key, value string) {
	for _, key := range keys {
		if value, ok := f[key]; ok {
			return key, value
		}
	}
	return "", ""
}

// normalKey drops case, and all punctuation but the dots that show nesting.
func normalKey(key string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case 'A' <= r && r <= 'Z':
			return r + 'a' - 'A'
		case 'a' <= r && r <= 'z', '0' <= r && r <= '9', r == '.', r > 0x7f:
			return r
		}
		return -1
	}, key)
}

func (n annotation) bearsAny(markers []marker) bool { return slices.ContainsFunc(markers, n.bears) }

func (n annotation) bears(m marker) bool {
	if (m.syntax != "" && m.syntax != n.syntax) || (n.hasProse && m.text == nil) {
		return false
	}
	if m.key != "" {
		value, ok := n.fields[m.key]
		if !ok || (m.value != nil && !m.value.MatchString(value)) {
			return false
		}
	}
	return m.text == nil || (n.prose != "" && m.text.MatchString(n.prose))
}
