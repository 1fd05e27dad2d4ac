package rhythm

import (
	"strings"
	"testing"
	"time"
)

func dayOf(t *testing.T, date string) int32 {
	t.Helper()
	parsed, err := time.Parse("2006-01-02", "2026-"+date)
	if err != nil {
		t.Fatal(err)
	}
	return int32(parsed.Unix() / 86400)
}

func TestRhythm(t *testing.T) {
	for _, c := range []struct {
		name, days      string
		runs            int64
		want            Kind
		lastDue, missed string
	}{
		{"once", "03-04", 500, OneOff, "", "03-05"},
		{"a busy few days", "03-03 03-04 03-05", 200, OneOff, "", "03-06"},
		{"scattered", "01-07 01-19 02-24 03-02 04-29", 1, OneOff, "", "04-30"},
		{"two mid-month visits", "01-14 02-14", 1, OneOff, "", "02-15"},
		{"every day", "03-02 03-03 03-04 03-05 03-06", 1, Daily, "03-08", "03-09"},
		{"working days", "03-02 03-03 03-04 03-05 03-06 03-09 03-10 03-11 03-12 03-13", 1, Daily, "03-17", "03-18"},
		{"all day", "03-02 03-03 03-04 03-05", 96, Continuous, "03-07", "03-08"},
		{"Mondays, one skipped", "03-02 03-09 03-23 03-30", 1, Weekly, "04-14", "04-15"},
		{"a habit with no schedule", "03-03 03-05 03-12 03-17 03-30 04-03 04-08 04-21", 1, Weekly, "05-19", "05-20"},
		{"month ends, one in a hole", "01-30 02-27 04-30", 1, Monthly, "06-27", "06-28"},
		{"two month ends", "01-30 02-27", 1, Monthly, "04-26", "04-27"},
		{"a close that takes days", "01-29 01-30 01-31 02-01 02-02 02-26 02-27 02-28 03-01 03-02 03-30 03-31 04-01", 9, Monthly, "05-29", "05-30"},
		{"a quarter's close that takes a fortnight", "01-02 01-05 01-08 01-11 01-14 04-02 04-05 04-08 04-11 04-14 07-02 07-05 07-08 07-11 07-14", 1,
			Quarterly, "12-31", ""},
		{"quarter ends", "03-31 06-30", 1, Quarterly, "12-31", ""},
	} {
		var history History
		for date := range strings.FieldsSeq(c.days) {
			history.Add(dayOf(t, date), c.runs)
		}
		r := history.Rhythm()
		if r.Kind != c.want {
			t.Errorf("%s: kind = %s, want %s", c.name, r.Kind, c.want)
		}
		if c.lastDue != "" && !r.DueOn(dayOf(t, c.lastDue)) {
			t.Errorf("%s: not due on %s", c.name, c.lastDue)
		}
		if c.missed != "" && r.DueOn(dayOf(t, c.missed)) {
			t.Errorf("%s: still due on %s", c.name, c.missed)
		}
	}
}

func rhythmOn(t *testing.T, days string) Rhythm {
	var history History
	for date := range strings.FieldsSeq(days) {
		history.Add(dayOf(t, date), 1)
	}
	return history.Rhythm()
}

func TestNextFollowsTheCalendar(t *testing.T) {
	for _, c := range []struct{ days, after, want string }{
		{"03-02 03-03 03-04 03-05 03-06 03-09 03-10 03-11 03-12 03-13", "03-13", "03-16"},
		{"03-04 03-05 03-06 03-07 03-08 03-09 03-10 03-11 03-12 03-13", "03-13", "03-14"},
		{"03-02 03-09 03-16", "03-24", "03-30"},
		{"01-31 02-28", "03-01", "03-31"},
		{"01-15 02-15 03-15", "03-20", "04-15"},
		{"03-31 06-30", "07-06", "09-30"},
	} {
		if got := rhythmOn(t, c.days).Next(dayOf(t, c.after)); got != dayOf(t, c.want) {
			t.Errorf("%s: next after %s is %s, want %s", c.days, c.after, dateOf(got).Format("01-02"), c.want)
		}
	}
}

func TestAVisitInAHoleIsNotMissed(t *testing.T) {
	monthly := rhythmOn(t, "01-31 02-28 03-31")
	always := func(_, _ int32) bool { return true }
	withHole := func(first, last int32) bool { return last < dayOf(t, "04-30") || first > dayOf(t, "04-30") }
	if monthly.Lapsed(dayOf(t, "05-31"), always) || !monthly.Lapsed(dayOf(t, "06-08"), always) {
		t.Error("with whole logs, it should lapse just after the second month end")
	}
	if monthly.Lapsed(dayOf(t, "06-08"), withHole) || !monthly.Lapsed(dayOf(t, "07-08"), withHole) {
		t.Error("with April's end in a hole, it should lapse a month later")
	}
}
