package impact

import "sync"

// marks is the memory of a walk, as large as the graph. It is pooled, and returned clean.
type marks struct {
	seen  []uint8
	slots []int32
	used  []int32
	// footings has an entry for each basis, and then each reading.
	footings []footing
	visits   []visit
	lists    [walkBatch][]int32
	ahead    []crossing
}

// spareMarks serves all snapshots, since a new one may come every second.
var spareMarks = sync.Pool{New: func() any { return &marks{} }}

func (g *Graph) takeMarks() *marks {
	m := spareMarks.Get().(*marks)
	m.seen = zeroes(m.seen, len(g.places))
	m.slots = zeroes(m.slots, len(g.places)+len(g.readings))
	m.footings = zeroes(m.footings, len(g.bases)+len(g.readings))
	return m
}

// zeroes resizes a clean slice, with room for the graph to grow.
func zeroes[T any](clean []T, length int) []T {
	if cap(clean) < length {
		return make([]T, length, length+length/8)
	}
	return clean[:length]
}

// slot gives a key's place in a list that the caller keeps, adding it at next if it has none.
// Keys are less than the number of nodes.
func (m *marks) slot(key int32, next int) (index int, added bool) {
	if m.slots[key] == 0 {
		m.slots[key] = int32(next + 1)
		m.used = append(m.used, key)
		return next, true
	}
	return int(m.slots[key] - 1), false
}

func (m *marks) release() {
	for _, key := range m.used {
		m.slots[key] = 0
	}
	m.used = m.used[:0]
	clear(m.footings)
	clear(m.lists[:])
	spareMarks.Put(m)
}
