package derive

import (
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/lineage"
)

func (b *build) linkJobs() {
	for _, j := range b.jobs.all {
		j.Upkeep = j.Upkeep || b.isNonProductionWork(config.AnyMatches(b.NonProduction.Targets, j.stated.Target), j.outputs, true)
		for _, v := range j.versions {
			b.linkVersion(j, v)
		}
	}
}

func (b *build) linkVersion(j *job, v *version) {
	links, reads := slices.Clone(v.links), slices.Clone(v.reads)
	v.links, v.reads = nil, nil
	doubtful := tablesOf(v.doubts)
	for _, t := range doubtful {
		if j.model.settles(t) {
			continue
		}
		logged, writes := j.loggedReads(t, v)
		reads = append(reads, logged...)
		for _, l := range v.doubts {
			if l.from != t {
				continue
			}
			if logged == nil {
				links, reads = append(links, l), append(reads, l.asRead())
				v.basis.OmitsFilters = v.basis.OmitsFilters || slices.Contains(v.omitsFilters, t)
			} else if !writes {
				// The logs show which columns the job reads, and not where it puts them.
				for _, read := range logged {
					if read.extent == everyColumn || (read.extent == oneColumn && l.covers(read.column.text())) {
						read.to = l.to
						links = append(links, read.with(l.flags))
					}
				}
			}
		}
	}
	for i := range reads {
		reads[i].flags |= possibleIf(v.doubted)
		if slices.Contains(j.outputs, reads[i].from) {
			reads[i].flags |= impact.Upkeep
		}
	}
	v.basis.Upkeep = j.Upkeep
	b.links.addReading(&impact.Reading{Consumer: j.Workload, Basis: v.basis, Exports: j.stated.Exports, Texts: v.texts}, distinct(reads))
	if v.output == nil {
		return
	}
	links = slices.DeleteFunc(links, func(l link) bool { return l.from == v.output && (l.to.empty() || l.covers(l.to.text())) })
	for i := range links {
		links[i].flags |= possibleIf(v.doubted)
	}
	b.linkOutput(v.output, distinct(links), v.basis)
}

// settles reports whether a job's newest lineage reads an input and leaves no doubt about it.
func (j *job) settles(input *table) bool {
	if j == nil {
		return false
	}
	for _, v := range j.current {
		if slices.Contains(v.inputs, input) && !slices.Contains(tablesOf(v.doubts), input) {
			return true
		}
	}
	return false
}

// linkOutput adds declared lineage. It follows its output's data through a rename or swap, and ends
// when the output is dropped, unless something is still made from it, as from a staging table.
func (b *build) linkOutput(output *table, links []link, basis *impact.Basis) {
	during := func(spans ...impact.Span) *impact.Basis {
		part := *basis
		part.Live = nil
		for _, live := range basis.Live {
			for _, span := range spans {
				part.Live = append(part.Live, impact.Span{Since: max(span.Since, live.Since), Until: min(span.Until, live.Until)})
			}
		}
		return &part
	}
	// A run may move its output before it reports.
	names, spans := b.history.moves(output, basis.Live[0].Since-sameRun)
	for _, name := range names {
		b.links.addLineage(name, links, during(spans[name]...))
	}
	if output.dropped && !output.hidden && !b.stillRead(output) {
		basis = during(impact.Span{Since: impact.Always, Until: b.history.latest[output].Until})
	}
	b.links.addLineage(output, links, basis)
}

// stillRead reports whether a dropped table's data went on into another, by a job's word or in the logs.
func (b *build) stillRead(t *table) bool {
	if b.links.read == nil {
		b.links.read = map[*table]bool{}
		for _, j := range b.jobs.all {
			for _, v := range j.current {
				for _, input := range v.inputs {
					b.links.read[input] = b.links.read[input] || (v.output != nil && v.output != input)
				}
			}
		}
		for _, held := range b.history.tenures {
			for _, w := range held.data.writes {
				for _, source := range w.sources {
					b.links.read[source.table] = b.links.read[source.table] || (held.open() && w.Until == impact.Forever)
				}
			}
		}
	}
	return b.links.read[t]
}

