package jobs

import (
	"cmp"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/bind"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/objects"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lists"
)

type ownSQL struct {
	reads  []flow.Link
	writes map[tables.ID]sqlWrite
	// first is the first query that states anything, and texts has each.
	first string
	texts []flow.Text
	// settled are the tables whose use it shows in full.
	settled []tables.ID
}

// sqlWrite is the links into one output, with the last query that writes it.
type sqlWrite struct {
	links []flow.Link
	sql   string
}

func (reader claimReader) readSQL(run digest.Sum, r *runSummary) (found ownSQL) {
	whole := true
	for i, query := range r.queries {
		declared := bind.Query{ID: run.AddNumbers(uint64(i)), Query: query, Expected: slices.Concat(r.inputs, r.outputs)}
		s := bind.Declared(declared, r.known, reader.analyses, reader.mentions)
		whole = whole && s.Parsed && len(s.Doubts) == 0
		s = reader.objects.Follow(s, objects.Now, r.known)
		sole := s.SoleFlow()
		if len(s.Reads)+len(sole.Links)+len(sole.Outputs) == 0 {
			// A CALL, say. It states nothing, so it must replace nothing.
			continue
		}
		flows, text := s.Flows(), s.Text
		found.reads = append(found.reads, s.Reads...)
		if query.Into != nil {
			into := r.known.Named(*query.Into)
			if !slices.ContainsFunc(flows, func(f *flow.Flow) bool { return slices.Contains(r.outputs, f.Target) }) {
				sole.Target, text.Into, flows = into.ID, into.ID, []*flow.Flow{&sole}
			}
			for _, held := range s.UnderInnerStar {
				if into.View && into.Platform.ViewsHoldData {
					found.reads = append(found.reads, flow.Star(held).With(impact.Upkeep|impact.Named))
				}
			}
		}
		found.first, found.texts = cmp.Or(found.first, query.SQL), flow.AddTexts(found.texts, text)
		found.addWrites(flows, query.SQL, s.OnlyDefines, r)
	}
	if whole {
		found.settled = flow.Sources(lists.Filter(found.reads, func(l flow.Link) bool { return l.Extent == flow.RowsAlone && !l.Has(impact.Possible) }))
	}
	return found
}

// addWrites folds a script's own working tables into what it makes of them. A job that defines a view reads what that does.
func (found *ownSQL) addWrites(flows []*flow.Flow, sql string, onlyDefines bool, r *runSummary) {
	working := map[tables.ID][][]flow.Link{}
	for _, f := range flows {
		links := flow.Fold(f.Links, r.known, func(id tables.ID) ([][]flow.Link, bool) { return working[id], working[id] != nil })
		if !slices.Contains(r.outputs, f.Target) {
			working[f.Target] = append(working[f.Target], links)
		} else if !f.Clones {
			found.writes = lists.Put(found.writes, f.Target, sqlWrite{append(found.writes[f.Target].links, links...), sql})
		}
		if onlyDefines {
			found.reads = append(found.reads, lists.Changed(links, flow.Link.AsRead)...)
		}
	}
}
