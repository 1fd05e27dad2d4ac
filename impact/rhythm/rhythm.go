// Package rhythm tells a workload that comes back on a schedule from one that came by once.
package rhythm

import "slices"

// Kind is how often a workload comes back.
type Kind string

// The kinds, as the API spells them.
const (
	Continuous Kind = "CONTINUOUS"
	Daily      Kind = "DAILY"
	Weekly     Kind = "WEEKLY"
	Monthly    Kind = "MONTHLY"
	Quarterly  Kind = "QUARTERLY"
	OneOff     Kind = "ONE_OFF"
)

const (
	// weekend is the longest gap, in days, that does not end a burst of activity.
	weekend = 3
	// longestBurst is how many days a close may take. One that has come back twice may take half its cycle.
	longestBurst = 7
	// Visits a month apart move with weekends and the months' lengths.
	shortestMonth, longestMonth = 25, 35
	// continuousRuns is the daily average from which a daily workload counts as continuous.
	continuousRuns = 24
	// regularShare of the gaps must fit the cycle.
	regularShare = 0.7
	// A workload with no schedule is still weekly once it has made habitVisits, most within habitGap days of the last.
	habitVisits, habitGap = 6, 14
	// usualDays is more than most histories have.
	usualDays = 96
)

// Rhythm is a workload's pattern. Days count from 1970-01-01 in UTC.
type Rhythm struct {
	Kind Kind
	// Cycle is the usual number of days between visits, and 0 when there is no pattern.
	Cycle int32
	Last  int32
	// slack is how late a visit may be without being missed.
	slack int32
	// start is the day from which the next visit is counted.
	start int32
	// workingDays is set when it has never come on a weekend.
	workingDays bool
	// days counts those on which it ran, and visits the bursts among them.
	days, visits int
	// atTurns is set when every visit began at a month's turn.
	atTurns bool
}

func (r Rhythm) Recurs() bool { return r.Cycle > 0 }

// DueOn reports whether, on a day, a recurring workload has not yet missed two cycles.
func (r Rhythm) DueOn(day int32) bool { return r.Recurs() && day <= r.Last+2*r.Cycle+r.slack }

// Rhythm finds the pattern. An empty history has no Kind.
func (h *History) Rhythm() Rhythm {
	if !h.begun {
		return Rhythm{}
	}
	// One question can need tens of thousands of rhythms, so the lists start on the stack.
	var space [3][usualDays]int32
	days := h.AppendDays(space[0][:0])
	last := days[len(days)-1]
	r := Rhythm{Kind: OneOff, Last: last, start: last}

	starts, longest := bursts(space[1][:0], days)
	r.days, r.visits = len(days), len(starts)
	r.atTurns = !slices.ContainsFunc(starts, func(day int32) bool { return !atMonthEnd(day) })
	cycle := cycleOf(starts, SortedGaps(space[2][:0], starts))
	between := SortedGaps(space[2][:0], days)
	switch {
	case cycle >= 2*longestBurst && longest <= longestBurst, cycle > 0 && longest <= weekend,
		len(starts) > 2 && cycle >= shortestMonth && 2*longest <= cycle:
		r.Kind, r.Cycle, r.slack = kindOf(cycle), cycle, max(1, cycle/10)
		r.start = starts[len(starts)-1]
	case len(days) >= 4 && share(between, func(gap int32) bool { return gap <= weekend }) >= regularShare:
		r.Kind, r.Cycle = Daily, median(between)
		if between[len(between)-1] > r.Cycle {
			r.slack = weekend - 1
		}
		if h.runs >= continuousRuns*int64(len(days)) {
			r.Kind = Continuous
		}
		r.workingDays = !slices.ContainsFunc(days, isWeekend)
	case len(days) >= habitVisits && len(starts) > 2 && share(between, func(gap int32) bool { return gap <= habitGap }) >= regularShare:
		r.Kind, r.Cycle, r.slack = Weekly, habitGap/2, habitGap
	}
	return r
}

// bursts appends the first day of each run of nearby days, and gives the length of the longest run.
func bursts(starts, days []int32) (_ []int32, longest int32) {
	for i, day := range days {
		if i == 0 || day-days[i-1] > weekend {
			starts = append(starts, day)
		}
		longest = max(longest, day-starts[len(starts)-1]+1)
	}
	return starts, longest
}

// cycleOf gives the regular distance between bursts, or 0.
func cycleOf(starts, between []int32) int32 {
	if len(between) == 0 {
		return 0
	}
	cycle := median(between)
	if len(between) == 1 {
		// Two visits make a pattern only when they close consecutive months or quarters.
		if atMonthEnd(starts[0]) && atMonthEnd(starts[1]) && ((cycle >= shortestMonth && cycle <= longestMonth) || (cycle >= 85 && cycle <= 97)) {
			return cycle
		}
		return 0
	}
	// A hole in the logs, or a skipped run, makes a gap of two cycles.
	usual := cycle
	if cycle >= shortestMonth && cycle <= longestMonth {
		usual = 30
	}
	fits := func(gap int32) bool {
		tolerance := max(1, usual/6)
		return abs(gap-usual) <= tolerance || abs(gap-2*usual) <= tolerance
	}
	if share(between, fits) < regularShare {
		return 0
	}
	return cycle
}

func kindOf(cycle int32) Kind {
	switch {
	case cycle <= 21:
		return Weekly
	case cycle <= 70:
		return Monthly
	}
	return Quarterly
}

func atMonthEnd(day int32) bool {
	date := dateOf(day).Day()
	return date >= 26 || date <= 5
}

// SortedGaps appends the distances between days that are in order, shortest first.
func SortedGaps(between, days []int32) []int32 {
	for i := 1; i < len(days); i++ {
		between = append(between, days[i]-days[i-1])
	}
	slices.Sort(between)
	return between
}

// median takes the lower of two middle values, since missed runs only ever lengthen gaps.
func median(sorted []int32) int32 { return sorted[(len(sorted)-1)/2] }

func share(values []int32, test func(int32) bool) float64 {
	passed := 0
	for _, value := range values {
		if test(value) {
			passed++
		}
	}
	return float64(passed) / float64(len(values))
}

func abs(n int32) int32 { return max(n, -n) }
