package ingest

import (
	"strings"

	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lineage/secrets"
)

func stripStrings(body string) string { return rewriteStrings(body, stripField) }

// stripField takes the credentials out of a string of stored JSON, by its key. A key that is not known holds
// prose, so a field that a source gains later is stripped too.
func stripField(key, value string) string {
	switch key {
	case "sql", "digest":
		return value
	case "namespace", "warehouse", "name", "object", "to", "location", "scope", "listed", "keys":
		return secrets.Strip(value)
	case "url":
		return secrets.StripLink(value)
	}
	// A schema's comments have been taken out, and in the rest "password = 3" numbers a field.
	if strings.HasPrefix(key, lineage.SubjectProperty) {
		return value
	}
	return secrets.StripProse(value)
}

// rewriteStrings changes the string values of some JSON, and no other byte of it. Each comes with the key before it.
// Those that have no space and no punctuation of an address or a setting, as most names, are passed over.
func rewriteStrings(body string, rewrite func(key, value string) string) string {
	var out strings.Builder
	// unchanged is the last string that was left as it is. A document repeats its namespace for each column.
	var key string
	var unchanged [2]string
	copied := 0
	for start := strings.IndexByte(body, '"'); start >= 0; {
		end, suspect, escaped := start+1, false, false
		for ; end < len(body) && body[end] != '"'; end++ {
			switch body[end] {
			case '\\':
				end, escaped = end+1, true
			case '@', '?', ';', '=', ':', ' ':
				suspect = true
			}
		}
		if end >= len(body) {
			break
		}
		value := body[start+1 : end]
		end++
		if strings.HasPrefix(body[end:], ":") {
			key = value
		} else if suspect && (!escaped || unescape(body[start:end], &value)) && unchanged != [2]string{key, value} {
			if now := rewrite(key, value); now == value {
				unchanged = [2]string{key, value}
			} else {
				quoted, _ := json.Marshal(now) // Strings always encode.
				out.WriteString(body[copied:start])
				out.Write(quoted)
				copied = end
			}
		}
		start = strings.IndexByte(body[end:], '"')
		if start >= 0 {
			start += end
		}
	}
	if copied == 0 {
		return body
	}
	return out.String() + body[copied:]
}

// unescape has a variable of its own to decode into, so that the strings with no escape take no memory.
func unescape(quoted string, value *string) bool {
	var text string
	err := json.Unmarshal([]byte(quoted), &text)
	*value = text
	return err == nil
}
