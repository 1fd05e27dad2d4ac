package estate

import "iter"

// Edges gives each true edge: a column, and one whose values are computed from it.
func (e *Estate) Edges() iter.Seq2[int32, int32] {
	return func(yield func(from, to int32) bool) {
		for to := range e.Columns {
			for _, from := range e.Columns[to].Sources {
				if !yield(from, int32(to)) {
					return
				}
			}
		}
	}
}

// Truth lists, for each column, those computed directly from it.
type Truth [][]int32

// Truth indexes the edges by where they start.
func (e *Estate) Truth() Truth {
	truth := make(Truth, len(e.Columns))
	for from, to := range e.Edges() {
		truth[from] = append(truth[from], to)
	}
	return truth
}

// Downstream gives every column computed from one, nearest first, without the column itself.
func (t Truth) Downstream(column int32) []int32 {
	seen, queue := map[int32]bool{column: true}, []int32{column}
	for i := 0; i < len(queue); i++ {
		for _, next := range t[queue[i]] {
			if !seen[next] {
				seen[next], queue = true, append(queue, next)
			}
		}
	}
	return queue[1:]
}
