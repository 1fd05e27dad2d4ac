package tables

import (
	"cmp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/symbol"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// declared is what one content says of one name. Thousands of jobs may read a table, and this spares going through all their lineage.
type declared struct {
	// first is the content's first declaration, and place the number of this name in it.
	first    *evidence.Declaration
	place    int
	spelling *spelling
	columns  []symbol.Number

	by                   Authority
	temporary, jobOutput bool
}

var declaredColumns symbol.Table[string]

func (d *declared) Compare(other *declared) int {
	return cmp.Or(d.first.Compare(other.first), cmp.Compare(d.place, other.place))
}

func (d *declared) addColumn(name string) {
	if n := declaredColumns.Number(digest.Of(name), func() string { return name }); !slices.Contains(d.columns, n) {
		d.columns = append(d.columns, n)
	}
}

// declarer lists the names of one content.
type declarer struct {
	names *Names
	first *evidence.Declaration
	found lists.Ordered[declaredKey, *declared]
}

type declaredKey struct {
	name lineage.DatasetName
	by   Authority
}

func (n *Names) declaredBy(first *evidence.Declaration) []*declared {
	r := &declarer{names: n, first: first}
	for _, dataset := range first.Datasets {
		r.addDataset(dataset)
	}
	if first.Consumer != nil {
		r.addConsumer(first.Content)
	}
	for _, d := range r.found.All {
		d.columns = lists.Trimmed(d.columns)
	}
	return r.found.All
}

func (r *declarer) add(name lineage.DatasetName, by Authority) *declared {
	return r.found.Ensure(declaredKey{name, by}, func() *declared {
		return &declared{first: r.first, place: len(r.found.All), spelling: r.names.spelling(name), by: by}
	})
}

func (r *declarer) addDataset(dataset lineage.Dataset) {
	by := ByDeclaration
	if dataset.Complete {
		by = ByWarehouse
	}
	d := r.add(dataset.DatasetName, by)
	d.temporary = d.temporary || dataset.Temporary
	for _, column := range dataset.Columns {
		d.addColumn(column.Name)
	}
	r.addLineage(dataset.DatasetName, dataset.Lineage)
	if dataset.Change == lineage.ChangeRename && dataset.RenamedFrom != nil {
		r.add(*dataset.RenamedFrom, ByDeclaration)
	}
}

func (r *declarer) addConsumer(content *evidence.Content) {
	consumer := content.Consumer
	for _, input := range consumer.Inputs {
		d := r.add(input.DatasetName, ByDeclaration)
		for _, column := range input.Columns {
			d.addColumn(column.Name)
		}
	}
	for _, output := range content.Outputs() {
		r.add(output.DatasetName, ByDeclaration).jobOutput = len(consumer.Inputs) > 0
		r.addLineage(output.DatasetName, output.Lineage)
	}
	for _, query := range consumer.Queries {
		if query.Into != nil {
			r.add(*query.Into, ByDeclaration)
		}
	}
}

func (r *declarer) addLineage(target lineage.DatasetName, stated *lineage.Lineage) {
	if stated == nil {
		return
	}
	d := r.add(target, ByDeclaration)
	for _, column := range stated.Columns {
		d.addColumn(column.Name)
	}
	for source := range stated.Sources() {
		// A dotted name may be a field of a column, which only the schemas can tell.
		if d := r.add(source.DatasetName, ByDeclaration); source.Column != "" && !strings.Contains(source.Column, ".") {
			d.addColumn(source.Column)
		}
	}
	for _, input := range stated.Inputs {
		r.add(input, ByDeclaration)
	}
	for _, copied := range stated.Copies {
		r.add(copied.DatasetName, ByDeclaration)
	}
}

// addDeclared puts the declared columns first, as they came, and the rest in order of name.
// So a log that names a declared column leaves their order as it is.
func (e *Editor) addDeclared(all []*declared) {
	placed := map[ID]int{}
	for _, d := range all {
		t := e.Change(e.add(d.spelling.name, d.by))
		t.Known, t.Declared, t.Hidden, t.JobOutput = true, true, t.Hidden || d.temporary, t.JobOutput || d.jobOutput
		for _, column := range d.columns {
			if i, next := t.AddColumn(lineage.ColumnPart(declaredColumns.Value(column)), d.by), placed[t.ID]; i >= next {
				t.Columns[i], t.Columns[next] = t.Columns[next], t.Columns[i]
				t.hashes[i], t.hashes[next] = t.hashes[next], t.hashes[i]
				placed[t.ID]++
			}
		}
	}
	for id, t := range e.own {
		t.sortColumns(placed[id])
	}
}
