package superset

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// declare gives the dashboards, the charts, and the datasets that have SQL of their own.
func (s *site) declare(sink source.Sink) (all []source.Stated) {
	whole := true
	reject := func(what string, id int, cause error) {
		whole = false
		sink.Reject(0, fmt.Errorf("%s %d: %w", what, id, cause))
	}
	for _, id := range slices.Sorted(maps.Keys(s.datasets)) {
		if declared := s.ownSQL(s.datasets[id]); declared != nil {
			all = append(all, source.Stated{Records: 1, Content: lineage.Content{Datasets: []lineage.Dataset{*declared}}})
		} else {
			sink.Skip()
		}
	}
	onDashboard := map[int][]lineage.Query{}
	for _, c := range s.charts {
		var params map[string]any
		if err := jsonstream.Unmarshal([]byte(cmp.Or(c.Params, "{}")), &params); err != nil {
			reject("the settings of chart", c.ID, err)
			continue
		}
		consumer := s.consumer("chart", c.item, c.SliceName, fmt.Sprintf("/superset/slice/%d/", c.ID))
		if q := s.queryOf(c.DatasourceID); q != nil && c.DatasourceType == "table" {
			q.addParams("", params)
			consumer.Queries = []lineage.Query{q.declared()}
		} else {
			consumer.Incomplete = true
			sink.Warn(fmt.Sprintf("the dataset of the chart %q is gone, or may not be read", c.SliceName))
		}
		for _, d := range c.Dashboards {
			onDashboard[d.ID] = lists.AddNew(onDashboard[d.ID], consumer.Queries...)
		}
		all = append(all, stated(consumer))
	}
	for _, d := range s.dashboards {
		filters, err := s.filtersOf(d)
		if err != nil {
			reject("the metadata of dashboard", d.ID, err)
		}
		consumer := s.consumer("dashboard", d.item, d.DashboardTitle, fmt.Sprintf("/superset/dashboard/%d/", d.ID))
		consumer.Queries = lists.AddNew(onDashboard[d.ID], filters...)
		if d.Slug != "" {
			consumer.Keys = []string{s.url + "/superset/dashboard/" + d.Slug + "/"}
		}
		all = append(all, stated(consumer))
	}
	if whole {
		all = append(all, source.Stated{Content: lineage.Content{Listed: s.namespace()}})
	}
	return all
}

func stated(c *lineage.Consumer) source.Stated {
	if c.Queries == nil && !c.Incomplete {
		c.Cleared = append(c.Cleared, lineage.FieldQueries, lineage.FieldLineage)
	}
	return source.Stated{Records: 1, Content: lineage.Content{Consumer: c}}
}

func (s *site) namespace() string {
	_, address, _ := strings.Cut(s.url, "://")
	return kind + "://" + address
}

func (s *site) consumer(what string, it item, title, page string) *lineage.Consumer {
	c := &lineage.Consumer{
		ConsumerName: lineage.ConsumerName{Namespace: s.namespace(), Name: fmt.Sprintf("%s/%d", what, it.ID)},
		Kind:         lineage.KindDashboard, Label: title, Tool: kind, URL: s.url + page, Owners: s.ownersOf(it), Scope: s.namespace(),
		Properties: map[string]string{"type": what},
	}
	if c.Owners == nil {
		c.Cleared = []lineage.Field{lineage.FieldOwners}
	}
	return c
}

func (s *site) ownersOf(it item) (owners []lineage.Owner) {
	for _, u := range slices.SortedFunc(slices.Values(it.Owners), func(a, b user) int { return a.ID - b.ID }) {
		owners = append(owners, lineage.Owner{Name: strings.TrimSpace(u.FirstName + " " + u.LastName), Contact: s.emails[u.ID]})
	}
	return owners
}

// queryOf gives nil for a dataset that is not known.
func (s *site) queryOf(id int) *query {
	if d := s.datasets[id]; d != nil {
		return &query{dataset: d, warehouse: s.warehouses[d.Database.ID]}
	}
	return nil
}

// ownSQL declares a dataset as a view, since its SQL breaks even where no chart uses it yet. A plain table gives nil.
func (s *site) ownSQL(d *dataset) *lineage.Dataset {
	q := s.queryOf(d.ID)
	if d.SQL != "" {
		q.columns = []string{"*"}
	}
	for _, c := range d.Columns {
		if c.Expression != "" {
			q.columns = append(q.columns, enclosed(c.Expression)+" AS "+q.warehouse.quote(c.ColumnName))
		}
	}
	for _, m := range d.Metrics {
		// Superset gives every dataset this one.
		if m.Expression != "COUNT(*)" {
			q.columns = append(q.columns, enclosed(m.Expression)+" AS "+q.warehouse.quote(m.MetricName))
		}
	}
	if q.columns == nil && d.rules == nil {
		return nil
	}
	return &lineage.Dataset{
		DatasetName: lineage.DatasetName{Namespace: s.namespace(), Name: fmt.Sprintf("dataset/%d/%s", d.ID, d.TableName)},
		View:        true, Definition: new(q.declared()), Owners: s.ownersOf(d.item), Scope: s.namespace(),
	}
}

// filtersOf gives the queries that list the values of a dashboard's filters. A filter also narrows each chart whose
// dataset has a column of that name.
func (s *site) filtersOf(d dashboard) (queries []lineage.Query, err error) {
	var metadata struct {
		NativeFilterConfiguration []struct {
			Targets []struct {
				DatasetID int
				Column    struct{ Name string }
			}
			AdhocFilters    []any
			SortMetric      any
			GranularitySqla any
		}
	}
	err = jsonstream.Unmarshal([]byte(cmp.Or(d.JSONMetadata, "{}")), &metadata)
	var shown []int
	for _, c := range s.charts {
		if slices.ContainsFunc(c.Dashboards, func(on item) bool { return on.ID == d.ID }) {
			shown = lists.AddNew(shown, c.DatasourceID)
		}
	}
	for _, filter := range metadata.NativeFilterConfiguration {
		for _, target := range filter.Targets {
			for _, id := range lists.AddNew(shown, target.DatasetID) {
				q := s.queryOf(id)
				if q == nil || target.Column.Name == "" {
					continue
				}
				if id == target.DatasetID {
					q.addParams("", []any{filter.AdhocFilters, filter.SortMetric, filter.GranularitySqla})
				} else if _, has := q.column(target.Column.Name); !has {
					continue
				}
				q.filterOn(target.Column.Name)
				queries = append(queries, q.declared())
			}
		}
	}
	return queries, err
}
