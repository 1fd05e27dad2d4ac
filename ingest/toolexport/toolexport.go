// Package toolexport reads the exports in which BI tools name their opaque ids.
package toolexport

import (
	"cmp"
	"maps"
	"slices"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// groupRows bounds how many rows are held back to be stored together.
const groupRows = 20_000

func Formats() []source.Format {
	formats := []source.Format{lookerHistory.Format(), metabaseExecutions.Format(), tableauMetadata}
	for i := range formats {
		formats[i].NeedsNamespace = false
	}
	return formats
}

func declare(n *lineage.Naming) lineage.Fact {
	return &lineage.Declaration{Source: lineage.NamingSource, Content: lineage.Content{Naming: n}}
}

func owner(name, email string) lineage.Owner {
	return lineage.Owner{Name: cmp.Or(name, email), Contact: email}
}

// gathering makes one fact of all the rows about one object, since a history has a row for each run.
type gathering struct {
	sink    source.Sink
	rows    int
	objects map[[2]lineage.ToolObject]*lineage.Naming
}

func gather(name func(*table.Row) []lineage.Naming) func(source.Options, source.Sink) table.Reader {
	return func(_ source.Options, sink source.Sink) table.Reader {
		g := &gathering{sink: sink, objects: map[[2]lineage.ToolObject]*lineage.Naming{}}
		return table.Reader{
			Row: func(row *table.Row) error { return g.add(row, name(row)) },
			End: func(bool) error { return g.flush() },
		}
	}
}

func (g *gathering) add(row *table.Row, named []lineage.Naming) error {
	if sound, err := row.Sound(); !sound {
		return err
	}
	named = slices.DeleteFunc(named, func(n lineage.Naming) bool {
		return n.ID == "" || (n.Title+n.URL+n.Owner.Name == "" && len(n.Opaque) == 0)
	})
	if len(named) == 0 {
		return row.Skip()
	}
	for _, n := range named {
		key := [2]lineage.ToolObject{n.ToolObject, n.Part}
		if known := g.objects[key]; known != nil {
			known.Absorb(&n)
			known.Opaque = append(known.Opaque, n.Opaque...)
		} else {
			g.objects[key] = &n
		}
	}
	if g.rows++; g.rows == groupRows {
		return g.flush()
	}
	return nil
}

func (g *gathering) flush() error {
	if g.rows == 0 {
		return nil
	}
	var facts []lineage.Fact
	for _, n := range slices.SortedFunc(maps.Values(g.objects), func(a, b *lineage.Naming) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Part.ID, b.Part.ID))
	}) {
		n.Opaque = lists.Distinct(n.Opaque)
		facts = append(facts, declare(n))
	}
	rows := g.rows
	g.rows = 0
	clear(g.objects)
	return g.sink.AddGroup(rows, facts...)
}
