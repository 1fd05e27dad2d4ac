// Package environments keeps a developer's or a pull request's build of a project from ending production's lineage.
//
// In: the new declarations. Out: all the declarations that count, each with its Environment.
package environments

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lists"
)

// ciBuild stands for the environment of a file that does not count.
const ciBuild = -1

type Stage struct {
	evidence.Declarations
	// files has the declarations that belong to no run, since only those can be part of a listing.
	files    map[file][]*evidence.Declaration
	listings map[listingKey]*listing
	// environments has each file's, unless that is 0.
	environments map[file]int
}

// file is the declarations of one source and time, and a listing those among them of one scope.
type file struct {
	source string
	at     impact.Instant
}

type listingKey struct {
	file
	scope string
}

type listing struct {
	// relations are in order of model.
	relations []relation
	// lead is how many more of its outputs are in production than not. It stays 0 for a file with no time of its own.
	lead  int
	dated bool
}

// relation is where a model is built.
type relation struct{ model, table, schema keyed.Key }

func (s *Stage) Update(declarations []*evidence.Declaration, names *tables.Names) {
	before, touched := s.environments, map[*listing]bool{}
	for _, d := range declarations {
		if c := d.Consumer; c != nil && c.Scope != "" && len(c.Outputs) > 0 {
			touched[s.addToListing(d, names)] = true
		}
	}
	for l := range touched {
		slices.SortFunc(l.relations, func(a, b relation) int { return cmp.Or(a.model.Compare(b.model), a.table.Compare(b.table)) })
	}
	var added, removed []*evidence.Declaration
	if len(touched) > 0 {
		s.environments = s.separate(s.ciBuilds())
		for f, earlier := range s.files {
			if s.environments[f] != before[f] {
				removed = append(removed, earlier...)
				s.files[f] = lists.Map(earlier, s.placed)
				added = append(added, s.files[f]...)
			}
		}
	}
	for _, d := range declarations {
		if f := fileOf(d); d.RunID == "" {
			d = s.placed(d)
			s.files = lists.Put(s.files, f, append(s.files[f], d))
		}
		added = append(added, d)
	}
	isCI := func(d *evidence.Declaration) bool { return d.Environment == ciBuild }
	s.Declarations.Update(slices.DeleteFunc(added, isCI), slices.DeleteFunc(removed, isCI), names.Estate.Namespace)

}

func fileOf(d *evidence.Declaration) file { return file{d.Source, d.At} }

func (s *Stage) placed(d *evidence.Declaration) *evidence.Declaration {
	if environment := s.environments[fileOf(d)]; environment != d.Environment {
		d = new(*d)
		d.Environment = environment
	}
	return d
}

func (s *Stage) addToListing(d *evidence.Declaration, names *tables.Names) *listing {
	l := lists.Ensure(&s.listings, listingKey{fileOf(d), d.Consumer.Scope}, func() *listing { return &listing{} })
	for i, output := range d.Consumer.Outputs {
		t := names.Spelled(output.DatasetName)
		if i == 0 && t.IsSQL() {
			l.relations = append(l.relations, relation{evidence.JobKey(d.Consumer.ConsumerName), t.ID.Family(), digest.Of(t.Container()...)})
		}
		switch {
		case d.Undated:
		case names.Estate.IsNonProduction(t):
			l.lead, l.dated = l.lead-1, true
		case t.IsSQL():
			l.lead, l.dated = l.lead+1, true
		}
	}
	return l
}

// ciBuilds finds each listing that was built for the most part outside production, as a pull request's
// manifest is, if its scope also has one that was not. It would move every model away from the tables in use.
func (s *Stage) ciBuilds() map[file]int {
	deployed, environments := map[string]bool{}, map[file]int{}
	for key, l := range s.listings {
		deployed[key.scope] = deployed[key.scope] || (l.dated && l.lead >= 0)
	}
	for key, l := range s.listings {
		if l.lead < 0 && deployed[key.scope] {
			environments[key.file] = ciBuild
		}
	}
	return environments
}

// separate numbers the other files' environments, so that a listing ends lineage only where an earlier one is of the same
// relations. Where most of the models that two have in common are built elsewhere, as a developer's are, each goes on by itself.
func (s *Stage) separate(environments map[file]int) map[file]int {
	// newest has each environment's newest listing, by scope.
	newest := map[string][]*listing{}
	for _, key := range slices.SortedFunc(maps.Keys(s.listings), func(a, b listingKey) int {
		return cmp.Or(cmp.Compare(a.at, b.at), strings.Compare(a.source, b.source), strings.Compare(a.scope, b.scope))
	}) {
		l := s.listings[key]
		if environments[key.file] == ciBuild || l.relations == nil {
			continue
		}
		best, bestLead := len(newest[key.scope]), -1
		for i, earlier := range newest[key.scope] {
			if lead := sameRelationsLead(earlier.relations, l.relations); lead > bestLead {
				best, bestLead = i, lead
			}
		}
		if best == len(newest[key.scope]) {
			newest[key.scope] = append(newest[key.scope], nil)
		}
		newest[key.scope][best] = l
		if best > 0 {
			environments[key.file] = best
		}
	}
	return environments
}

// sameRelationsLead gives how many more of two listings' models are built in the same place than not. It is negative
// for a draw. Where they have no model in common, their schemas decide.
func sameRelationsLead(earlier, later []relation) int {
	same, moved, i := 0, 0, 0
	for _, r := range later {
		for i < len(earlier) && earlier[i].model < r.model {
			i++
		}
		switch {
		case i == len(earlier) || earlier[i].model != r.model:
		case earlier[i].table == r.table:
			same++
		default:
			moved++
		}
	}
	if same+moved > 0 {
		return same - moved - 1
	}
	schemas := map[keyed.Key]bool{}
	for _, r := range earlier {
		schemas[r.schema] = true
	}
	if slices.ContainsFunc(later, func(r relation) bool { return schemas[r.schema] }) {
		return 0
	}
	return -1
}
