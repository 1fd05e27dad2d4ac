package edges

import (
	"cmp"
	"maps"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/attribute"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/jobs"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// Nodes holds the graph's own objects. One is replaced only when it changes, or one that it points to is, so graphs share the rest.
type Nodes struct {
	datasets datasets
	// twins is keyed by the last word of a name.
	twins keyed.Results[[]impact.Twin]

	// jobs, candidates and workloads are keyed by the digest of a workload's id.
	jobs       keyed.Index[*jobs.Job]
	candidates keyed.Index[candidate]
	workloads  keyed.Results[*impact.Workload]
	declaring  keyed.Results[*impact.Workload]
	principals *keyed.Results[*impact.Principal]

	// These two are keyed by activity. The second has only those that belong to a declared consumer.
	activities keyed.Results[*impact.Activity]
	attributed keyed.Results[attributed]
}

// candidate is a workload as one piece describes it. Where several pieces do, that of the newest object is used.
type candidate struct {
	*impact.Workload
	since impact.Instant
	piece keyed.Key
}

func (o candidate) Compare(other candidate) int {
	return cmp.Or(cmp.Compare(o.since, other.since), o.piece.Compare(other.piece))
}

func fileCandidates(p *piece, give func(keyed.Key, candidate)) {
	since := impact.Always
	if p.object != nil {
		since = p.object.Live[0].Since + 1
	}
	for _, w := range p.workloads {
		give(digest.Of(w.ID), candidate{w, since, p.key})
	}
}

type attributed struct {
	*impact.Activity
	reads bool
}

// Finder finds the graph's objects by the ids that the stages use. Each lookup gives nil for what the graph lacks.
type Finder struct {
	nodes   *Nodes
	lookups *keyed.Lookups
}

func (n *Nodes) Find(l *keyed.Lookups) Finder { return Finder{n, l} }

func (f Finder) dataset(id tables.ID) *dataset {
	if id.IsZero() {
		return nil
	}
	return lists.Find(f.nodes.datasets.byFamily.Get(f.lookups, id.Family()), func(d *dataset) bool { return d.ID == id })
}

func (f Finder) Dataset(id tables.ID) *impact.Dataset {
	if d := f.dataset(id); d != nil {
		return d.node
	}
	return nil
}

func (f Finder) Workload(id string) *impact.Workload {
	if id == "" {
		return nil
	}
	return f.nodes.workloads.Get(f.lookups, digest.Of(id))
}

func (f Finder) Principal(id string) *impact.Principal {
	return f.nodes.principals.Get(f.lookups, digest.Of(id))
}

func (f Finder) Activity(id uint64) *impact.Activity {
	return f.nodes.activities.Get(f.lookups, keyed.Key(id))
}

func (n *Nodes) updateNodes(in Input, all *tables.Layer) {
	n.datasets.update(in, all)
	n.principals = &in.Attribution.Principals
	n.updateWorkloads(in, all.Tables(nil).Estate)

	activities := &in.Attribution.Activities
	n.activities.Update(func(id keyed.Key, l *keyed.Lookups) *impact.Activity {
		a, find := activities.Get(nil, id), n.Find(l)
		if a.Attribution == nil {
			return nil
		}
		return &impact.Activity{ID: a.ID, Source: a.Source, SQL: a.SQL.Text, Days: a.Days, LastReference: a.LastReference, Exports: a.Sender.Exports,
			Principal: find.Principal(a.PrincipalID), Workload: find.Workload(a.Workload), Attribution: a.By, Team: a.Team, EndUser: a.EndUser, Upkeep: a.Upkeep}
	}, activities.Keys())
	n.attributed.Update(func(id keyed.Key, _ *keyed.Lookups) attributed {
		if a := activities.Get(nil, id); a.Attribution != nil && a.Job != (lineage.ConsumerName{}) {
			return attributed{n.activities.Get(nil, id), len(a.Statement.Reads) > 0}
		}
		return attributed{}
	}, activities.Keys(), n.activities.Keys())
}

func (n *Nodes) updateWorkloads(in Input, estate *tables.Estate) {
	keyed.File(&n.jobs, in.Jobs.Jobs.Changes(), func(j *jobs.Job, give func(keyed.Key, *jobs.Job)) { give(digest.Of(j.Workload.ID), j) })
	ofRules := map[keyed.Key]*impact.Workload{}
	for _, rule := range estate.Rules {
		w := attribute.RuleJob(&rule).Workload
		ofRules[digest.Of(w.ID)] = w
	}
	n.workloads.Update(func(key keyed.Key, l *keyed.Lookups) *impact.Workload {
		if all := n.jobs.Get(nil, key); all != nil {
			return workloadOf(all, n.Find(l))
		}
		if candidates := n.candidates.Get(nil, key); candidates != nil {
			return candidates[len(candidates)-1].Workload
		}
		return cmp.Or(in.Attribution.Readers.Get(nil, key), ofRules[key])
	}, n.jobs.Commit(), n.candidates.Commit(), in.Attribution.Readers.Keys(), slices.Collect(maps.Keys(ofRules)))
	n.declaring.Update(func(key keyed.Key, _ *keyed.Lookups) *impact.Workload {
		if w := n.workloads.Get(nil, key); w != nil && w.Declares != nil {
			return w
		}
		return nil
	}, n.workloads.Keys())
}

// workloadOf takes the jobs that are one consumer.
func workloadOf(all []*jobs.Job, find Finder) *impact.Workload {
	w := *all[0].Workload
	for _, j := range all {
		for table, until := range j.Declares {
			w.Declares = lists.Put(w.Declares, find.Dataset(table), max(until, w.Declares[find.Dataset(table)]))
		}
	}
	return &w
}

func (n *Nodes) addNodes(assembler impact.Assembler) {
	for _, twins := range n.twins.All() {
		for _, twin := range twins {
			assembler.AddTwin(twin)
		}
	}
	for _, w := range n.declaring.All() {
		assembler.AddWorkload(w)
	}
	for _, a := range n.attributed.All() {
		assembler.AddAttributed(a.Activity, a.reads)
	}
}
