package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/downwind-data/downwind/internal/lineage"
)

// DayCount sums up one activity's executions on one day. Times are microseconds from 1970.
type DayCount struct {
	Activity         uint64
	Runs             int64
	Earliest, Latest int64
}

type Declared struct {
	Content uint64
	Source  string
	// At, in microseconds from 1970, is when it was stored if it is Undated.
	At       int64
	Undated  bool
	RunID    string
	RunState lineage.RunState
}

type Changes struct {
	// Shapes and Accesses are those that activities use. An access may come again.
	Shapes                            []lineage.Shape
	Accesses, Contents, SessionStates []Document
	Declarations                      []Declared
	Activities                        []lineage.Activity
	Journal                           lineage.Journal
	// Days replace any earlier count of the same day. One with no runs takes it away.
	Days []DayCount
	// Latest holds activities' newest executions on those days.
	Latest []Run
}

// The rows to read at once, since DuckDB holds the whole of a result. A content can be as large as an event.
const (
	pageRows    = 64 << 10
	contentRows = 1 << 10
)

// Load reads what changed after the revision `after`, up to the latest roll-up. With 0, it reads everything.
// It comes in parts, in the order of Changes' fields, so each refers only to earlier ones.
func (s *Store) Load(ctx context.Context, after int64, rolled RollupResult, absorb func(*Changes) error) error {
	if after > 0 && after >= rolled.written {
		return s.LoadDeclared(ctx, after, rolled.Revision, absorb)
	}
	return s.load(ctx, after, rolled.Revision, absorb, func(l loader) error {
		return inTurn(l.shapes, l.accesses, l.contents, l.sessionStates, l.declarations, l.activities, l.journal, l.days, l.latest)
	})
}

// LoadDeclared is Load for the contents, declarations and journal alone, which need no roll-up.
func (s *Store) LoadDeclared(ctx context.Context, after, upTo int64, absorb func(*Changes) error) error {
	return s.load(ctx, after, upTo, absorb, func(l loader) error { return inTurn(l.contents, l.declarations, l.journal) })
}

func (s *Store) Journal(ctx context.Context, upTo int64) (lineage.Journal, error) {
	return readJournal(ctx, &s.db, fmt.Sprint("revision <= ", upTo))
}

func (s *Store) Contents(ctx context.Context, ids []uint64) ([]Document, error) {
	return collect(ctx, &s.db, documentFields, "SELECT id, body FROM contents WHERE id IN "+idSet, ids)
}

// OldestLoggedAfter gives the time of the oldest log record that was stored after a revision, if any was.
func (s *Store) OldestLoggedAfter(ctx context.Context, revision int64) (oldest time.Time, logged bool, err error) {
	var found sql.NullTime
	err = s.db.QueryRowContext(ctx, fmt.Sprint("SELECT min(started) FROM executions WHERE revision > ", revision)).Scan(&found)
	return found.Time, found.Valid, err
}

// loader reads in one transaction, which holds the rows' numbers still.
type loader struct {
	tx
	// recent is the condition on revisions: later than after, up to some other.
	after  int64
	recent string
	absorb func(*Changes) error
}

func (s *Store) load(ctx context.Context, after, upTo int64, absorb func(*Changes) error, read func(loader) error) error {
	err := s.db.transact(ctx, func(t tx) error { return read(loader{t, after, revisions(after, upTo), absorb}) })
	if err != nil {
		return fmt.Errorf("read the store: %w", err)
	}
	return nil
}

