package derive

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
)

// followRuns keeps, for each of a job's outputs, the newest run that did not fail and that states its lineage.
func (b *build) followRuns(j *job, runs []*run, lists listings) {
	compiled := map[string][]*claim{}
	slices.SortStableFunc(runs, func(x, y *run) int { return cmp.Compare(x.last, y.last) })
	succeeded := slices.ContainsFunc(runs, func(r *run) bool { return !r.failed && r.first != impact.Forever })
	for i, r := range runs {
		newest := r.events[len(r.events)-1]
		var key strings.Builder
		for _, d := range r.events {
			fmt.Fprintf(&key, "%p", d.content)
			for _, output := range d.Consumer.Outputs {
				t := b.declared(output.DatasetName)
				b.jobs.addOutput(j, t)
				if !r.failed {
					t.lastWritten = max(t.lastWritten, d.at)
				}
			}
		}
		if slices.Contains(newest.Consumer.Cleared, lineage.FieldLineage) {
			j.endWhere(newest.at, nil)
		}
		// A job that has only ever failed still may depend on what it names.
		if r.first != impact.Forever && (!r.failed || !succeeded) {
			if compiled[key.String()] == nil {
				compiled[key.String()] = b.compile(r.events)
			}
			j.state(compiled[key.String()], r, newest.sighting(j.name.Name, r.last))
		}
		next := impact.Forever
		if i+1 < len(runs) {
			next = runs[i+1].last
		}
		if at, ended := lists.end(newest.Consumer.Scope, r.last, next); ended {
			j.endWhere(at, nil)
		}
	}
}

// state makes a run's claims the job's newest.
func (j *job) state(claims []*claim, r *run, sighting impact.Sighting) {
	stated, fed, hasLoose := map[slot]bool{}, map[*table]bool{}, false
	for _, c := range claims {
		stated[c.slot()], hasLoose = true, hasLoose || c.output == nil
		for _, input := range c.inputs {
			fed[input] = true
		}
		if !j.alreadySays(c, r.finished) {
			j.begin(c, r.first).doubted = r.failed
		}
		if v := j.current[c.slot()]; v != nil {
			v.basis.Sightings = append(v.basis.Sightings, sighting)
			if r.content != 0 && !slices.Contains(v.basis.Contents, r.content) {
				v.basis.Contents = append(v.basis.Contents, r.content)
			}
		}
	}
	// A listing or a definition is the whole truth. A run may write only some of a job's outputs,
	// and Spark gives one name to all of an application's reads, minutes apart.
	wholeTruth := len(r.events) == 0 || r.events[0].Consumer.Scope != ""
	j.endWhere(r.first, func(v *version) bool {
		if stated[v.slot()] || wholeTruth || v.output != nil {
			return !stated[v.slot()] && wholeTruth
		}
		return fed[v.slot().input] || (hasLoose && r.finished && r.first-v.basis.Sightings[len(v.basis.Sightings)-1].At >= sameRun)
	})
}

// alreadySays reports whether a claim adds nothing to the current ones. A run that names the same inputs
// and no columns leaves the columns as they were, and one that has only started may not have named them all.
func (j *job) alreadySays(c *claim, finished bool) bool {
	current := j.current[c.slot()]
	switch {
	case current != nil && current.claim == c:
		return true
	case c.detailed:
		return false
	case current == nil:
		return c.output == nil && !finished && j.declares[c.slot().input] == impact.Forever
	case finished && (!current.detailed || len(c.inputs) != len(current.inputs)):
		return false
	}
	return !slices.ContainsFunc(c.inputs, func(t *table) bool { return !slices.Contains(current.inputs, t) })
}

func (j *job) begin(c *claim, at impact.Instant) *version {
	if old := j.current[c.slot()]; old != nil {
		at = j.end(old, at)
	}
	if c.version == nil {
		c.version = &version{claim: c, basis: &impact.Basis{Job: j.Workload, SQL: c.sql, Texts: c.texts}}
		j.versions = append(j.versions, c.version)
	}
	v := c.version
	v.basis.Live, j.current[c.slot()] = append(v.basis.Live, impact.Span{Since: at, Until: impact.Forever}), v
	for _, input := range c.inputs {
		j.declares[input] = impact.Forever
	}
	return v
}

// end ends a current version, no earlier than it began, and gives the time.
func (j *job) end(v *version, at impact.Instant) impact.Instant {
	live := &v.basis.Live[len(v.basis.Live)-1]
	live.Until = max(at, live.Since)
	delete(j.current, v.slot())
	for _, input := range v.inputs {
		stillDeclared := slices.Contains(j.outputs, input)
		for _, other := range j.current {
			stillDeclared = stillDeclared || slices.Contains(other.inputs, input)
		}
		if !stillDeclared {
			j.declares[input] = live.Until
		}
	}
	return live.Until
}

// endWhere ends the current versions that pass a test, or all of them if it is nil.
func (j *job) endWhere(at impact.Instant, test func(*version) bool) {
	var ending []*version
	for _, v := range j.current {
		if test == nil || test(v) {
			ending = append(ending, v)
		}
	}
	slices.SortFunc(ending, func(a, b *version) int {
		return cmp.Compare(a.basis.Live[len(a.basis.Live)-1].Since, b.basis.Live[len(b.basis.Live)-1].Since)
	})
	for _, v := range ending {
		j.end(v, at)
	}
}
