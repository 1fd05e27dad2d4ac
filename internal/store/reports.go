package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/downwind-data/downwind/internal/lineage/status"
)

// newestReport is when the newest was due, even if it has been forgotten.
const newestReport = "(SELECT max(due) FROM (SELECT due FROM reports UNION ALL SELECT value::TIMESTAMP FROM meta WHERE key = 'forgotten_report'))"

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
			"SELECT coalesce("+newestReport+", value::TIMESTAMP) FROM meta WHERE key = 'reports_from'").Scan(&until)
	})
	return until, err
}

// KeepReports stores reports with the deliveries that they await, all or none.
func (s *Store) KeepReports(ctx context.Context, reports ...status.Report) error {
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

func (s *Store) NoteDelivery(ctx context.Context, report string, d status.Delivery) error {
	return s.write(ctx, func(t tx) error {
		return t.exec("UPDATE deliveries SET attempts = ?, attempted = ?, delivered = ?, error = ? WHERE report = ? AND destination = ?",
			d.Attempts, d.Attempted.UTC(), d.Delivered, text(d.Error), report, text(d.Destination))
	})
}

// Reports lists the kept reports without their bodies, oldest first.
func (s *Store) Reports(ctx context.Context) ([]status.Report, error) {
	var reports []status.Report
	var r status.Report
	var d status.Delivery
	var attempted sql.NullTime
	err := each(ctx, &s.db, `
		SELECT id, due, owner, coalesce(destination, ''), coalesce(attempts, 0), attempted, coalesce(delivered, false), coalesce(error, '')
		FROM reports LEFT JOIN deliveries ON report = id ORDER BY due, owner, destination`,
		nil, []any{&r.ID, &r.Due, &r.Owner, &d.Destination, &d.Attempts, &attempted, &d.Delivered, &d.Error}, func() {
			if len(reports) == 0 || reports[len(reports)-1].ID != r.ID {
				reports = append(reports, r)
			}
			if last := &reports[len(reports)-1]; d.Destination != "" {
				d.Attempted = attempted.Time
				last.Deliveries = append(last.Deliveries, d)
			}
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
