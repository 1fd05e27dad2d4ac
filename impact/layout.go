package impact

import "math/bits"

// layout says which dataset a node belongs to. Unlike the places and the datasets themselves,
// it is small enough to stay in the processor's cache while a walk jumps about the graph.
type layout struct {
	blocks []block
	// wholes has each dataset's first node, and then the node after them all.
	wholes []Node
	// twinned are the datasets that have twins.
	twinned []*Dataset
}

// block has a bit for each of 64 nodes that starts a dataset, and counts the datasets that start before them.
type block struct {
	starts uint64
	before int32
}

func newLayout(g *Graph) *layout {
	l := &layout{blocks: make([]block, len(g.places)/64+1), wholes: make([]Node, 0, len(g.datasets)+1)}
	for _, d := range g.datasets {
		l.blocks[d.node/64].starts |= 1 << (d.node % 64)
		l.wholes = append(l.wholes, d.node)
		if len(d.Twins) > 0 {
			l.twinned = append(l.twinned, d)
		}
	}
	l.wholes = append(l.wholes, g.firstReading)
	for i, b := range l.blocks[:len(l.blocks)-1] {
		l.blocks[i+1].before = b.before + int32(bits.OnesCount64(b.starts))
	}
	return l
}

// dataset gives the index in Graph.datasets of a place's dataset.
func (l *layout) dataset(n Node) int32 {
	b := &l.blocks[uint32(n)/64]
	return b.before + int32(bits.OnesCount64(b.starts<<(63-uint32(n)%64))) - 1
}

// bounds gives the first node of a place's dataset, and the one after its last.
func (l *layout) bounds(n Node) (whole, end Node) {
	i := l.dataset(n)
	return l.wholes[i], l.wholes[i+1]
}

func (l *layout) isColumn(n Node) bool { return n >= l.wholes[l.dataset(n)]+2 }
