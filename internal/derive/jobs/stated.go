package jobs

import (
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/schema"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
)

// Stated is lineage that a source states of a dataset, with no job.
type Stated struct {
	Claim
	Basis flow.Basis
	// Parents is set for a partition, and has the tables that it is part of.
	Parents []tables.ID
}

func statesItsLineage(d *lineage.Dataset) bool {
	return d.Lineage != nil || slices.Contains(d.Cleared, lineage.FieldLineage)
}

// stated lets the lineage that a source gives a dataset last until that source gives another.
func stated(definitions []*schema.Definition, declarations *evidence.Declarations, known *tables.Tables) (all []Stated) {
	type subject struct {
		table  tables.ID
		source string
	}
	type entry struct {
		stated *lineage.Dataset
		// index is its place in all.
		index int
	}
	newest := map[subject]entry{}
	for _, d := range schema.Dated(definitions, declarations, known.Lookups) {
		if d.Unlisted {
			continue
		}
		key := subject{d.Subject, d.Sighting.Source}
		last, live := newest[key]
		if live && last.stated != d.Stated {
			all[last.index].Basis.Live[0].Until, live = d.At, false
			delete(newest, key)
		}
		if d.Stated.Lineage == nil {
			continue
		}
		if !live {
			newest[key], all = entry{d.Stated, len(all)}, append(all, statedOf(d.Subject, d.Stated.Lineage, d.At, known))
		}
		basis := &all[newest[key].index].Basis
		basis.Sightings = append(basis.Sightings, d.Sighting)
	}
	return all
}

func statedOf(target tables.ID, stated *lineage.Lineage, since impact.Instant, known *tables.Tables) Stated {
	r := &runSummary{known: known, outputs: []tables.ID{target}, lineage: map[tables.ID]*lineage.Lineage{target: stated}}
	claim, _ := r.claimOfOutput(target)
	claim.Reads = nil
	s := Stated{Claim: claim, Basis: flow.Basis{Live: impact.Spans{{Since: since, Until: impact.Forever}}, Upkeep: stated.Partition}}
	for _, parent := range stated.Copies {
		if stated.Partition {
			s.Parents = append(s.Parents, known.Named(parent.DatasetName).ID)
		}
	}
	return s
}
