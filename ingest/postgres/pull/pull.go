// Package pull reads a running PostgreSQL server: its catalog, pg_stat_statements and its log folder.
package pull

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/downwind-data/downwind/ingest/decode"
	"github.com/downwind-data/downwind/ingest/postgres"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lineage"
)

// Settings say what to read. They need a URL, a log folder or both.
type Settings struct {
	// URL is the connection string, as a URL or as key=value pairs.
	URL source.Secret `yaml:"url"`
	// Password takes the place of any in the URL.
	Password source.Secret `yaml:"password"`
	// Databases are those whose catalogs are read. The default is the one in the URL.
	Databases []string `yaml:"databases"`
	// StatStatements reads pg_stat_statements, for a server whose log is out of reach.
	StatStatements bool `yaml:"stat_statements"`
	// LogFolder is the folder of the server's logs, or a copy that is kept up to date.
	LogFolder string `yaml:"log_folder"`
	// LogLinePrefix is the setting of that name. The default is the server's, or one found from the lines.
	LogLinePrefix string `yaml:"log_line_prefix"`
	// Encoding is that of the logs.
	Encoding decode.Encoding `yaml:"encoding"`
}

// ownComment starts each of our own statements, so that they can be found in the log and left out.
const ownComment = "/* downwind */ "

const connectTimeout = 30 * time.Second

type server struct {
	settings Settings
	options  source.Options
	// config is nil when there is only a log folder.
	config *pgx.ConnConfig
}

// New checks the settings, and does not connect.
func New(settings Settings, options source.Options) (source.Live, error) {
	switch {
	case options.Namespace == "":
		return nil, errors.New("a postgres source needs a warehouse, such as postgres://db.example.com:5432")
	case settings.URL == "" && settings.LogFolder == "":
		return nil, errors.New("a postgres source needs a url, a log_folder or both")
	case settings.URL == "" && (settings.StatStatements || settings.Databases != nil):
		return nil, errors.New("stat_statements and databases need a url")
	}
	options.LogLinePrefix = cmp.Or(settings.LogLinePrefix, options.LogLinePrefix)
	if len(settings.Databases) == 0 {
		settings.Databases = []string{""}
	}
	s := &server{settings: settings, options: options}
	if settings.URL == "" {
		return s, nil
	}
	var err error
	if s.config, err = pgx.ParseConfig(settings.URL.Reveal()); err != nil {
		// The driver's message repeats the connection string.
		return nil, errors.New("url is not a connection string such as postgres://downwind@db.example.com:5432/shop, or names a file that cannot be read")
	}
	s.config.Password = cmp.Or(settings.Password.Reveal(), s.config.Password)
	s.config.ConnectTimeout = cmp.Or(s.config.ConnectTimeout, connectTimeout)
	// Unnamed statements also pass through a transaction pooler.
	s.config.DefaultQueryExecMode = pgx.QueryExecModeExec
	s.config.RuntimeParams["application_name"] = "downwind"
	return s, nil
}

// connect opens a database, or with no name the one in the URL.
func (s *server) connect(ctx context.Context, database string) (*pgx.Conn, error) {
	config := s.config.Copy()
	config.Database = cmp.Or(database, config.Database)
	return pgx.ConnectConfig(ctx, config)
}

func (s *server) scrub(err error) error {
	if s.config == nil {
		return err
	}
	return source.Scrub(err, s.settings.URL, source.Secret(s.config.Password))
}

// position is what has been read. It holds no SQL.
type position struct {
	// Catalogs holds a digest of each database's catalog.
	Catalogs map[string]string `json:"catalogs,omitempty"`
	Paths    []searchPath      `json:"paths,omitempty"`
	Stats    statsPosition     `json:"stats,omitzero"`
	Log      logPosition       `json:"log,omitzero"`
	Checked  checkPosition     `json:"checked,omitzero"`
}

type run struct {
	*server
	position
	sink *runSink
}

