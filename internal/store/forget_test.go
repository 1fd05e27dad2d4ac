package store

import (
	"slices"
	"testing"
	"time"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lineage/status"
)

func TestForgettingAPrincipalTakesItsOtherRecordsAndReports(t *testing.T) {
	s, week := openTemp(t, t.TempDir()), 7*24*time.Hour
	by := func(name string) func(*Execution) { return func(e *Execution) { e.Principal = name } }
	commitRecords(t, s, &Batch{Executions: []Execution{
		logRecord(0, "a", noon, "select a", by("ANN")), logRecord(1, "a", noon, ""), logRecord(2, "b", noon, "select b", by("ANNA")),
	}})
	err := s.KeepReports(t.Context(), status.Report{ID: "other", Due: noon.Add(week), Body: `{"namespace":"w","principal":"ANNA"}`},
		status.Report{ID: "hers", Due: noon.Add(2 * week), Body: `{"namespace":"w","principal":"ANN"}`, Deliveries: []status.Delivery{{Destination: "mail"}}})
	if err != nil {
		t.Fatal(err)
	}
	selection := Selection{Warehouse: func(namespace string) bool { return namespace == "w" }, Span: lineage.AllTime, Principal: "ann"}
	if _, err := s.Forget(t.Context(), selection, func(Forgotten) ([]lineage.Entry, error) { return nil, nil }); err != nil {
		t.Fatal(err)
	}
	left := column[string](t, s, "SELECT reference FROM executions UNION ALL SELECT text FROM shapes UNION ALL SELECT id FROM reports UNION ALL SELECT report FROM deliveries")
	slices.Sort(left)
	if !slices.Equal(left, []string{"b", "other", "select b"}) {
		t.Errorf("left: %q", left)
	}
	// Else the forgotten week would be reported again.
	if until, err := s.ReportedUntil(t.Context(), noon); err != nil || !until.Equal(noon.Add(2*week)) {
		t.Errorf("reported until %v, %v", until, err)
	}
}

func TestAnEventInANamedZoneReplacesItsReadingAsUTC(t *testing.T) {
	s := openTemp(t, t.TempDir())
	for _, offset := range []int32{0, 3600} {
		event := Declaration{Content: 7, Source: "x", At: noon.Add(-time.Duration(offset) * time.Second), Run: lineage.Run{ID: "1"}, Zone: Zone{true, offset}}
		commitRecords(t, s, &Batch{Declarations: []Declaration{event}, ZoneNamed: offset != 0})
	}
	if hours := column[int](t, s, "SELECT hour(declared) FROM declarations"); !slices.Equal(hours, []int{11}) {
		t.Errorf("hours: %v", hours)
	}
}
