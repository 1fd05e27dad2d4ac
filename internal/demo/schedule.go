package demo

import (
	"cmp"
	"math/rand/v2"
	"time"

	"github.com/downwind-data/downwind/internal/report"
)

// schedule says when something runs, in UTC.
type schedule struct {
	// Days is daily, weekdays, mondays, month-end or quarter-end.
	Days string `yaml:"days"`
	// A run starts within Hours of Hour, or within a few minutes of it if Hours is 0.
	Hour  int `yaml:"hour"`
	Hours int `yaml:"hours"`
	// There are Times runs a day, each with this Chance of happening. Both default to 1.
	Times  int     `yaml:"times"`
	Chance float64 `yaml:"chance"`
	// FromWeeksAgo and UntilWeeksAgo, where set, count back from this week's Monday to its start and its end.
	FromWeeksAgo  int `yaml:"from_weeks_ago"`
	UntilWeeksAgo int `yaml:"until_weeks_ago"`
}

func (s schedule) due(day time.Time) bool {
	monthEnd := day.AddDate(0, 0, 1).Day() == 1
	switch s.Days {
	case "weekdays":
		return !isWeekend(day)
	case "mondays":
		return day.Weekday() == time.Monday
	case "month-end":
		return monthEnd
	case "quarter-end":
		return monthEnd && day.Month()%3 == 0
	}
	return true
}

func (s schedule) lasts(day, now time.Time) bool {
	monday := report.LastFullWeek(now).Until
	return (s.FromWeeksAgo == 0 || !day.Before(monday.AddDate(0, 0, -7*s.FromWeeksAgo))) &&
		(s.UntilWeeksAgo == 0 || day.Before(monday.AddDate(0, 0, -7*s.UntilWeeksAgo)))
}

func isWeekend(day time.Time) bool {
	return day.Weekday() == time.Saturday || day.Weekday() == time.Sunday
}

// starts gives the times of a day's runs.
func (s schedule) starts(day time.Time, random *rand.Rand) []time.Time {
	if !s.due(day) {
		return nil
	}
	spread := cmp.Or(time.Duration(s.Hours)*time.Hour, 5*time.Minute)
	var starts []time.Time
	for range max(s.Times, 1) {
		if random.Float64() < cmp.Or(s.Chance, 1) {
			delay := time.Duration(random.Int64N(int64(spread))).Truncate(time.Millisecond)
			starts = append(starts, day.Add(time.Duration(s.Hour)*time.Hour+delay))
		}
	}
	return starts
}
