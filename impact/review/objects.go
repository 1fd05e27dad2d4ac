package review

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/migration"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// This file follows a warehouse's catalog, and judges the dependents that are its objects or depend only through one.

// job gives the workload that stands for the dependent, if that is a key, trigger, routine or the like, or is filled by one.
func (e encounter) job() *impact.Workload {
	var job *impact.Workload
	if e.d.Reading != nil {
		job = e.d.Reading.Consumer
	} else if e.d.Basis != nil {
		job = e.d.Basis.Job
	}
	if job == nil || job.Object == nil {
		return nil
	}
	return job
}

// isConstraint reports whether the dependent is an object that gives nobody any values.
func (e encounter) isConstraint() bool {
	job := e.job()
	return job != nil && e.d.Reading != nil && !job.Object.Kind.IsRoutine() && !e.d.Reading.Exports
}

// judgeObjects reports false where the usual rules apply.
func (e encounter) judgeObjects() (j judgement, settled bool) {
	job := e.job()
	switch {
	case job != nil && e.redefines(job):
		if e.linked && e.d.Reading != nil {
			j = unaffected("The same change updates it.")
		}
		return j, true
	case !e.kind.changesSchema():
		return j, e.isConstraint()
	case e.isPartitionOrParent(), e.isMadeByObject():
		return j, true
	case job != nil && e.linked && (e.kind == missing || e.kind == broken) && e.binds(job.Object):
		return e.bound(job.Object), true
	case e.isConstraint(), job == nil && e.onlyThroughObjects():
		return j, true
	case job != nil && e.f.Kind == change.ColumnAdded && job.Object.Kind == catalog.Trigger && e.kind == added &&
		slices.ContainsFunc(e.d.Links, func(l impact.Link) bool { return l.Every && l.Certain }):
		return e.passOn(MayChange, "It takes whole rows as values, and they gain "+subject+"."), true
	case e.kind == retyped && e.f.Code == change.TypeWidened && e.reads && !e.boundView():
		if reason := e.needsOldType(); reason != "" {
			return e.passOn(MayChange, reason), true
		}
	}
	return j, false
}

// onlyThroughObjects reports whether the dependent reaches the signal only by setting off an object, along with which it is judged.
func (e encounter) onlyThroughObjects() bool {
	if !e.linked || slices.ContainsFunc(e.d.Links, func(l impact.Link) bool { return e.reaches(l) && l.Flags&impact.Indirect == 0 }) {
		return false
	}
	return !e.anyMention(func(m mention) bool {
		_, reads := m.read(e.column)
		return e.kind != missing || reads || m.hasStar() || m.writesByPosition()
	})
}

// redefines reports whether the same change replaces or removes a routine, trigger or policy, or the function that a trigger runs.
func (e encounter) redefines(job *impact.Workload) bool {
	return slices.ContainsFunc(e.review.Findings, func(f *Finding) bool {
		name := f.Dataset[strings.LastIndexByte(f.Dataset, '.')+1:]
		isRoutine := f.Code == migration.RoutineChanged && f.dataset == nil
		return f.ID != e.f.ID && f.Object != "" && (f.Object == job.Name || isRoutine && (strings.HasSuffix(job.Name, f.Dataset+"()") ||
			job.Object.Kind == catalog.Trigger && (callee{name: name}).among(job.Object.Calls)))
	})
}

// isPartitionOrParent reports whether the dependent is a partition or the parent of the signal's table. Each is followed by itself.
func (e encounter) isPartitionOrParent() bool {
	if e.d.Dataset == nil || e.d.proposed != nil {
		return false
	}
	children := e.objectsOf(e.dataset.Namespace).catalog.Children
	isChild := func(child, parent *impact.Dataset) bool {
		return slices.ContainsFunc(children(parent.Names[0].Parts), func(name catalog.Name) bool { return slices.Equal(name, child.Names[0].Parts) })
	}
	return isChild(e.d.Dataset, e.dataset) || isChild(e.dataset, e.d.Dataset)
}

// isMadeByObject reports whether the dependent is a table as a default, generated column or policy fills or filters it.
// What breaks there is judged as that object, and passed on to those who set it off.
func (e encounter) isMadeByObject() bool {
	if e.d.Dataset == nil || e.d.Basis == nil || e.d.Basis.Job != nil || len(e.d.Basis.Sightings) == 0 {
		return false
	}
	return slices.ContainsFunc(e.objectsOf(e.d.Dataset.Namespace).all, func(o *impact.Object) bool {
		return o.Job != nil && o.Kind != catalog.Query && o.Job.Name == e.d.Basis.Sightings[0].Reference
	})
}

