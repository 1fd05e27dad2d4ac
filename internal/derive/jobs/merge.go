package jobs

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/objects"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// model gives the job that a manifest has for the same model, test or exposure as some of dbt's run events, or nil.
func (x Jobs) model(j *Job) *Job {
	switch {
	case j.Workload.Tool != "dbt" || j.listed:
	case len(j.Outputs) == 1:
		return lists.Find(x.Producers(j.Outputs[0]), func(other *Job) bool { return other.Workload.Tool == "dbt" && other.listed })
	case len(j.Outputs) == 0 && len(j.Said.Keys) == 1:
		if node := x.Named(lineage.ConsumerName{Namespace: "dbt", Name: j.Said.Keys[0]}); node != nil && node.Name != j.Name {
			return node
		}
	}
	return nil
}

// bodies gives the known bodies of a function of which a catalog has listed only the tables.
func bodies(j *Job, all *objects.Objects, known *tables.Tables) []*objects.Object {
	if j.Said.Routine == "" {
		return nil
	}
	namespace := known.Estate.Namespace(j.Name.Namespace)
	name := tables.Keys(known.Platform(namespace), j.Said.Routine)
	return lists.Filter(all.Named(namespace, name[len(name)-1]), func(o *objects.Object) bool { return o.Body != nil && slices.Equal(o.FullName(), name) })
}

// owner gives the job whose workload stands for this one too, which is mostly itself.
func (s *Stage) owner(j *Job, all *objects.Stage, l *keyed.Lookups) *Job {
	if routines := bodies(j, all.Objects(l), s.Tables.Tables(l)); routines != nil {
		return s.findSaid(l).Named(RoutineName(routines[0]))
	}
	return cmp.Or(s.findSaid(l).model(j), j)
}

// complete adds to a job what other jobs, and people, say of it.
func (s *Stage) complete(key keyed.Key, all *objects.Stage, l *keyed.Lookups) *Job {
	said := s.said.Get(nil, key)
	if said == nil {
		return nil
	}
	j, owner, ownerLookups := *said, s.owner(said, all, l), l
	if owner == said {
		// Update is given the keys whose additions and dormancy have changed.
		ownerLookups = nil
	} else if model := s.findSaid(l).model(said); model != nil {
		j.Model = model.Name
	}
	w := *owner.Workload
	w.Dormant = s.dormant.spans.Get(ownerLookups, owner.Key())
	for _, a := range s.additions.Get(ownerLookups, owner.Key()) {
		a.describe(&w)
		j.Declares = maps.Clone(j.Declares)
		for _, table := range a.declares {
			j.Declares[table] = impact.Forever
		}
	}
	w.Upkeep = !owner.Said.Exports && (w.Upkeep || s.Tables.Tables(l).AllNonProduction(owner.Outputs))
	if reflect.DeepEqual(&w, said.Workload) && j.Model == said.Model && maps.Equal(j.Declares, said.Declares) {
		return said
	}
	j.Workload = &w
	return &j
}

// versions leaves out what a job says of an input where another of the same consumer knows better.
func (s *Stage) versions(key keyed.Key, all *objects.Stage, l *keyed.Lookups) []*Version {
	j := s.record(key)
	if j == nil {
		return nil
	}
	var settled []tables.ID
	// The manifest knows a test's or an exposure's columns, and when it left the project. Its runs add only other inputs.
	if len(j.Outputs) == 0 {
		if node := s.findSaid(l).model(j.Job); node != nil {
			settled = slices.Collect(maps.Keys(node.Declares))
		}
	}
	settled = append(settled, j.readByBodies(all.Objects(l), s.Tables.Tables(l))...)
	if settled == nil {
		return j.versions
	}
	return lists.Filter(j.versions, func(v *Version) bool { return !slices.Contains(settled, v.slot().input) })
}

// readByBodies lets a function's bodies, where all are known, say which columns it reads of the tables that a catalog lists for it.
// A table that none of them reads stays in doubt, since it may be that of another overload.
func (j *record) readByBodies(all *objects.Objects, known *tables.Tables) (read []tables.ID) {
	for _, o := range bodies(j.Job, all, known) {
		// A body that was gone before the catalog was read is not that of the function in it.
		if o.Live[len(o.Live)-1].Until <= j.lastDeclared {
			continue
		}
		effects := all.EffectsOf(o, known)
		if len(effects.Doubts) > 0 {
			return nil
		}
		read = lists.AddNew(read, flow.Sources(effects.Reads)...)
	}
	return read
}
