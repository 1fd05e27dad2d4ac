package derive

import (
	"slices"

	"github.com/downwind-data/downwind/impact"
)

// linkActivities gives the activities of one statement one reading, unless they differ in what is their own output.
func (b *build) linkActivities() {
	type readingKey struct {
		*statement
		owner *job
	}
	readings := map[readingKey]*impact.Reading{}
	for _, a := range b.activities {
		if len(a.reads) == 0 {
			continue
		}
		own := func(l link) bool {
			return a.job != nil && !a.exports && !a.node.Exports && slices.Contains(a.job.outputs, l.from)
		}
		key := readingKey{statement: a.statement}
		if slices.ContainsFunc(a.reads, own) {
			key.owner = a.job
		}
		if readings[key] == nil {
			reads := a.reads
			if key.owner != nil {
				reads = slices.Clone(reads)
				for i, l := range reads {
					if own(l) {
						reads[i].flags |= impact.Upkeep
					}
				}
			}
			readings[key] = &impact.Reading{Exports: a.exports, Texts: a.texts()}
			b.links.addReading(readings[key], reads)
		}
		readings[key].Activities = append(readings[key].Activities, a.node)
	}
}
