// Package secrets takes credentials out of names and prose, and makes the digests that stand for removed literals.
// Each function leaves its own result as it is.
package secrets

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// longestUser bounds the search for the end of a user and password, which may be a long token.
const longestUser = 4 << 10

var (
	// user ends at the last @, since a password that is not escaped may hold any character.
	user = regexp.MustCompile(`(?s)^(?:[^/?;#@:]*:.*|[^/?;#]*)@`)
	port = regexp.MustCompile(`^(?:\[[^\]]*\]|[^/?;#@:]*):\d+(?:[/?;#,]|$)`)
	// Azure's file systems put a container where others put a user.
	azure, container = regexp.MustCompile(`(?i)(?:abfs|wasb)s?$`), regexp.MustCompile(`^[\w$-]+@`)
	oracle           = regexp.MustCompile(`(?is)(oracle:(?:thin|oci8?):).*@`)
	// bareUser is in an address with no scheme. Only what follows the host tells it from an email address in a path.
	bareUser = regexp.MustCompile(`(^|://)[\w.$-]+[:/][^\s/]\S*@((?://)?[\w.-]+(?::\d+|\())`)
	query    = regexp.MustCompile(`\?[\w.%\[\]-]+=`)
	// placing matches the properties of a JDBC address that say which database it is.
	placing = regexp.MustCompile(`(?i)^(?:database|instance|server)(?:name)?=[\w.$-]*$`)
	// pageNumber matches the parameters by which some sites tell their pages apart.
	pageNumber = regexp.MustCompile(`(?i)^(?:\w*id|o)=\d+$`)

	secretKey  = `(?:passw(?:or)?d|pwd|passphrase|secret|token|\bsig|signature|credentials?|authorization|(?:api|access|account|private|encryption|master|secret)[_.-]?key(?:[_.-]?id)?)`
	secretPair = regexp.MustCompile(`(?is)(` + secretKey + `(?: ?=>? ?|["']\s*:\s*)|(?:passw(?:or)?d|authorization): ?)` +
		`(?:"[^"]*"?|'[^']*'?|\{[^}]*\}?|(?:bearer |basic )?[^\s;])[^\s;]*|(\bbearer )[\w.~+/=-]*\d[\w.~+/=-]*`)
	word = regexp.MustCompile(`\S+`)
)

// Strip gives a name or an address without its user, password, query string and connection properties.
func Strip(name string) string {
	if isPlain(name) {
		return name
	}
	return withoutPairs(strip(name, false))
}

// StripLink is Strip for the address of a page, which keeps a parameter such as id=5.
func StripLink(link string) string { return withoutPairs(strip(link, true)) }

// StripProse strips each address in a text, and blanks whatever is given as a password, token or key.
func StripProse(text string) string {
	if isPlain(text) {
		return text
	}
	if strings.ContainsAny(text, "@?;#") {
		text = word.ReplaceAllStringFunc(text, func(w string) string { return strip(w, true) })
	}
	return withoutPairs(text)
}

var marks = [256]bool{'@': true, '?': true, ';': true, '=': true, ':': true, ' ': true}

// isPlain reports in one pass that a text has no mark of an address or a setting. Each row of a log has several such.
func isPlain(text string) bool {
	for i := range len(text) {
		if marks[text[i]] {
			return false
		}
	}
	return true
}

func strip(name string, isLink bool) string {
	if !strings.ContainsAny(name, "@?;") {
		return name
	}
	name = withoutUser(name)
	scheme := strings.Index(name, "://")
	isAddress := scheme >= 0 || strings.HasPrefix(name, "jdbc:")
	base, parameters, hasQuery := strings.Cut(name, "?")
	if at := query.FindStringIndex(name); !isAddress && at != nil {
		return name[:at[0]]
	} else if !isAddress {
		return name
	}
	if start := max(scheme, 0); strings.Contains(base[min(start, len(base)):], ";") {
		properties := strings.Split(base[start:], ";")
		base = base[:start] + properties[0] + keep(";", ";", properties[1:], placing)
	}
	if !hasQuery || !strings.HasSuffix(strings.TrimSuffix(name[:max(scheme, 0)], "s"), "http") {
		return base
	}
	parameters, fragment, hasFragment := strings.Cut(parameters, "#")
	if isLink {
		base += keep("?", "&", strings.Split(parameters, "&"), pageNumber)
	}
	if fragment, _, _ = strings.Cut(fragment, "?"); hasFragment && strings.Contains(fragment, "/") {
		base += "#" + fragment
	}
	return base
}

func keep(opener, separator string, parts []string, wanted *regexp.Regexp) (kept string) {
	for _, part := range parts {
		if wanted.MatchString(part) {
			kept, opener = kept+opener+part, separator
		}
	}
	return kept
}

func withoutUser(name string) string {
	if !strings.Contains(name, "@") {
		return name
	}
	if oracle.MatchString(name) {
		return oracle.ReplaceAllString(name, "$1@")
	}
	// One address may hold another.
	var kept strings.Builder
	for scheme, rest, ok := strings.Cut(name, "://"); ok; scheme, rest, ok = strings.Cut(name, "://") {
		kept.WriteString(scheme + "://")
		start := rest[:min(len(rest), longestUser)]
		name = rest
		if !port.MatchString(start) && (!azure.MatchString(scheme) || !container.MatchString(start)) {
			name = rest[len(user.FindString(start)):]
		}
	}
	return bareUser.ReplaceAllString(kept.String()+name, "$1$2")
}

func withoutPairs(text string) string {
	if !hasWord(text) || !strings.ContainsAny(text, "=: ") || !mayHoldPair(strings.ToLower(text)) {
		return text
	}
	return secretPair.ReplaceAllString(text, "$1$2*")
}

// hasWord looks for three letters in a row, as each key has and few ids do.
func hasWord(text string) bool {
	const shortestKey = 3
	letters := 0
	for i := 0; i < len(text) && letters < shortestKey; i++ {
		letters++
		if text[i] < 'A' {
			letters = 0
		}
	}
	return letters == shortestKey
}

// mayHoldPair spares nearly every text the pattern, which is a hundred times slower.
func mayHoldPair(lower string) bool {
	parts := []string{"pass", "pwd", "secret", "token", "sig", "credential", "authorization", "key", "bearer"}
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(lower, part) })
}

// Sum stands for some literals, and is 0 for none. Without the key, it cannot be matched against guesses.
func Sum(key, literals []byte) uint64 {
	if len(literals) == 0 {
		return 0
	}
	mac := hmac.New(sha256.New, key)
	mac.Write(literals)
	return binary.LittleEndian.Uint64(mac.Sum(nil))
}

// Digest is Sum as text, and is empty for no literals.
func Digest(key, literals []byte) string {
	if len(literals) == 0 {
		return ""
	}
	return strconv.FormatUint(Sum(key, literals), 16)
}
