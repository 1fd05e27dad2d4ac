package derive

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/workload"
)

// job is a declared consumer: a job, a dashboard or an application.
type job struct {
	*impact.Workload
	name   lineage.ConsumerName
	parent *job
	// stated accumulates what has been said of it, lineage aside.
	stated lineage.Consumer
	// declares gives, for each table that it reads or writes by its own word, when it stopped saying so.
	declares map[*table]impact.Instant
	outputs  []*table

	versions []*version
	current  map[*table]*version
	// activities are the logged statements that belong to it.
	activities []*activity
}

// version is a claim, with the times at which it was the job's newest for its output.
type version struct {
	*claim
	basis *impact.Basis
	// doubted is set when only a failed run stated it.
	doubted bool
}

type jobs struct {
	all      []*job
	byName   map[lineage.ConsumerName]*job
	byKey    map[string][]*job
	byOutput map[*table][]*job
	// withRoutines holds the warehouses whose routines have been read.
	withRoutines map[string]bool
}

func newJobs() *jobs {
	return &jobs{byName: map[lineage.ConsumerName]*job{}, byKey: map[string][]*job{}, byOutput: map[*table][]*job{}, withRoutines: map[string]bool{}}
}

func (js *jobs) named(name lineage.ConsumerName, kind lineage.EntityKind) *job {
	j := js.byName[name]
	if j == nil {
		j = &job{name: name, declares: map[*table]impact.Instant{}, current: map[*table]*version{}, Workload: &impact.Workload{
			Entity: impact.Entity{ID: impact.NewID("job", name.Namespace, name.Name), Kind: kind, Namespace: name.Namespace, Name: name.Name}}}
		js.byName[name], js.all = j, append(js.all, j)
	}
	return j
}

func (js *jobs) addOutput(j *job, t *table) {
	if !slices.Contains(j.outputs, t) {
		j.outputs, js.byOutput[t] = append(j.outputs, t), append(js.byOutput[t], j)
	}
	j.declares[t] = impact.Forever
}

// run is the events of one run, or one declaration that belongs to none.
type run struct {
	events []declaration
	// first and last are the times of the first and last events that state lineage.
	first, last      impact.Instant
	failed, finished bool
}

func statesLineage(c *lineage.Consumer) bool {
	return len(c.Inputs)+len(c.Queries) > 0 || slices.ContainsFunc(c.Outputs, func(o lineage.Output) bool { return o.Lineage != nil })
}

func (b *build) declareJobs(declarations []declaration, definitions []definition) {
	type jobRun struct {
		*job
		id string
	}
	runs := map[*job][]*run{}
	byID := map[jobRun]*run{}
	heartbeats := map[string][]impact.Instant{}
	times := clock{}
	for _, d := range declarations {
		if d.Consumer == nil {
			continue
		}
		j := b.jobs.named(d.Consumer.ConsumerName, cmp.Or(d.Consumer.Kind, lineage.KindJob))
		j.absorb(d.Consumer)
		d.at = times.timeOf(d, j)
		r := byID[jobRun{j, d.runID}]
		if r == nil || d.runID == "" {
			r = &run{first: impact.Forever, last: d.at, finished: d.runID == ""}
			byID[jobRun{j, d.runID}], runs[j] = r, append(runs[j], r)
		}
		r.add(d)
		if d.runID != "" {
			heartbeats[j.name.Namespace] = append(heartbeats[j.name.Namespace], d.at)
		}
	}
	lists := findListings(declarations)
	claims := map[string][]*claim{}
	for _, j := range b.jobs.all {
		b.describeJob(j)
		j.Dormant = dormancy(runs[j], heartbeats[j.name.Namespace])
		b.followRuns(j, runs[j], lists, claims)
	}
	b.declareRoutines(definitions)
}

func (r *run) add(d declaration) {
	r.events = append(r.events, d)
	if statesLineage(d.Consumer) {
		r.first, r.last = min(r.first, d.at), d.at
	}
	switch d.runState {
	case lineage.RunFail, lineage.RunAbort:
		r.failed, r.finished = true, true
	case lineage.RunComplete:
		r.failed, r.finished = false, true
	}
}

func (j *job) absorb(c *lineage.Consumer) {
	s := &j.stated
	s.ConsumerName, s.Kind, s.Label, s.Tool, s.URL = c.ConsumerName, cmp.Or(c.Kind, s.Kind), cmp.Or(c.Label, s.Label), cmp.Or(c.Tool, s.Tool), cmp.Or(c.URL, s.URL)
	s.Tier, s.Parent, s.Target = cmp.Or(c.Tier, s.Tier), cmp.Or(c.Parent, s.Parent), cmp.Or(c.Target, s.Target)
	s.Upkeep, s.Exports, s.Keys = s.Upkeep || c.Upkeep, s.Exports || c.Exports, union(s.Keys, c.Keys)
	s.Properties = overlay(s.Properties, c.Properties)
	if len(c.Owners) > 0 || slices.Contains(c.Cleared, lineage.FieldOwners) {
		s.Owners = c.Owners
	}
}

func (b *build) describeJob(j *job) {
	s := &j.stated
	j.Kind, j.Name, j.Owners, j.Tier, j.Tool = cmp.Or(s.Kind, j.Kind), cmp.Or(s.Label, j.Name), s.Owners, s.Tier, s.Tool
	j.Upkeep, j.URL, j.Properties = s.Upkeep, webURL(s.URL), s.Properties
	if s.Parent != nil {
		j.parent = b.jobs.byName[*s.Parent]
	}
	for _, key := range workload.ConsumerKeys(s) {
		b.jobs.byKey[key] = append(b.jobs.byKey[key], j)
	}
}

