package jobs

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/objects"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/workload"
)

// DeclaredNamespace holds the consumers that people declare, in the configuration or through the API.
const DeclaredNamespace = "declared"

type Declared struct {
	Reads   []flow.Link
	Basis   flow.Basis
	Exports bool
}

type Match struct {
	config.Match
	Job         lineage.ConsumerName
	Declaration string
	URLKeys     []string
}

type declaration struct {
	config.Consumer
	source string
	// unreadable is the error of one that the journal has, and that cannot be decoded.
	unreadable string
}

func (d declaration) ownName() lineage.ConsumerName {
	return lineage.ConsumerName{Namespace: DeclaredNamespace, Name: d.Name}
}

// listPeoplesJobs takes the configuration's declarations, and then the journal's under other names.
func (s *Stage) listPeoplesJobs(in Input) {
	s.people.UpdateOnly(in.JournalChanged, func(*keyed.Lookups) (all []declaration) {
		configured := map[string]bool{}
		for _, c := range in.Tables.Tables(nil).Estate.Consumers {
			all, configured[c.Name] = append(all, declaration{Consumer: c, source: impact.DeclaredInConfiguration}), true
		}
		for _, entry := range in.Journal.Current(config.ConsumerEntry) {
			d := declaration{source: impact.DeclaredInJournal}
			if err := json.Unmarshal(entry.Body, &d.Consumer); err != nil {
				d.Name, d.unreadable = entry.Subject, err.Error()
			}
			if d.unreadable != "" || !configured[d.Name] {
				all = append(all, d)
			}
		}
		return all
	})
	s.peoplesJobs.Set(keyed.Split(nil, s.people.Changes(), func(all []declaration, give func(keyed.Key, *Job)) {
		for _, d := range all {
			if d.Extends != "" || d.unreadable != "" {
				continue
			}
			j := New(d.ownName(), d.EntityKind())
			// Where a declaration says how to recognise it, its name and page must not claim anything more.
			if len(d.Match) == 0 {
				j.keys = workload.ConsumerKeys(&lineage.Consumer{ConsumerName: j.Name, Kind: j.Workload.Kind, URL: d.URL})
			}
			give(j.Key(), j)
		}
	}))
}

// applied is what all the declarations come to. Both maps are keyed by job.
type applied struct {
	additions map[keyed.Key][]addition
	declared  map[keyed.Key][]Declared
	matches   []Match
	faults    []impact.Gap
}

// addition is what one declaration adds to a job.
type addition struct {
	config.Consumer
	declares []tables.ID
	owned    []config.TablePattern
}

func (a addition) describe(w *impact.Workload) {
	w.Tier, w.URL, w.Upkeep = cmp.Or(a.Tier, w.Tier), cmp.Or(WebURL(a.URL), w.URL), w.Upkeep || a.Upkeep
	if a.Owner+a.Contact != "" {
		w.Owners = []lineage.Owner{{Name: cmp.Or(a.Owner, a.Contact), Contact: a.Contact}}
	}
	if a.Description != "" {
		w.Properties = lists.Overlay(w.Properties, map[string]string{"description": a.Description})
	}
	w.Owned = slices.Concat(w.Owned, a.owned)
}

func (s *Stage) applyDeclarations(all *objects.Stage) {
	s.applied.UpdateOnly(s.people.Keys() != nil, func(l *keyed.Lookups) (result applied) {
		// A consumer's own declaration goes before those that extend it.
		people := s.people.Get(nil, keyed.Only)
		extends := func(d declaration) bool { return d.Extends != "" }
		for _, d := range append(slices.DeleteFunc(slices.Clone(people), extends), lists.Filter(people, extends)...) {
			r := &resolver{addition: addition{Consumer: d.Consumer}, result: &result, known: s.Tables.Tables(l)}
			var named []lineage.ConsumerName
			for _, j := range s.findSaid(l).WithIDOrName(d.Extends) {
				named = lists.AddNew(named, s.owner(j, all, l).Name)
			}
			switch {
			case d.unreadable != "":
				r.fault("cannot be read from the journal (%s)", d.unreadable)
			case d.Extends == "":
				r.applyTo(d.ownName(), d.source)
			case len(named) == 1:
				r.applyTo(named[0], d.source)
			default:
				r.fault("extends %s, which names %s", d.Extends, noneOrSeveral(len(named), "consumer"))
			}
		}
		return result
	})
	s.matches.UpdateOnly(s.applied.Keys() != nil, func(*keyed.Lookups) []Match { return s.applied.Get(nil, keyed.Only).matches })
	changes := s.applied.Changes()
	s.additions.Set(keyed.Split(nil, changes, func(a applied, give func(keyed.Key, []addition)) { keyed.GiveAll(a.additions, give) }))
	s.Declared.Set(keyed.Split(nil, changes, func(a applied, give func(keyed.Key, []Declared)) { keyed.GiveAll(a.declared, give) }))
}
