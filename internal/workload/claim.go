package workload

import (
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/internal/lists"
)

const maxValueBytes = 500

// claims holds the identifying keys of a statement's tag or comments, by the tool that wrote them.
type claims map[string]fields

// KeepComments reduces the bodies of a statement's comments to the keys that identify its sender, as
// one canonical string, which is empty when there are none. Nothing else of a comment survives.
func (t *Tools) KeepComments(comments []string) string {
	kept := claims{}
	for _, comment := range comments {
		t.claim(readComment(comment), kept)
	}
	if len(kept) == 0 {
		return ""
	}
	return canonicalJSON(kept)
}

// readKept undoes KeepComments. Any other text claims nothing.
func readKept(kept string) claims {
	var found claims
	if kept == "" || json.Unmarshal([]byte(kept), &found) != nil {
		return nil
	}
	return found
}

func (t *Tools) readTag(tag string) claims {
	if tag == "" {
		return nil
	}
	found := claims{}
	t.claim(readAnnotation(tag), found)
	return found
}

// claim adds an annotation's keys for each tool that it bears the mark of. A later annotation wins, as the tool
// that sends a statement appends to whatever was pasted into it.
func (t *Tools) claim(n annotation, into claims) {
	named := false
	for _, tool := range t.tools {
		if (named && tool.Anonymous) || !n.bearsAny(tool.markers) {
			continue
		}
		kept := tool.keep(n.fields)
		if tool.Anonymous && len(kept) == 0 {
			continue
		}
		named = true
		into[tool.Name] = lists.Overlay(into[tool.Name], kept)
	}
}

// keep picks the values that a signature is made from.
func (t *tool) keep(all fields) fields {
	usable := t.usable(all)
	kept := fields{}
	take := func(keys []string) string {
		key, value := usable.first(keys)
		if key != "" {
			kept[key] = value
		}
		return key
	}
	rule, _ := t.id(usable)
	if rule == nil {
		take(t.Opaque)
	}
	for ; rule != nil; rule = rule.within {
		if rule.build(usable) == "" {
			continue
		}
		for _, keys := range rule.slots {
			if key := take(keys); rule.Masked {
				kept[key] = maskText(kept[key])
			}
		}
	}
	for _, keys := range [][]string{t.EndUser, t.Title, t.URL, t.Target} {
		take(keys)
	}
	for _, m := range t.exportsWhen {
		if (annotation{fields: usable}).bears(m) {
			take([]string{m.key})
		}
	}
	return kept
}

// usable leaves out what is too long or odd to be a name, and cuts URLs down to their stable part.
func (t *tool) usable(all fields) fields {
	usable := make(fields, len(all))
	for key, value := range all {
		if slices.Contains(t.URL, key) || strings.Contains(value, "://") {
			value = stableURL(value)
			if t.stableURL != nil {
				value = t.stableURL.FindString(value)
			}
		}
		if value != "" && value != "{}" && len(value) <= maxValueBytes && utf8.ValidString(value) && !strings.ContainsFunc(value, unicode.IsControl) {
			usable[key] = value
		}
	}
	return usable
}

// stableURL gives an http(s) URL without its credentials, query and fragment, or else nothing.
func stableURL(text string) string {
	u := parseWebURL(text)
	if u == nil {
		return ""
	}
	return u.Scheme + "://" + u.Host + u.EscapedPath()
}

func parseWebURL(text string) *url.URL {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return nil
	}
	return u
}

// id applies the first rule that fits.
func (t *tool) id(f fields) (*idRule, string) {
	for _, rule := range t.ids {
		if id := rule.build(f); id != "" {
			return rule, id
		}
	}
	return nil, ""
}

func (r *idRule) build(f fields) string {
	id := r.literals[0]
	for i, keys := range r.slots {
		_, value := f.first(keys)
		if value == "" {
			return ""
		}
		id += value + r.literals[i+1]
	}
	if r.pattern == nil {
		return id
	}
	switch match := r.pattern.FindStringSubmatch(id); len(match) {
	case 0:
		return ""
	case 1:
		return id
	default:
		return match[1]
	}
}

// canonicalJSON encodes maps of decoded JSON, which cannot fail, with sorted keys.
func canonicalJSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSuffix(text.String(), "\n")
}
