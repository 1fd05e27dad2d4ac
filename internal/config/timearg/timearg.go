// Package timearg reads the times and durations that people write in flags and in the configuration.
package timearg

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/downwind-data/downwind/internal/lineage"
)

const day = 24 * time.Hour

var layouts = []string{time.DateOnly, time.RFC3339Nano, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04"}

// Duration reads a Go duration, such as 90s or 1h30m, or a number of days or weeks, such as 30d or 2w.
func Duration(text string) (time.Duration, error) {
	for suffix, unit := range map[string]time.Duration{"d": day, "w": 7 * day} {
		if number, ok := strings.CutSuffix(text, suffix); ok {
			if n, err := strconv.ParseUint(number, 10, 63); err == nil && time.Duration(n) <= math.MaxInt64/unit {
				return time.Duration(n) * unit, nil
			}
		}
	}
	if d, err := time.ParseDuration(text); err == nil && d >= 0 {
		return d, nil
	}
	return 0, fmt.Errorf("%q is not a duration such as 30s, 15m, 6h or 7d", text)
}

// Time reads a date, a time, "now", or how long before now. Without a zone, it is in UTC.
func Time(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	if text == "now" {
		return now.UTC(), nil
	}
	for _, layout := range layouts {
		if t, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return t.UTC(), nil
		}
	}
	if ago, err := Duration(text); err == nil {
		return now.Add(-ago).UTC(), nil
	}
	return time.Time{}, fmt.Errorf("%q is not a date (2026-09-01), a time (2026-09-01T08:00:00Z) or an age (30d)", text)
}

// Past reads FROM..TO. A span that ends in the future ends now.
func Past(text string, now time.Time) (span lineage.Span, err error) {
	from, to, ok := strings.Cut(text, "..")
	if !ok {
		return span, fmt.Errorf("%q is not FROM..TO, such as 2026-06-01..2026-09-01 or 90d..now", text)
	}
	if span.From, err = Time(from, now); err != nil {
		return span, err
	}
	span.To, err = Time(to, now)
	if span.To.After(now) {
		span.To = now.UTC()
	}
	return span, err
}

// Ahead is Time, except that a length of time counts forward from now.
func Ahead(text string, now time.Time) (time.Time, error) {
	if ahead, err := Duration(text); err == nil {
		return now.Add(ahead).UTC(), nil
	}
	return Time(text, now)
}
