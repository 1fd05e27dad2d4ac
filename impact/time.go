package impact

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"
	"time"
)

// Instant is a time in microseconds from 1970. A snapshot holds millions of them.
type Instant int64

// The ends of time, and the length of a day.
const (
	Always  Instant = math.MinInt64 / 2
	Forever Instant = math.MaxInt64 / 2
	OneDay          = Instant(24 * time.Hour / time.Microsecond)
)

// DefaultWindow is how far back a question looks unless it says otherwise.
const DefaultWindow = 90 * OneDay

func At(t time.Time) Instant { return Instant(t.UnixMicro()) }

// Time converts back, in UTC.
func (i Instant) Time() time.Time { return time.UnixMicro(int64(i)).UTC() }

func (i Instant) String() string { return i.Time().Format("2006-01-02 15:04 UTC") }

// Date spells an instant as a day, with the time only if it has one.
func (i Instant) Date() string {
	if i == i.dayStart() {
		return i.Time().Format(time.DateOnly)
	}
	return i.String()
}

// Day counts the UTC days from 1970.
func (i Instant) Day() int32 { return int32(i.dayStart() / OneDay) }

func (i Instant) dayStart() Instant { return i - (i%OneDay+OneDay)%OneDay }

// Span is the time from Since, inclusive, to Until, exclusive.
type Span struct{ Since, Until Instant }

// Window is the span that a question asks about, and the time at which it is asked.
type Window struct {
	Span
	Now Instant
}

// NewWindow fills in the ends that were not given.
func NewWindow(since, until *time.Time, now time.Time) (Window, error) {
	w := Window{Span: Span{Until: At(now)}, Now: At(now)}
	if until != nil {
		w.Until = At(*until)
	}
	w.Since = w.Until - DefaultWindow
	if since != nil {
		w.Since = At(*since)
	}
	if w.Since >= w.Until {
		return w, fmt.Errorf("the window is empty: since (%s) must be before until (%s)", w.Since, w.Until)
	}
	return w, nil
}

// End is the window's last instant, at which edges must be live.
func (s Span) End() Instant { return s.Until - 1 }

// Spans is a set of times: spans in order, none touching another.
type Spans []Span

func Union(spans ...Span) Spans {
	sorted := slices.SortedFunc(slices.Values(spans), func(a, b Span) int { return cmp.Compare(a.Since, b.Since) })
	var set Spans
	for _, span := range sorted {
		switch last := len(set) - 1; {
		case span.Since >= span.Until:
		case last >= 0 && span.Since <= set[last].Until:
			set[last].Until = max(set[last].Until, span.Until)
		default:
			set = append(set, span)
		}
	}
	return set
}

func (s Spans) Contains(at Instant) bool { return s.Overlaps(Span{at, at + 1}) }

func (s Spans) Overlaps(span Span) bool {
	i := sort.Search(len(s), func(i int) bool { return s[i].Until > span.Since })
	return i < len(s) && s[i].Since < span.Until
}

func (s Spans) Missing(from Span) Spans {
	var missing Spans
	for _, span := range s {
		if span.Since >= from.Until {
			break
		}
		if span.Since > from.Since {
			missing = append(missing, Span{from.Since, span.Since})
		}
		from.Since = max(from.Since, span.Until)
	}
	if from.Since < from.Until {
		missing = append(missing, from)
	}
	return missing
}

func (s Spans) Length() (total Instant) {
	for _, span := range s {
		total += span.Until - span.Since
	}
	return total
}

func (s Spans) Days() float64 { return float64(s.Length()) / float64(OneDay) }

// HasDays reports whether the set has all of the days from first to last.
func (s Spans) HasDays(first, last int32) bool {
	return len(s.Missing(Span{Instant(first) * OneDay, Instant(last+1) * OneDay})) == 0
}