// loggedReads gives what a job's logged statements read of an input, if they settle it, and whether they
// write the version's output. A dashboard's do not: what it showed says little of its other tabs.
// Nor does a count of rows, or a statement that only amends the output and may be anybody's.
func (j *job) loggedReads(input *table, v *version) (reads []link, writes bool) {
	// stale is how long a statement may go unseen, beside the job's newest, and still be taken for part of it.
	const stale = 8 * impact.OneDay
	if j.Kind != lineage.KindJob {
		return nil, false
	}
	readsInput := func(l link) bool { return l.from == input && l.behind == nil }
	var readers []*activity
	newest := impact.Always
	for _, a := range j.activities {
		if a.days[0].Earliest < v.basis.Live[len(v.basis.Live)-1].Until && a.lastRun() >= v.basis.Live[0].Since-impact.OneDay &&
			slices.ContainsFunc(a.reads, func(l link) bool { return readsInput(l) && l.extent != rowsAlone }) &&
			!slices.ContainsFunc(a.flows(), func(f *flow) bool { return f.amends }) {
			readers, newest = append(readers, a), max(newest, a.lastRun())
		}
	}
	for _, a := range readers {
		if a.lastRun() >= newest-stale {
			writes = writes || slices.Contains(a.destinations, v.output)
			reads = append(reads, slices.DeleteFunc(linksFrom(a.reads, input), func(l link) bool { return !readsInput(l) })...)
		}
	}
	return reads, writes
}

// linkStatedLineage adds the lineage that is stated of a dataset with no job. Each source's newest holds.
func (b *build) linkStatedLineage(declarations []declaration) {
	type subject struct {
		*table
		source string
	}
	type statedVersion struct {
		target *table
		stated *lineage.Lineage
		basis  *impact.Basis
	}
	var versions []*statedVersion
	current := map[subject]*statedVersion{}
	times := clock{}
	for _, d := range declarations {
		for _, dataset := range d.Datasets {
			if dataset.Lineage == nil && !slices.Contains(dataset.Cleared, lineage.FieldLineage) {
				continue
			}
			key := subject{b.declared(dataset.DatasetName), d.source}
			at, v := times.timeOf(d, key.table), current[key]
			if v == nil || v.stated != dataset.Lineage {
				if v != nil {
					v.basis.Live[0].Until = at
				}
				v = &statedVersion{key.table, dataset.Lineage, &impact.Basis{Live: impact.Spans{{Since: at, Until: impact.Forever}}}}
				current[key], versions = v, append(versions, v)
			}
			v.basis.Sightings = append(v.basis.Sightings, d.sighting(key.name(), at))
		}
	}
	others := b.links.lineageByTarget()
	for _, v := range versions {
		if v.stated == nil {
			continue
		}
		if v.basis.Upkeep = v.stated.Partition; v.stated.Partition {
			for _, parent := range v.stated.Copies {
				b.linkOutput(b.declared(parent.DatasetName), copyLinks(v.target, nil), v.basis)
			}
		}
		a := &accumulated{outputs: []*table{v.target}, lineage: map[*table]*lineage.Lineage{v.target: v.stated}}
		c := b.compileOutput(a, jobSQL{}, v.target)
		// A view's parsed definition settles what its list of dependencies leaves open.
		links := append(c.links, slices.DeleteFunc(c.doubts, func(l link) bool {
			return slices.ContainsFunc(certainLinks(others[v.target]), func(own link) bool { return own.from == l.from })
		})...)
		for _, input := range tablesOf(c.links) {
			links = append(links, rowsLink(input))
		}
		b.linkOutput(v.target, distinct(links), v.basis)
	}
}

// linkPublications makes an export of each publication or share that no replication mapping follows.
func (b *build) linkPublications() {
	exports := map[nameKey]*impact.Workload{}
	for _, t := range b.names.tables {
		for _, name := range t.publications {
			if t.dropped || b.isReplicated(t, name) {
				continue
			}
			key := nameKey{t.namespace, name}
			if exports[key] == nil {
				exports[key] = &impact.Workload{Entity: impact.Entity{ID: impact.NewID("export", t.namespace, name),
					Kind: lineage.KindReader, Namespace: t.namespace, Name: "subscribers of " + name}}
			}
			sent := columnLink(t, lineage.Part{}, lineage.UseStar)
			if columns := t.published[name]; columns != nil {
				sent = link{from: t, extent: knownColumns, names: listOf(columns), uses: lineage.UseOutput, flags: impact.Named}
			}
			b.links.addReading(&impact.Reading{Consumer: exports[key], Exports: true, Basis: timeless("catalog", name)}, []link{sent, rowsLink(t)})
		}
	}
}

func timeless(source, reference string) *impact.Basis {
	return &impact.Basis{Live: impact.Spans{{Since: impact.Always, Until: impact.Forever}},
		Sightings: []impact.Sighting{{Source: source, Reference: reference, At: impact.Always}}}
}
