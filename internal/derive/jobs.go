package derive

import (
	"cmp"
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
	// listed is set when a manifest declares it. model is the same job as a manifest has it, if this is its runs.
	listed bool
	model  *job
	// stated accumulates what has been said of it, lineage aside.
	stated lineage.Consumer
	// declares gives, for each table that it reads or writes by its own word, when it stopped saying so.
	declares map[*table]impact.Instant
	outputs  []*table

	versions []*version
	current  map[slot]*version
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
}

func newJobs() *jobs {
	return &jobs{byName: map[lineage.ConsumerName]*job{}, byKey: map[string][]*job{}, byOutput: map[*table][]*job{}}
}

func (js *jobs) named(name lineage.ConsumerName, kind lineage.EntityKind) *job {
	j := js.byName[name]
	if j == nil {
		j = &job{name: name, declares: map[*table]impact.Instant{}, current: map[slot]*version{}, Workload: &impact.Workload{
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
	// content is the id of what the last of those events said.
	content uint64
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
	lists, thinned := findListings(declarations), findThinning(declarations)
	for _, j := range b.jobs.all {
		b.describeJob(j)
		j.Dormant = dormancy(thinned.consecutive(runs[j]), heartbeats[j.name.Namespace])
		if b.followRuns(j, runs[j], lists); b.sheds {
			shedLineage(runs[j])
		}
	}
	b.mergeDbtJobs()
	b.declareRoutines(definitions)
}

// shedLineage lets go of what has been compiled to claims.
func shedLineage(runs []*run) {
	for _, r := range runs {
		for _, d := range r.events {
			for i := range d.Consumer.Outputs {
				d.Consumer.Outputs[i].Lineage = nil
			}
		}
	}
}

// mergeDbtJobs makes one consumer of a model that both a manifest and dbt's run events declare.
// Each keeps its own lineage over time.
func (b *build) mergeDbtJobs() {
	for _, j := range b.jobs.all {
		if j.Tool != "dbt" || j.listed || len(j.outputs) != 1 {
			continue
		}
		producers := b.jobs.byOutput[j.outputs[0]]
		if i := slices.IndexFunc(producers, func(other *job) bool { return other.Tool == "dbt" && other.listed }); i >= 0 {
			j.model, j.Workload = producers[i], producers[i].Workload
			for _, v := range j.versions {
				v.basis.Job = j.Workload
			}
		}
	}
}

func (r *run) add(d declaration) {
	r.events = append(r.events, d)
	if statesLineage(d.Consumer) {
		r.first, r.last, r.content = min(r.first, d.at), d.at, d.id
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
	j.listed = j.listed || c.Scope != ""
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
