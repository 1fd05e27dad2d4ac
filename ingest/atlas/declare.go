package atlas

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/ingest/powerbi"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lineage/secrets"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/platform"
)

// declarer turns each process into a job, and each report into a dashboard. It states no table's columns, since a catalog
// is often behind the warehouse, and would bring back those that are gone.
type declarer struct {
	*Entities
	options source.Options
	scope   string
	// consumers are keyed by qualified name, and feeds has what leads into each report.
	consumers map[string]*source.Stated
	feeds     map[*entity][]*entity
}

// Declare states the lineage. The scope names the listing that has all of it, and is empty for a file, which shows only a part.
func (all *Entities) Declare(options source.Options, scope string, sink source.Sink) (stated []source.Stated) {
	d := declarer{all, options, scope, map[string]*source.Stated{}, map[*entity][]*entity{}}
	entities := lists.Map(slices.Sorted(maps.Keys(all.byName)), func(key string) *entity { return all.byName[key] })
	for _, e := range entities {
		for _, out := range d.outputs(e) {
			if e.isProcess() && !e.isDeleted() && isReport(out) {
				d.feeds[out] = append(d.feeds[out], d.inputs(e)...)
			}
		}
	}
	for _, e := range entities {
		var err error
		switch name := e.qualifiedName(); {
		case e.isDeleted() && (e.isProcess() || isReport(e)) && scope == "" && name != "" && d.consumers[name] == nil:
			ended := d.consumer(name, e)
			ended.Records, ended.Consumer.Cleared = 1, []lineage.Field{lineage.FieldLineage}
		case e.isDeleted():
			sink.Skip()
		case name == "":
			err = errors.New("it has no qualifiedName")
		case isReport(e):
			err = d.addReport(e)
		case e.isProcess() && len(d.inputs(e)) > 0 && (len(d.outputs(e)) == 0 || !lists.All(d.outputs(e), isReport)):
			err = d.addProcess(e)
		case !e.isProcess() && len(d.inputs(e)) > 0:
			err = d.addLineage(d.consumer(name+" (lineage)", e), e, d.inputs(e), []*entity{e})
		default:
			sink.Skip()
		}
		if err != nil {
			sink.Reject(e.line, fmt.Errorf("the %s %s: %w", e.TypeName, cmp.Or(e.qualifiedName(), e.GUID), err))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.consumers)) {
		if s := d.consumers[name]; s.Records > 0 || s.Consumer.Inputs != nil {
			stated = append(stated, *s)
		}
	}
	return stated
}

func isReport(e *entity) bool {
	kind, _ := powerBI(e.qualifiedName())
	return (kind == "report" || kind == "dashboard") && !e.isProcess() || strings.HasSuffix(e.TypeName, "_report") || strings.HasSuffix(e.TypeName, "_dashboard")
}

func (d declarer) consumer(qualified string, e *entity) *source.Stated {
	if d.consumers[qualified] == nil {
		c := &lineage.Consumer{ConsumerName: lineage.ConsumerName{Namespace: Kind, Name: qualified}, Kind: lineage.KindJob, Scope: d.scope,
			Label: cmp.Or(e.text("name"), e.DisplayText), Properties: map[string]string{"type": e.TypeName}}
		if mayBeSQL(c.Label, e) {
			c.Label = ""
		}
		if mayBeSQL(c.Name, e) {
			c.Name = fmt.Sprintf("%s %016x", e.TypeName, xxh3.HashString(qualified))
		}
		if owner := cmp.Or(e.text("owner"), e.text("userName")); owner != "" {
			c.Owners = []lineage.Owner{{Name: owner}}
		}
		if isReport(e) {
			c.Kind = lineage.KindDashboard
		}
		// One of Power BI's is named as its scanner names it, so that the two are one.
		if kind, id := powerBI(qualified); kind != "" && isReport(e) {
			c.ConsumerName, c.Tool, c.URL, c.Keys = lineage.ConsumerName{Namespace: powerbi.Namespace, Name: kind + "/" + id}, "powerbi", qualified, []string{id}
		}
		d.consumers[qualified] = &source.Stated{Content: lineage.Content{Consumer: c}}
	}
	return d.consumers[qualified]
}

// mayBeSQL spots the name of a process that Hive's hook has made from its statement, literals and all.
func mayBeSQL(name string, e *entity) bool {
	return strings.Contains(name, " ") && (e.text("queryText") != "" || strings.HasPrefix(e.TypeName, "hive_") || strings.HasPrefix(e.TypeName, "impala_"))
}

func (d declarer) addReport(e *entity) error {
	// A dashboard shows reports, and so reads what they do.
	reached := lists.Reach(e, func(e *entity) []*entity {
		if !isReport(e) {
			return nil
		}
		return slices.Concat(d.feeds[e], d.inputs(e))
	})
	return d.addLineage(d.consumer(e.qualifiedName(), e), e, lists.Filter(reached, func(e *entity) bool { return !isReport(e) }), nil)
}