// Pull implements source.Live. A part that fails does not hold up the others.
func (s *server) Pull(ctx context.Context, from string, sink source.LiveSink) error {
	r := &run{server: s, sink: &runSink{LiveSink: sink}}
	r.Catalogs = map[string]string{}
	if err := source.ReadPosition("postgres", from, &r.position); err != nil {
		return err
	}
	var problems []error
	var current *logging
	if s.config != nil {
		r.sink.user = s.config.User
		var err error
		current, err = r.readServer(ctx)
		problems = append(problems, err)
	}
	if s.settings.LogFolder != "" && r.sink.failure == nil {
		problems = append(problems, r.followLog(ctx, current))
	}
	return s.scrub(errors.Join(problems...))
}

// readServer gives the settings of the server's log as well, if it got that far.
func (r *run) readServer(ctx context.Context) (*logging, error) {
	conn, err := r.connect(ctx, "")
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	problems := []error{r.readSearchPaths(ctx, conn)}
	for _, database := range r.settings.Databases {
		problems = append(problems, r.readCatalog(ctx, database))
	}
	if r.settings.StatStatements {
		problems = append(problems, r.readStats(ctx, conn))
	}
	// The settings speak against a stated coverage too, where the logs come as files.
	current, err := readLogging(ctx, conn)
	if err == nil {
		err = r.reportHoles(current)
	}
	return current, errors.Join(append(problems, err)...)
}

func (r *run) commit() error { return source.CommitPosition(r.sink, r.position) }

// runSink leaves out our own statements, and refuses everything once the store has failed,
// so that no later position can pass over what was lost.
type runSink struct {
	source.LiveSink
	user    string
	failure error
	// own is the last of our own statements seen in the log.
	own lineage.Execution
	// ran spans the executions of the section being read, and rejected is set once one of its records was.
	ran      lineage.Span
	rejected bool
	// checked is when the server was asked how it logs, if it was.
	checked time.Time
}

func (s *runSink) Add(facts ...lineage.Fact) error { return s.AddGroup(1, facts...) }

func (s *runSink) AddGroup(records int, facts ...lineage.Fact) error {
	if d, ok := facts[0].(*lineage.Declaration); ok && !s.checked.IsZero() {
		// The log does not say when a replica left, but the server has just listed those that it has.
		if c := d.Content.Coverage; c != nil && c.Hole != nil && c.Hole.Kind == lineage.HoleElsewhere && c.To.After(s.checked) {
			c.To = s.checked.UTC()
		}
	}
	execution, ok := facts[0].(*lineage.Execution)
	if ok && execution.At.Before(time.Now()) {
		times := []time.Time{cmp.Or(s.ran.From, execution.At), execution.At, execution.At.Add(time.Microsecond), cmp.Or(s.ran.To, execution.At)}
		s.ran = lineage.Span{From: slices.MinFunc(times, time.Time.Compare), To: slices.MaxFunc(times, time.Time.Compare)}
	}
	if ok && s.isOwn(execution) {
		// A stray time must not pass for how far the log has been read.
		if s.checked.IsZero() || !execution.At.After(s.checked.Add(time.Minute)) {
			s.own = *execution
		}
		for range records {
			s.Skip()
		}
	} else if s.failure == nil {
		s.failure = s.LiveSink.AddGroup(records, facts...)
	}
	return s.failure
}

func (s *runSink) isOwn(e *lineage.Execution) bool {
	return e.ID == s.own.ID ||
		(strings.HasPrefix(e.SQL, ownComment) && s.user != "" && (e.Principal == s.user || e.Principal == postgres.UnknownPrincipal))
}

func (s *runSink) Reject(line int, cause error) {
	s.rejected = true
	s.LiveSink.Reject(line, cause)
}

func (s *runSink) Commit(position string) error {
	if s.failure == nil {
		s.failure = s.LiveSink.Commit(position)
	}
	return s.failure
}

func query[T any](ctx context.Context, conn *pgx.Conn, sql string) ([]T, error) {
	rows, _ := conn.Query(ctx, ownComment+sql) // CollectRows gives its error.
	return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
}
