package snowflake

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/lineage"
)

const (
	users        = "snowflake-users"
	tables       = "snowflake-tables"
	columns      = "snowflake-columns"
	views        = "snowflake-views"
	dependencies = "snowflake-object-dependencies"
)

func newUsers(options source.Options, _ source.Sink) table.Reader {
	return table.Reader{Row: func(row *table.Row) error {
		if row.Text("DELETED_ON") != "" {
			return row.Skip()
		}
		return row.Add(&lineage.Declaration{Source: users, Content: lineage.Content{Account: &lineage.Account{
			Warehouse:   options.Namespace,
			Name:        row.Required("NAME"),
			DisplayName: cmp.Or(row.Text("DISPLAY_NAME"), strings.TrimSpace(row.Text("FIRST_NAME")+" "+row.Text("LAST_NAME"))),
			Email:       row.Text("EMAIL"),
			Service:     strings.Contains(strings.ToUpper(row.Text("TYPE")), "SERVICE"),
		}}})
	}}
}

// isGone reports whether the row is of a dropped or replaced object, or of Snowflake's own.
func isGone(row *table.Row) bool {
	return row.Text("DELETED") != "" || row.Text("TABLE_SCHEMA") == "INFORMATION_SCHEMA"
}

func datasetName(row *table.Row, options source.Options, database, schema, name string) lineage.DatasetName {
	return lineage.DatasetName{
		Namespace: options.Namespace,
		Name:      exact(row.Required(database)) + "." + exact(row.Required(schema)) + "." + exact(row.Required(name)),
	}
}

func tableOf(row *table.Row, options source.Options) lineage.DatasetName {
	return datasetName(row, options, "TABLE_CATALOG", "TABLE_SCHEMA", "TABLE_NAME")
}

func declare(kind string, dataset lineage.Dataset) *lineage.Declaration {
	return &lineage.Declaration{Source: kind, Content: lineage.Content{Datasets: []lineage.Dataset{dataset}}}
}

func newTables(options source.Options, _ source.Sink) table.Reader {
	return table.Reader{Row: func(row *table.Row) error {
		// A temporary table belongs to one session, and may hide a lasting table of the same name.
		kind := domainOf(row.Text("TABLE_TYPE"))
		if isGone(row) || kind == domainTemporary {
			return row.Skip()
		}
		dataset := lineage.Dataset{DatasetName: tableOf(row, options), View: kind.isView(), Description: row.Text("COMMENT")}
		// The owner is a role, such as SYSADMIN, and so nobody to ask.
		dataset.Properties = map[string]string{}
		if role := row.Text("TABLE_OWNER"); role != "" {
			dataset.Properties["TABLE_OWNER"] = role
		}
		if dynamic, _ := row.Bool("IS_DYNAMIC"); dynamic {
			dataset.Properties[lineage.DynamicProperty] = "YES"
		}
		return row.Add(declare(tables, dataset))
	}}
}

func newViews(options source.Options, _ source.Sink) table.Reader {
	return table.Reader{Row: func(row *table.Row) error {
		if isGone(row) {
			return row.Skip()
		}
		dataset := lineage.Dataset{DatasetName: tableOf(row, options), View: true, Description: row.Text("COMMENT")}
		if sql, _ := row.SQL(0, "VIEW_DEFINITION"); sql != "" {
			dataset.Definition = &lineage.Query{
				SQL: sql, Namespace: options.Namespace, Database: row.Text("TABLE_CATALOG"), Schema: row.Text("TABLE_SCHEMA"),
			}
		}
		return row.Add(declare(views, dataset))
	}}
}

// dependent gathers the rows of one referencing object.
type dependent struct {
	rows   int
	domain domain
	// inputs and code are the names of the datasets and of the functions that it refers to.
	inputs, code []string
}

func newDependencies(options source.Options, sink source.Sink) table.Reader {
	datasets, functions := map[string]*dependent{}, map[string]*dependent{}
	side := func(row *table.Row, prefix string) (string, domain) {
		name := datasetName(row, options, prefix+"_DATABASE", prefix+"_SCHEMA", prefix+"_OBJECT_NAME")
		return name.Name, domainOf(cmp.Or(row.Text(prefix+"_OBJECT_DOMAIN"), "Table"))
	}
	add := func(row *table.Row) error {
		name, kind := side(row, "REFERENCING")
		input, inputKind := side(row, "REFERENCED")
		if (!kind.isDataset() && kind != domainCode) || (!inputKind.isDataset() && inputKind != domainCode) {
			return row.Skip()
		}
		if sound, err := row.Sound(); !sound {
			return err
		}
		group := datasets
		if kind == domainCode {
			group = functions
			sink.Skip()
		}
		if group[name] == nil {
			group[name] = &dependent{domain: kind}
		}
		d := group[name]
		if d.rows++; inputKind == domainCode {
			d.code = append(d.code, input)
		} else {
			d.inputs = append(d.inputs, input)
		}
		return nil
	}
	end := func(whole bool) error {
		for _, name := range slices.Sorted(maps.Keys(datasets)) {
			d := datasets[name]
			made := &lineage.Lineage{Explicit: whole}
			for _, input := range d.reach(functions) {
				made.Inputs = append(made.Inputs, lineage.DatasetName{Namespace: options.Namespace, Name: input})
			}
			dataset := lineage.Dataset{View: d.domain.isView(), Lineage: made}
			dataset.Namespace, dataset.Name = options.Namespace, name
			if err := sink.AddGroup(d.rows, declare(dependencies, dataset)); err != nil {
				return err
			}
		}
		return nil
	}
	return table.Reader{Row: add, End: end}
}

// reach gives the inputs, with those of the functions that are called, since a function is no dataset.
func (d *dependent) reach(functions map[string]*dependent) []string {
	inputs, pending, seen := slices.Clone(d.inputs), slices.Clone(d.code), map[string]bool{}
	for i := 0; i < len(pending); i++ {
		if function := functions[pending[i]]; function != nil && !seen[pending[i]] {
			seen[pending[i]] = true
			inputs, pending = append(inputs, function.inputs...), append(pending, function.code...)
		}
	}
	slices.Sort(inputs)
	return slices.Compact(inputs)
}