func (d declarer) addProcess(e *entity) error {
	// Atlas has a process for each column, which belongs to the statement's.
	job := e
	if whole := d.live(e.references("query")); len(whole) == 1 && whole[0].qualifiedName() != "" {
		job = whole[0]
	}
	outputs := lists.Filter(d.outputs(e), func(out *entity) bool { return !isReport(out) })
	return d.addLineage(d.consumer(job.qualifiedName(), job), e, d.inputs(e), outputs)
}

// endpoint is a dataset, or one of its columns.
type endpoint struct {
	lineage.DatasetName
	column string
}

func (d declarer) endpointOf(e *entity) endpoint {
	if !e.isColumn() {
		return endpoint{DatasetName: datasetName(e.qualifiedName(), e.TypeName, d.options)}
	}
	table, column := columnName(e.qualifiedName())
	return columnOf(datasetName(table, e.TypeName, d.options), cmp.Or(e.text("name"), column))
}

func columnOf(dataset lineage.DatasetName, column string) endpoint {
	return endpoint{dataset, spelled(column, platform.Of(dataset.Namespace))}
}

// addLineage keeps what it can of an entity that also gives an error.
func (d declarer) addLineage(s *source.Stated, e *entity, inputs, outputs []*entity) (err error) {
	c := s.Consumer
	for _, other := range slices.Concat(inputs, outputs) {
		if other.qualifiedName() == "" {
			err = fmt.Errorf("it names the entity %s, which is not here: export that in the same file", other.GUID)
		}
	}
	isNamed := func(e *entity) bool { return e.qualifiedName() != "" }
	from, to := lists.Map(lists.Filter(inputs, isNamed), d.endpointOf), lists.Map(lists.Filter(outputs, isNamed), d.endpointOf)
	for _, input := range from {
		addInput(c, input)
	}
	for _, output := range to {
		outputOf(c, output.DatasetName)
		if output.column != "" {
			for _, input := range from {
				addColumn(c, input, output)
			}
		}
	}
	if err = cmp.Or(err, d.addMapping(c, e, slices.Concat(inputs, outputs))); err != nil {
		c.Incomplete = true
		return err
	}
	s.Records++
	return nil
}

func addInput(c *lineage.Consumer, from endpoint) {
	// A model cannot refresh without any of its columns, so whatever shows it needs them all.
	in := source.EnsureInput(c, lineage.Input{DatasetName: from.DatasetName, Star: from.Namespace == powerbi.Namespace})
	if from.column != "" {
		in.Columns = lists.AddNew(in.Columns, lineage.ColumnUse{Name: from.column})
	}
}

func outputOf(c *lineage.Consumer, name lineage.DatasetName) *lineage.Output {
	return source.FindOrAdd(&c.Outputs, lineage.Output{DatasetName: name}, func(out lineage.Output) bool { return out.DatasetName == name })
}

func addColumn(c *lineage.Consumer, from, to endpoint) {
	out := outputOf(c, to.DatasetName)
	out.Lineage = cmp.Or(out.Lineage, &lineage.Lineage{})
	made := out.Lineage
	if from.column == "*" && to.column == "*" {
		made.Copies = append(made.Copies, lineage.Copy{DatasetName: from.DatasetName})
		return
	}
	target := source.FindOrAdd(&made.Columns, lineage.ColumnLineage{Name: to.column}, func(c lineage.ColumnLineage) bool { return c.Name == to.column })
	if from.Name != "" {
		column := lineage.SourceColumn{DatasetName: from.DatasetName, Column: strings.TrimPrefix(from.column, "*")}
		target.Sources = lists.AddNew(target.Sources, column)
	}
}

// addMapping reads Purview's columnMapping, which is JSON in a string. It names datasets without their types.
func (d declarer) addMapping(c *lineage.Consumer, e *entity, ends []*entity) error {
	type pair struct{ Source, Sink string }
	var mappings []struct {
		DatasetMapping pair
		ColumnMapping  []pair
	}
	if err := jsonstream.Unmarshal([]byte(cmp.Or(strings.TrimSpace(e.text("columnMapping")), "[]")), &mappings); err != nil {
		return fmt.Errorf("columnMapping: %w", err)
	}
	named := func(qualified string) lineage.DatasetName {
		qualified = secrets.Strip(qualified)
		if end := lists.Find(ends, func(end *entity) bool { return strings.EqualFold(end.qualifiedName(), qualified) }); end != nil {
			return d.endpointOf(end).DatasetName
		}
		return datasetName(qualified, "table", d.options)
	}
	for _, m := range mappings {
		if m.DatasetMapping.Source == "" || m.DatasetMapping.Sink == "" || slices.ContainsFunc(m.ColumnMapping, func(p pair) bool { return p.Sink == "" }) {
			return errors.New("columnMapping: an entry lacks its Source or its Sink")
		}
		for _, columns := range m.ColumnMapping {
			var from endpoint
			// A * in its place stands for no source in particular, as for a constant.
			if m.DatasetMapping.Source != "*" {
				from = columnOf(named(m.DatasetMapping.Source), columns.Source)
				addInput(c, endpoint{DatasetName: from.DatasetName})
			} else if columns.Sink == "*" {
				continue
			}
			addColumn(c, from, columnOf(named(m.DatasetMapping.Sink), columns.Sink))
		}
	}
	return nil
}
