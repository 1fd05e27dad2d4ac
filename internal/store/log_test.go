package store

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/downwind-data/downwind/internal/lineage"
)

// oneActivity stores runs of one statement, rolls them up, and gives their activity.
func oneActivity(t *testing.T, s *Store, times ...int64) uint64 {
	t.Helper()
	batch := &Batch{}
	for i, at := range times {
		batch.Executions = append(batch.Executions, logRecord(i, fmt.Sprint("q", at), time.UnixMicro(at), "select ?"))
	}
	commitRecords(t, s, batch)
	rolled, err := s.RollUp(t.Context(), &toyRules{})
	if err != nil {
		t.Fatal(err)
	}
	var news Changes
	err = s.Load(t.Context(), rolled.Revision-1, rolled, func(part *Changes) error {
		news.Latest = append(news.Latest, part.Latest...)
		return nil
	})
	if err != nil || len(news.Latest) != 1 {
		t.Fatalf("the latest runs are %v: %v", news, err)
	}
	if run := news.Latest[0]; run.Reference != fmt.Sprint("q", run.At) || run.At < slices.Max(times) {
		t.Errorf("the latest run is %+v", run)
	}
	return news.Latest[0].Activity
}

func TestAnActivityThatLosesItsNewestDayIsGivenTheRunBefore(t *testing.T) {
	s := openTemp(t, t.TempDir())
	earlier, later := noon.UnixMicro(), noon.UnixMicro()+3*dayLength
	activity := oneActivity(t, s, earlier, later)

	// A second record of the later run moves it to another activity.
	failure := logRecord(0, fmt.Sprint("q", later), time.UnixMicro(later), "select ?")
	failure.Failed = true
	commitRecords(t, s, &Batch{Executions: []Execution{failure}})
	rolled, err := s.RollUp(t.Context(), &toyRules{})
	if err != nil {
		t.Fatal(err)
	}
	var latest []Run
	err = s.Load(t.Context(), rolled.Revision-1, rolled, func(part *Changes) error {
		latest = append(latest, part.Latest...)
		return nil
	})
	if want := (Run{Activity: activity, At: earlier, Reference: fmt.Sprint("q", earlier)}); err != nil || !slices.Contains(latest, want) {
		t.Errorf("the latest runs are %v, and lack %v: %v", latest, want, err)
	}
}

func TestASplitDayIsCountedAlikeFromTheLogAndFromACut(t *testing.T) {
	s, random := openTemp(t, t.TempDir()), rand.New(rand.NewPCG(1, 2))
	middle := noon.UnixMicro()
	day := stepAround(middle, dayLength)
	times := []int64{day.Since - 1, day.Since, middle - 1, middle, middle + fineWidth - 1, middle + fineWidth, day.Until - 1, day.Until}
	for range 40 {
		times = append(times, middle+1+random.Int64N(fineWidth-2), day.Since+random.Int64N(dayLength))
	}
	activity := oneActivity(t, s, times...)
	check := func() {
		t.Helper()
		for _, at := range append(slices.Clone(times), middle+1) {
			if at < middle || at > middle+fineWidth {
				continue
			}
			for _, span := range []Span{{at, day.Until}, {day.Since, at}, {at, at + fineWidth}} {
				inside := slices.DeleteFunc(slices.Clone(times), func(at int64) bool { return at < span.Since || at >= span.Until })
				want := DayCount{activity, int64(len(inside)), slices.Min(inside), slices.Max(inside)}
				count, err := s.SplitDay(t.Context(), []uint64{activity}, span)
				if err != nil {
					t.Fatal(err)
				}
				if got := count(activity); got != want || count(activity+1).Runs != 0 {
					t.Fatalf("%v has %+v, want %+v", span, got, want)
				}
			}
		}
		if !slices.ContainsFunc(s.daySlices.kept, func(c *daySlice) bool { return c.pieces != nil }) || len(s.daySlices.kept) > maxSlices {
			t.Errorf("the cuts kept are %v", s.daySlices.kept)
		}
	}
	check()
	times = append(times, middle+77)
	oneActivity(t, s, middle+77)
	check()

	expired, err := s.Expire(t.Context(), &toyRules{}, Expiry{Revision: s.Revision(), Now: noon,
		Horizons: map[string]lineage.Expired{"w": {Before: time.UnixMicro(day.Until)}}, Expiring: []uint64{activity}})
	if err != nil || expired.Executions == 0 {
		t.Fatalf("expired %+v: %v", expired, err)
	}
	if count, err := s.SplitDay(t.Context(), []uint64{activity}, Span{middle, day.Until}); err != nil || count(activity).Runs != 0 {
		t.Errorf("an expired day has %+v: %v", count(activity), err)
	}
}

func TestNewestRunsAreFoundInAnyNumberOfSpans(t *testing.T) {
	s := openTemp(t, t.TempDir())
	var times []int64
	var spans []Span
	for i := range int64(maxScans + 10) {
		at := noon.UnixMicro() + i*i*fineWidth
		times, spans = append(times, at), append(spans, Span{at, at + 1})
	}
	activity := oneActivity(t, s, times...)
	for _, n := range []int{1, 2, 5, len(spans) - 1} {
		var want []Run
		for _, at := range slices.Backward(times[:n]) {
			want = append(want, Run{activity, at, fmt.Sprint("q", at)})
		}
		for _, limit := range []int{1, n} {
			got, err := s.NewestRuns(t.Context(), []uint64{activity}, spans[:n], limit)
			if diff := cmp.Diff(want[:limit], got); diff != "" || err != nil {
				t.Errorf("%d of %d spans: %v\n%s", limit, n, err, diff)
			}
		}
	}
}

func TestTheShortestGapsAreClosed(t *testing.T) {
	spans := []Span{{0, 1}, {2, 3}, {10, 11}, {14, 15}, {30, 31}}
	for _, c := range []struct {
		shortestGap int64
		most        int
		want        []Span
	}{
		{1, 5, spans},
		{2, 5, []Span{{0, 3}, {10, 11}, {14, 15}, {30, 31}}},
		{1, 3, []Span{{0, 3}, {10, 15}, {30, 31}}},
		{16, 5, []Span{{0, 31}}},
	} {
		if got := joinNearest(spans, c.shortestGap, c.most); !slices.Equal(got, c.want) {
			t.Errorf("with no gap under %d and at most %d spans: %v", c.shortestGap, c.most, got)
		}
	}
}
