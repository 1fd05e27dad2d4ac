package review

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/platform"
	"github.com/downwind-data/downwind/internal/sql"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

// proposal is the world as it will be after the change.
type proposal struct {
	changed map[*impact.Dataset][]*Finding
	// redefined is keyed by the id of a dataset or workload.
	redefined map[string]*redefinition
	// dependents are the new definitions, by the datasets that they read.
	dependents map[*impact.Dataset][]*dependent
	// definitions are in the order of the request's.
	definitions []*redefinition
}

// redefinition is a consumer that the change creates, updates or removes.
type redefinition struct {
	change.Definition
	// dataset is nil for one that is new, or builds nothing.
	dataset    *impact.Dataset
	jobID      string
	reads      map[*impact.Dataset][]string
	statements []analyzer.Statement
}

func (r *reviewer) propose() {
	p := &r.proposal
	p.changed, p.redefined, p.dependents = map[*impact.Dataset][]*Finding{}, map[string]*redefinition{}, map[*impact.Dataset][]*dependent{}
	namespace := r.Namespace
	for _, f := range r.review.Findings {
		if f.dataset != nil {
			p.changed[f.dataset] = append(p.changed[f.dataset], f)
		}
		if f.dataset != nil && !f.dataset.InsideTool {
			namespace = cmp.Or(namespace, f.dataset.Namespace)
		}
	}
	if namespace == "" && len(r.Definitions) > 0 {
		namespace = r.namespaceOfDefinitions()
	}
	if namespace == "" {
		return
	}
	for _, definition := range r.Definitions {
		d := &redefinition{Definition: definition, reads: map[*impact.Dataset][]string{}}
		if d.Dataset != "" {
			d.dataset, _ = r.findDataset(d.Dataset, namespace, d.Node)
		}
		if d.dataset != nil {
			p.redefined[d.dataset.ID] = d
		}
		if d.Node != "" {
			d.jobID = impact.NewID("job", "dbt", d.Node)
			p.redefined[d.jobID] = d
		}
		for _, read := range d.Reads {
			if source, _ := r.findDataset(read.Dataset, namespace, read.Dataset); source != nil {
				d.reads[source] = read.Columns
			}
		}
		if d.SQL != "" && !d.Removed {
			r.link(d, namespace)
		}
		p.definitions = append(p.definitions, d)
	}
}

func columnsOf(d *impact.Dataset) (names []string) {
	for _, c := range d.Columns {
		if !c.Dropped {
			names = append(names, c.Key)
		}
	}
	return names
}

// newKey spells a new column's name as the platform will store it. A name read from a file is already folded.
func (f *Finding) newKey(name string) string {
	if f.File != "" && f.Contract == "" {
		return name
	}
	return platform.Of(f.Namespace).Columns.Fold(lineage.ColumnPart(name))
}

// columnsAfter lists a dataset's columns as they will be. With keepOld, those that go are listed too.
func (p *proposal) columnsAfter(d *impact.Dataset, keepOld bool) []string {
	names := columnsOf(d)
	for _, f := range p.changed[d] {
		i := -1
		if f.column != nil {
			i = slices.Index(names, f.column.Key)
		}
		switch {
		case f.Kind == change.ColumnAdded && i < 0:
			names = append(names, f.newKey(f.Column))
		case f.Kind == change.ColumnRenamed && keepOld:
			names = append(names, f.newKey(f.To))
		case f.Kind == change.ColumnRenamed && i >= 0:
			names[i] = f.newKey(f.To)
		case f.Kind == change.ColumnRemoved && i >= 0 && !keepOld:
			names = slices.Delete(names, i, i+1)
		}
	}
	return names
}

// proposedCatalog knows the old columns and the new, so that a definition shows which it names.
type proposedCatalog struct {
	*reviewer
	namespace string
}

func (c proposedCatalog) Resolve(written analyzer.Name, _ analyzer.Session) analyzer.Table {
	d, _ := c.g.Dataset(lineage.Exact(written...), c.namespace)
	if d == nil || d.Names[0].Parts == nil {
		return analyzer.Table{Name: written}
	}
	return analyzer.Table{Name: d.Names[0].Parts, Known: true, Columns: c.proposal.columnsAfter(d, true), Complete: d.Complete}
}