// inPages gives some columns of a table's rows that meet a condition, a page at a time.
func inPages[T any](t tx, columns, table, condition string, rows int64, fields func(*T) []any, visit func([]T) error) error {
	from := " FROM " + table + " WHERE " + condition
	var first, last int64
	if err := t.conn.QueryRowContext(t.ctx, "SELECT coalesce(min(rowid), 0), coalesce(max(rowid), -1)"+from).Scan(&first, &last); err != nil {
		return err
	}
	for ; first <= last; first += rows {
		page, err := collect(t.ctx, t.conn, fields, fmt.Sprintf("SELECT %s%s AND rowid >= %d AND rowid < %d", columns, from, first, first+rows))
		if err == nil {
			err = visit(page)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func shapeFields(s *lineage.Shape) []any { return []any{&s.ID, &s.Dialect, &s.Text, &s.Cut} }

func documentFields(d *Document) []any { return []any{&d.ID, &d.Body} }

const shapeColumns = "id, dialect, text, cut"

// firstUsed gives the rows, of evidence or folded, that the recent activities are the first to use.
// uses is their column, and ids gives the ids in that.
func firstUsed[T any](l loader, columns, table, uses, ids string, rows int64, fields func(*T) []any, visit func([]T) error) error {
	err := l.exec(fmt.Sprintf(`
		CREATE OR REPLACE TEMP TABLE used AS SELECT %s AS id FROM (SELECT DISTINCT %s FROM derived.activities WHERE %s)
		ANTI JOIN (FROM derived.activities WHERE revision <= %d) USING (%[2]s)`, ids, uses, l.recent, l.after))
	for _, from := range []string{table, "derived." + table} {
		if err == nil {
			err = inPages(l.tx, columns, from, "id IN (FROM used)", rows, fields, visit)
		}
	}
	return err
}

func (l loader) shapes() error {
	return firstUsed(l, shapeColumns, "shapes", "shape", "shape", pageRows, shapeFields,
		func(page []lineage.Shape) error { return l.absorb(&Changes{Shapes: page}) })
}

func (l loader) accesses() error {
	return firstUsed(l, "id, body", "accesses", "accesses", splitAccesses, pageRows/4, documentFields,
		func(page []Document) error { return l.absorb(&Changes{Accesses: page}) })
}

const splitAccesses = "try_cast(unnest(string_split(accesses, ' ')) AS UBIGINT)"

func (l loader) contents() error {
	return inPages(l.tx, "id, body", "contents", l.recent, contentRows, documentFields,
		func(page []Document) error { return l.absorb(&Changes{Contents: page}) })
}

func (l loader) sessionStates() error {
	return inPages(l.tx, "id, body", "derived.session_states", l.recent, pageRows, documentFields,
		func(page []Document) error { return l.absorb(&Changes{SessionStates: page}) })
}

func (l loader) declarations() error {
	return inPages(l.tx, "content, source, epoch_us(declared), undated_subject IS NOT NULL, coalesce(run_id, ''), coalesce(run_state, '')",
		"declarations", l.recent, pageRows,
		func(d *Declared) []any { return []any{&d.Content, &d.Source, &d.At, &d.Undated, &d.RunID, &d.RunState} },
		func(page []Declared) error { return l.absorb(&Changes{Declarations: page}) })
}

func (l loader) activities() error {
	type row struct {
		lineage.Activity
		claims, accesses string
	}
	fields := func(a *row) []any {
		return []any{&a.ID, &a.Warehouse, &a.Source, &a.Principal, &a.Role, &a.Signature, &a.claims, &a.Database, &a.Schema,
			&a.SessionState, &a.Shape, &a.accesses, &a.Failed, &a.Refused, &a.Wrapper, &a.Sampled}
	}
	return inPages(l.tx, "id, "+activityColumns, "derived.activities", l.recent, pageRows, fields, func(page []row) (err error) {
		activities := make([]lineage.Activity, len(page))
		for i, a := range page {
			a.Accesses, err = parseIDs(a.accesses)
			if err != nil {
				return err
			}
			a.Claims = parseClaims(a.claims)
			activities[i] = a.Activity
		}
		return l.absorb(&Changes{Activities: activities})
	})
}

func (l loader) journal() error {
	journal, err := readJournal(l.ctx, l.conn, l.recent)
	if err != nil {
		return err
	}
	return l.absorb(&Changes{Journal: journal})
}

// activityID gives the id for a row that has the number.
const activityID = "(SELECT id FROM derived.activities WHERE number = activity)"

func (l loader) days() error {
	return inPages(l.tx, activityID+", runs, epoch_us(earliest), epoch_us(latest)", "derived.days", l.recent, 4*pageRows,
		func(d *DayCount) []any { return []any{&d.Activity, &d.Runs, &d.Earliest, &d.Latest} },
		func(page []DayCount) error { return l.absorb(&Changes{Days: page}) })
}

// latest looks at earlier days too for an activity that has lost one, which may have been its newest.
func (l loader) latest() error {
	runs, err := collect(l.ctx, l.conn, runFields, `
		SELECT `+activityID+`, epoch_us(started), reference FROM (
			SELECT activity, started, max(reference) AS reference FROM derived.log SEMI JOIN (
				WITH recent AS (FROM derived.days WHERE `+l.recent+`)
				SELECT activity, max(latest) AS started
				FROM (FROM recent UNION ALL FROM derived.days SEMI JOIN (FROM recent WHERE runs = 0) USING (activity))
				WHERE runs > 0 GROUP BY activity) USING (activity, started)
			GROUP BY ALL)`)
	if err != nil {
		return err
	}
	return l.absorb(&Changes{Latest: runs})
}
