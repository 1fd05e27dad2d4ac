package store

import (
	"context"
	"fmt"
	"time"
)

// Retention gives the time for which evidence is kept: the configured one, or if that is zero, the one
// that was last configured, or else the fallback. So a command run without its configuration deletes no more.
func (s *Store) Retention(ctx context.Context, configured, fallback time.Duration) (time.Duration, error) {
	var seconds int64
	err := s.db.QueryRowContext(ctx, "SELECT coalesce((SELECT value::BIGINT FROM meta WHERE key = 'retention_seconds'), 0)").Scan(&seconds)
	remembered := time.Duration(seconds) * time.Second
	switch {
	case err != nil:
		return 0, err
	case configured == 0 && remembered == 0:
		return fallback, nil
	case configured == 0 || configured.Truncate(time.Second) == remembered:
		return remembered, nil
	}
	return configured, s.write(ctx, func(t tx) error {
		if err := t.exec("DELETE FROM meta WHERE key = 'expired_on'"); err != nil {
			return err
		}
		return t.setMeta("retention_seconds", fmt.Sprint(int64(configured/time.Second)))
	})
}

// ExpiryDue reports, cheaply, whether something is older than the retention and no expiry has run today.
func (s *Store) ExpiryDue(ctx context.Context, retention time.Duration, now time.Time) (due bool, err error) {
	err = s.db.QueryRowContext(ctx, `
		WITH ages AS (
			SELECT least(max(started), $1) - min(started) AS age FROM executions
			UNION ALL SELECT least(max(declared), $1) - min(declared) FROM declarations WHERE undated_subject IS NULL
			UNION ALL SELECT $1 - min(due) FROM reports)
		SELECT coalesce(max(epoch(age)) > $2, false) AND NOT EXISTS (FROM meta WHERE key = 'expired_on' AND value = $3) FROM ages`,
		now.UTC(), retention.Seconds(), now.UTC().Format(time.DateOnly)).Scan(&due)
	return due, err
}
