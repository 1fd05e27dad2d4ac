package derive

import (
	"cmp"
	"context"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/store"
)

// chronicle writes down what happened to each dataset. It runs last, when the graph has its datasets,
// and changes nothing in it.
type chronicle struct {
	*build
	timeline impact.Timeline
	shapesOf map[shapeKey]map[string]string
	stints   stints
}

func (b *build) chronicle(ctx context.Context, st *store.Store, declarations []declaration, definitions []definition) (impact.Timeline, error) {
	c := &chronicle{build: b, timeline: impact.Timeline{}, shapesOf: map[shapeKey]map[string]string{}}
	if err := c.followLogs(ctx, st); err != nil {
		return nil, err
	}
	c.followDefinitions(definitions)
	c.followJobs(declarations)
	for _, past := range c.timeline {
		past.Schema = withoutEchoes(past.Schema)
	}
	return c.timeline, nil
}

// past is a record that is thrown away for a table that is not in the graph.
func (c *chronicle) past(t *table) *impact.Past {
	if t.dataset == nil {
		return &impact.Past{}
	}
	if c.timeline[t.dataset] == nil {
		c.timeline[t.dataset] = &impact.Past{}
	}
	return c.timeline[t.dataset]
}

func (a *activity) act(spell store.Spell) impact.Act {
	return impact.Act{Sighting: impact.Sighting{Source: a.Source, Reference: spell.Reference, At: impact.Instant(spell.First)},
		Workload: a.node.Workload, Principal: a.node.Principal, SQL: a.node.SQL}
}

// makesData reports whether a statement computes what ends up in a lasting table, perhaps by way of a temporary one.
func (a *activity) makesData() bool {
	flows := a.flows()
	return len(a.destinations) > 0 && a.text != nil &&
		(len(flows) == 0 || slices.ContainsFunc(flows, func(f *flow) bool { return len(f.links) > 0 && !f.clones }))
}

// followLogs goes through the runs of DDL and of writes. A failed statement is not analysed, so it is
// known by its having the shape of one that has written something.
func (c *chronicle) followLogs(ctx context.Context, st *store.Store) error {
	type sameStatement struct {
		warehouse, database, schema string
		shape                       uint64
	}
	worked, failed, writers := map[uint64]*activity{}, map[uint64]*record{}, map[sameStatement]*activity{}
	principals := map[nameKey]*impact.Principal{}
	var ids []uint64
	for _, a := range c.activities {
		principals[nameKey{a.Warehouse, a.Principal}] = a.node.Principal
		if !a.node.Upkeep && (a.makesData() || a.carriesHistory()) {
			worked[a.ID], ids = a, append(ids, a.ID)
			if a.makesData() {
				writers[sameStatement{a.Warehouse, a.Database, a.Schema, a.Shape}] = a
			}
		}
	}
	writerOf := func(r *record) *activity { return writers[sameStatement{r.Warehouse, r.Database, r.Schema, r.Shape}] }
	for _, r := range c.records {
		if r.Failed && writerOf(r) != nil {
			failed[r.ID], ids = r, append(ids, r.ID)
		}
	}
	err := st.EachSpell(ctx, ids, func(spell store.Spell) {
		if r := failed[spell.Activity]; r != nil {
			a := writerOf(r)
			act := a.act(spell)
			if act.Source = r.Source; r.Principal != a.Principal {
				act.Workload, act.Principal = nil, principals[nameKey{r.Warehouse, r.Principal}]
			}
			c.noteFailure(a.destinations, act, spell.Runs)
			return
		}
		a := worked[spell.Activity]
		for _, s := range a.steps {
			for _, change := range s.changes {
				c.noteChange(change, "log", a.act(spell), len(a.days) == 1)
			}
		}
		if a.makesData() {
			c.stints.add(a, spell)
		}
	})
	c.stints.eachRewrite(func(t *table, rewrite impact.Rewrite) {
		c.past(t).Rewrites = append(c.past(t).Rewrites, rewrite)
	})
	return err
}

// noteFailure counts one statement's failures on one day together.
func (c *chronicle) noteFailure(tables []*table, act impact.Act, runs int64) {
	for _, t := range tables {
		past := c.past(t)
		if last := len(past.Failures) - 1; last >= 0 && act.SQL != "" && past.Failures[last].SQL == act.SQL &&
			past.Failures[last].At.Day() == act.At.Day() && past.Failures[last].Principal == act.Principal {
			past.Failures[last].Runs += runs
		} else {
			past.Failures = append(past.Failures, impact.Failure{Act: act, Runs: runs})
		}
	}
}

