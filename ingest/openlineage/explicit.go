package openlineage

import (
	"cmp"
	"maps"
	"slices"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// entry is one target of the lineage facet: a dataset or a job.
type entry struct {
	upstream
	Inputs []upstream
	Fields map[string]struct{ Inputs []upstream }
}

// states tells an empty list of inputs, which says that there is no upstream, from a missing one.
func (e entry) states() bool { return e.Inputs != nil || len(e.Fields) > 0 }

func (p *parser) isOwnJob(u upstream) bool {
	return u.isJob() && (u.reference == reference{} || (p.Job != nil && u.reference == p.Job.reference))
}

// addEntry takes in an entry of the lineage facet. ownInputs are those that the facet gives the
// event's own job, and nil where it gives none.
func (b *lineageBuilder) addEntry(e entry, ownInputs []upstream) {
	p := b.parser
	explicit := true
	// datasets splits off the inputs that are jobs, and reports whether the rest are all the sources.
	datasets := func(inputs []upstream) (rest []upstream, all bool) {
		all = true
		for _, input := range inputs {
			switch {
			case !input.isJob():
				rest = append(rest, input)
			case p.isOwnJob(input) && ownInputs != nil:
				b.addRows(ownInputs)
				all = all && len(ownInputs) == 0
			case p.isOwnJob(input):
				all, explicit = all && len(p.Inputs) == 0, explicit && len(p.Inputs) == 0
			case input.isNamed():
				all = false
				p.mention(&lineage.Consumer{
					ConsumerName: input.job(), Kind: lineage.KindJob, Outputs: []lineage.Output{{DatasetName: b.target}},
				}, input.RunID)
			default:
				all, p.incomplete = false, true
			}
		}
		return rest, all
	}
	rows, _ := datasets(e.Inputs)
	b.addRows(rows)
	for _, name := range slices.Sorted(maps.Keys(e.Fields)) {
		if sources, all := datasets(e.Fields[name].Inputs); all || len(sources) > 0 {
			b.addColumn(name, sources)
		}
	}
	b.stated.Explicit = explicit
}

// applyExplicit takes in a job's lineage facet, which overrules column lineage and the rule that
// every input feeds every output.
func (p *parser) applyExplicit(job *lineage.Consumer) {
	explicit := lineageFacet[struct{ Entries []entry }](p, p.Job.Facets, "lineage", &job.Cleared)
	if len(explicit.Entries) == 0 {
		return
	}
	ownInputs := p.applyJobEntries(job, explicit.Entries)
	builders := map[lineage.DatasetName]*lineageBuilder{}
	for _, e := range explicit.Entries {
		if e.isJob() {
			continue
		}
		if !e.isNamed() {
			p.incomplete = true
			continue
		}
		target := e.dataset()
		if builders[target] == nil {
			builders[target] = p.newLineageBuilder(target)
			source.FindOrAdd(&job.Outputs, lineage.Output{DatasetName: target}, func(o lineage.Output) bool { return o.DatasetName == target })
		}
		if e.states() {
			builders[target].addEntry(e, ownInputs)
		}
	}
	for i := range job.Outputs {
		output := &job.Outputs[i]
		b := builders[output.DatasetName]
		switch {
		case b != nil && b.lineage() != nil:
			output.Lineage = b.lineage()
			job.Inputs = append(job.Inputs, inputsOf(output.Lineage)...)
		case p.incomplete:
			// The entry for this output may be the one that could not be read.
		case output.Lineage != nil:
			output.Lineage.Explicit = true
		case b == nil:
			output.Lineage = &lineage.Lineage{Explicit: true}
		}
	}
}

// applyJobEntries takes in the entries about jobs, and gives the datasets that they feed the event's own.
func (p *parser) applyJobEntries(job *lineage.Consumer, entries []entry) (ownInputs []upstream) {
	for _, e := range entries {
		if !e.isJob() {
			continue
		}
		datasets := slices.DeleteFunc(slices.Clone(e.Inputs), upstream.isJob)
		// What one job hands another without a dataset between them cannot be followed.
		fedByJob := len(datasets) < len(e.Inputs)
		switch {
		case p.isOwnJob(e.upstream):
			p.incomplete = p.incomplete || fedByJob
			job.Inputs = append(job.Inputs, p.jobInputs(datasets)...)
			if datasets != nil {
				ownInputs = append(datasets, ownInputs...)
			}
		case e.isNamed():
			p.mention(&lineage.Consumer{
				ConsumerName: e.job(), Kind: lineage.KindJob, Inputs: mergeInputs(p.jobInputs(datasets)), Incomplete: fedByJob,
			}, e.RunID)
		default:
			p.incomplete = true
		}
	}
	return ownInputs
}

func (p *parser) jobInputs(datasets []upstream) []lineage.Input {
	b := p.newLineageBuilder(lineage.DatasetName{})
	b.addRows(datasets)
	inputs := inputsOf(&b.stated)
	for _, from := range b.stated.Rows {
		inputs = append(inputs, lineage.Input{
			DatasetName: from.DatasetName, Columns: []lineage.ColumnUse{{Name: from.Column, Uses: from.Uses}},
		})
	}
	return inputs
}

// inputsOf lists the datasets that lineage names, with repeats.
func inputsOf(stated *lineage.Lineage) []lineage.Input {
	inputs := lists.Map(stated.Inputs, func(name lineage.DatasetName) lineage.Input { return lineage.Input{DatasetName: name} })
	for from := range stated.Sources() {
		inputs = append(inputs, lineage.Input{DatasetName: from.DatasetName})
	}
	return inputs
}

func mergeInputs(inputs []lineage.Input) []lineage.Input {
	byDataset := func(a, b lineage.Input) int { return compareNames(a.DatasetName, b.DatasetName) }
	byColumn := func(a, b lineage.ColumnUse) int { return cmp.Compare(a.Name, b.Name) }
	slices.SortStableFunc(inputs, byDataset)
	merged := mergeEqual(inputs, byDataset, func(into *lineage.Input, other lineage.Input) {
		into.Columns = append(into.Columns, other.Columns...)
	})
	for i, input := range merged {
		slices.SortFunc(input.Columns, byColumn)
		merged[i].Columns = mergeEqual(input.Columns, byColumn, func(into *lineage.ColumnUse, other lineage.ColumnUse) { into.Uses |= other.Uses })
	}
	return merged
}
