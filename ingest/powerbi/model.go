package powerbi

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/powerbi/mashup"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lineage"
)

// ModelName is the dataset that holds all of a model's columns. It needs only the id, which is all
// that a report in another workspace or another scan knows of the model.
func ModelName[ID ~string](id ID) lineage.DatasetName {
	return lineage.DatasetName{Namespace: Namespace, Name: "model/" + string(id)}
}

func (m model) hasSources() bool {
	return slices.ContainsFunc(m.Tables, func(t modelTable) bool { return len(t.Source) > 0 })
}

// modelReader declares one model: a dataset for each table and each native query, one for the whole,
// and the job that loads it.
type modelReader struct {
	*reader
	workspace *workspace
	// prefix starts the names of the model's tables.
	prefix   string
	queries  *mashup.Model
	refresh  *lineage.Consumer
	datasets []lineage.Dataset
}

func (r *reader) model(w *workspace, m model) lineage.Content {
	whole := lineage.Dataset{
		DatasetName: ModelName(m.ID),
		Description: m.Description,
		Owners:      w.owners(m.item),
		Scope:       w.itemScope(),
		Properties:  map[string]string{"label": m.Name, "workspace": w.Name},
	}
	made := &lineage.Lineage{Explicit: true, StatesFilters: true}
	include := func(name lineage.DatasetName) {
		made.Inputs, made.Copies = append(made.Inputs, name), append(made.Copies, lineage.Copy{DatasetName: name})
		whole.Lineage = made
	}
	for _, upstream := range m.UpstreamDatasets {
		include(ModelName(upstream.TargetDatasetID))
	}
	if !m.hasSources() {
		if whole.Lineage == nil {
			r.warnAbout("models came with no table expressions, so what they read is unknown; scan with datasetSchema=true and "+
				"datasetExpressions=true, and turn on the tenant's detailed metadata settings", w.Name+"/"+m.Name)
		}
		return lineage.Content{Datasets: []lineage.Dataset{whole}}
	}
	mr := r.newModelReader(w, m)
	for _, t := range m.Tables {
		if dataset, loads := mr.table(t); loads {
			dataset.Owners = whole.Owners
			mr.datasets = append(mr.datasets, dataset)
			include(dataset.DatasetName)
		}
	}
	whole.Lineage = made
	return lineage.Content{Consumer: mr.refresh, Datasets: append(mr.datasets, whole)}
}

func (r *reader) newModelReader(w *workspace, m model) *modelReader {
	mr := &modelReader{reader: r, workspace: w, prefix: m.Name, refresh: w.consumer(m.item, "refresh", "datasets")}
	if slices.ContainsFunc(w.Datasets, func(other model) bool { return other.Name == m.Name && other.ID != m.ID }) {
		mr.prefix += " " + string(m.ID)
	}
	live := strings.Contains(strings.ToLower(m.ContentProviderType+m.TargetStorageMode), "directquery")
	mr.refresh.Kind, mr.refresh.Label, mr.refresh.Scope = lineage.KindJob, "Power BI model "+m.Name, w.tableScope()
	// An imported copy with no report in sight is used in ways that nothing here can follow.
	mr.refresh.Exports = !live && !r.viewed[m.ID]

	var queries []mashup.Query
	for _, t := range m.Tables {
		if len(t.Source) > 0 {
			queries = append(queries, mashup.Query{Name: t.Name, Expression: t.Source[0].Expression})
		}
	}
	mr.queries = mashup.NewModel(append(queries, m.Expressions...), mr.native)
	return mr
}

func (mr *modelReader) dataset(name string) lineage.Dataset {
	return lineage.Dataset{
		DatasetName: lineage.DatasetName{Namespace: Namespace + "://" + string(mr.workspace.ID), Name: mr.prefix + "/" + name},
		Scope:       mr.workspace.tableScope(),
	}
}

// native declares the result of a SQL query, under a name that lasts as long as the SQL does.
func (mr *modelReader) native(query lineage.Query) lineage.DatasetName {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{query.Namespace, query.Database, query.Schema, query.SQL}))
	result := mr.dataset(fmt.Sprintf("SQL %x", sum[:4]))
	if !slices.Contains(mr.refresh.Queries, query) {
		result.Definition = &query
		mr.datasets, mr.refresh.Queries = append(mr.datasets, result), append(mr.refresh.Queries, query)
		mr.checkNamespace(query.Namespace)
	}
	return result.DatasetName
}

func (mr *modelReader) checkNamespace(namespace string) {
	if strings.HasPrefix(namespace, "odbc://") {
		mr.warnAbout(fmt.Sprintf("an ODBC source hides its server: add %q to its warehouse's aliases", namespace), "")
	}
}

func (mr *modelReader) table(t modelTable) (dataset lineage.Dataset, loads bool) {
	var expressions, loaded []string
	for _, partition := range t.Source {
		if !mr.queries.IsDAX(partition.Expression) {
			expressions = append(expressions, partition.Expression)
		}
	}
	dataset = mr.dataset(t.Name)
	// Calculated columns are left out: they use only what the model has loaded.
	for _, column := range t.Columns {
		if column.Expression == "" && cmp.Or(column.ColumnType, "Data") == "Data" && !strings.HasPrefix(column.Name, "RowNumber-") {
			loaded = append(loaded, column.Name)
			dataset.Columns = append(dataset.Columns, lineage.Column{Name: lineage.Exact(column.Name), Type: column.DataType})
		}
	}
	made, unread := mr.queries.Evaluate(expressions, loaded)
	if len(t.Source) == 0 && loaded != nil {
		unread = []string{"a source that the scan leaves out"}
	}
	for _, what := range unread {
		mr.refresh.Incomplete = true
		mr.warnAbout("tables may read more than was found, because of "+what, mr.workspace.Name+"/"+dataset.Name)
	}
	dataset.Description, dataset.Complete, dataset.Lineage = t.Description, loaded != nil, made
	mr.reads(made)
	return dataset, len(made.Inputs) > 0
}

// reads adds a table's warehouse columns to the inputs of the refresh, whose statements the logs show.
func (mr *modelReader) reads(made *lineage.Lineage) {
	for _, name := range made.Inputs {
		if strings.HasPrefix(name.Namespace, Namespace) {
			continue
		}
		mr.checkNamespace(name.Namespace)
		in := source.EnsureInput(mr.refresh, lineage.Input{DatasetName: name, Exhaustive: true})
		in.Exhaustive = in.Exhaustive && made.StatesFilters
		in.Star = in.Star || slices.ContainsFunc(made.Copies, func(c lineage.Copy) bool { return c.DatasetName == name })
		for from := range made.Sources() {
			if use := (lineage.ColumnUse{Name: from.Column, Uses: from.Uses}); from.DatasetName == name && !slices.Contains(in.Columns, use) {
				in.Columns = append(in.Columns, use)
			}
		}
	}
}
