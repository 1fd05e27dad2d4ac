package render

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/downwind-data/downwind/internal/client"
)

func number[N int | int64](n N) string { return strconv.FormatInt(int64(n), 10) }

func counted[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

func titled(heading string, n int) string { return fmt.Sprintf("%s (%d)", heading, n) }

// optional is empty for nil.
func optional[T any](value *T, spell func(T) string) string {
	if value == nil {
		return ""
	}
	return spell(*value)
}

func text(value *string) string { return optional(value, func(s string) string { return s }) }

// words turns one of the API's constants into prose.
func words(constant string) string { return strings.ToLower(strings.ReplaceAll(constant, "_", " ")) }

func date(t time.Time) string { return t.UTC().Format(time.DateOnly) }

func instant(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// minute leaves out the time at midnight.
func minute(t time.Time) string {
	return strings.TrimSuffix(t.UTC().Format("2006-01-02 15:04"), " 00:00")
}

func span(s client.Span) string { return minute(s.Since) + " to " + minute(s.Until) + " UTC" }

func age(seconds int64) string {
	const hour, day = 60 * 60, 24 * 60 * 60
	switch {
	case seconds >= 2*day:
		return counted(seconds/day, "day")
	case seconds >= 2*hour:
		return counted(seconds/hour, "hour")
	}
	return counted(max(0, seconds/60), "minute")
}

func names(all []client.Name) []string {
	return each(all, func(n client.Name) string { return n.Name })
}

// some lists a few items for people, and says how many more there are.
func some(items []string) string {
	const most = 5
	if len(items) <= most+1 {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}

// cell joins a list into one cell of CSV.
func cell(items []string) string { return strings.Join(items, "; ") }
