package puller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/ingest/timestamp"
	"github.com/downwind-data/downwind/internal/lineage"
)

type result struct {
	// kept counts the rows that the table's Keep let through.
	rows, kept int
	// whole is set when the table could be read, and no row was rejected.
	whole bool
}

func (p *pull) queryOf(t Table) Query {
	if t.Query != nil {
		return t.Query
	}
	return p.Query
}

// read sends a query's rows to the sink, through the table's reader.
func (p *pull) read(ctx context.Context, t Table, sql string, sink source.Sink) (read result, err error) {
	counting := &countingSink{Sink: sink}
	reader := t.Kind.New(p.options, counting)
	err = p.queryOf(t)(ctx, sql, func(headings []string, cells [][]byte) error {
		if counting.row == nil {
			counting.row = t.Kind.NewRow(headings, p.options, counting)
		}
		read.rows++
		counting.row.Set(read.rows, cells)
		if t.Keep != nil && !t.Keep(counting.row) {
			return counting.row.Skip()
		}
		read.kept++
		return reader.Row(counting.row)
	})
	if err != nil {
		return result{}, err
	}
	read.whole = counting.row == nil || counting.row.Whole()
	if reader.End != nil {
		err = reader.End(read.whole)
	}
	return read, err
}

// countingSink gives an execution the count that the roll-up put in its row, so that no reader need know of that.
type countingSink struct {
	source.Sink
	row *table.Row
}

func (s *countingSink) Add(facts ...lineage.Fact) error {
	for _, fact := range facts {
		if execution, ok := fact.(*lineage.Execution); ok {
			execution.Runs = max(execution.Runs, s.row.Int(runsHeading))
		}
	}
	return s.Sink.Add(facts...)
}

// hasRows also proves that the table and its columns can be read.
func (p *pull) hasRows(ctx context.Context, t Table, sql string) (found bool, err error) {
	err = p.queryOf(t)(ctx, sql+" LIMIT 1", func([]string, [][]byte) error {
		found = true
		return nil
	})
	return found, err
}

// explain adds the table's name to an error, and what would mend it.
func (t Table) explain(err error) error {
	switch {
	case errors.Is(err, ErrDenied) && t.Grant != "":
		return fmt.Errorf("%s may not be read: %s (%w)", t.Name, t.Grant, err)
	case errors.Is(err, ErrNoColumn):
		return fmt.Errorf("this warehouse's %s lacks a column: ingest its DDL (%w)", t.Name, err)
	case err != nil:
		return fmt.Errorf("reading %s: %w", t.Name, err)
	}
	return nil
}

// Because gives an error that also matches its cause, such as ErrDenied, and reads as it did.
func Because(cause, err error) error { return causedError{err, cause} }

// BecauseOfState is Because for a warehouse that gives a SQLSTATE.
func BecauseOfState(state string, err error) error {
	const noPrivilege, noTable, noColumn = "42501", "42P01", "42703"
	switch state {
	case noPrivilege, noTable:
		return Because(ErrDenied, err)
	case noColumn:
		return Because(ErrNoColumn, err)
	}
	return err
}

type causedError struct {
	error
	cause error
}

func (e causedError) Unwrap() []error { return []error{e.error, e.cause} }

// Texts gives the first cell of each row of a result.
func (q Query) Texts(ctx context.Context, sql string) (texts []string, err error) {
	err = q(ctx, sql, func(_ []string, cells [][]byte) error {
		texts = append(texts, string(cells[0]))
		return nil
	})
	return texts, err
}

// Oldest gives a session's Begins: the least of some times in a table. If it has no rows, nothing before now can be covered.
func (q Query) Oldest(ctx context.Context, t Table, column, from string) (time.Time, error) {
	texts, err := q.Texts(ctx, "SELECT min("+column+") FROM "+from)
	if err != nil || len(texts) == 0 || texts[0] == "" {
		return time.Now(), t.explain(err)
	}
	return new(timestamp.Parser).Parse(texts[0])
}
