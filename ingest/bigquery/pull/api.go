package pull

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/downwind-data/downwind/ingest/puller"
	"github.com/downwind-data/downwind/ingest/rest"
	"github.com/downwind-data/downwind/internal/lists"
)

// api makes the three calls that are needed. Google's client would add gRPC and OpenTelemetry to the build for them.
type api struct {
	*rest.Client
	billing string
}

func projectPath(project string) string { return "/bigquery/v2/projects/" + url.PathEscape(project) }

// regionsOf gives the locations of a project's datasets, in lower case.
func (a api) regionsOf(ctx context.Context, project string) (regions []string, err error) {
	for token := ""; ; {
		var page struct {
			Datasets      []struct{ Location string }
			NextPageToken string
		}
		if err := a.Get(ctx, projectPath(project)+"/datasets?maxResults=1000&pageToken="+url.QueryEscape(token), &page); err != nil {
			return nil, err
		}
		for _, dataset := range page.Datasets {
			if !name.MatchString(dataset.Location) {
				return nil, errors.New("a dataset came without its location")
			}
			regions = append(regions, strings.ToLower(dataset.Location))
		}
		if token = page.NextPageToken; token == "" {
			return lists.Distinct(regions), nil
		}
	}
}

type resultPage struct {
	JobComplete  bool
	JobReference struct{ JobID, Location string }
	Schema       struct{ Fields []struct{ Name string } }
	// Each value is a string or null, since the queries turn what is nested into JSON.
	Rows                 []struct{ F []struct{ V string } }
	TotalRows, PageToken string
}

// in gives a query that runs in a region.
func (a api) in(region string) puller.Query {
	return func(ctx context.Context, sql string, each func([]string, [][]byte) error) error {
		var page resultPage
		// With its id, a request that is sent again starts no second job.
		err := a.Post(ctx, projectPath(a.billing)+"/queries", map[string]any{
			"query": sql, "useLegacySql": false, "location": region, "requestId": uuid.NewString(),
			"labels": map[string]string{"application": "downwind"}, "formatOptions": map[string]bool{"useInt64Timestamp": true},
		}, &page)
		job, rows := page.JobReference, 0
		for err == nil {
			headings := lists.Map(page.Schema.Fields, func(f struct{ Name string }) string { return f.Name })
			for _, row := range page.Rows {
				if err := each(headings, lists.Map(row.F, func(f struct{ V string }) []byte { return []byte(f.V) })); err != nil {
					return err
				}
			}
			rows += len(page.Rows)
			if page.JobComplete && page.PageToken == "" {
				if page.TotalRows != strconv.Itoa(rows) {
					return fmt.Errorf("only %d of the result's %s rows came", rows, page.TotalRows)
				}
				return nil
			}
			// The server holds this request for a while if the job is still running.
			query := url.Values{"location": {job.Location}, "pageToken": {page.PageToken}, "formatOptions.useInt64Timestamp": {"true"}}
			page = resultPage{}
			err = a.Get(ctx, projectPath(a.billing)+"/queries/"+url.PathEscape(job.JobID)+"?"+query.Encode(), &page)
		}
		if failure, ok := errors.AsType[*rest.Error](err); ok && failure.Status == http.StatusForbidden && failure.Reason == "accessDenied" {
			return puller.Because(puller.ErrDenied, err)
		}
		return err
	}
}
