package impact

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// listedLog has one activity's executions, oldest first, and looks nowhere but in the spans that it is given.
type listedLog struct {
	Log
	runs    []Sighting
	queries int
}

func (l *listedLog) Newest(_ context.Context, activities []uint64, during Spans, limit int) (map[uint64][]Sighting, error) {
	l.queries++
	return map[uint64][]Sighting{activities[0]: l.newest(during, limit)}, nil
}

func (l *listedLog) newest(during Spans, limit int) (runs []Sighting) {
	for _, run := range slices.Backward(l.runs) {
		if len(runs) < limit && during.Contains(run.At) {
			runs = append(runs, run)
		}
	}
	return runs
}

func TestEvidenceIsLookedForWhereverItCanBe(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		log, a := &listedLog{}, &Activity{}
		var at Instant
		for i := range 1 + random.IntN(12) {
			at += Instant(random.IntN(4)) * OneDay / 4
			if len(a.Days) == 0 || a.Days[len(a.Days)-1].Latest.Day() != at.Day() {
				a.Days = append(a.Days, DayCount{Earliest: at})
			}
			day := &a.Days[len(a.Days)-1]
			// A record may stand for several runs.
			day.Runs, day.Latest, a.LastReference = day.Runs+1+random.Int64N(2), at, fmt.Sprint(i)
			log.runs = append(log.runs, Sighting{Reference: a.LastReference, At: at})
		}
		g := Assemble(1, log, nil, nil).Graph()
		for until := Instant(0); until <= at+OneDay; until += OneDay / 8 {
			for limit := range 6 {
				log.queries = 0
				got, err := g.newestRuns(t.Context(), []*Activity{a}, until, limit+1)
				if want := log.newest(Spans{{Always, until}}, limit+1); err != nil || !slices.Equal(got[a.ID], want) {
					t.Fatalf("the last %d of %v before %d are %v: %v", limit+1, log.runs, until, got, err)
				}
				if limit == 0 && until > at && log.queries > 0 {
					t.Fatal("the log was asked for an execution that the snapshot names")
				}
			}
		}
	}
}
