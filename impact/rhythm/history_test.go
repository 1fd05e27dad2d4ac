package rhythm

import (
	"slices"
	"testing"
)

func TestAHistoryKeepsDaysHoweverFarApart(t *testing.T) {
	days := []int32{-700_000, -1, 0, 999 - nearDays, 1000 - nearDays, 1000, 999 + nearDays, 1000 + nearDays, 2_000_000}
	for _, first := range days {
		var h History
		h.Add(first, 1)
		for _, day := range slices.Backward(slices.Concat(days, days)) {
			h.Add(day, 1)
		}
		if got := h.AppendDays(nil); !slices.Equal(got, days) {
			t.Errorf("starting from %d, the days are %v", first, got)
		}
	}
}
