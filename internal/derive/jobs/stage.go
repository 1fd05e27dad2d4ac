package jobs

import (
	"cmp"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/bind"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/objects"
	"github.com/downwind-data/downwind/internal/derive/schema"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

type Input struct {
	Declarations *evidence.Declarations
	Definitions  *keyed.Results[*schema.Definition]
	// Journal has the consumers that people have declared, and JournalChanged is set when it is longer than it was.
	Journal        lineage.Journal
	JournalChanged bool
	Objects        *objects.Stage
	Tables         *tables.Layer
	Analyses       *bind.Analyses
}

type Stage struct {
	// Jobs, Versions and Declared are keyed by job. Declared is what people say that it reads.
	Jobs     keyed.Results[*Job]
	Versions keyed.Results[[]*Version]
	Declared keyed.Results[[]Declared]
	// Stated is the lineage of datasets that have no job, by family.
	Stated keyed.Results[[]Stated]
	Tables tables.Edited

	routines keyed.Index[*objects.Object]
	records  keyed.Results[*record]
	named    tables.Learned
	dormant  dormancy

	replicas    keyed.Results[replicas]
	replicaJobs keyed.Results[*record]
	people      keyed.Results[[]declaration]
	peoplesJobs keyed.Results[*Job]
	applied     keyed.Results[applied]
	additions   keyed.Results[[]addition]
	matches     keyed.Results[[]Match]

	// said has each job as its own evidence gives it. index lists them by output, by key, and by id or name.
	said    keyed.Results[*Job]
	index   keyed.Index[keyed.Key]
	stating keyed.Index[*schema.Definition]
}

func (s *Stage) Update(in Input) {
	reader := func(l *keyed.Lookups) claimReader {
		return claimReader{known: in.Tables.Tables(l), objects: in.Objects.Objects(l), declarations: in.Declarations, analyses: in.Analyses}
	}
	keyed.File(&s.routines, in.Objects.All.Changes(), func(o *objects.Object, give func(keyed.Key, *objects.Object)) {
		if o.Body != nil {
			give(evidence.JobKey(RoutineName(o)), o)
		}
	})
	s.records.Update(func(key keyed.Key, l *keyed.Lookups) *record {
		return reader(l).follow(in.Declarations.ByJob.Get(nil, key), s.routines.Get(nil, key))
	}, in.Declarations.ByJob.Changed, s.routines.Commit())
	records := s.records.Changes()
	tables.Learn(&s.named, in.Tables, records, func(j *record) tables.Mentions { return cmp.Or(j, &record{}).mentions })
	s.dormant.update(records, in.Declarations)
	s.replicate()
	s.listPeoplesJobs(in)

	s.said.Update(func(key keyed.Key, _ *keyed.Lookups) *Job {
		if j := s.record(key); j != nil {
			return j.Job
		}
		return s.peoplesJobs.Get(nil, key)
	}, s.records.Keys(), s.replicaJobs.Keys(), s.peoplesJobs.Keys())
	keyed.File(&s.index, s.said.Changes(), fileJob).Commit()
	s.applyDeclarations(in.Objects)
	s.Jobs.Update(func(key keyed.Key, l *keyed.Lookups) *Job { return s.complete(key, in.Objects, l) },
		s.said.Keys(), s.additions.Keys(), s.dormant.spans.Keys())
	s.Versions.Update(func(key keyed.Key, l *keyed.Lookups) []*Version { return s.versions(key, in.Objects, l) },
		s.records.Keys(), s.replicaJobs.Keys())

	keyed.File(&s.stating, in.Definitions.Changes(), func(d *schema.Definition, give func(keyed.Key, *schema.Definition)) {
		if d.Stated != nil && statesItsLineage(d.Stated) {
			give(d.Subject.Family(), d)
		}
	})
	s.Stated.Update(func(family keyed.Key, l *keyed.Lookups) []Stated {
		return stated(s.stating.Get(nil, family), in.Declarations, s.Tables.Tables(l))
	}, s.stating.Commit())
}

func (s *Stage) record(key keyed.Key) *record {
	return cmp.Or(s.records.Get(nil, key), s.replicaJobs.Get(nil, key))
}

func outputKey(table tables.ID) keyed.Key { return keyed.Key(table.Sum()) }

func fileJob(j *Job, give func(list, job keyed.Key)) {
	for _, table := range j.Outputs {
		give(outputKey(table), j.Key())
	}
	for _, key := range j.keys {
		give(digest.Of("key", key), j.Key())
	}
	for _, name := range slices.Compact([]string{j.Workload.ID, j.Workload.Name, j.Name.Name}) {
		give(digest.Of("name", name), j.Key())
	}
}

// Jobs finds jobs for one piece of work.
type Jobs struct {
	stage *Stage
	// in is the stage's Jobs, or while those are being worked out, what they are made from.
	in      *keyed.Results[*Job]
	lookups *keyed.Lookups
}

func (s *Stage) Find(l *keyed.Lookups) Jobs { return Jobs{s, &s.Jobs, l} }

func (s *Stage) findSaid(l *keyed.Lookups) Jobs { return Jobs{s, &s.said, l} }

// Faults are the parts of people's declarations that could not be applied.
func (s *Stage) Faults() []impact.Gap { return s.applied.Get(nil, keyed.Only).faults }

// Matches say how the consumers that people have declared are recognised in the logs.
func (x Jobs) Matches() []Match { return x.stage.matches.Get(x.lookups, keyed.Only) }

func (x Jobs) Named(name lineage.ConsumerName) *Job {
	if name == (lineage.ConsumerName{}) {
		return nil
	}
	return x.in.Get(x.lookups, evidence.JobKey(name))
}

func (x Jobs) listed(list keyed.Key) []*Job {
	return lists.Map(x.stage.index.Get(x.lookups, list), func(job keyed.Key) *Job { return x.in.Get(x.lookups, job) })
}

// WithKey lists the jobs that a key of package workload's recognises.
func (x Jobs) WithKey(key string) []*Job { return x.listed(digest.Of("key", key)) }

func (x Jobs) WithIDOrName(name string) []*Job { return x.listed(digest.Of("name", name)) }

func (x Jobs) Producers(table tables.ID) []*Job { return x.listed(outputKey(table)) }

// Declaring gives the job itself, or its nearest ancestor with datasets where it has none.
// dbt reports each statement of a model as a child job.
func (x Jobs) Declaring(j *Job) *Job {
	const deepest = 8
	for ancestor, depth := j, 0; ancestor != nil && depth < deepest; depth++ {
		if len(ancestor.Outputs) > 0 {
			return ancestor
		}
		parent := x.Named(*cmp.Or(ancestor.Said.Parent, &lineage.ConsumerName{}))
		onlyHelpsParent := depth == 0 && parent != nil && len(parent.Outputs) > 0
		if len(ancestor.Declares) > 0 && !onlyHelpsParent {
			return ancestor
		}
		ancestor = parent
	}
	return j
}
