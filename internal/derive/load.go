package derive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/zeebo/xxh3"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/session"
	"github.com/downwind-data/downwind/internal/derive/stages"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/store"
	"github.com/downwind-data/downwind/internal/workload"
)

// loaded is the stages, with the decoded evidence that they have been given as of a revision. Nothing that it has given out
// ever changes: an activity whose days change is a new value.
type loaded struct {
	*stages.Stages
	revision   int64
	contents   map[uint64]*evidence.Content
	signatures map[string]*workload.Signature
	// activities has those too whose executions have all been regrouped into others.
	activities map[uint64]*evidence.Activity
}

func newLoaded(s *stages.Stages) *loaded {
	s.Logs.Shapes, s.Logs.Accesses = map[uint64]*evidence.Shape{}, map[uint64]*lineage.Access{}
	return &loaded{Stages: s, contents: map[uint64]*evidence.Content{}, signatures: map[string]*workload.Signature{},
		activities: map[uint64]*evidence.Activity{}}
}

// catchUp reads what has changed since the last revision, up to a roll-up.
func (l *loaded) catchUp(ctx context.Context, st *store.Store, rolled store.RollupResult) (stages.News, error) {
	next := loading{loaded: l, news: &stages.News{}, words: newInterner(), drafts: map[uint64]*evidence.Activity{}}
	if err := st.Load(ctx, l.revision, rolled, next.add); err != nil {
		return stages.News{}, err
	}
	l.revision, next.news.Activities = rolled.Revision, l.replaceActivities(next.drafts)
	return *next.news, nil
}

// loading is one catching up.
type loading struct {
	*loaded
	news  *stages.News
	words *interner
	// drafts are copies of the activities that it has touched, which it may still change.
	drafts map[uint64]*evidence.Activity
}

func (l loading) add(part *store.Changes) error {
	l.news.Journal = append(l.news.Journal, part.Journal...)
	l.addShapes(part.Shapes)
	states := map[uint64]*session.State{}
	err := cmp.Or(decodeInto(l.Logs.Accesses, part.Accesses, l.finishAccess), decodeInto(states, part.SessionStates, l.finishState),
		decodeInto(l.contents, part.Contents, l.finishContent), l.addDeclarations(part.Declarations), l.addActivities(part.Activities), l.addDays(part.Days))
	l.Logs.Sessions.Add(states)
	for _, run := range part.Latest {
		if a := l.drafts[run.Activity]; a != nil && len(a.Days) > 0 && a.LastRun() == impact.Instant(run.At) {
			a.LastReference = run.Reference
		}
	}
	return err
}

func (l loading) addShapes(stored []lineage.Shape) {
	stored = lists.Filter(stored, func(shape lineage.Shape) bool { return l.Logs.Shapes[shape.ID] == nil })
	shapes := make([]evidence.Shape, len(stored))
	lists.InParallel(stored, func(i int, shape lineage.Shape) {
		shape.Dialect = l.words.of(shape.Dialect)
		shapes[i] = evidence.NewShape(shape)
	})
	for i := range shapes {
		l.Logs.Shapes[shapes[i].ID] = &shapes[i]
	}
}

// decodeInto calls finish for each new value, on every core.
func decodeInto[T any](into map[uint64]*T, documents []store.Document, finish func(*T, store.Document)) error {
	documents = lists.Filter(documents, func(document store.Document) bool { return into[document.ID] == nil })
	values, errs := make([]T, len(documents)), make([]error, len(documents))
	lists.InParallel(documents, func(i int, document store.Document) {
		if err := json.Unmarshal([]byte(document.Body), &values[i]); err != nil {
			errs[i] = fmt.Errorf("stored document %d: %w", document.ID, err)
		}
		finish(&values[i], document)
	})
	for i, document := range documents {
		into[document.ID] = &values[i]
	}
	return errors.Join(errs...)
}

func (l loading) finishAccess(access *lineage.Access, _ store.Document) {
	l.words.share(access)
	access.Base = keyed.Shared(access.Base, access.Direct)
}

func (l loading) finishState(state *session.State, _ store.Document) { l.words.share(state) }

func (l loading) finishContent(content *evidence.Content, document store.Document) {
	content.Identify(document.ID, keyed.Key(hashWithoutDigests(document.Body)))
	l.words.share(content)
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

func (l loading) addDeclarations(declared []store.Declared) error {
	for _, d := range declared {
		content := l.contents[d.Content]
		if content == nil {
			return fmt.Errorf("the store lacks content %d, which a declaration names", d.Content)
		}
		l.news.Declarations = append(l.news.Declarations, &evidence.Declaration{Content: content, Source: l.words.of(d.Source), At: impact.Instant(d.At),
			Undated: d.Undated, RunID: d.RunID, RunState: d.RunState})
	}
	return nil
}

var noText = &evidence.Shape{}

func (l loading) addActivities(activities []lineage.Activity) error {
	for _, a := range activities {
		l.words.share(&a)
		if l.signatures[a.Signature] == nil {
			l.signatures[a.Signature] = &workload.Signature{}
			if err := json.Unmarshal([]byte(a.Signature), l.signatures[a.Signature]); err != nil {
				return fmt.Errorf("stored signature: %w", err)
			}
		}
		if l.activities[a.ID] == nil {
			l.activities[a.ID] = &evidence.Activity{Activity: a, SQL: cmp.Or(l.Logs.Shapes[a.Shape], noText), Sender: l.signatures[a.Signature]}
		}
	}
	return nil
}

func (l loading) addDays(counts []store.DayCount) error {
	for _, count := range counts {
		a := l.draft(count.Activity)
		if a == nil {
			return fmt.Errorf("the store lacks activity %d, which a day names", count.Activity)
		}
		setDay(a, count)
	}
	return nil
}

func (l loading) draft(id uint64) *evidence.Activity {
	draft := l.drafts[id]
	if draft == nil && l.activities[id] != nil {
		draft = new(*l.activities[id])
		draft.Days = append(make([]impact.DayCount, 0, len(draft.Days)+1), draft.Days...)
		l.drafts[id] = draft
	}
	return draft
}

// setDay puts a count in place of any for the same day. One of no runs leaves none.
func setDay(a *evidence.Activity, count store.DayCount) {
	from, found := slices.BinarySearchFunc(a.Days, impact.Instant(count.Earliest).Day(), func(d impact.DayCount, day int32) int {
		return cmp.Compare(d.Earliest.Day(), day)
	})
	to := from
	if found {
		to++
	}
	if to == len(a.Days) && (found || count.Runs > 0) {
		a.LastReference = ""
	}
	if count.Runs == 0 {
		a.Days = slices.Delete(a.Days, from, to)
	} else {
		a.Days = slices.Replace(a.Days, from, to, dayCount(count))
	}
}

// replaceActivities takes the drafts that differ from what they were copied from, and gives them as news.
func (l *loaded) replaceActivities(drafts map[uint64]*evidence.Activity) map[keyed.Key]*evidence.Activity {
	changed := map[keyed.Key]*evidence.Activity{}
	for id, a := range drafts {
		if old := l.activities[id]; a.LastReference == old.LastReference && slices.Equal(a.Days, old.Days) {
			continue
		}
		a.Days = lists.Trimmed(a.Days)
		l.activities[id], changed[a.Key()] = a, a
		if len(a.Days) == 0 {
			changed[a.Key()] = nil
		}
	}
	return changed
}
