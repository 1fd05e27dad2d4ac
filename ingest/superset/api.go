package superset

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/downwind-data/downwind/ingest/rest"
	"github.com/downwind-data/downwind/ingest/source"
)

type item struct {
	ID     int
	Owners []user
}

func (i item) id() int { return i.ID }

type user struct {
	ID                  int
	FirstName, LastName string
}

type dashboard struct {
	item
	DashboardTitle, Slug string
	// JSONMetadata has its filters.
	JSONMetadata string
}

type chart struct {
	item
	SliceName, DatasourceType string
	DatasourceID              int
	// Params is JSON, whose keys depend on the kind of chart.
	Params     string
	Dashboards []item
}

type dataset struct {
	item
	TableName, Catalog, Schema string
	// SQL is set for a virtual dataset.
	SQL      string
	Database database
	// A column with an Expression is calculated.
	Columns []struct{ ColumnName, Expression string }
	Metrics []struct{ MetricName, Expression string }

	// rules are the conditions that row-level security adds.
	rules []string
}

type database struct {
	ID                    int
	DatabaseName, Backend string
	SQLAlchemyURI         string
}

type rule struct {
	item
	Clause string
	Tables []item
}

// site is all that one Superset holds.
type site struct {
	url        string
	dashboards []dashboard
	charts     []chart
	datasets   map[int]*dataset
	warehouses map[int]warehouse
	emails     map[int]string
}

func (s *server) fetch(ctx context.Context, sink source.Sink) (_ *site, err error) {
	found := &site{url: s.URL, datasets: map[int]*dataset{}, warehouses: map[int]warehouse{}}
	if found.dashboards, err = details[dashboard](ctx, s, "dashboard"); err != nil {
		return nil, err
	}
	if found.charts, err = list[chart](ctx, s, "chart/", "order_column:changed_on_delta_humanized,order_direction:asc,"); err != nil {
		return nil, err
	}
	datasets, err := details[dataset](ctx, s, "dataset")
	if err != nil {
		return nil, err
	}
	for _, d := range datasets {
		found.datasets[d.ID] = &d
		if _, known := found.warehouses[d.Database.ID]; known {
			continue
		}
		if found.warehouses[d.Database.ID], err = s.warehouseOf(ctx, d.Database); err != nil {
			return nil, err
		}
	}
	rules, err := list[rule](ctx, s, "rowlevelsecurity/", "")
	if isWithheld(err) {
		sink.Warn("the rules of row-level security may not be read, so the columns that only they name are left out")
	} else if err != nil {
		return nil, err
	}
	for _, r := range rules {
		for _, table := range r.Tables {
			if d := found.datasets[table.ID]; d != nil {
				d.rules = append(d.rules, r.Clause)
			}
		}
	}
	found.emails, err = s.emails(ctx)
	return found, err
}

func isWithheld(err error) bool {
	return rest.Status(err) == http.StatusForbidden || rest.Status(err) == http.StatusNotFound
}

// list gives every item in order of id. Pages go by offset, so an edit meanwhile can hide one, and then it fails.
func list[T interface{ id() int }](ctx context.Context, s *server, resource, order string) (all []T, err error) {
	for number := 0; ; number++ {
		var page struct {
			Count  *int
			Result []T
		}
		if err := s.Get(ctx, fmt.Sprintf("/api/v1/%s?q=(%spage:%d,page_size:100)", resource, order, number), &page); err != nil {
			return nil, err
		}
		if page.Count == nil {
			return nil, errors.New(s.URL + " gave no list: is url the address of Superset?")
		}
		if all = append(all, page.Result...); len(page.Result) > 0 && len(all) < *page.Count {
			continue
		}
		slices.SortFunc(all, func(a, b T) int { return a.id() - b.id() })
		if all = slices.CompactFunc(all, func(a, b T) bool { return a.id() == b.id() }); len(all) != *page.Count {
			return nil, fmt.Errorf("the list at %s changed while it was read", resource)
		}
		return all, nil
	}
}

// details fetches each item by itself, since a list leaves out most of it.
func details[T any](ctx context.Context, s *server, resource string) (all []T, err error) {
	items, err := list[item](ctx, s, resource+"/", "order_column:changed_on_delta_humanized,order_direction:asc,")
	for _, listed := range items {
		var one struct{ Result T }
		if err := s.Get(ctx, fmt.Sprintf("/api/v1/%s/%d", resource, listed.ID), &one); err != nil {
			return nil, err
		}
		all = append(all, one.Result)
	}
	return all, err
}

type person struct {
	Value int
	Extra struct{ Email string }
}

func (p person) id() int { return p.Value }

func (s *server) emails(ctx context.Context) (map[int]string, error) {
	people, err := list[person](ctx, s, "dashboard/related/owners", "")
	if isWithheld(err) {
		return nil, nil
	}
	emails := map[int]string{}
	for _, p := range people {
		emails[p.Value] = p.Extra.Email
	}
	return emails, err
}