func webURL(url string) string {
	if lower := strings.ToLower(url); strings.HasPrefix(lower, "https://") || strings.HasPrefix(lower, "http://") {
		return url
	}
	return ""
}

// followRuns keeps, for each of a job's outputs, the newest run that did not fail and that states its lineage.
func (b *build) followRuns(j *job, runs []*run, lists listings, compiled map[string][]*claim) {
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
			j.endAll(newest.at, nil)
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
			j.endAll(at, nil)
		}
	}
}

// state makes a run's claims the job's newest.
func (j *job) state(claims []*claim, r *run, sighting impact.Sighting) {
	var stated []*table
	for _, c := range claims {
		stated = append(stated, c.output)
		if !j.alreadySays(c, r.finished) {
			j.begin(c, r.first).doubted = r.failed
		}
		if v := j.current[c.output]; v != nil {
			v.basis.Sightings = append(v.basis.Sightings, sighting)
		}
	}
	if len(r.events) == 0 || r.events[0].Consumer.Scope != "" {
		// A listing or a definition is the whole truth, while a run may write only some of a job's outputs.
		j.endAll(r.first, stated)
	} else if !slices.Contains(stated, nil) {
		j.end(nil, r.first)
	}
}

// alreadySays reports whether a claim adds nothing to the current ones. A run that names the same
// inputs and no columns, as one that has only started often does, leaves the columns as they were.
func (j *job) alreadySays(c *claim, finished bool) bool {
	current := j.current[c.output]
	if current != nil && current.claim == c {
		return true
	}
	if c.detailed {
		return false
	}
	known := func(t *table) bool { return current != nil && slices.Contains(current.inputs, t) }
	if current == nil && c.output == nil && !finished {
		known = func(t *table) bool { return j.declares[t] == impact.Forever }
	} else if current == nil || !current.detailed || (finished && len(c.inputs) != len(current.inputs)) {
		return false
	}
	return !slices.ContainsFunc(c.inputs, func(t *table) bool { return !known(t) })
}

func (j *job) begin(c *claim, at impact.Instant) *version {
	at = j.end(c.output, at)
	i := slices.IndexFunc(j.versions, func(v *version) bool { return v.claim == c })
	if i < 0 {
		i, j.versions = len(j.versions), append(j.versions, &version{claim: c, basis: &impact.Basis{Job: j.Workload, SQL: c.sql, Texts: c.texts}})
	}
	v := j.versions[i]
	v.basis.Live, j.current[c.output] = append(v.basis.Live, impact.Span{Since: at, Until: impact.Forever}), v
	for _, input := range c.inputs {
		j.declares[input] = impact.Forever
	}
	return v
}

// end ends the current version for an output, no earlier than it began, and gives the time.
func (j *job) end(output *table, at impact.Instant) impact.Instant {
	v := j.current[output]
	if v == nil {
		return at
	}
	live := &v.basis.Live[len(v.basis.Live)-1]
	live.Until = max(at, live.Since)
	delete(j.current, output)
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

func (j *job) endAll(at impact.Instant, except []*table) {
	for _, v := range j.versions {
		if j.current[v.output] == v && !slices.Contains(except, v.output) {
			j.end(v.output, at)
		}
	}
}

// declareRoutines makes a job of each function and procedure, since its body is in no log.
func (b *build) declareRoutines(definitions []definition) {
	defined := slices.DeleteFunc(slices.Clone(definitions), func(d definition) bool { return len(d.routines) == 0 })
	for _, a := range b.activities {
		if len(a.routines) == 0 {
			continue
		}
		for _, day := range a.days {
			defined = append(defined, definition{at: day.Latest, routines: a.routines, sql: a.node.SQL,
				sighting: impact.Sighting{Source: a.Source, Reference: a.routines[0].name, At: day.Latest}})
		}
	}
	sortDefinitions(defined)
	claims := map[*statement][]*claim{}
	for _, d := range defined {
		for _, r := range d.routines {
			if claims[r.body] == nil {
				claims[r.body] = routineClaims(r.body, d.sql)
			}
			b.jobs.withRoutines[r.namespace] = true
			j := b.jobs.named(lineage.ConsumerName{Namespace: r.namespace, Name: r.name + "()"}, lineage.KindJob)
			j.state(claims[r.body], &run{first: d.at, finished: true}, d.sighting)
		}
	}
}

// dormancy finds when a job had missed several of its usual runs while others in its namespace kept reporting.
func dormancy(runs []*run, heartbeats []impact.Instant) impact.Spans {
	const missed = 3
	var starts []impact.Instant
	var ends []impact.Instant
	for _, r := range runs {
		if r.events[0].runID != "" {
			starts, ends = append(starts, r.events[0].at), append(ends, r.events[len(r.events)-1].at)
		}
	}
	if len(starts) < missed {
		return nil
	}
	gaps := make([]impact.Instant, len(starts)-1)
	for i := range gaps {
		gaps[i] = starts[i+1] - starts[i]
	}
	patience := max(impact.OneDay, missed*slices.Sorted(slices.Values(gaps))[len(gaps)/2])
	var dormant []impact.Span
	lastHeard := impact.Always
	for i := range starts {
		next := impact.Forever
		if i+1 < len(starts) {
			next = starts[i+1]
		}
		lastHeard = max(lastHeard, ends[i])
		if at, _ := slices.BinarySearch(heartbeats, lastHeard+patience+1); at < len(heartbeats) && heartbeats[at] < next {
			dormant = append(dormant, impact.Span{Since: heartbeats[at], Until: next})
			// It came back, so a pause of that length, such as a weekend, is usual for it.
			patience = max(patience, min(next-lastHeard, 2*missed*patience)*9/8)
		}
	}
	return impact.Union(dormant...)
}
