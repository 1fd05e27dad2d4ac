package evidence

import (
	"cmp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/impact/pack"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

type Content struct {
	lineage.Content
	ID uint64 `json:"-"`
	// Key is the same in every store, and for contents that differ only in their literals, as a moving watermark makes them.
	Key keyed.Key `json:"-"`
	// digests has those of each line of each part of a script.
	digests [][]string
	// outputs has the consumer's, packed. Their lineage by column is most of all contents, and is seldom read.
	outputs []byte
}

// Identify sets what does not come from decoding it. From then on, Consumer.Outputs shows only whether each has lineage: see Outputs.
func (c *Content) Identify(id uint64, key keyed.Key) {
	c.ID, c.Key = id, key
	if c.Script != nil {
		c.digests = lists.Map(c.Script.Parts, func(part lineage.ScriptPart) []string { return strings.Split(part.Digest, ",") })
	}
	if c.Consumer == nil || !slices.ContainsFunc(c.Consumer.Outputs, func(o lineage.Output) bool { return o.Lineage != nil }) {
		return
	}
	c.outputs = pack.Marshal(&c.Consumer.Outputs)
	for i, output := range c.Consumer.Outputs {
		if output.Lineage != nil {
			c.Consumer.Outputs[i].Lineage = &lineage.Lineage{}
		}
	}
}

// Outputs gives the consumer's outputs in full.
func (c *Content) Outputs() []lineage.Output {
	if c.outputs == nil {
		return c.Consumer.Outputs
	}
	return pack.MustUnmarshal[[]lineage.Output](c.outputs)
}

// Digest stands for the literals of the statement that starts on a line of a part of its script.
func (c *Content) Digest(part, line int) string {
	if line < 1 || line > len(c.digests[part]) {
		return ""
	}
	return c.digests[part][line-1]
}

// Declaration is one event, or one member of a file.
type Declaration struct {
	*Content
	Source string
	// At is when it was ingested, if it is Undated.
	At       impact.Instant
	Undated  bool
	RunID    string
	RunState lineage.RunState
	// Environment tells apart the listings of one scope that are of other relations.
	Environment int
}

// Sighting is the declaration as evidence. A file with no time of its own shows none.
func (d *Declaration) Sighting(subject string, at impact.Instant) impact.Sighting {
	return impact.Sighting{Source: d.Source, Reference: cmp.Or(d.RunID, subject), At: at}
}

var stateOrder = map[lineage.RunState]int{
	lineage.RunStart: -2, lineage.RunRunning: -1, lineage.RunComplete: 1, lineage.RunAbort: 2, lineage.RunFail: 2,
}

// Clock dates what declarations say, taken in order. The first file with no time of its own
// to speak of a subject holds for all earlier time, and a later one from when it was ingested.
type Clock map[clockKey]impact.Instant

type clockKey struct {
	source  string
	subject keyed.Key
}

// Date notes that a declaration speaks of a subject, and gives the time from which that holds.
func (c Clock) Date(d *Declaration, subject keyed.Key) impact.Instant {
	if !d.Undated {
		return d.At
	}
	key := clockKey{d.Source, subject}
	if first, seen := c[key]; seen && first != d.At {
		return d.At
	}
	c[key] = d.At
	return impact.Always
}

// Scope is something that can be listed in full, such as the models of a dbt project in production.
type Scope struct {
	Name        string
	Environment int
}

// Compare orders declarations by time, and then by content.
func (d *Declaration) Compare(other *Declaration) int {
	if d.At != other.At {
		return cmp.Compare(d.At, other.At)
	}
	return cmp.Or(cmp.Compare(stateOrder[d.RunState], stateOrder[other.RunState]), strings.Compare(d.RunID, other.RunID),
		d.Key.Compare(other.Key), strings.Compare(d.Source, other.Source), cmp.Compare(d.RunState, other.RunState), cmp.Compare(d.ID, other.ID))
}

func JobKey(name lineage.ConsumerName) keyed.Key { return digest.Of(name.Namespace, name.Name) }
