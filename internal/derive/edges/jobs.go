package edges

import (
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/attribute"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/jobs"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

func (s *Stage) indexFed(in Input) {
	for _, c := range in.Jobs.Versions.Changes() {
		for sign, versions := range map[int][]*jobs.Version{-1: c.Old, 1: c.New} {
			for _, v := range versions {
				for _, input := range v.Inputs {
					if v.Current && !v.Output.IsZero() && v.Output != input {
						s.fed.Count(tableKey(input), c.Key, sign)
					}
				}
			}
		}
	}
	s.fed.Commit()
}

func (k *linker) linkDeclared(job keyed.Key) {
	for _, d := range k.in.Jobs.Declared.Get(nil, job) {
		w := k.in.Jobs.Jobs.Get(k.lookups, job).Workload
		d.Basis.Upkeep = w.Upkeep
		k.readings = append(k.readings, readingGroup{links: d.Reads, consumer: w.ID, basis: &basis{Basis: d.Basis}, exports: d.Exports})
	}
}

func (k *linker) linkJob(job keyed.Key) {
	for _, v := range k.in.Jobs.Versions.Get(nil, job) {
		k.linkVersion(k.in.Jobs.Jobs.Get(nil, job), v)
	}
}

func (k *linker) linkVersion(j *jobs.Job, v *jobs.Version) {
	runs := &basis{Basis: v.Basis, job: j.Workload.ID}
	runs.Upkeep = j.Workload.Upkeep
	var moreLinks, moreReads []flow.Link
	for _, input := range flow.Sources(v.Unsaid) {
		if k.settles(j.Model, input) {
			continue
		}
		logged, writes := k.loggedReads(j, v, input)
		moreReads = append(moreReads, logged...)
		for _, l := range flow.From(v.Unsaid, input) {
			if logged == nil {
				moreLinks, moreReads = append(moreLinks, l), append(moreReads, l.AsRead())
				runs.omitsFilters = runs.omitsFilters || slices.Contains(v.OmitsFilters, input)
			} else if !writes {
				moreLinks = append(moreLinks, narrowed(l, logged)...)
			}
		}
	}
	reads := merged(v.Reads, moreReads, func(l flow.Link) flow.Link {
		if slices.Contains(j.Outputs, l.From) && !l.Condition {
			l.Flags |= impact.Upkeep
		}
		return l.With(flow.PossibleIf(v.OnlyFailed))
	})
	k.readings = append(k.readings, readingGroup{links: reads, consumer: j.Workload.ID, basis: runs, exports: j.Said.Exports, texts: runs.Texts})
	if v.Output.IsZero() {
		return
	}
	links := merged(v.Links, moreLinks, func(l flow.Link) flow.Link { return l.With(flow.PossibleIf(v.OnlyFailed)) })
	keptAsItIs := func(l flow.Link) bool { return l.From == v.Output && (l.To.IsZero() || l.Covers(l.To.Text())) }
	if slices.ContainsFunc(links, keptAsItIs) {
		links = slices.DeleteFunc(slices.Clone(links), keptAsItIs)
	}
	k.linkOutput(v.Output, links, runs)
}

// merged gives distinct links with some more, and a change made to each. Most need neither, and are not copied.
func merged(links, more []flow.Link, change func(flow.Link) flow.Link) []flow.Link {
	if more == nil && lists.All(links, func(l flow.Link) bool { return change(l) == l }) {
		return links
	}
	return flow.Distinct(lists.Changed(slices.Concat(links, more), change))
}

// narrowed keeps what a job leaves unsaid to the columns that its logs show it to read. They do not show where it puts them.
func narrowed(unsaid flow.Link, logged []flow.Link) (links []flow.Link) {
	for _, read := range logged {
		if read.Extent == flow.EveryColumn || (read.Extent == flow.OneColumn && unsaid.Covers(read.Column.Text())) {
			read.To = unsaid.To
			links = append(links, read.With(unsaid.Flags))
		}
	}
	return links
}

// loggedReads gives what a job's logged statements read of an input, if they settle it, and whether they
// write the version's output. A dashboard's do not: what it showed says little of its other tabs.
// Nor does a count of rows, or a statement that only updates the output and may be anybody's.
func (k *linker) loggedReads(j *jobs.Job, v *jobs.Version, input tables.ID) (reads []flow.Link, writes bool) {
	// stale is how long a statement may go unseen, beside the job's newest, and still be taken for part of it.
	const stale = 8 * impact.OneDay
	if j.Workload.Kind != lineage.KindJob {
		return nil, false
	}
	readsInput := func(l flow.Link) bool { return l.From == input && l.Behind.IsZero() }
	live, newest := v.Basis.Live, impact.Always
	logged := lists.Map(k.stage.logged.Get(k.lookups, j.Key()), func(id keyed.Key) attribute.Activity { return k.in.Attribution.Activities.Get(k.lookups, id) })
	readers := lists.Filter(logged, func(a attribute.Activity) bool {
		return a.FirstRun() < live[len(live)-1].Until && a.LastRun() >= live[0].Since-impact.OneDay &&
			slices.ContainsFunc(a.Statement.Reads, func(l flow.Link) bool { return readsInput(l) && l.Extent != flow.RowsAlone }) &&
			!slices.ContainsFunc(a.Statement.Flows(), func(f *flow.Flow) bool { return f.InPlace })
	})
	for _, a := range readers {
		newest = max(newest, a.LastRun())
	}
	for _, a := range readers {
		if a.LastRun() >= newest-stale {
			writes = writes || slices.Contains(a.Destinations, v.Output)
			reads = append(reads, lists.Filter(a.Statement.Reads, readsInput)...)
		}
	}
	return reads, writes
}

// linkOutput adds declared lineage. It follows its output's data through a rename or swap, and ends
// when the output is dropped, unless something is still made from it, as from a staging table.
func (k *linker) linkOutput(output tables.ID, links []flow.Link, whole *basis) {
	during := func(spans ...impact.Span) *basis {
		part := *whole
		part.Live = nil
		for _, live := range whole.Live {
			for _, span := range spans {
				part.Live = append(part.Live, impact.Span{Since: max(span.Since, live.Since), Until: min(span.Until, live.Until)})
			}
		}
		return &part
	}
	var names []tables.ID
	var spans map[tables.ID][]impact.Span
	fate := k.in.Replay.Fate(k.lookups, output)
	for _, move := range fate.Moves {
		// A run may move its output before it reports.
		if move.Left >= whole.Live[0].Since-evidence.SameRun {
			names, spans = lists.AddNew(names, move.To), lists.Put(spans, move.To, append(spans[move.To], move.Span))
		}
	}
	for _, name := range names {
		k.addLineage(name, links, during(spans[name]...))
	}
	if t := k.known.Get(output); t.Dropped && !t.Hidden && !fate.StillRead && k.stage.fed.Get(k.lookups, tableKey(output)) == nil {
		whole = during(impact.Span{Since: impact.Always, Until: fate.DroppedAt})
	}
	k.addLineage(output, links, whole)
}

// settles reports whether a job's newest lineage reads an input and leaves nothing unsaid of it.
func (k *linker) settles(job lineage.ConsumerName, input tables.ID) bool {
	return job != lineage.ConsumerName{} && slices.ContainsFunc(k.in.Jobs.Versions.Get(k.lookups, evidence.JobKey(job)), func(v *jobs.Version) bool {
		return v.Current && slices.Contains(v.Inputs, input) && !slices.Contains(flow.Sources(v.Unsaid), input)
	})
}

func (k *linker) linkStated(family keyed.Key) {
	for _, s := range k.in.Jobs.Stated.Get(nil, family) {
		stated := &basis{Basis: s.Basis}
		for _, parent := range s.Parents {
			k.linkOutput(parent, flow.Copy(s.Output, nil), stated)
		}
		// A view's parsed definition settles what its list of dependencies leaves open.
		links := slices.Concat(s.Links, lists.Filter(s.Unsaid, func(l flow.Link) bool {
			return !slices.ContainsFunc(k.stage.direct.Get(k.lookups, tableKey(s.Output)), func(g *lineageGroup) bool {
				return slices.ContainsFunc(flow.From(g.links, l.From), isCertain)
			})
		}))
		for _, input := range flow.Sources(s.Links) {
			links = append(links, flow.Rows(input))
		}
		k.linkOutput(s.Output, flow.Distinct(links), stated)
	}
}
