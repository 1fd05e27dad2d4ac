// Package pull reads Databricks' system tables again and again, through a SQL warehouse.
package pull

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/downwind-data/downwind/ingest/puller"
	"github.com/downwind-data/downwind/ingest/rest"
	"github.com/downwind-data/downwind/ingest/source"
)

// Settings say how to reach a workspace. Give a token, or a service principal's id and secret.
type Settings struct {
	// URL is the workspace's address.
	URL string `yaml:"url"`
	// WarehouseID is the SQL warehouse that runs the queries.
	WarehouseID     string        `yaml:"warehouse_id"`
	Token           source.Secret `yaml:"token"`
	ClientID        string        `yaml:"client_id"`
	ClientSecret    source.Secret `yaml:"client_secret"`
	puller.Settings `yaml:",inline"`
}

// New checks the settings, and does not connect.
func New(settings Settings, options source.Options) (source.Live, error) {
	signIn := rest.Bearer(settings.Token)
	if settings.ClientSecret != "" {
		signIn = rest.ClientCredentials(strings.TrimRight(settings.URL, "/")+"/oidc/v1/token", settings.ClientID, settings.ClientSecret, "all-apis")
	}
	client, err := rest.New(settings.URL, "https://dbc-1234.cloud.databricks.com", signIn)
	problems := source.Problems{err}
	problems.Require(err != nil || source.IsSafeURL(settings.URL), "url must start with https://")
	problems.Require(settings.WarehouseID != "", "warehouse_id is missing: it ends the HTTP path in a SQL warehouse's connection details")
	problems.Require(source.Given(settings.Token, settings.ClientSecret) == 1 && (settings.ClientID == "") == (settings.ClientSecret == ""),
		"give either token, or client_id and client_secret")
	live, err := puller.New(puller.Warehouse{
		// Rows usually appear within an hour. A statement may run for two days.
		Kind: "databricks", KeptDays: 365, Latency: time.Hour, Arrival: 2 * time.Hour, Settling: 2*puller.Day + 3*time.Hour, LongestRun: 2 * puller.Day,
		Secrets: []source.Secret{settings.Token, settings.ClientSecret},
		Connect: func(ctx context.Context, since time.Time) (*puller.Session, error) {
			s := &puller.Session{Query: api{client, settings.WarehouseID}.query, Histories: histories, Covers: puller.Whole, Datasets: datasets, Dependents: dependents}
			// A system table starts when it is enabled. The search is bounded, since each pull pays for it.
			var err error
			s.Begins, err = s.Query.Oldest(ctx, histories[0].Table, "start_time", statements.From+" WHERE start_time >= "+engine.Time(since.AddDate(0, 0, -7)))
			return s, err
		},
	}, settings.Settings, options)
	return live, errors.Join(problems.Err(), err)
}
