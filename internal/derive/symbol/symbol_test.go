package symbol_test

import (
	"strconv"
	"testing"

	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/symbol"
	"github.com/downwind-data/downwind/internal/lists"
)

func TestEqualValuesGetOneNumberOnAnyCore(t *testing.T) {
	const distinct = 1000
	var table symbol.Table[string]
	numbers := make([]symbol.Number, 10*distinct)
	lists.InParallel(numbers, func(i int, _ symbol.Number) {
		text := strconv.Itoa(i % distinct)
		numbers[i] = table.Number(digest.Of(text), func() string { return text })
		if got := table.Value(numbers[i]); got != text {
			t.Errorf("%s came back as %q", text, got)
		}
	})
	if got := len(lists.Distinct(numbers)); got != distinct {
		t.Errorf("%d values got %d numbers", distinct, got)
	}
	if got := table.Value(0); got != "" {
		t.Errorf("no number gave %q", got)
	}
}