func (c *chronicle) followDefinitions(definitions []definition) {
	type definedBy struct {
		*table
		source string
	}
	texts := map[definedBy]string{}
	for _, d := range definitions {
		act := impact.Act{Sighting: d.sighting, SQL: d.sql}
		act.At = d.at
		for _, change := range d.changes {
			c.noteChange(change, act.Source, act, true)
		}
		if d.stated != nil {
			t := c.declared(d.stated.DatasetName)
			if d.stated.Complete {
				c.noteColumns(t, act.Source, d.stated.Columns, impact.Act{Sighting: act.Sighting})
			}
			c.noteRelease(t, d.at, d.stated.Properties)
		}
		for _, f := range d.flows {
			key := definedBy{f.target, act.Source}
			if d.text == nil || !f.replaces {
				continue
			}
			if before := texts[key]; before != "" && before != d.sql {
				c.past(f.target).Rewrites = append(c.past(f.target).Rewrites, impact.Rewrite{Act: act, Before: before, Dialect: d.text.Dialect})
			}
			texts[key] = d.sql
		}
	}
}

func (c *chronicle) noteRelease(t *table, at impact.Instant, properties map[string]string) {
	release := impact.Release{Node: properties["dbt_node"], Version: properties["version"], Latest: properties["latest_version"],
		DeprecationDate: properties["deprecation_date"]}
	if release.Node == "" || (release.Version+release.DeprecationDate == "" && c.timeline[t.dataset] == nil) {
		return
	}
	past := c.past(t)
	if last := len(past.Releases) - 1; last >= 0 {
		if release.At = past.Releases[last].At; release == past.Releases[last] {
			return
		}
	}
	release.At = at
	past.Releases = append(past.Releases, release)
}

// followJobs notes failed runs, and each time that a job came to make an output with other SQL.
func (c *chronicle) followJobs(declarations []declaration) {
	type jobRun struct {
		*job
		id string
	}
	digests, ended := map[jobRun]string{}, map[jobRun]declaration{}
	var finished []jobRun
	for _, d := range declarations {
		if d.Consumer == nil || d.runID == "" {
			continue
		}
		r := jobRun{c.jobs.byName[d.Consumer.ConsumerName], d.runID}
		if len(d.Consumer.Queries) == 1 && d.Consumer.Queries[0].Digest != "" {
			digests[r] = d.Consumer.Queries[0].Digest
		}
		if _, failed := ended[r]; d.runState == lineage.RunFail || d.runState == lineage.RunAbort {
			if ended[r] = d; !failed {
				finished = append(finished, r)
			}
		} else if failed && d.runState == lineage.RunComplete {
			ended[r] = d
		}
	}
	for _, r := range finished {
		if d := ended[r]; d.runState != lineage.RunComplete && !r.Upkeep {
			c.noteFailure(r.declaring().outputs, impact.Act{Sighting: d.sighting(r.Name, d.at), Workload: r.Workload}, 1)
		}
	}
	for _, j := range c.jobs.all {
		if !j.Upkeep && len(j.versions) > 1 {
			c.followVersions(j, func(run string) string { return digests[jobRun{j, run}] })
		}
	}
}

func (c *chronicle) followVersions(j *job, digestOf func(run string) string) {
	type turn struct {
		*version
		sighting impact.Sighting
	}
	var turns []turn
	for _, v := range j.versions {
		if v.output != nil && v.sql != "" && len(v.texts) > 0 {
			for _, span := range v.basis.Live {
				turns = append(turns, turn{v, v.basis.SightingAt(span.Since)})
			}
		}
	}
	slices.SortStableFunc(turns, func(a, b turn) int { return cmp.Compare(a.sighting.At, b.sighting.At) })
	// A manifest and a run's events give one model's SQL in different forms.
	type series struct {
		*table
		source string
	}
	latest := map[series]turn{}
	for _, now := range turns {
		key := series{now.output, now.sighting.Source}
		before, seen := latest[key]
		latest[key] = now
		if !seen {
			continue
		}
		constants := digestOf(before.sighting.Reference) != digestOf(now.sighting.Reference)
		// Constants that differ at every run, such as a batch's id, are no change to the job.
		volatile := len(turns) > fewVariants && len(before.basis.Sightings) == 1 && len(now.basis.Sightings) == 1
		if before.sql != now.sql || (constants && !volatile) {
			c.past(now.output).Rewrites = append(c.past(now.output).Rewrites, impact.Rewrite{Before: before.sql, Dialect: now.texts[0].Dialect,
				Constants: constants, Act: impact.Act{Sighting: now.sighting, Workload: j.Workload, SQL: now.sql}})
		}
	}
}
