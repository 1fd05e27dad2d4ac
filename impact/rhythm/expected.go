package rhythm

import "time"

// Next gives the first day after another on which a recurring workload is expected.
func (r Rhythm) Next(after int32) int32 {
	day := r.start
	for n := 1; day <= max(after, r.Last); n++ {
		day = r.visit(n)
	}
	return day
}

// visit gives the day of the nth visit after the last. Months are the calendar's.
func (r Rhythm) visit(n int) int32 {
	months := int(r.Cycle+15) / 30
	if off := r.Cycle - int32(months*365/12); months == 0 || off < -3 || off > 3 {
		day := r.start + int32(n)*r.Cycle
		for r.workingDays && isWeekend(day) {
			day++
		}
		return day
	}
	year, month, date := dateOf(r.start).Date()
	if date == daysIn(year, month) {
		date = 31
	}
	month += time.Month(n * months)
	return int32(time.Date(year, month, min(date, daysIn(year, month)), 0, 0, 0, 0, time.UTC).Unix() / 86400)
}

// Lapsed reports whether, before a day, the logs show that it missed two visits. seen says whether
// they cover the days from first to last. A visit that fell in a hole was not missed.
func (r Rhythm) Lapsed(before int32, seen func(first, last int32) bool) bool {
	if !r.Recurs() {
		return false
	}
	missed, previous := 0, r.Last
	for n := 1; missed < 2; n++ {
		day := r.visit(n)
		if day+r.slack >= before {
			return false
		}
		if day > previous && seen(max(day-r.slack, r.Last+1), day+r.slack) {
			missed++
		}
		previous = max(previous, day)
	}
	return true
}

// MayClosePeriod reports whether a one-off came at a month's turn, as the first sight of a monthly
// or quarterly workload would.
func (r Rhythm) MayClosePeriod() bool { return r.Kind == OneOff && atMonthEnd(r.Last) }

// ClosesPeriods reports whether it has come at the turn of three months or quarters.
func (r Rhythm) ClosesPeriods() bool {
	return r.Cycle >= shortestMonth && r.visits >= 3 && r.atTurns
}

// StandsOutFrom reports whether one statement's rhythm is more than chance among all that its sender ran:
// it is most of that, or it has kept to a schedule for long and has not been dropped since.
func (r Rhythm) StandsOutFrom(whole Rhythm) bool {
	const dailyDays, scheduledVisits = 10, 5
	switch {
	case !r.Recurs() || !r.DueOn(whole.Last):
		return false
	case 2*r.days > whole.days || r.ClosesPeriods():
		return true
	case r.Cycle <= weekend:
		return r.days >= dailyDays
	}
	return r.slack < r.Cycle && r.visits >= scheduledVisits
}

func dateOf(day int32) time.Time { return time.Unix(int64(day)*86400, 0).UTC() }

func daysIn(year int, month time.Month) int {
	return time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
}

func isWeekend(day int32) bool {
	weekday := dateOf(day).Weekday()
	return weekday == time.Saturday || weekday == time.Sunday
}
