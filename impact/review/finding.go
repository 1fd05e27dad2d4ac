package review

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/formats"
	"github.com/downwind-data/downwind/internal/change/migration"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/platform"
)

func (f *Finding) rule() change.Rule { return formats.Codes[f.Code] }

func (f *Finding) upgrade() change.Upgrade { return cmp.Or(f.rule().Upgrade, change.ConsumersFirst) }

// ignoresGaps reports whether a change is judged in full even if some consumers cannot be seen.
func (f *Finding) ignoresGaps() bool {
	return f.rule().Severity == change.Additive || f.Code == migration.Refused
}

// findDataset tries a dbt node's id after its name, since the base may have been built for another target.
func (r *reviewer) findDataset(name, namespace, node string) (*impact.Dataset, error) {
	d, err := r.g.Dataset(name, cmp.Or(r.Namespace, namespace))
	if d == nil && r.Namespace == "" && namespace != "" {
		d, err = r.g.Dataset(name, "")
	}
	// A table that is named by its folder may be known only to a catalog, under the folder's name.
	if folder := path.Base(name); d == nil && namespace != "" && folder != name && platform.Of(namespace).Dialect == "" {
		if known, _ := r.g.Dataset(folder, r.Namespace); known != nil {
			return known, nil
		}
	}
	if d == nil && name == node {
		d, err = r.g.Dataset(name, "")
	}
	if d == nil && node != "" {
		if built := lists.Find(r.g.Datasets(r.Namespace), func(d *impact.Dataset) bool { return d.Properties["dbt_node"] == node && !d.Upkeep }); built != nil {
			return built, nil
		}
	}
	return d, err
}

func findColumn(columns []*impact.Column, name string) *impact.Column {
	if len(columns) == 0 {
		return nil
	}
	part := lineage.ColumnPart(name)
	for _, key := range []string{part.Text, platform.Of(columns[0].Dataset.Namespace).Columns.Fold(part)} {
		if i := slices.IndexFunc(columns, func(c *impact.Column) bool { return c.Key == key }); i >= 0 {
			return columns[i]
		}
	}
	return lists.Find(columns, func(c *impact.Column) bool { return lineage.SameName(c.Key, part.Text) })
}

func validate(c change.Change) error {
	_, known := formats.Codes[c.Code]
	switch {
	case c.Code != "" && !known:
		return impact.Refuse("%q is no finding code", c.Code)
	case c.Dataset == "":
		return impact.Refuse("a change of kind %s needs a dataset", c.Kind)
	case c.Column == "" && c.Code == "" && (c.Kind == change.ColumnAdded || c.Kind == change.ColumnRemoved || c.Kind == change.ColumnRenamed || c.Kind == change.TypeChanged):
		return impact.Refuse("a change of kind %s needs a column", c.Kind)
	case c.Column != "" && (c.Kind == change.DatasetRemoved || c.Kind == change.DatasetRenamed):
		return impact.Refuse("a change of kind %s takes no column", c.Kind)
	}
	return nil
}

// newFinding gives nil for a change that turns out to be none.
func (r *reviewer) newFinding(c change.Change) (*Finding, error) {
	c.Dataset = strings.TrimSpace(c.Dataset)
	if c.File == "" {
		c.Column = cmp.Or(strings.TrimSpace(c.Column), c.Column)
	}
	if err := validate(c); err != nil {
		return nil, err
	}
	f := &Finding{Change: c}
	f.Notes = slices.Clone(f.Notes)
	var err error
	if c.Kind != change.DatasetAdded {
		f.dataset, err = r.findDataset(c.Dataset, c.Namespace, c.Node)
	}
	if name, _ := errors.AsType[*impact.NameError](err); err != nil && (c.File == "" || name.Ambiguous) {
		return nil, err
	}
	f.Dataset = strings.NewReplacer(`"`, "", "`", "").Replace(f.Dataset)
	if d := f.dataset; d != nil {
		f.Dataset, f.Namespace, f.column = d.Name, d.Namespace, findColumn(d.Columns, c.Column)
		if f.column != nil {
			f.Column = f.column.Name
		} else if c.Column != "" && c.File == "" && c.Kind != change.ColumnAdded {
			_, err := r.g.Column(d.Name+"."+c.Column, d.Namespace)
			return nil, cmp.Or[error](err, &impact.NameError{Name: d.Name + "." + c.Column, What: "column", Candidates: []string{}})
		}
	}
	if c.Kind == change.TypeChanged && c.Code == "" {
		if f.column != nil {
			f.From = cmp.Or(f.From, f.column.Type)
		}
		if f.Code, _ = change.CompareTypes(f.From, f.To, f.dialect()); f.Code == "" {
			return nil, nil
		}
	}
	f.Code = f.FindingCode()
	sql := ""
	if c.Kind == change.MeaningChanged || c.Kind == change.GrainChanged {
		sql = lists.Find(r.Definitions, func(d change.Definition) bool { return d.Dataset == c.Dataset }).SQL
	}
	f.ID = change.Digest(string(f.Code), strings.ToLower(f.name()), f.From, f.To, f.Object+f.Digest, sql)
	f.Message = cmp.Or(c.Message, f.describe())
	return f, nil
}

func (f *Finding) dialect() string { return platform.Of(f.Namespace).Dialect }

func (f *Finding) name() string { return strings.TrimSuffix(f.Dataset+"."+f.Column, ".") }

func (f *Finding) note(text string) { f.Notes = lists.AddNew(f.Notes, text) }
