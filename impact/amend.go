package impact

import (
	"slices"
	"unsafe"
)

// Amended gives a graph that shares everything with g, for the caller to give a later revision and journal.
// Each basis gains the runs that restate its contents.
func (g *Graph) Amended(runs map[uint64][]Sighting) *Graph {
	amended := *g
	if amended.ownBytes = 0; !g.amended {
		amended.parent, amended.amended = g, true
	}
	if len(runs) == 0 {
		return &amended
	}
	copies := map[*Basis]*Basis{}
	sighted := func(b *Basis) *Basis {
		if b == nil || !slices.ContainsFunc(b.Contents, func(id uint64) bool { return runs[id] != nil }) || b.ended() {
			return b
		}
		if copies[b] == nil {
			copies[b] = b.withRuns(runs)
			amended.ownBytes += int(unsafe.Sizeof(*b) + uintptr(len(b.Sightings))*unsafe.Sizeof(Sighting{}))
		}
		return copies[b]
	}
	amended.bases, amended.readings = slices.Clone(g.bases), slices.Clone(g.readings)
	for i, b := range g.bases {
		amended.bases[i] = sighted(b)
	}
	for i, r := range g.readings {
		if b := sighted(r.Basis); b != r.Basis {
			amended.readings[i] = new(*r)
			amended.readings[i].Basis = b
		}
	}
	amended.ownBytes += 8 * (len(g.bases) + len(g.readings))
	return &amended
}

func (b *Basis) ended() bool { return len(b.Live) == 0 || b.Live[len(b.Live)-1].Until != Forever }

func (b *Basis) withRuns(runs map[uint64][]Sighting) *Basis {
	var later []Sighting
	for _, id := range b.Contents {
		later = append(later, runs[id]...)
	}
	SortSightings(later)
	all := slices.Grow(slices.Clip(b.Sightings), len(later))
	for _, run := range later {
		// A run's later event stands for its earlier ones.
		if last := len(all) - 1; last >= 0 && all[last].Reference == run.Reference {
			all[last].At = max(all[last].At, run.At)
		} else {
			all = append(all, run)
		}
	}
	SortSightings(all)
	amended := *b
	amended.Sightings = all
	return &amended
}

// Superseded lists the contents that stated a consumer's lineage before others took their place.
func (g *Graph) Superseded() map[uint64]bool {
	contents := map[uint64]bool{}
	for _, r := range g.readings {
		if r.Basis != nil && len(r.Basis.Contents) > 0 && r.Basis.ended() {
			contents[r.Basis.Contents[0]] = true
		}
	}
	return contents
}

// The memory that a graph takes, roughly, with all that comes with an edge and with a node.
const (
	edgeBytes = 24
	nodeBytes = 300
)

// largeGraph is the weight from which a build takes about half a second.
const largeGraph = 8 << 20

// Large reports whether building it is too slow to keep up with events.
func (g *Graph) Large() bool { return g.Weight(map[*Graph]bool{}) >= largeGraph }

// Weight estimates the bytes that keeping g adds to keeping the graphs counted before.
func (g *Graph) Weight(counted map[*Graph]bool) (bytes int) {
	for ; g != nil && !counted[g]; g = g.parent {
		if counted[g], bytes = true, bytes+g.ownBytes; g.parent == nil {
			bytes += len(g.edges)*edgeBytes + (len(g.places)+len(g.readings))*nodeBytes
		}
	}
	return bytes
}
