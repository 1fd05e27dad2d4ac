package workload

import (
	"regexp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage/secrets"
)

// identifying matches the keys, in normal form, by which people name a sender without any tool's help.
var identifying = regexp.MustCompile(`^(?:[^.]*(?:` +
	`app|application|service|system|source|client|program|script|tool|component|module|feature|controller|action|route|` +
	`job|task|step|stage|dag|flow|pipeline|process|workload|schedule|asset|model|notebook|` +
	`board|report|chart|workbook|project|product|domain|team|department|costcenter|owner|env|environment` +
	`)(?:\.?(?:name|id|type))?|user(?:name)?|name|tag|label|purpose|query(?:name|group|tag))$`)

// shortestToken is the length from which a random word in a tag is taken for a key, and not for a run's id.
const shortestToken = 20

// KeepTag reduces a structured tag to the keys that identify its sender: those that the table names for the
// tool that wrote it, and the usual ones such as app and job. Any other tag is a name, and loses only credentials.
func (t *Tools) KeepTag(tag string) string {
	if tag = strings.TrimSpace(tag); tag == "" {
		return ""
	}
	named := t.keysFor(readAnnotation(tag))
	object, around, ok := cutObject(tag)
	if !ok {
		return named.keepPairs(tag)
	}
	around = named.keepPairs(around)
	named.prune("", object)
	if len(object) == 0 {
		return around
	}
	return strings.TrimSpace(around + " " + canonicalJSON(object))
}

type toolKeys []string

// keysFor lists the keys of each tool whose mark an annotation bears.
func (t *Tools) keysFor(n annotation) (keys toolKeys) {
	for _, tool := range t.tools {
		if !n.bearsAny(tool.markers) {
			continue
		}
		keys = slices.Concat(keys, tool.EndUser, tool.Title, tool.URL, tool.Target, tool.Opaque)
		for _, m := range slices.Concat(tool.markers, tool.exportsWhen) {
			if n.bears(m) {
				keys = append(keys, m.key)
			}
		}
		for _, rule := range tool.ids {
			for ; rule != nil; rule = rule.within {
				keys = append(keys, slices.Concat(rule.slots...)...)
			}
		}
	}
	return keys
}

func (k toolKeys) name(key string) bool { return key != "" && slices.Contains(k, key) }

func (k toolKeys) prune(prefix string, object map[string]any) {
	for spelled, value := range object {
		key := prefix + normalKey(spelled)
		kept := k.name(key) || identifying.MatchString(key)
		switch value := value.(type) {
		case map[string]any:
			k.prune(key+".", value)
			kept = k.name(key) || len(value) > 0
		case string:
			object[spelled] = secrets.StripProse(value)
			kept = kept && len(value) <= maxValueBytes && !strings.HasPrefix(value, "{")
		case []any, nil:
			kept = false
		}
		if !kept {
			delete(object, spelled)
		}
	}
}

// keepPairs drops each other pair with the words that follow it, since a value without quotes has no sure end.
func (k toolKeys) keepPairs(text string) string {
	text = secrets.StripProse(text)
	pairs := findPairs(text)
	// Broken JSON, or a dictionary as a language prints it.
	bracket := strings.IndexAny(text, "{[")
	isData := bracket >= 0 && (len(pairs) > 0 || strings.ContainsAny(text[bracket:], `"'`))
	switch {
	case isData:
		words := []string{strings.TrimSpace(text[:bracket])}
		if len(pairs) > 0 && pairs[0].start < bracket {
			words[0] = strings.TrimSpace(text[:pairs[0].start])
		}
		for _, p := range pairs {
			if value := text[p.value:p.end]; k.keeps(p.key) && !strings.ContainsAny(value, "{[") {
				words = append(words, p.key+"="+value)
			}
		}
		return strings.TrimSpace(strings.Join(words, " "))
	case len(pairs) == 0, len(pairs) == 1 && !strings.Contains(text[pairs[0].start:pairs[0].value], "="):
		// One colon makes a name of two parts, such as etl:orders.
		return withoutTokens(text)
	}
	kept := withoutTokens(text[:pairs[0].start])
	for i, p := range pairs {
		next := len(text)
		if i+1 < len(pairs) {
			next = pairs[i+1].start
		}
		if k.keeps(p.key) {
			kept += text[p.start:next]
		} else if runKey.MatchString(p.key) {
			kept += text[p.start:p.value] + mask + text[p.end:next]
		}
	}
	return strings.TrimRight(kept, " ,;&|")
}

func (k toolKeys) keeps(spelled string) bool {
	key := normalKey(spelled)
	return k.name(key) || identifying.MatchString(key)
}

// pair is a key, and where it and its value lie in a text.
type pair struct {
	key               string
	start, value, end int
}

// findPairs passes over what only looks like one: the T09:15 of a time, and the scheme of an address.
func findPairs(text string) (pairs []pair) {
	for _, at := range pairPattern.FindAllStringSubmatchIndex(text, -1) {
		inTime := at[0] > 0 && isNumber(text[at[0]-1:at[0]]) && text[at[3]] == ':'
		if !inTime && !strings.HasPrefix(text[at[3]:], "://") {
			pairs = append(pairs, pair{text[at[2]:at[3]], at[0], at[4], at[1]})
		}
	}
	return pairs
}

func withoutTokens(text string) string {
	return maskWhere(text, longWord, func(word string) bool { return len(word) >= shortestToken && isRandom(word) })
}
