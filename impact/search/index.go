package search

import (
	"math/bits"
	"strings"

	"github.com/downwind-data/downwind/impact"
)

// index holds each distinct word and name once, since columns repeat few names many times.
// A search grades the words, then the names, and then runs down the documents.
type index struct {
	words       []string
	wordLetters []uint64
	// The words of name n are nameWords[nameStarts[n]:nameStarts[n+1]]. The last is all of them joined.
	nameStarts, nameWords []int32
	documents             []document
	// items has one for each dataset, and then each actor.
	items    []item
	datasets []*impact.Dataset
	actors   []impact.Subject
}

// item is what a dataset's documents share. Its columns' follow its own.
type item struct {
	// own is its name, and context is whatever else it goes by.
	own, context  int32
	firstDocument int32
}

type document struct {
	own, item int32
	kind      Kinds
	// prior is the part of its score that no query changes.
	prior score
}

type indexBuilder struct {
	index
	g                *impact.Graph
	wordIDs, nameIDs map[string]int32
	// lengths counts each name's words.
	lengths []int
}

func newIndex(g *impact.Graph) *index {
	b := &indexBuilder{index: index{nameStarts: []int32{0}, datasets: g.Datasets(""), actors: g.Actors()},
		g: g, wordIDs: map[string]int32{}, nameIDs: map[string]int32{}}
	size := len(b.actors)
	for _, d := range b.datasets {
		size += 1 + len(d.Columns)
	}
	b.documents = make([]document, 0, size)
	b.items = make([]item, 0, len(b.datasets)+len(b.actors))
	for _, d := range b.datasets {
		context, last := d.SplitName()
		for _, alias := range d.Names[1:] {
			context += " " + alias.Text
		}
		minor := d.Dropped || g.IsNonProduction(d)
		b.addItem(last, context, Datasets, minor)
		for _, c := range d.Columns {
			b.add(b.name(c.Name), Columns, minor || c.Dropped)
		}
	}
	for _, a := range b.actors {
		if w := a.Workload; w != nil {
			b.addItem(w.Name, w.Tool, Workloads, w.Upkeep)
		} else {
			b.addItem(a.FullName(), "", Principals, false)
		}
	}
	return new(b.index)
}

func (b *indexBuilder) addItem(name, context string, kind Kinds, droppedOrUpkeep bool) {
	own := b.name(name)
	b.items = append(b.items, item{own, b.name(context), int32(len(b.documents))})
	b.add(own, kind, droppedOrUpkeep)
}

// add makes a document of the last item.
func (b *indexBuilder) add(own int32, kind Kinds, droppedOrUpkeep bool) {
	const longest, busiest = 4, 15
	at := int32(len(b.documents))
	b.documents = append(b.documents, document{own: own, item: int32(len(b.items) - 1), kind: kind})
	d := &b.documents[at]
	d.prior = score(bits.LeadingZeros8(uint8(kind))-4)<<kindShift |
		score(longest-min(max(b.lengths[own], 1), longest))<<brevityShift |
		score(min(bits.Len(uint(b.g.Degree(b.subject(at)))), busiest))
	if !droppedOrUpkeep {
		d.prior |= inService
	}
}

func (b *indexBuilder) name(text string) int32 {
	id, known := b.nameIDs[text]
	if known {
		return id
	}
	id = int32(len(b.lengths))
	words := nameWords(text)
	b.nameIDs[text], b.lengths = id, append(b.lengths, len(words))
	if len(words) != 1 {
		words = append(words, strings.Join(words, ""))
	}
	for _, word := range words {
		wordID, known := b.wordIDs[word]
		if !known {
			wordID = int32(len(b.words))
			b.wordIDs[word], b.words, b.wordLetters = wordID, append(b.words, word), append(b.wordLetters, letters(word))
		}
		b.nameWords = append(b.nameWords, wordID)
	}
	b.nameStarts = append(b.nameStarts, int32(len(b.nameWords)))
	return id
}

func (x *index) subject(document int32) impact.Subject {
	d := &x.documents[document]
	switch d.kind {
	case Datasets:
		return impact.Subject{Place: impact.Place{Dataset: x.datasets[d.item]}}
	case Columns:
		dataset := x.datasets[d.item]
		return impact.Subject{Place: impact.Place{Dataset: dataset, Column: dataset.Columns[document-x.items[d.item].firstDocument-1]}}
	}
	return x.actors[int(d.item)-len(x.datasets)]
}

// grade gives each name the quality of the word in it that best fits a word of a query.
func (x *index) grade(typed string) []quality {
	byWord := make([]quality, len(x.words))
	wanted, spelling := letters(typed), newSpeller(typed)
	for i, has := range x.wordLetters {
		missing := bits.OnesCount64(wanted &^ has)
		if missing > spelling.allowed {
			continue
		}
		switch word := x.words[i]; {
		case word == typed:
			byWord[i] = exact
		case missing == 0 && strings.HasPrefix(word, typed):
			byWord[i] = atStart
		case missing == 0 && isInside(typed, word):
			byWord[i] = inside
		case spelling.allowed > 0 && len(word) >= len(typed)-spelling.allowed && spelling.near(word):
			byWord[i] = withTypo
		}
	}
	byName := make([]quality, len(x.nameStarts)-1)
	for n := range byName {
		for _, word := range x.nameWords[x.nameStarts[n]:x.nameStarts[n+1]] {
			byName[n] = max(byName[n], byWord[word])
		}
	}
	return byName
}

// joined gives a name's words with nothing between them.
func (x *index) joined(name int32) string { return x.words[x.nameWords[x.nameStarts[name+1]-1]] }
