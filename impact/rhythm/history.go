package rhythm

import (
	"math/bits"
	"slices"
)

// nearDays on either side of the first day added take in all that a store usually keeps.
const nearDays = 512

// History collects the days on which a workload ran, in any order.
type History struct {
	begun bool
	// near has a bit for each day from origin on, and far lists the days beyond those.
	origin int32
	near   [2 * nearDays / 64]uint64
	far    []int32
	runs   int64
}

func (h *History) Add(day int32, runs int64) {
	if !h.begun {
		h.begun, h.origin = true, day-nearDays
	}
	if bit := uint32(day - h.origin); bit < 2*nearDays {
		h.near[bit/64] |= 1 << (bit % 64)
	} else {
		h.far = append(h.far, day)
	}
	h.runs += runs
}

// AppendDays lists each day once, in order.
func (h *History) AppendDays(days []int32) []int32 {
	for i, word := range &h.near {
		for ; word != 0; word &= word - 1 {
			days = append(days, h.origin+int32(64*i+bits.TrailingZeros64(word)))
		}
	}
	if len(h.far) == 0 {
		return days
	}
	days = append(days, h.far...)
	slices.Sort(days)
	return slices.Compact(days)
}
