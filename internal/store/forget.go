package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

type Selection struct {
	// Warehouse reports whether a namespace, as it is spelled, is the one.
	Warehouse func(namespace string) bool
	// Kind reports whether a kind of record is picked. It is nil when all are.
	Kind func(source string) bool
	// Shared lists the kinds of record that name warehouses and belong to none, as an OpenLineage event does.
	// One is picked for naming the warehouse only if Kind picks it.
	Shared []string
	// Span has the ends of lineage.AllTime where none was given.
	Span lineage.Span
	// Principal, if any, matches in any case.
	Principal string
}

func (s *Selection) timed() bool {
	return !s.Span.From.Equal(lineage.AllTime.From) || !s.Span.To.Equal(lineage.AllTime.To)
}

func (s *Selection) picks(source string) bool { return s.Kind == nil || s.Kind(source) }

// whole reports whether all of the warehouse's logs are picked.
func (s *Selection) whole() bool { return s.Kind == nil && s.Principal == "" && !s.timed() }

// Forgotten describes the evidence that a Selection picks.
type Forgotten struct {
	Records []Records `json:"records"`
	// Spared are those that name the warehouse, and are left because their kind is shared and was not asked for.
	Spared []Records `json:"spared,omitempty"`
	// Withdrawn is the span whose logs no longer count as whole.
	Withdrawn *lineage.Span `json:"withdrawn,omitempty"`
	// Reports counts the kept reports that may show the evidence, and go with it.
	Reports int64 `json:"reports"`
}

// Records sums up the records of one kind. First and Last are nil if they have no time of their own.
type Records struct {
	Kind  string     `json:"kind"`
	Count int64      `json:"count"`
	First *time.Time `json:"first,omitempty"`
	Last  *time.Time `json:"last,omitempty"`
}

// Mentions reports whether any evidence spells a namespace in just this way.
func (s *Store) Mentions(ctx context.Context, namespace string) (found bool, err error) {
	err = s.db.QueryRowContext(ctx, "SELECT EXISTS (FROM traits WHERE warehouse = ?)", text(namespace)).Scan(&found)
	if err == nil && !found {
		err = s.db.QueryRowContext(ctx, "SELECT EXISTS (FROM contents WHERE contains(body, ?))", `"`+text(namespace)+`"`).Scan(&found)
	}
	return found, err
}

// WouldForget says what Forget would delete, and changes nothing.
func (s *Store) WouldForget(ctx context.Context, selection Selection) (Forgotten, error) {
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return Forgotten{}, err
	}
	defer conn.Close()
	f := forgetting{tx: tx{ctx, conn}, Selection: selection}
	if err := f.exec("BEGIN"); err != nil {
		return Forgotten{}, err
	}
	err = f.find()
	// Rolling back drops the temporary tables.
	return f.Forgotten, errors.Join(err, tx{context.WithoutCancel(ctx), conn}.exec("ROLLBACK"))
}

// Forget deletes evidence from every file of the store, and adds what note gives to the journal, all or none.
// No log may be part read meanwhile. Derived data goes too, so whatever was built from it must be built anew.
func (s *Store) Forget(ctx context.Context, selection Selection, note func(Forgotten) ([]lineage.Entry, error)) (Forgotten, error) {
	f := forgetting{Selection: selection}
	err := s.rewrite(ctx, func(t tx, revision int64) error {
		f.tx = t
		if err := f.find(); err != nil {
			return err
		}
		if err := f.erase(revision); err != nil {
			return err
		}
		entries, err := note(f.Forgotten)
		if err != nil {
			return err
		}
		return t.record(revision, entries)
	})
	if err != nil {
		return Forgotten{}, fmt.Errorf("forget: %w", err)
	}
	return f.Forgotten, nil
}

// forgetting lists what is to go in temporary tables. They hold no rowid, since a checkpoint may move the rows.
type forgetting struct {
	tx
	Selection
	Forgotten
	// spellings are the warehouse's among executions and sessions.
	spellings []string
	// outdated are the contents on coverage that go, and remains declares what is left of them.
	outdated []uint64
	remains  Batch
}

func (f *forgetting) find() error {
	f.Records = []Records{}
	return inTurn(f.findExecutions, f.findSessions, f.findDeclarations, f.findCoverage, f.findReports)
}

// distinct gives those of a query's texts that pass a test. The list is never nil, which DuckDB would take for NULL.
func (f *forgetting) distinct(query string, test func(string) bool) ([]string, error) {
	all, err := collect(f.ctx, f.conn, itself[string], query)
	return append([]string{}, lists.Filter(all, test)...), err
}

func (f *forgetting) sum(query string, args ...any) ([]Records, error) {
	return collect(f.ctx, f.conn, func(r *Records) []any { return []any{&r.Kind, &r.Count, &r.First, &r.Last} }, query, args...)
}