// link makes a dependent of a new definition on each dataset that it reads.
func (r *reviewer) link(d *redefinition, namespace string) {
	language := platform.Of(namespace).SQL()
	result := sql.Analyze(d.SQL, language, analyzer.Session{}, proposedCatalog{r, namespace})
	d.statements = result.Statements
	text := &impact.Text{Script: &impact.Script{SQL: d.SQL, Dialect: language.Name, Namespace: namespace, Analysis: impact.NewAnalysis(&result)}}
	for i := range result.Statements {
		s := &result.Statements[i]
		for table, use := range s.Tables {
			source := r.cache.dataset(namespace, use.Name)
			if source == nil || !use.Read && s.Status != analyzer.Failed {
				continue
			}
			dep := &dependent{Dependent: &impact.Dependent{Dataset: d.dataset}, proposed: d, texts: []*impact.Text{text}}
			dep.Links = []impact.Link{{Flags: impact.RowsOnly, Certain: s.Status != analyzer.Failed}}
			if use.AnyColumn || s.Status == analyzer.Failed {
				dep.Links = append(dep.Links, impact.Link{Every: true})
			}
			add := func(from analyzer.Source, to *impact.Column) {
				if c := findColumn(source.Columns, from.Column); from.Table == table && (c != nil || from.Column == "") {
					dep.Links = append(dep.Links, impact.Link{From: c, Every: c == nil, To: to, Uses: from.Uses, Certain: !from.Possible})
				}
			}
			for _, flow := range flowsOf(s) {
				for _, from := range flow.Rows {
					add(from, nil)
				}
				for _, output := range flow.Outputs {
					var to *impact.Column
					if d.dataset != nil {
						// Nobody reads a new column yet.
						if to = findColumn(d.dataset.Columns, output.Name); to == nil {
							continue
						}
					}
					for _, from := range output.Sources {
						add(from, to)
					}
				}
			}
			r.proposal.dependents[source] = append(r.proposal.dependents[source], dep)
		}
	}
}

func flowsOf(s *analyzer.Statement) []*analyzer.Flow {
	var flows []*analyzer.Flow
	if s.Returns != nil {
		flows = append(flows, s.Returns)
	}
	for i := range s.Writes {
		flows = append(flows, &s.Writes[i].Flow)
	}
	return flows
}

// namespaceOfDefinitions finds the warehouse of a proposal that only adds datasets, from what they read.
func (r *reviewer) namespaceOfDefinitions() string {
	for _, d := range r.Definitions {
		for _, read := range append([]change.Read{{Dataset: d.Dataset}}, d.Reads...) {
			if known, _ := r.g.Dataset(read.Dataset, ""); known != nil && !known.InsideTool {
				return known.Namespace
			}
		}
	}
	if all := r.warehouses(); len(all) == 1 {
		return all[0]
	}
	return ""
}

// checkDefinitions reports the SQL that does not parse, or names a column that nothing has, in the first n definitions.
// The rest are a migration's, which has checked its own.
func (r *reviewer) checkDefinitions(n int) {
	for _, d := range r.proposal.definitions[:min(n, len(r.proposal.definitions))] {
		name := cmp.Or(d.Node, d.Dataset)
		var at change.Change
		uncompared := false
		for _, c := range r.Changes {
			if c.Dataset == d.Dataset {
				at, uncompared = c, uncompared || c.Code == change.MeaningUnknown
			}
		}
		report := func(p change.Problem) {
			p.File, p.Line = at.File, at.Line
			if !slices.ContainsFunc(r.Problems, func(other change.Problem) bool { return other.Message == p.Message }) {
				r.Problems = append(r.Problems, p)
			}
		}
		if !uncompared && slices.ContainsFunc(d.statements, func(s analyzer.Statement) bool { return s.Status == analyzer.Failed }) {
			report(change.Problem{Code: change.NotUnderstood, Digest: change.Digest(d.SQL),
				Message: fmt.Sprintf("The SQL of %s was not parsed, so what it reads is not known.", name)})
		}
		for _, column := range change.UnknownColumns(d.statements) {
			if !r.addsColumn(column, d) && !r.namedBefore(column, d.dataset) {
				report(change.UnknownColumn(name, column))
			}
		}
	}
}

// addsColumn reports whether the rest of the proposal gives some dataset a column of that name, which stars may carry anywhere.
func (r *reviewer) addsColumn(column string, to *redefinition) bool {
	return slices.ContainsFunc(r.Changes, func(c change.Change) bool {
		return c.Dataset != to.Dataset &&
			(c.Kind == change.ColumnAdded && lineage.SameName(c.Column, column) || c.Kind == change.ColumnRenamed && lineage.SameName(c.To, column))
	})
}

// namedBefore reports whether the SQL that builds a dataset today has the name too, and so shows that it works.
func (r *reviewer) namedBefore(column string, d *impact.Dataset) bool {
	return d != nil && slices.ContainsFunc(r.g.Definitions(d, r.window), func(text *impact.Text) bool { return sql.Names(text.SQL, column, dialectOf(text)) })
}
