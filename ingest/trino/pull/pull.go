// Package pull reads Trino's catalogs again and again, and any table of logged statements that Trino can query.
package pull

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/trinodb/trino-go-client/trino"

	"github.com/downwind-data/downwind/ingest/infoschema"
	"github.com/downwind-data/downwind/ingest/puller"
	"github.com/downwind-data/downwind/ingest/rest"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/dialect"
)

type Settings struct {
	// URL is the coordinator's address.
	URL string `yaml:"url"`
	// User is downwind by default.
	User        string        `yaml:"user"`
	Password    source.Secret `yaml:"password"`
	AccessToken source.Secret `yaml:"access_token"`
	// Catalogs are those whose tables and views are read. The default is all.
	Catalogs        []string `yaml:"catalogs"`
	Log             *Log     `yaml:"log"`
	puller.Settings `yaml:",inline"`
}

// New checks the settings, and does not connect.
func New(settings Settings, options source.Options) (source.Live, error) {
	client, err := rest.New(settings.URL, "https://trino.example.com:8443", nil)
	if err != nil {
		return nil, err
	}
	// The catalogs are Trino's own, whereas a log table may be of any warehouse.
	isOwn := options.Dialect == dialect.Trino.Name
	var problems source.Problems
	problems.Require(source.Given(settings.Password, settings.AccessToken) == 0 || strings.HasPrefix(client.URL, "https:"),
		"Trino takes a password or a token only over https")
	problems.Require(source.Given(settings.Password, settings.AccessToken) < 2, "give password or access_token, not both")
	problems.Require(isOwn || settings.Log != nil && settings.Catalogs == nil, "for a warehouse that is not Trino, give log, and no catalogs")
	problems.Require(settings.Log != nil || !settings.RollUp, "roll_up needs a log")
	delay := defaultDelay
	if settings.Log != nil {
		delay = cmp.Or(settings.Log.Delay, delay)
		problems.Add(settings.Log.validate(settings.RollUp))
	}
	live, err := puller.New(puller.Warehouse{
		Kind: "trino", KeptDays: 3650, Latency: delay, Arrival: delay + puller.Quick, Settling: puller.Day + delay, LongestRun: puller.Day,
		Secrets: []source.Secret{settings.Password, settings.AccessToken},
		Connect: func(ctx context.Context, since time.Time) (*puller.Session, error) {
			s, err := settings.open(cmp.Or(options.TimeZone, time.UTC))
			if err != nil {
				return nil, err
			}
			if isOwn {
				err = settings.addCatalogs(ctx, s)
			}
			if err == nil && settings.Log != nil {
				err = settings.Log.addTo(ctx, s, since)
			}
			if err != nil {
				return nil, errors.Join(err, s.Close())
			}
			return s, nil
		},
	}, settings.Settings, options)
	return live, errors.Join(problems.Err(), err)
}

// open takes the zone of the times that have none.
func (s Settings) open(zone *time.Location) (*puller.Session, error) {
	address, err := url.Parse(s.URL)
	if err != nil {
		return nil, err
	}
	address.User = url.User(cmp.Or(s.User, "downwind"))
	if s.Password != "" {
		address.User = url.UserPassword(address.User.Username(), s.Password.Reveal())
	}
	connector, err := trino.NewConnector(&trino.Config{ServerURI: address.String(), Source: "downwind", TimeZone: zone.String(),
		AccessToken: s.AccessToken.Reveal(), RequestRetryMaxAttempts: new(4)})
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(connector)
	return &puller.Session{Close: db.Close, Query: puller.Through(db, func(err error) error {
		// The server is up, so what failed is one catalog, which must not hold up the others.
		if _, ok := errors.AsType[*trino.ErrTrino](err); ok {
			return puller.Because(puller.ErrDenied, err)
		}
		return err
	})}, nil
}

func (s Settings) addCatalogs(ctx context.Context, session *puller.Session) (err error) {
	catalogs := lists.Distinct(s.Catalogs)
	session.Scope = strings.Join(catalogs, " ")
	if catalogs == nil {
		catalogs, err = session.Query.Texts(ctx, "SELECT catalog_name FROM system.metadata.catalogs WHERE catalog_name NOT IN ('system', 'jmx') ORDER BY 1")
	}
	for _, catalog := range catalogs {
		from := func(view string) string {
			return fmt.Sprintf(" FROM %s.information_schema.%s WHERE table_schema <> 'information_schema'", lineage.Exact(catalog), view)
		}
		session.Datasets = append(session.Datasets, puller.Table{
			Name: "the columns of " + catalog, Kind: infoschema.Columns, Shows: "the columns that * stands for",
			SQL: "SELECT table_catalog, table_schema, table_name, column_name, ordinal_position, data_type, is_nullable, column_default" + from("columns"),
		}, puller.Table{
			Name: "the views of " + catalog, Kind: infoschema.Tables, Shows: "views that nobody has read",
			SQL: "SELECT table_catalog, table_schema, table_name, 'VIEW' AS table_type, view_definition, table_schema AS default_schema" + from("views") +
				" UNION ALL SELECT catalog_name, schema_name, name, 'VIEW', definition, schema_name FROM system.metadata.materialized_views" +
				" WHERE catalog_name = " + engine.Quote(catalog),
		})
	}
	return err
}
