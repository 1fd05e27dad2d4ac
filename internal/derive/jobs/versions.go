package jobs

import (
	"cmp"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// Version is a claim, with the times at which it was its job's newest for its output.
type Version struct {
	Claim
	Basis flow.Basis
	// OnlyFailed is set when only a failed run stated it, and Current when no later run has ended it.
	OnlyFailed, Current bool
	// replacedAt holds the times at which a run of its job ended it.
	replacedAt map[impact.Instant]bool
}

// newVersion gives one that is not yet its job's.
func newVersion(c Claim) *Version {
	return &Version{Claim: c, Basis: flow.Basis{SQL: c.SQL, Texts: c.Texts}}
}

func (v *Version) lastSpan() *impact.Span { return &v.Basis.Live[len(v.Basis.Live)-1] }

// followRuns keeps, for each of a job's outputs, the newest run that did not fail and that states its lineage.
func (reader claimReader) followRuns(j *record, runs []*run) {
	slices.SortStableFunc(runs, func(x, y *run) int { return cmp.Compare(x.last, y.last) })
	succeeded := slices.ContainsFunc(runs, func(each *run) bool { return !each.failed && each.first != impact.Forever })
	byRun := map[digest.Sum][]*Version{}
	var stated []impact.Instant
	for i, each := range runs {
		newest := each.events[len(each.events)-1]
		for _, d := range each.events {
			for _, output := range d.Consumer.Outputs {
				j.addOutput(reader.known.Named(output.DatasetName).ID)
			}
		}
		if slices.Contains(newest.Consumer.Cleared, lineage.FieldLineage) {
			j.endWhere(newest.At, nil)
		}
		// A job that has only ever failed still may depend on what it names.
		if each.first != impact.Forever && (!each.failed || !succeeded) {
			id := each.id()
			versions := lists.Ensure(&byRun, id, func() []*Version { return lists.Map(reader.ofRun(id, each.events), newVersion) })
			j.state(versions, each, newest.Sighting(j.Name.Name, each.last))
			stated = append(stated, each.last)
		}
		next := impact.Forever
		if later := slices.IndexFunc(runs[i+1:], func(other *run) bool { return other.events[0].Environment == newest.Environment }); later >= 0 {
			next = runs[i+1+later].last
		}
		if at, ended := reader.declarations.Unlisted(reader.known.Lookups, evidence.Scope{Name: newest.Consumer.Scope, Environment: newest.Environment}, each.last, next); ended {
			j.endWhere(at, func(v *Version) bool { return v.environment == newest.Environment })
		}
	}
	j.keepAlternatives(stated)
}

// state makes a run's versions the job's newest.
func (j *record) state(versions []*Version, r *run, sighting impact.Sighting) {
	stated, fed, hasLooseInput := map[slot]bool{}, map[tables.ID]bool{}, false
	for _, v := range versions {
		stated[v.slot()], hasLooseInput = true, hasLooseInput || v.Output.IsZero()
		for _, input := range v.Inputs {
			fed[input] = true
		}
		if old := j.current[v.slot()]; !j.alreadySays(v, r.finished) {
			j.begin(v, r.first)
			v.OnlyFailed = r.failed
			r.replaced(old)
		}
		if current := j.current[v.slot()]; current != nil {
			current.Basis.Sightings = append(current.Basis.Sightings, sighting)
		}
	}
	// A listing or a definition is the whole truth. A run may write only some of a job's outputs,
	// and Spark gives one name to all of an application's reads, minutes apart.
	wholeTruth := len(r.events) == 0 || r.events[0].Consumer.Scope != ""
	ended := j.endWhere(r.first, func(v *Version) bool {
		if stated[v.slot()] || wholeTruth || !v.Output.IsZero() {
			return !stated[v.slot()] && wholeTruth && (len(r.events) == 0 || v.environment == r.events[0].Environment)
		}
		lastSeen := v.Basis.Sightings[len(v.Basis.Sightings)-1].At
		return fed[v.slot().input] || (hasLooseInput && r.finished && r.first-lastSeen >= evidence.SameRun)
	})
	for _, v := range ended {
		if !fed[v.slot().input] {
			r.replaced(v)
		}
	}
}

// replaced notes that a run has just ended a version, which may be nil. A listing or a definition is no run.
func (r *run) replaced(v *Version) {
	if v != nil && len(r.events) > 0 && r.events[0].RunID != "" {
		v.replacedAt = lists.Put(v.replacedAt, v.lastSpan().Until, true)
	}
}

// alreadySays reports whether a version adds nothing to the current ones. A run that names the same inputs
// and no columns leaves the columns as they were, and one that has only started may not have named them all.
func (j *record) alreadySays(v *Version, finished bool) bool {
	current := j.current[v.slot()]
	switch {
	case current == v:
		return true
	case v.namesColumns:
		return false
	case current == nil:
		return v.Output.IsZero() && !finished && j.Declares[v.slot().input] == impact.Forever
	case finished && (!current.namesColumns || len(v.Inputs) != len(current.Inputs)):
		return false
	}
	return lists.Subset(v.Inputs, current.Inputs)
}

func (j *record) begin(v *Version, at impact.Instant) {
	if old := j.current[v.slot()]; old != nil {
		at = j.end(old, at)
	}
	if v.Basis.Live == nil {
		j.versions = append(j.versions, v)
	}
	v.Basis.Live, j.current[v.slot()] = append(v.Basis.Live, impact.Span{Since: at, Until: impact.Forever}), v
	for _, input := range v.Inputs {
		j.Declares[input] = impact.Forever
	}
}

// end ends a current version, no earlier than it began, and gives the time.
func (j *record) end(v *Version, at impact.Instant) impact.Instant {
	live := v.lastSpan()
	live.Until = max(at, live.Since)
	delete(j.current, v.slot())
	for _, input := range v.Inputs {
		stillDeclared := slices.Contains(j.Outputs, input)
		for _, other := range j.current {
			stillDeclared = stillDeclared || slices.Contains(other.Inputs, input)
		}
		if !stillDeclared {
			j.Declares[input] = live.Until
		}
	}
	return live.Until
}

// endWhere ends the current versions that pass a test, or all of them if it is nil, and gives them.
func (j *record) endWhere(at impact.Instant, test func(*Version) bool) (ending []*Version) {
	for _, v := range j.current {
		if test == nil || test(v) {
			ending = append(ending, v)
		}
	}
	slices.SortFunc(ending, func(a, b *Version) int { return cmp.Compare(a.lastSpan().Since, b.lastSpan().Since) })
	for _, v := range ending {
		j.end(v, at)
	}
	return ending
}

// keepAlternatives undoes the ending of lineage that a job only alternates away from, as mapped and parameterised
// tasks that share a name do. A set of inputs is one of the job's alternatives once it has come back after being
// replaced, or when it was replaced within the same run of the pipeline. It then ends only at a run that finds it
// missing for twice its longest pause, and for at least a day.
func (j *record) keepAlternatives(runs []impact.Instant) {
	type liveSpan struct {
		*impact.Span
		version *Version
	}
	groups := map[digest.Sum][]liveSpan{}
	for _, v := range j.versions {
		key := digest.Sum(v.Output.Sum()).AddNumbers(slices.Sorted(slices.Values(lists.Map(v.Inputs, tables.ID.Sum)))...)
		for i := range v.Basis.Live {
			groups[key] = append(groups[key], liveSpan{&v.Basis.Live[i], v})
		}
	}
	if len(groups) < 2 {
		return
	}
	for _, spans := range groups {
		slices.SortFunc(spans, func(x, y liveSpan) int { return cmp.Or(cmp.Compare(x.Since, y.Since), cmp.Compare(x.Until, y.Until)) })
		patience, alternates := impact.OneDay, false
		for i, span := range spans {
			last := span.version.lastSeen(*span.Span)
			alternates = alternates || span.Until-last < evidence.SameRun
			if i+1 < len(spans) && spans[i+1].Since > span.Until {
				patience, alternates = max(patience, 2*(spans[i+1].Since-last)), true
			}
		}
		for i, span := range spans {
			if !alternates || !span.version.replacedAt[span.Until] {
				continue
			}
			until := impact.Forever
			if next, _ := slices.BinarySearch(runs, span.version.lastSeen(*span.Span)+patience+1); next < len(runs) {
				until = runs[next]
			}
			if i+1 < len(spans) {
				until = min(until, spans[i+1].Since)
			}
			span.Until = max(span.Until, until)
			for _, input := range span.version.Inputs {
				j.Declares[input] = max(j.Declares[input], span.Until)
			}
		}
	}
}

// lastSeen is the last run that stated a version within one of its spans.
func (v *Version) lastSeen(span impact.Span) impact.Instant {
	i, _ := slices.BinarySearchFunc(v.Basis.Sightings, span.Until+1, func(s impact.Sighting, at impact.Instant) int { return cmp.Compare(s.At, at) })
	if i == 0 {
		return span.Since
	}
	return max(span.Since, v.Basis.Sightings[i-1].At)
}
