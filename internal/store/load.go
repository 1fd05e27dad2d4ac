package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
)

// Activity is the executions that differ only in their time, id, session and literals.
type Activity struct {
	ID                uint64
	Warehouse, Source string
	Principal, Role   string
	// Signature is what Recipe.Signature gave.
	Signature        string
	Claims           []Claim
	Database, Schema string
	// SessionState and Shape are 0 where there is none.
	SessionState, Shape      uint64
	Accesses                 []uint64
	Failed, Wrapper, Sampled bool
}

// Claim is a run's word that its consumer sent a statement to the warehouse named in Source.
type Claim struct {
	Consumer lineage.ConsumerName
	Source   string
}

// DayCount sums up one activity's executions on one day. Times are microseconds from 1970.
type DayCount struct {
	Day              Day
	Activity         uint64
	Runs             int64
	Earliest, Latest int64
}

// Declared is a stored declaration.
type Declared struct {
	Content uint64
	Source  string
	// At, in microseconds from 1970, is when it was stored if it is Undated.
	At       int64
	Undated  bool
	RunID    string
	RunState lineage.RunState
}

// News is what a graph is built from, or the part of it that a reader does not have yet.
type News struct {
	Shapes                            []Shape
	Accesses, Contents, SessionStates []Document
	Declarations                      []Declared
	Activities                        []Activity
	Journal                           lineage.Journal
	// Days holds every count of the days that changed.
	Days []DayCount
	// Latest holds each activity's newest execution on those days.
	Latest []Run
}

// Load reads what changed after the revision `after`, up to a roll-up. With 0, it reads everything.
func (s *Store) Load(ctx context.Context, after int64, rolled Rolled) (*News, error) {
	const recent = " WHERE revision > $1 AND revision <= $2"
	var news News
	var errs [9]error
	upTo := rolled.Revision
	document := func(d *Document) []any { return []any{&d.ID, &d.Body} }
	news.Shapes, errs[0] = collect(ctx, s.db, shapeFields, "SELECT id, dialect, text, cut FROM shapes"+recent, after, upTo)
	news.Accesses, errs[1] = collect(ctx, s.db, document, "SELECT id, body FROM accesses"+recent, after, upTo)
	news.Contents, errs[2] = collect(ctx, s.db, document, "SELECT id, body FROM contents"+recent, after, upTo)
	news.SessionStates, errs[3] = collect(ctx, s.db, document, "SELECT id, body FROM derived.session_states"+recent, after, upTo)
	news.Declarations, errs[4] = collect(ctx, s.db,
		func(d *Declared) []any { return []any{&d.Content, &d.Source, &d.At, &d.Undated, &d.RunID, &d.RunState} },
		`SELECT content, source, epoch_us(declared), undated_subject IS NOT NULL, coalesce(run_id, ''), coalesce(run_state, '')
		FROM declarations`+recent, after, upTo)
	news.Activities, errs[5] = s.activities(ctx, recent, after, upTo)
	news.Days, errs[6] = s.days(ctx, after == 0, rolled.Days)
	news.Journal, errs[7] = s.journal(ctx, recent, after, upTo)
	news.Latest, errs[8] = s.latestRuns(ctx, after == 0, rolled.Days)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, fmt.Errorf("read the store: %w", err)
	}
	return &news, nil
}

func shapeFields(s *Shape) []any { return []any{&s.ID, &s.Dialect, &s.Text, &s.Cut} }

func dayFields(d *DayCount) []any { return []any{&d.Day, &d.Activity, &d.Runs, &d.Earliest, &d.Latest} }

func (s *Store) activities(ctx context.Context, where string, args ...any) ([]Activity, error) {
	var all []Activity
	var a Activity
	var claims, accesses string
	fields := []any{&a.ID, &a.Warehouse, &a.Source, &a.Principal, &a.Role, &a.Signature, &claims, &a.Database, &a.Schema,
		&a.SessionState, &a.Shape, &accesses, &a.Failed, &a.Wrapper, &a.Sampled}
	err := each(ctx, s.db, "SELECT id, "+activityColumns+" FROM derived.activities"+where, args, fields, func() (err error) {
		a.Claims = parseClaims(claims)
		a.Accesses, err = parseIDs(accesses)
		all = append(all, a)
		return err
	})
	return all, err
}

func (s *Store) days(ctx context.Context, all bool, days []Day) ([]DayCount, error) {
	query := "SELECT day - DATE '1970-01-01' AS number, activity, runs, epoch_us(earliest), epoch_us(latest) FROM derived.days"
	if all {
		return collect(ctx, s.db, dayFields, query)
	}
	if len(days) == 0 {
		return nil, nil
	}
	numbers := make([]int32, len(days))
	for i, day := range days {
		numbers[i] = int32(day)
	}
	return collect(ctx, s.db, dayFields, query+" WHERE number IN (SELECT unnest(?::INTEGER[]))", numbers)
}

func parseIDs(list string) ([]uint64, error) {
	var ids []uint64
	for field := range strings.FieldsSeq(list) {
		id, err := strconv.ParseUint(field, 10, 64)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// parseClaims splits at ASCII's record and unit separators. A name that holds one claims nothing.
func parseClaims(list string) []Claim {
	if list == "" {
		return nil
	}
	var claims []Claim
	for claim := range strings.SplitSeq(list, "\x1e") {
		if fields := strings.Split(claim, "\x1f"); len(fields) == 3 {
			claims = append(claims, Claim{lineage.ConsumerName{Namespace: fields[0], Name: fields[1]}, fields[2]})
		}
	}
	return claims
}
