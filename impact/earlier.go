package impact

import (
	"fmt"
	"slices"
	"time"

	"github.com/downwind-data/downwind/internal/lists"
)

// EarlierReads lists the statements from before the window that keep the verdict open, since their senders may yet come back.
func (a *Impact) EarlierReads() []*Activity {
	return lists.Map(a.earlier, func(read reachedRead) *Activity { return read.activity })
}

// addEarlier adds to the rhythm of a reader that is active. Any other that named or exported the origin keeps the
// verdict open, until the logs have shown its silence for long enough.
func (b *impactBuilder) addEarlier(workload *Workload, reads []reachedRead) {
	if _, used := b.found(workload); used != 0 {
		b.byEntity[&workload.Entity].earlier = reads
		return
	}
	reads = slices.DeleteFunc(reads, func(read reachedRead) bool { return !read.named && !read.exports() })
	if len(reads) > 0 && !b.hasLapsed(reads) {
		b.earlier = append(b.earlier, reads...)
	}
}

// hasLapsed reports whether the logs have shown a workload silent for the longest cycle, and for twice the
// longest pause that it has come back from. Time that they do not cover starts the wait again.
func (a *Impact) hasLapsed(reads []reachedRead) bool {
	var days []int32
	last := Always
	for _, read := range reads {
		last = max(last, read.last)
		for _, day := range read.activity.DaysIn(Span{Always, a.Window.Until}) {
			days = append(days, day.Earliest.Day())
		}
	}
	slices.Sort(days)
	wait := Instant(a.g.DeprecationPolicy.ReportingCycle() / time.Microsecond)
	for i := 1; i < len(days); i++ {
		wait = max(wait, 2*Instant(days[i]-days[i-1])*OneDay)
	}
	var silence Instant
	for _, read := range reads {
		for _, covered := range a.g.coverageFor(read.reading.Tables[read.table].Dataset).OnceCovered() {
			silence = max(silence, min(covered.Until, a.Window.Until)-max(covered.Since, last))
		}
	}
	return silence >= wait
}

func (a *Impact) usedBeforeGaps() []Gap {
	if len(a.earlier) == 0 {
		return nil
	}
	var readers nameSample
	last := Always
	for _, read := range a.earlier {
		readers.add(read.activity.Workload.Name)
		last = max(last, read.last)
	}
	return []Gap{{GapUsedBefore, fmt.Sprintf(
		"It was named or exported before the window by %s, last on %s. Widen the window to see them. This lapses once covered logs show "+
			"no use for %s in a row (longest_cycle), or longer for a reader that is slower than that.",
		&readers, last.Time().Format(time.DateOnly), Counted(int(a.g.DeprecationPolicy.ReportingCycle()/(24*time.Hour)), "day"))}}
}
