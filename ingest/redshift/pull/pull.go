// Package pull reads a Redshift cluster's or workgroup's system views again and again.
package pull

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/downwind-data/downwind/ingest/puller"
	"github.com/downwind-data/downwind/ingest/source"
)

type Settings struct {
	// URL is the connection string, as a URL or as key=value pairs.
	URL source.Secret `yaml:"url"`
	// Password takes the place of any in the URL.
	Password        source.Secret `yaml:"password"`
	puller.Settings `yaml:",inline"`
}

const connectTimeout = time.Minute

// New checks the settings, and does not connect.
func New(settings Settings, options source.Options) (source.Live, error) {
	config, err := pgx.ParseConfig(settings.URL.Reveal())
	switch {
	case err != nil || settings.URL == "":
		// The driver's message repeats the connection string.
		return nil, errors.New("url must be a connection string such as postgres://downwind@main.abc.eu-west-1.redshift.amazonaws.com:5439/dev")
	case settings.RollUp:
		return nil, errors.New("roll_up is not offered for Redshift, which keeps each text in pieces")
	}
	config.Password, config.ConnectTimeout = cmp.Or(settings.Password.Reveal(), config.Password), cmp.Or(config.ConnectTimeout, connectTimeout)
	// Results then come as text, whose types Redshift and PostgreSQL agree on.
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	config.RuntimeParams["application_name"] = "downwind"
	return puller.New(puller.Warehouse{
		Kind: "redshift", KeptDays: 7, Latency: 15 * time.Minute, Arrival: 30 * time.Minute, LongestRun: 2 * puller.Day,
		Secrets: []source.Secret{settings.URL, source.Secret(config.Password)},
		Connect: func(ctx context.Context, _ time.Time) (*puller.Session, error) { return connect(ctx, config) },
	}, settings.Settings, options)
}

func connect(ctx context.Context, config *pgx.ConnConfig) (_ *puller.Session, err error) {
	db := stdlib.OpenDB(*config)
	db.SetMaxOpenConns(1)
	defer func() {
		if err != nil {
			_ = db.Close()
		}
	}()
	query := puller.Through(db, cause)
	// Any other user gets no error, and only their own rows.
	if seesAll, err := query.Texts(ctx, seesAllSQL); err != nil {
		return nil, err
	} else if len(seesAll) == 0 {
		return nil, fmt.Errorf("%s sees only its own statements: as a superuser, run ALTER USER %[1]s SYSLOG ACCESS UNRESTRICTED", config.User)
	}
	s := &puller.Session{Query: query, Close: db.Close, Histories: []puller.History{history}, Covers: puller.Whole, Dependents: []puller.Table{datashares}}
	if s.Begins, err = query.Oldest(ctx, history.Table, "start_time", "sys_query_history"); err != nil {
		return nil, err
	}
	databases, err := query.Texts(ctx, databasesSQL)
	for _, name := range databases {
		s.Datasets = append(s.Datasets, datasetsOf(name, inDatabase(config, name))...)
		s.Dependents = append(s.Dependents, policiesOf(name, inDatabase(config, name)))
	}
	return s, err
}

// inDatabase connects anew for each query, since a cluster can have hundreds of databases.
func inDatabase(config *pgx.ConnConfig, name string) puller.Query {
	return func(ctx context.Context, text string, each func([]string, [][]byte) error) error {
		own := config.Copy()
		own.Database = name
		db := sql.OpenDB(stdlib.GetConnector(*own))
		defer db.Close()
		return puller.Through(db, cause)(ctx, text, each)
	}
}

func cause(err error) error {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return puller.BecauseOfState(failure.Code, err)
	}
	return err
}
