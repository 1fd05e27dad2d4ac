package render

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/downwind-data/downwind/internal/auth"
)

// tokenItem leaves out the hash.
type tokenItem struct {
	Name      string     `json:"name"`
	Scopes    []string   `json:"scopes"`
	CreatedAt *time.Time `json:"createdAt"`
	ExpiresAt *time.Time `json:"expiresAt"`
	Expired   bool       `json:"expired"`
	KeptIn    string     `json:"keptIn"`
}

func tokenItems(tokens []auth.Token, keptIn string) []tokenItem {
	known := func(at time.Time) *time.Time {
		if at.IsZero() {
			return nil
		}
		return new(at.UTC())
	}
	return each(tokens, func(t auth.Token) tokenItem {
		return tokenItem{t.Name, each(t.Scopes, func(s auth.Scope) string { return string(s) }), known(t.Created), known(t.Expires), t.Expired(), keptIn}
	})
}

// Tokens is the view of who can be let in. An item is one token.
func Tokens(stored, configured []auth.Token) View {
	all := append([]tokenItem{}, slices.Concat(tokenItems(stored, "store"), tokenItems(configured, "configuration"))...)
	when := func(at *time.Time, spell func(time.Time) string, otherwise string) string {
		if at == nil {
			return otherwise
		}
		return spell(*at)
	}
	return View{
		value: map[string]any{"tokens": all},
		sections: func() []section {
			if len(all) == 0 {
				return []section{{lines: []string{"There is no token. Make one with `downwind token create`."}}}
			}
			return []section{{heading: titled("Tokens", len(all)), header: []string{"Name", "Scopes", "Created (UTC)", "Expires (UTC)", "Kept in"},
				rows: each(all, func(t tokenItem) row {
					expires := when(t.ExpiresAt, minute, "never")
					if t.Expired {
						expires += " (expired)"
					}
					return row{cells: []string{t.Name, strings.Join(t.Scopes, ", "), when(t.CreatedAt, minute, ""), expires, t.KeptIn}}
				})}}
		},
		records: func() [][]string {
			return append([][]string{{"name", "scopes", "createdAt", "expiresAt", "expired", "keptIn"}}, each(all, func(t tokenItem) []string {
				return []string{t.Name, cell(t.Scopes), when(t.CreatedAt, instant, ""), when(t.ExpiresAt, instant, ""), strconv.FormatBool(t.Expired), t.KeptIn}
			})...)
		},
	}
}
