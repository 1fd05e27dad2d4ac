package store

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// Report is a report that was made on schedule.
type Report struct {
	ID    string
	Due   time.Time
	Owner string
	// Body is left out when reports are listed.
	Body       string
	Deliveries []Delivery
}

// Delivery is how sending a report to one destination has gone.
type Delivery struct {
	Destination string
	Attempts    int
	// Attempted is zero before the first attempt.
	Attempted time.Time
	Delivered bool
	// Error is that of the last attempt.
	Error string
}

func (s *Store) write(ctx context.Context, work func(tx) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return transact(ctx, s.writer, work)
}

// ReportedUntil gives the time after which reports are due: that of the newest one, or else
// the now of the first call.
func (s *Store) ReportedUntil(ctx context.Context, now time.Time) (until time.Time, err error) {
	err = s.write(ctx, func(t tx) error {
		err := t.exec("INSERT INTO meta SELECT 'reports_from', ? WHERE NOT EXISTS (FROM meta WHERE key = 'reports_from')",
			now.UTC().Format(time.DateTime))
		if err != nil {
			return err
		}
		return t.conn.QueryRowContext(ctx,
			"SELECT coalesce((SELECT max(due) FROM reports), value::TIMESTAMP) FROM meta WHERE key = 'reports_from'").Scan(&until)
	})
	return until, err
}

// KeepReports stores reports with the deliveries that they await, all or none.
func (s *Store) KeepReports(ctx context.Context, reports ...Report) error {
	return s.write(ctx, func(t tx) error {
		for _, r := range reports {
			if err := t.exec("INSERT INTO reports VALUES (?, ?, ?, ?)", r.ID, r.Due.UTC(), text(r.Owner), text(r.Body)); err != nil {
				return err
			}
			for _, d := range r.Deliveries {
				if err := t.exec("INSERT INTO deliveries VALUES (?, ?, 0, NULL, false, '')", r.ID, text(d.Destination)); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// NoteDelivery records the outcome of an attempt.
func (s *Store) NoteDelivery(ctx context.Context, report string, d Delivery) error {
	return s.write(ctx, func(t tx) error {
		return t.exec("UPDATE deliveries SET attempts = ?, attempted = ?, delivered = ?, error = ? WHERE report = ? AND destination = ?",
			d.Attempts, d.Attempted.UTC(), d.Delivered, text(d.Error), report, text(d.Destination))
	})
}

// Reports lists the kept reports without their bodies, oldest first.
func (s *Store) Reports(ctx context.Context) ([]Report, error) {
	var reports []Report
	var r Report
	var d Delivery
	var attempted sql.NullTime
	err := each(ctx, s.db, `
		SELECT id, due, owner, coalesce(destination, ''), coalesce(attempts, 0), attempted, coalesce(delivered, false), coalesce(error, '')
		FROM reports LEFT JOIN deliveries ON report = id ORDER BY due, owner, destination`,
		nil, []any{&r.ID, &r.Due, &r.Owner, &d.Destination, &d.Attempts, &attempted, &d.Delivered, &d.Error}, func() error {
			if len(reports) == 0 || reports[len(reports)-1].ID != r.ID {
				reports = append(reports, r)
			}
			if last := &reports[len(reports)-1]; d.Destination != "" {
				d.Attempted = attempted.Time
				last.Deliveries = append(last.Deliveries, d)
			}
			return nil
		})
	return reports, err
}

// ReportBody gives a kept report's body, or nothing if there is no such report.
func (s *Store) ReportBody(ctx context.Context, id string) (body string, err error) {
	err = s.db.QueryRowContext(ctx, "SELECT body FROM reports WHERE id = ?", text(id)).Scan(&body)
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return body, err
}
