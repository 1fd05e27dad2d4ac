package evidence_test

import (
	"slices"
	"testing"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/lineage"
)

func TestDeclarationsGoByTimeThenStateThenContent(t *testing.T) {
	declare := func(at impact.Instant, state lineage.RunState, key keyed.Key) *evidence.Declaration {
		return &evidence.Declaration{Content: &evidence.Content{Key: key}, At: at, RunState: state}
	}
	want := []*evidence.Declaration{declare(1, lineage.RunFail, 9), declare(2, lineage.RunStart, 8), declare(2, lineage.RunComplete, 1),
		declare(2, lineage.RunComplete, 2), declare(2, lineage.RunFail, 0)}
	got := slices.Clone(want)
	slices.Reverse(got)
	slices.SortFunc(got, (*evidence.Declaration).Compare)
	if !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyTheFirstUndatedFileHoldsForAllTime(t *testing.T) {
	clock := evidence.Clock{}
	for _, c := range []struct {
		why, subject string
		at           impact.Instant
		undated      bool
		want         impact.Instant
	}{
		{"a dated file", "orders", 1, false, 1},
		{"the first undated file", "orders", 2, true, impact.Always},
		{"more of that file", "orders", 2, true, impact.Always},
		{"a later file", "orders", 3, true, 3},
		{"its first word on another table", "items", 3, true, impact.Always},
	} {
		if got := clock.Date(&evidence.Declaration{At: c.at, Undated: c.undated}, digest.Of(c.subject)); got != c.want {
			t.Errorf("%s holds from %d, want %d", c.why, got, c.want)
		}
	}
}
