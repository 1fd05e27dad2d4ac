package pull

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/downwind-data/downwind/ingest/puller"
	"github.com/downwind-data/downwind/ingest/querylog"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lineage"
)

// Log is a table with a row for each statement that some warehouse ran.
type Log struct {
	// Table is what follows FROM, such as hive.audit.queries.
	Table string `yaml:"table"`
	// Columns gives each field of a query log as an expression in Trino's SQL.
	Columns map[string]string `yaml:"columns"`
	// Delay is how long after a statement starts its row may appear.
	Delay time.Duration `yaml:"delay"`
	// Complete is the user's promise that the table holds every statement, which Downwind cannot check.
	Complete bool `yaml:"complete"`
}

const defaultDelay = 15 * time.Minute

var engine = puller.Engine{
	Time: func(at time.Time) string { return at.UTC().Format("TIMESTAMP '2006-01-02 15:04:05.000 UTC'") }, Seconds: "to_unixtime(%s)", Group: "$",
}

// A log of unknown origin does not give a statement's kind, and the engine has no parser for its SQL. These two may take a
// query for something else, which then only travels by itself.
const (
	startsAsQuery = `(?i)^[\s(]*((` + puller.Comment + `)[\s(]*)*(select|with)\b`
	mayDoMore     = `(?i)\b(insert|update|delete|merge|into|create|set_config)\b|;\s*\S`
)

func (l *Log) validate(rollUp bool) error {
	var problems source.Problems
	problems.Require(l.Table != "", "log.table is missing")
	problems.Require(l.Columns["time"] != "" && l.Columns["user"] != "" && l.Columns["sql"] != "", "log.columns needs time, user and sql")
	problems.Require(l.Delay >= 0, "log.delay cannot be negative")
	problems.Require(!rollUp || l.Columns["runs"] == "", "a log that has runs is rolled up already: leave roll_up out")
	for field := range l.Columns {
		problems.Require(querylog.Heading(field) != "", fmt.Sprintf("log.columns has %s, and the fields are %s", field, strings.Join(querylog.Fields(), ", ")))
	}
	return problems.Err()
}

func (l *Log) addTo(ctx context.Context, s *puller.Session, since time.Time) (err error) {
	of := map[string]string{}
	log := puller.Log{Engine: engine, From: l.Table}
	for _, field := range slices.Sorted(maps.Keys(l.Columns)) {
		of[field] = "(" + l.Columns[field] + ")"
		log.Columns = append(log.Columns, of[field]+" AS "+lineage.Exact(querylog.Heading(field)))
		if !slices.Contains([]string{"id", "time", "sql", "session"}, field) {
			log.Same = append(log.Same, of[field])
		}
	}
	log.Start, log.Text, log.ID, log.Session = of["time"], of["sql"], cmp.Or(of["id"], of["sql"]), of["session"]
	log.Read = fmt.Sprintf("regexp_like(%s, %s) AND NOT regexp_like(%[1]s, %[3]s)", log.Text, engine.Quote(startsAsQuery), engine.Quote(mayDoMore))
	s.Histories = []puller.History{log.History(puller.Table{Name: l.Table, Kind: querylog.Kind})}
	if l.Complete {
		// It is stated and not pulled, so that the log's own make-up can still speak against it.
		s.Covers = []lineage.Coverage{{}}
		s.Begins, err = s.Query.Oldest(ctx, s.Histories[0].Table, log.Start, l.Table+" WHERE "+log.Start+" >= "+engine.Time(since.AddDate(0, 0, -7)))
	}
	return err
}