// findExecutions takes every record of an execution together, since only some may name its principal.
func (f *forgetting) findExecutions() (err error) {
	f.spellings, err = f.distinct("SELECT warehouse FROM traits UNION SELECT warehouse FROM sessions", f.Warehouse)
	if err != nil {
		return err
	}
	sources, err := f.distinct("SELECT DISTINCT source FROM traits", f.picks)
	if err != nil {
		return err
	}
	// A record with a wrong time may be dated before 1970, where all time starts.
	err = f.exec(`
		CREATE OR REPLACE TEMP TABLE doomed AS
		WITH ours AS NOT MATERIALIZED (FROM executions JOIN (FROM traits WHERE warehouse IN (SELECT unnest($1::VARCHAR[]))) ON number = traits)
		SELECT reference, traits, source, started, session FROM ours WHERE source IN (SELECT unnest($2::VARCHAR[])) AND reference IN (
			SELECT reference FROM ours WHERE (started >= $3 OR $4) AND started < $5 AND ($6 = '' OR lower(principal) = lower($6)))`,
		f.spellings, sources, f.Span.From.UTC(), f.Span.From.Equal(lineage.AllTime.From), f.Span.To.UTC(), text(f.Principal))
	if err != nil {
		return err
	}
	logs, err := f.sum("SELECT source, count(*), min(started), max(started) FROM doomed GROUP BY source ORDER BY source")
	f.Records = append(f.Records, logs...)
	switch {
	case f.Principal != "" && len(logs) > 0:
		// The logs lack something only while that principal was active.
		span := lineage.Span{From: *logs[0].First, To: *logs[0].Last}
		for _, r := range logs {
			span = lineage.Span{From: earliest(span.From, *r.First), To: latest(span.To, r.Last.Add(time.Microsecond))}
		}
		f.Withdrawn = &span
	case len(logs) > 0, f.Principal == "" && f.Kind == nil:
		f.Withdrawn = &f.Span
	}
	return err
}

func earliest(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// findSessions takes those that lose all their executions. One whose executions have yet to come goes only with everything.
func (f *forgetting) findSessions() error {
	err := f.exec(`
		CREATE OR REPLACE TEMP TABLE doomed_sessions AS
		SELECT record FROM sessions WHERE warehouse IN (SELECT unnest($1::VARCHAR[])) AND ($2 OR session IN (
			SELECT session FROM doomed EXCEPT
			SELECT session FROM executions ANTI JOIN doomed USING (reference, traits) WHERE warehouse IN (SELECT unnest($1::VARCHAR[]))))`,
		f.spellings, f.whole())
	if err != nil {
		return err
	}
	sessions, err := f.sum("SELECT 'sessions', count(*), NULL::TIMESTAMP, NULL::TIMESTAMP FROM doomed_sessions HAVING count(*) > 0")
	f.Records = append(f.Records, sessions...)
	return err
}

// findReports takes those that were made after the first record that goes, and name the warehouse and any principal.
func (f *forgetting) findReports() error {
	if len(f.Records) == 0 {
		return stageList[string](f.tx, "doomed_reports", "VARCHAR", nil)
	}
	since := lineage.AllTime.To
	for _, r := range f.Records {
		if r.First != nil {
			since = earliest(since, *r.First)
		} else if r.Kind != "sessions" {
			since = lineage.AllTime.From
		}
	}
	principal, _ := json.Marshal(f.Principal) // Strings always encode.
	var ids []string
	var id, body string
	err := each(f.ctx, f.conn, `SELECT id, body FROM reports WHERE due > $1 AND ($2 = '""' OR contains(lower(body), lower($2)))`,
		[]any{since.UTC(), string(principal)}, []any{&id, &body}, func() {
			if f.namesWarehouse(body) {
				ids = append(ids, id)
			}
		})
	if err != nil {
		return err
	}
	f.Reports = int64(len(ids))
	return stageList(f.tx, "doomed_reports", "VARCHAR", ids)
}

func (f *forgetting) erase(revision int64) error {
	// A file that was part read must be read anew.
	err := f.exec(`
		DELETE FROM executions e WHERE EXISTS (FROM doomed d WHERE d.reference = e.reference AND d.traits = e.traits);
		DELETE FROM sessions WHERE record IN (FROM doomed_sessions);
		DELETE FROM declarations WHERE record IN (SELECT record FROM doomed_declarations);
		INSERT INTO meta SELECT 'forgotten_report', max(due)::VARCHAR FROM reports WHERE id IN (FROM doomed_reports) HAVING count(*) > 0;
		DELETE FROM reports WHERE id IN (FROM doomed_reports);
		DELETE FROM deliveries WHERE report IN (FROM doomed_reports);
		DELETE FROM sources WHERE starts_with(name, '` + ResumePrefix + `')`)
	if err != nil {
		return err
	}
	if err := f.replaceContents(revision, f.outdated, &f.remains); err != nil {
		return err
	}
	return f.exec(deleteUnused)
}
