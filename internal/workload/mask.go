package workload

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/v1"
)

// mask stands for whatever changes from run to run.
const mask = "*"

const (
	datePattern = `(?:19|20)\d\d[-/_.]?[01]\d[-/_.]?[0-3]\d`
	timePattern = `[0-2]\d[-:_]?[0-5]\d(?:[-:_]?[0-5]\d(?:[.,]\d+)?)?`
	zonePattern = `(?:z| ?utc| ?[+-]\d\d(?::?\d\d)?)?`
	// runWords name a value that is new in each run, however short it is.
	runWords = `(?:run|invocation|execution|request|trace|span|session|correlation|activity|batch|build|transaction|attempt|try|retry)` +
		`[-_ ]?(?:id|uuid|number|num|no)|traceparent|tracestate|attempt|pid|timestamp`
)

var (
	runKey     = regexp.MustCompile(`(?i)(?:` + runWords + `)$|^(?:run|try|retry|ts)$`)
	runPair    = regexp.MustCompile(`(?i)((?:^|[^a-z])(?:` + runWords + `|run)['"]? ?[:=] ?['"]?)[^\s,;&|'"}]+`)
	runCounter = regexp.MustCompile(`(?i)((?:^|[^a-z])(?:run|attempt|try|retry|pid|build)(?:[-_ ]?id)?[-_ #/]{0,2})\d[0-9a-f]*`)
	uuid       = regexp.MustCompile(`(?i)[0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}`)
	moment     = regexp.MustCompile(`(?i)(?:(?:scheduled|manual|backfill|(?:dataset|asset)_triggered)__)?` +
		`(?:` + datePattern + `(?:[t_ -]` + timePattern + zonePattern + `|t[0-2]\d)?\d*` +
		`|\d\d?[/.-]\d\d?[/.-](?:19|20)\d\d|20\d\d[-/_](?:[01]\d\b|q[1-4]|w[0-5]\d)|[0-2]?\d:[0-5]\d:[0-5]\d(?:\.\d+)?` + zonePattern + `)`)
	longWord   = regexp.MustCompile(`[0-9A-Za-z]{8,}`)
	hexWord    = regexp.MustCompile(`^(?i)[0-9a-f]*\d[0-9a-f]*$`)
	digitRun   = regexp.MustCompile(`\d+`)
	longNumber = regexp.MustCompile(`\d{6,}(?:\.\d+)?`)
	maskRun    = regexp.MustCompile(`\*(?:[-_:.]?\*)+`)
)

// maskTag gives what stays the same in a free-form tag from run to run.
func maskTag(tag string) string {
	tag = strings.TrimSpace(tag)
	// Redshift labels every statement "default" until a session says otherwise.
	if tag == "default" {
		return ""
	}
	if object, around, ok := cutObject(tag); ok && around == "" {
		if len(object) == 0 {
			return ""
		}
		return canonicalJSON(maskJSON(object))
	}
	if tag = maskText(tag); tag == mask {
		return ""
	}
	return tag
}

var maskedPair = regexp.MustCompile(`[\s,;&|]*[\w.-]+ ?[:=] ?['"]?\*['"]?(?:$|([\s,;&|]))`)

// tagLabel gives a masked tag for people: without the parts that are only a mask, and with JSON as pairs.
func tagLabel(tag string) string {
	text := tag
	if object, around, ok := cutObject(tag); ok && around == "" {
		var pairs []string
		for _, key := range slices.Sorted(maps.Keys(object)) {
			if value := strings.Trim(canonicalJSON(object[key]), `"`); value != mask {
				pairs = append(pairs, key+"="+value)
			}
		}
		return cmp.Or(strings.Join(pairs, " "), tag)
	}
	for previous := ""; text != previous; {
		previous, text = text, maskedPair.ReplaceAllString(text, "$1")
	}
	const edges = mask + " -_:.,;/#&|"
	return cmp.Or(strings.Trim(text, edges), strings.Trim(tag, edges), tag)
}

func maskJSON(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			if runKey.MatchString(key) {
				member = mask
			}
			value[key] = maskJSON(member)
		}
	case []any:
		for i, member := range value {
			value[i] = maskJSON(member)
		}
	case string:
		return maskText(value)
	case json.Number:
		if maskText(value.String()) != value.String() {
			return mask
		}
	}
	return value
}

func maskText(text string) string {
	text = uuid.ReplaceAllString(text, mask)
	// A word of digits alone may be the start of a timestamp, and is left to the patterns below.
	text = maskWhere(text, longWord, func(word string) bool { return strings.Trim(word, "0123456789TZ") != "" && isRandom(word) })
	text = maskWhere(text, longNumber, func(number string) bool {
		whole, _, _ := strings.Cut(number, ".")
		return len(whole) > len("20060102")
	})
	text = moment.ReplaceAllString(text, mask)
	text = longNumber.ReplaceAllString(text, mask)
	text = runPair.ReplaceAllString(text, "${1}"+mask)
	text = runCounter.ReplaceAllString(text, "${1}"+mask)
	return maskRun.ReplaceAllString(text, mask)
}

// maskWhere masks the matches of a pattern that pass a test.
func maskWhere(text string, pattern *regexp.Regexp, test func(string) bool) string {
	return pattern.ReplaceAllStringFunc(text, func(match string) string {
		if test(match) {
			return mask
		}
		return match
	})
}

// isRandom tells a generated id from a name: it is hexadecimal, or long with digits all through it.
func isRandom(word string) bool {
	return hexWord.MatchString(word) || (len(word) >= 16 && len(digitRun.FindAllStringIndex(word, 3)) == 3)
}

var (
	executablePath = regexp.MustCompile(`^(?:[A-Za-z]:\\.*\\|/(?:[^/\s]+/)+)`)
	clientNoise    = regexp.MustCompile(`(?i)` + strings.Join([]string{
		`\[[^\]]*\]?|<[^>]*>?|\([^)]*\)?`,                       // a state, a script's name, a platform
		`@\S+|\bon \S+$|\bip(?:-\d+){4}\S*|\bhost[:=]\S+`,       // a host
		`-[b-df-hj-np-tv-z2-9]{8,10}-[b-df-hj-np-tv-z2-9]{5}\b`, // a Kubernetes pod
		`(?:[-_/ ]v?)?\d+(?:\.\d+)+[\w.+:-]*`,                   // a version or an address
		`\b(?:pid|conn)\b[-:= ]*[\d*]+|[-_:#/ ]+v?\d+\b`,        // a process or connection
		`\.exe\b`,
	}, "|"))
)

// cleanClient gives a program's name without its version, process, host or run.
func cleanClient(client string) string {
	client = executablePath.ReplaceAllString(strings.TrimSpace(client), "")
	client = moment.ReplaceAllString(uuid.ReplaceAllString(client, ""), "")
	client = strings.ReplaceAll(maskText(clientNoise.ReplaceAllString(client, "")), mask, "")
	return strings.Trim(strings.Join(strings.Fields(client), " "), " -_:/.,#")
}
