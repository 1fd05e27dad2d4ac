package derive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-json"
	"github.com/zeebo/xxh3"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/store"
	"github.com/downwind-data/downwind/internal/workload"
)

// catchUp reads what has changed since the evidence's revision, up to a roll-up.
func (e *evidence) catchUp(ctx context.Context, st *store.Store, rolled store.Rolled) error {
	after := e.revision
	e.revision = rolled.Revision
	e.forgetDays(rolled.Days)
	words := newVocabulary()
	if err := st.Load(ctx, after, rolled, func(news *store.News) error { return e.absorb(news, words) }); err != nil {
		return err
	}
	for _, r := range e.records {
		if r.edited == e.revision {
			r.days = trimmed(r.days)
			slices.SortFunc(r.days, func(a, b impact.DayCount) int { return cmp.Compare(a.Earliest, b.Earliest) })
		}
	}
	return nil
}

func (e *evidence) absorb(news *store.News, words *vocabulary) error {
	e.journal = append(slices.Clip(e.journal), news.Journal...)
	for _, shape := range news.Shapes {
		shape.Dialect = words.of(shape.Dialect)
		e.shapes[shape.ID] = shape
	}
	err := cmp.Or(decodeInto(e.accesses, news.Accesses, words), decodeInto(e.sessionStates, news.SessionStates, words),
		e.addContents(news.Contents, words), e.addDeclarations(news.Declarations, words), e.addActivities(news.Activities, words),
		e.addDays(news.Days))
	e.noteLatest(news.Latest)
	return err
}

func decodeInto[T any](into map[uint64]*T, documents []store.Document, words *vocabulary) error {
	values, errs := make([]T, len(documents)), make([]error, len(documents))
	inParallel(len(documents), func(i int) {
		if err := json.Unmarshal([]byte(documents[i].Body), &values[i]); err != nil {
			errs[i] = fmt.Errorf("stored document %d: %w", documents[i].ID, err)
		}
		words.share(&values[i])
	})
	for i, document := range documents {
		into[document.ID] = &values[i]
	}
	return errors.Join(errs...)
}

func (e *evidence) addContents(documents []store.Document, words *vocabulary) error {
	if err := decodeInto(e.contents, documents, words); err != nil {
		return err
	}
	for _, document := range documents {
		c := e.contents[document.ID]
		c.id, c.order = document.ID, hashWithoutDigests(document.Body)
	}
	return nil
}

// hashWithoutDigests leaves out the one part of a content that differs between stores.
func hashWithoutDigests(body string) uint64 {
	var h xxh3.Hasher
	for found := true; found; {
		var before string
		before, body, found = strings.Cut(body, `"digest":"`)
		_, _ = h.WriteString(before)
		_, body, _ = strings.Cut(body, `"`)
	}
	return h.Sum64()
}

func (e *evidence) addDeclarations(declared []store.Declared, words *vocabulary) error {
	for _, d := range declared {
		content := e.contents[d.Content]
		if content == nil {
			return fmt.Errorf("the store lacks content %d, which a declaration names", d.Content)
		}
		e.declarations = append(e.declarations, declaration{content, words.of(d.Source), impact.Instant(d.At), d.Undated, d.RunID, d.RunState})
	}
	return nil
}

func (e *evidence) addActivities(activities []store.Activity, words *vocabulary) error {
	for _, a := range activities {
		words.share(&a)
		signature := e.signatures[a.Signature]
		if signature == nil {
			signature = &workload.Signature{}
			if err := json.Unmarshal([]byte(a.Signature), signature); err != nil {
				return fmt.Errorf("stored signature: %w", err)
			}
			e.signatures[a.Signature] = signature
		}
		if e.records[a.ID] == nil {
			e.records[a.ID] = &record{Activity: a, signature: signature}
		}
	}
	return nil
}

// forgetDays takes out the counts of the days that were rolled up again, which are in order.
func (e *evidence) forgetDays(stale []store.Day) {
	if len(stale) == 0 {
		return
	}
	isStale := func(d impact.DayCount) bool {
		_, found := slices.BinarySearch(stale, store.Day(d.Earliest.Day()))
		return found
	}
	for _, r := range e.records {
		if len(r.days) > 0 && store.Day(r.lastRun().Day()) >= stale[0] && slices.ContainsFunc(r.days, isStale) {
			r.days, r.edited = slices.DeleteFunc(slices.Clone(r.days), isStale), e.revision
			if isStale(impact.DayCount{Earliest: impact.Instant(r.latest.At)}) {
				r.latest = store.Run{}
			}
		}
	}
}

func (e *evidence) addDays(counts []store.DayCount) error {
	for _, count := range counts {
		r := e.records[count.Activity]
		if r == nil {
			return fmt.Errorf("the store lacks activity %d, which a day names", count.Activity)
		}
		if r.edited != e.revision {
			r.days, r.edited = slices.Clip(r.days), e.revision
		}
		r.days = append(r.days, dayCount(count))
	}
	return nil
}
