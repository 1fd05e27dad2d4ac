package snowflake

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/platform"
)

// dependent gathers the rows of one referencing object.
type dependent struct {
	rows   int
	domain domain
	// inputs and code are the names of the datasets and of the functions that it refers to.
	inputs, code []string
}

func newDependencies(options source.Options, sink source.Sink) table.Reader {
	// A function has a name of its own even beside a table of that name, and so has a key that ends in parentheses.
	dependents := map[string]*dependent{}
	side := func(row *table.Row, prefix string) (string, domain) {
		name := datasetName(row, options, prefix+"_DATABASE", prefix+"_SCHEMA", prefix+"_OBJECT_NAME").Name
		kind := domainOf(cmp.Or(row.Text(prefix+"_OBJECT_DOMAIN"), "Table"))
		if !kind.isDataset() {
			name += "()"
		}
		return name, kind
	}
	add := func(row *table.Row) error {
		name, kind := side(row, "REFERENCING")
		input, inputKind := side(row, "REFERENCED")
		if !inputKind.isDataset() && inputKind != domainCode {
			return row.Skip()
		}
		if sound, err := row.Sound(); !sound {
			return err
		}
		d := lists.Ensure(&dependents, name, func() *dependent { return &dependent{domain: kind} })
		d.rows++
		if inputKind == domainCode {
			d.code = append(d.code, input)
		} else {
			d.inputs = append(d.inputs, input)
		}
		return nil
	}
	end := func(whole bool) error {
		for _, name := range slices.Sorted(maps.Keys(dependents)) {
			d := dependents[name]
			var inputs []lineage.DatasetName
			for _, input := range d.transitiveInputs(dependents) {
				inputs = append(inputs, lineage.DatasetName{Namespace: options.Namespace, Name: input})
			}
			dataset := lineage.Dataset{View: d.domain.isView(), Lineage: &lineage.Lineage{Explicit: whole, Inputs: inputs}}
			dataset.Namespace, dataset.Name = options.Namespace, name
			declaration := declare(dependencies, dataset)
			if !d.domain.isDataset() {
				declaration.Content = lineage.Content{Consumer: routine(options.Namespace, name, inputs)}
			}
			if err := sink.AddGroup(d.rows, declaration); err != nil {
				return err
			}
		}
		return nil
	}
	return table.Reader{Row: add, End: end}
}

// routine declares a function, or any other dependent that is no dataset, as a job that may use any column of its inputs.
func routine(namespace, key string, inputs []lineage.DatasetName) *lineage.Consumer {
	name := strings.TrimSuffix(key, "()")
	job := &lineage.Consumer{Kind: lineage.KindJob, Routine: name, Label: strings.Join(partsOf(name), ".") + "()"}
	job.Namespace, job.Name = platform.NormalNamespace(namespace), name
	for _, input := range inputs {
		job.Inputs = append(job.Inputs, lineage.Input{DatasetName: input})
	}
	return job
}

// transitiveInputs gives the inputs, with those of the functions that are called, since a function is no dataset.
func (d *dependent) transitiveInputs(functions map[string]*dependent) []string {
	reached := lists.Reach(d, func(caller *dependent) []*dependent {
		return lists.Present(lists.Map(caller.code, func(name string) *dependent { return functions[name] })...)
	})
	return lists.Distinct(lists.FlatMap(reached, func(d *dependent) []string { return d.inputs }))
}
