package review

import (
	"cmp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/dialect"
)

// proposal is the world as it will be after the change.
type proposal struct {
	// changed holds the findings on each dataset.
	changed map[*impact.Dataset][]*Finding
	// redefined is keyed by the id of a dataset or workload.
	redefined map[string]*redefinition
	// dependents are the new definitions, by the datasets that they read.
	dependents map[*impact.Dataset][]*dependent
}

// redefinition is a consumer that the change creates, updates or removes.
type redefinition struct {
	change.Definition
	// dataset is nil for one that is new, or builds nothing.
	dataset *impact.Dataset
	jobID   string
	// reads resolves Reads.
	reads map[*impact.Dataset][]string
}

func (r *reviewer) propose() {
	p := &r.proposal
	p.changed, p.redefined, p.dependents = map[*impact.Dataset][]*Finding{}, map[string]*redefinition{}, map[*impact.Dataset][]*dependent{}
	namespace := r.Namespace
	for _, f := range r.review.Findings {
		if f.dataset != nil {
			p.changed[f.dataset], namespace = append(p.changed[f.dataset], f), cmp.Or(namespace, f.dataset.Namespace)
		}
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
	}
}

// keeps reports whether a definition with no SQL still reads a column, or with "" any part of a dataset.
func (d *redefinition) keeps(dataset *impact.Dataset, column string) bool {
	columns, reads := d.reads[dataset]
	return reads && (columns == nil || column == "" || containsFold(columns, column))
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

// columnsOf lists a dataset's columns as they are.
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
	return lineage.PlatformOf(f.Namespace).Columns.Fold(lineage.ColumnPart(name))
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

// Resolve implements analyzer.Catalog.
func (c proposedCatalog) Resolve(written analyzer.Name, _ analyzer.Session) analyzer.Table {
	d, _ := c.g.Dataset(lineage.Exact(written...), c.namespace)
	if d == nil || d.Names[0].Parts == nil {
		return analyzer.Table{Name: written}
	}
	return analyzer.Table{Name: d.Names[0].Parts, Known: true, Columns: c.proposal.columnsAfter(d, true), Complete: d.Complete}
}

// link makes a dependent of a new definition on each dataset that it reads.
func (r *reviewer) link(d *redefinition, namespace string) {
	language, _ := dialect.ByName(cmp.Or(lineage.PlatformOf(namespace).Dialect, "ansi"))
	result := sql.Analyze(d.SQL, language, analyzer.Session{}, proposedCatalog{r, namespace})
	text := &impact.Text{Script: &impact.Script{SQL: d.SQL, Dialect: language.Name, Namespace: namespace, Analysis: impact.NewAnalysis(&result)}}
	for i := range result.Statements {
		s := &result.Statements[i]
		for table, use := range s.Tables {
			source := r.texts.dataset(namespace, use.Name)
			if source == nil || !use.Read && s.Status != analyzer.Failed {
				continue
			}
			dep := &dependent{Dependent: &impact.Dependent{Dataset: d.dataset}, proposed: d, texts: []*impact.Text{text}}
			dep.Links = []impact.Link{{Flags: impact.RowsOnly, Certain: s.Status != analyzer.Failed}}
			if use.AnyColumn || s.Status == analyzer.Failed {
				dep.Links = append(dep.Links, impact.Link{Every: true})
			}
			add := func(from analyzer.Source, to *impact.Column) {
				if c := findColumn(r.g.Columns(source), from.Column); from.Table == table && (c != nil || from.Column == "") {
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
						if to = findColumn(r.g.Columns(d.dataset), output.Name); to == nil {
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
