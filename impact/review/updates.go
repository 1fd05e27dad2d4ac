package review

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// findUpdates resolves Request.Updates. The error is an *impact.NameError.
func (r *reviewer) findUpdates() (map[string]bool, error) {
	found := map[string]bool{}
	for _, name := range r.Updates {
		name = strings.TrimSpace(name)
		matched := false
		missing := &impact.NameError{Name: name, What: "consumer or principal", Candidates: []string{}}
		for _, actor := range r.g.Actors() {
			switch known := actor.FullName(); {
			case actor.ID() == name || lineage.SameName(known, name):
				found[actor.ID()], matched = true, true
			case resembles(known, name) && len(missing.Candidates) < namesShown && !slices.Contains(missing.Candidates, known):
				missing.Candidates = append(missing.Candidates, known)
			}
		}
		if matched {
			continue
		}
		d, _ := r.g.Dataset(name, r.Namespace)
		if d == nil {
			return nil, missing
		}
		found[d.ID] = true
	}
	return found, nil
}

func resembles(known, name string) bool {
	known, name = lineage.NameKey(known), lineage.NameKey(name)
	return len(name) > 2 && strings.Contains(known, name) || levenshtein.ComputeDistance(known, name) <= 1+len(name)/4
}

// updatesCode reports whether the change updates a workload's statement, or with a nil activity its declaration.
// Whoever owns a table is taken to change its code along with it.
func (q inquiry) updatesCode(workload *impact.Workload, a *impact.Activity) bool {
	switch {
	case workload == nil:
		return false
	case q.updates[workload.ID], workload.Owns(q.f.dataset):
		return true
	case a != nil:
		return q.updates[a.Principal.ID]
	}
	activities := q.g.ActivitiesOf(workload)
	return len(activities) > 0 && lists.All(activities, func(a *impact.Activity) bool { return q.updates[a.Principal.ID] })
}

// onlyUpdatedCodeRaises reports whether some doubts of a kind reach the finding, and in their warehouses all that
// raised one on the window's days is code that the change updates.
func (w *walk) onlyUpdatedCodeRaises(code impact.GapCode) bool {
	raised := false
	for _, open := range w.own.Doubts {
		if open.Code != code {
			continue
		}
		raised = true
		if slices.ContainsFunc(w.g.Warehouse(open.Namespace).Doubts, func(d impact.Doubt) bool {
			return d.Code == code && (d.Activity == nil || d.LastBefore(w.window.Until) >= w.window.Since-impact.OneDay && !w.updatesCode(d.Workload, d.Activity))
		}) {
			return false
		}
	}
	return raised
}

// updatesBuilders reports whether the change updates all the code that fills a dependent table. A view's code is in the warehouse.
func (w *walk) updatesBuilders(d *dependent) bool {
	switch {
	case d.proposed != nil:
		return false
	case w.updates[d.Dataset.ID]:
		return true
	case d.Basis.Job != nil:
		return w.updatesCode(d.Basis.Job, nil)
	}
	return !d.Dataset.View && len(d.Basis.Activities) > 0 &&
		lists.All(d.Basis.Activities, func(a *impact.Activity) bool { return w.updatesCode(a.Workload, a) })
}

// deployment says when the updated code must be deployed, since the old code is hurt.
func (f *Finding) deployment() []string {
	var names []string
	for _, a := range f.Affected {
		if a.Updated && a.Effect != Unaffected && a.BuiltBy == "" {
			names = append(names, a.Entity().Name)
		}
	}
	switch who := lists.Abridge(names, namesShown); {
	case names == nil:
		return nil
	case f.Code == change.RequiredColumnAdded:
		return []string{"Deploy " + who + " together with this change: the old code does not fill " + f.name() + ", and the new code needs it."}
	case f.upgrade() == change.Together:
		return []string{"Deploy " + who + " together with this change: the old code does not work after it, nor the new code before it."}
	default:
		return []string{"Deploy " + who + " first, and apply this change when none of the old code is running."}
	}
}