// binds reports whether an object holds on to the signal's column or table itself, and not to its name.
func (e encounter) binds(o *catalog.Object) bool {
	own := slices.Equal(o.Table, e.dataset.Names[0].Parts)
	switch {
	case !o.Kind.IsRoutine(), own && e.kind == broken:
		return true
	case own && o.Kind == catalog.Trigger:
		return lineage.ContainsName(o.Columns(), e.column) && !lineage.ContainsName(o.Arguments, e.column) && !e.triggerNames(o)
	}
	held := slices.ContainsFunc(o.Holds, func(hold catalog.Hold) bool {
		return slices.Equal(hold.Table, e.dataset.Names[0].Parts) && (e.kind == broken || hold.Star || lineage.ContainsName(hold.Columns, e.column))
	})
	return held || own && lineage.ContainsName(o.Columns(), e.column)
}

// triggerNames reports whether the function of a trigger holds the name of the signal's column.
func (e encounter) triggerNames(trigger *catalog.Object) bool {
	return slices.ContainsFunc(e.objectsOf(e.dataset.Namespace).all, func(o *impact.Object) bool {
		return o.Table == nil && (callee{name: o.Name}).among(trigger.Calls) && e.cache.anyNames(callee{name: e.column}, o.Texts)
	})
}

// bound judges an object that holds on to what is dropped or renamed.
func (e encounter) bound(o *catalog.Object) judgement {
	own := slices.Equal(o.Table, e.dataset.Names[0].Parts)
	// A migration or a dump says by itself what comes of each object.
	judged := e.f.File != "" && e.f.Node == "" && e.dataset == e.f.dataset
	switch {
	case e.d.Reading == nil:
		return judgement{}
	case e.d.Reading.Exports && o.Kind != catalog.Query:
		return fails("It is sent " + subject + " by name.")
	case e.f.Kind.Renames():
		return unaffected("The warehouse makes it follow the rename of " + subject + ".")
	case own && (e.kind == broken || o.Column == e.column), judged:
		return unaffected("It is dropped with " + subject + ", or before it.")
	case own && catalog.GoesWithColumn(o):
		return judgement{effect: MayChange, reason: "It is dropped with " + subject + ".", certain: true}
	}
	return fails("It holds " + subject + ": the warehouse refuses the drop, or with CASCADE drops this too.")
}

// objects is a warehouse's catalog.
type objects struct {
	*textCache
	namespace string
	all       []*impact.Object
	catalog   catalog.Catalog
}

func (r *reviewer) objectsOf(namespace string) *objects {
	return lists.Ensure(&r.catalogs, namespace, func() *objects {
		x := &objects{textCache: r.cache, namespace: namespace, all: r.g.Objects(namespace, r.window)}
		for _, o := range x.all {
			x.catalog.Add(o.Object)
		}
		return x
	})
}

// reach gives the datasets that some steps lead to from one, that one first.
func (x *objects) reach(from *impact.Dataset, step func(catalog.Name) []catalog.Name) []*impact.Dataset {
	return lists.Reach(from, func(d *impact.Dataset) []*impact.Dataset {
		next := lists.Map(step(d.Names[0].Parts), func(name catalog.Name) *impact.Dataset { return x.dataset(x.namespace, name) })
		return lists.Present(next...)
	})
}

// below lists a table's partitions and children, and theirs.
func (x *objects) below(d *impact.Dataset) []*impact.Dataset {
	return x.reach(d, x.catalog.Children)[1:]
}

// writePaths lists the tables and views whose writers write a table: its partitions and parents, its views, and the tables whose deletes cascade to it.
func (x *objects) writePaths(d *impact.Dataset, action change.Action) []*impact.Dataset {
	return append(x.below(d), x.reach(d, func(table catalog.Name) (names []catalog.Name) {
		for _, o := range x.catalog.On(table) {
			if o.Kind == catalog.Partition || o.Deletes && action == change.Deletes && o.Holds != nil {
				names = append(names, o.Holds[0].Table)
			}
		}
		for _, o := range x.catalog.Holding(table) {
			if o.Kind == catalog.Query && len(o.Holds) == 1 {
				names = append(names, o.Table)
			}
		}
		return names
	})...)
}
