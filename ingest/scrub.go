package ingest

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lineage/secrets"
	"github.com/downwind-data/downwind/internal/lineage/status"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/sql/shape"
	"github.com/downwind-data/downwind/internal/store"
	"github.com/downwind-data/downwind/internal/workload"
)

// Scrub redacts again what a store of format 1 holds, once. It counts the records that it deleted for being dated in the future.
func (p *Pipeline) Scrub(ctx context.Context) (future int64, err error) {
	s := &scrubber{redactor: newRedactor(p), quotes: map[string]string{}}
	return p.Store.Scrub(ctx, store.Scrubber{
		Name: secrets.Strip, Client: secrets.StripProse, Tag: s.tag, Comment: stripStrings,
		Shape: s.shape, Access: stripped, Content: s.storedContent, Quoting: s.quoting, Health: upgradeHealth,
	})
}

type scrubber struct {
	*redactor
	// quotes has what each tag and shape that changed was shown as, and is now.
	quotes   map[string]string
	replacer *strings.Replacer
}

func (s *scrubber) tag(tag string) string {
	kept := s.Tools.KeepTag(tag)
	if kept != tag {
		was, now := workload.Signature{Tag: s.Tools.Identify("", tag, "").Tag}, workload.Signature{Tag: s.Tools.Identify("", kept, "").Tag}
		s.quote(was.Tag, now.Tag)
		s.quote(was.Label(), now.Label())
	}
	return kept
}

func (s *scrubber) quote(was, now string) {
	// Anything shorter would be found where it is not meant.
	const shortest = 8
	if was != now && len(was) >= shortest {
		s.quotes[was] = cmp.Or(now, "(removed)")
	}
}

func (s *scrubber) shape(old lineage.Shape) lineage.Shape {
	d, known := dialect.ByName(old.Dialect)
	if !known || s.KeepLiterals {
		return old
	}
	now := shape.Of(old.Text, d)
	text := cmp.Or(now.Text, old.Text)
	s.quote(old.Text, text)
	return store.NewShape(old.Dialect, text, old.Cut || now.Cut)
}

func (s *scrubber) storedContent(source string, old store.Document) (store.Document, error) {
	var content lineage.Content
	if err := json.Unmarshal([]byte(old.Body), &content); err != nil {
		return old, err
	}
	return s.content(source, content)
}

func (s *scrubber) quoting(body string) string {
	if s.replacer == nil {
		var pairs []string
		longestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), strings.Compare(a, b)) }
		for _, was := range slices.SortedFunc(maps.Keys(s.quotes), longestFirst) {
			pairs = append(pairs, was, s.quotes[was])
		}
		s.replacer = strings.NewReplacer(pairs...)
	}
	return rewriteStrings(body, func(key, value string) string {
		value = s.replacer.Replace(value)
		if key == "namespace" {
			return secrets.Strip(value)
		}
		return value
	})
}

// upgradeHealth gives the notes of format 1, which have no time or file of their own, as one problem of the last attempt.
func upgradeHealth(body string) string {
	var old struct {
		status.Health
		Notes []string `json:"notes"`
	}
	if json.Unmarshal([]byte(stripStrings(body)), &old) != nil {
		return body
	}
	if len(old.Notes) > 0 {
		old.Problems = append(old.Problems, status.Problem{Kind: status.Warned, At: old.LastAttempt, Messages: old.Notes})
	}
	if old.LastError != "" {
		old.Problems = append(old.Problems, status.Problem{Kind: status.Failed, At: old.LastAttempt, Messages: []string{old.LastError}})
	}
	now, _ := json.Marshal(old.Health) // Its times were read from JSON.
	return string(now)
}
