// Package puller reads a warehouse's history and catalog tables again and again. It keeps the position, cuts the history into
// slices, reads the overlap again, says what is covered, and checks the grants. A warehouse supplies its connection, its
// queries and the readers of their rows.
package puller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/lineage"
)

const Day = 24 * time.Hour

// Settings say how much to read. Each such source has them among its own.
type Settings struct {
	// BackfillDays is how far back the first pull reads: 90 by default, or all that the warehouse keeps if that is less.
	BackfillDays int `yaml:"backfill_days"`
	// Slice is the span of history that one query reads and one commit stores: 24h by default.
	Slice time.Duration `yaml:"slice"`
	// Overlap is how much each pull reads again, for rows that arrive late.
	Overlap time.Duration `yaml:"overlap"`
	// CatalogInterval is how often tables, columns and views are read again: 6h by default.
	CatalogInterval time.Duration `yaml:"catalog_interval"`
	// RollUp has the warehouse count repeated reads by the hour.
	RollUp bool `yaml:"roll_up"`
}

type Warehouse struct {
	// Kind is the key of its settings.
	Kind string
	// KeptDays is how much history it keeps.
	KeptDays int
	// Latency is how long after a statement ends its row may appear, and Arrival how long any row about it may take.
	Latency, Arrival time.Duration
	// Settling, if set, is the age at which history is read once more, for rows that came later than that.
	Settling time.Duration
	// LongestRun is how long a statement can take.
	LongestRun time.Duration
	// CatalogLatency is how far its catalog may be behind, so that DDL which it cannot show yet still counts as newer.
	CatalogLatency time.Duration
	// Connect signs in for one pull, so that no session expires unused. The pull reads history from since on.
	Connect func(ctx context.Context, since time.Time) (*Session, error)
	Secrets []source.Secret
}

// Query runs SQL, and calls each for every row. A cell is the text that an export would hold, and is empty for null.
type Query func(ctx context.Context, sql string, each func(headings []string, cells [][]byte) error) error

// A Query's error matches one of these if it has that cause.
var (
	ErrDenied   = errors.New("it may not be read")
	ErrNoColumn = errors.New("it lacks a column")
)

// Session is an open connection, with what there is to read through it.
type Session struct {
	Query Query
	// Close may be nil.
	Close func() error

	Histories []History
	// Datasets make one listing together, so that a dataset ends only when it has left them all. Each of Dependents
	// gives one script, of what holds on to columns.
	Accounts, Datasets, Dependents []Table
	// Scope tells this source's listing from those that others make of the same warehouse.
	Scope string

	// Covers has what a slice of the histories proves, without the span. With none, the pull covers no time.
	Covers []lineage.Coverage
	// Begins is the time of the oldest row, where a history may hold less than it should.
	Begins time.Time
}

// Whole is the Covers of histories that hold every statement of a warehouse.
var Whole = []lineage.Coverage{{Pulled: true}}

type Table struct {
	// Name is for messages, and names the gap that it leaves if it cannot be read.
	Name string
	Kind table.Kind
	// SQL is a catalog's query. Older, if set, is for a warehouse that lacks one of its columns.
	SQL, Older string
	// Query, if set, takes the place of the session's.
	Query Query
	// Keep, if set, sees each row first, and may have it skipped.
	Keep func(*table.Row) bool
	// Grant says how to let it be read.
	Grant string
	// Shows is what can hold on to a column without a sign in any other table.
	Shows string
}

// History is a table whose rows have times.
type History struct {
	Table
	During func(Slice) string
	// Late, if set, selects what began in a span and ended after it.
	Late func(began lineage.Span) string
	// Optional is set when a pull can do without it. Otherwise nothing is covered unless it has been read.
	Optional bool
	// Absent, if set, is the caveat for a time in which statements ran and it has had no rows for a month.
	Absent string
}

type live struct {
	Warehouse
	Settings
	options source.Options
	now     func() time.Time
}

// New checks the settings, and does not connect.
func New(warehouse Warehouse, settings Settings, options source.Options) (source.Live, error) {
	// Drivers give times with their zones and columns by their names, so the other options have no use.
	l := &live{Warehouse: warehouse, Settings: settings, options: source.Options{Namespace: options.Namespace}, now: time.Now}
	l.BackfillDays, l.Slice = cmp.Or(l.BackfillDays, min(90, l.KeptDays)), cmp.Or(l.Slice, Day)
	l.Overlap, l.CatalogInterval = cmp.Or(l.Overlap, l.Arrival+time.Hour), cmp.Or(l.CatalogInterval, 6*time.Hour)
	var problems source.Problems
	problems.Require(options.Namespace != "", "it needs the namespace of its warehouse")
	problems.Require(l.BackfillDays > 0 && l.BackfillDays <= l.KeptDays, fmt.Sprintf("backfill_days must be from 1 to %d, which is all that is kept", l.KeptDays))
	problems.Require(l.Slice >= time.Minute, "slice must be at least 1m")
	problems.Require(!l.RollUp || l.Slice >= time.Hour, "slice must be at least 1h with roll_up")
	problems.Require(l.Overlap >= l.Arrival, fmt.Sprintf("overlap must be at least %s, since rows arrive that late", shortDuration(l.Arrival)))
	problems.Require(l.CatalogInterval > 0, "catalog_interval must be positive")
	return l, problems.Err()
}

func shortDuration(d time.Duration) string {
	if d%time.Hour == 0 {
		return fmt.Sprintf("%dh", d/time.Hour)
	}
	return fmt.Sprintf("%dm", d/time.Minute)
}

// SetClock replaces the clock of a source that New made, for tests.
func SetClock(l source.Live, now func() time.Time) { l.(*live).now = now }

// position is how far a warehouse has been read. Its keys are part of the store's format.
type position struct {
	// Days is the backfill that it began with. A longer one starts again.
	Days int       `json:"days"`
	From time.Time `json:"from"`
	// Arrived is the time before which history was read after its rows usually arrive,
	// and Settled the time before which it was read after even the slowest statement's do.
	Arrived time.Time `json:"arrived"`
	Settled time.Time `json:"settled"`
	// Switches are the hours at which roll_up was turned on and off, in turn.
	Switches []time.Time `json:"switches,omitempty"`
	// Listed is when the catalog was last read. The digests are of what was last reported.
	Listed        time.Time `json:"listed,omitzero"`
	CatalogDigest string    `json:"catalogDigest,omitempty"`
	UsersDigest   string    `json:"usersDigest,omitempty"`
	// Unread names the tables that could not be read in full then, of those that show what holds on to a column.
	Unread []string `json:"unread,omitempty"`
}

type pull struct {
	*live
	*Session
	sink     source.LiveSink
	position position
	started  time.Time
	warned   []string
	// unread names the tables that this pull could not read in full.
	unread []string
}

func (l *live) Pull(ctx context.Context, from string, sink source.LiveSink) (err error) {
	defer func() { err = source.Scrub(err, l.Secrets...) }()
	p := &pull{live: l, sink: sink, started: l.now().UTC().Truncate(time.Millisecond)}
	if err := source.ReadPosition(l.Kind, from, &p.position); err != nil {
		return err
	}
	p.plan()
	if p.Session, err = l.Connect(ctx, p.position.Settled.Add(-l.LongestRun)); err != nil {
		return err
	}
	defer p.close()
	// A catalog that cannot be read must not hold up the history.
	err = p.pullCatalog(ctx)
	return errors.Join(err, p.pullHistory(ctx))
}

func (p *pull) close() {
	if p.Close != nil {
		_ = p.Close() // Nothing was written.
	}
}

func (p *pull) warnOnce(message string) {
	if !slices.Contains(p.warned, message) {
		p.warned = append(p.warned, message)
		p.sink.Warn(message)
	}
}

func (l *live) Check(ctx context.Context) (checks []source.Check) {
	check := func(what string, err error) {
		checks = append(checks, source.Checked(what, source.Scrub(err, l.Secrets...)))
	}
	now := l.now().UTC().Truncate(time.Hour).Add(time.Hour)
	session, err := l.Connect(ctx, now.Add(-Day))
	check("sign in", err)
	if err != nil {
		return checks
	}
	p := &pull{live: l, Session: session}
	defer p.close()
	for _, h := range p.Histories {
		recent := Slice{Span: lineage.Span{From: now.Add(-time.Hour), To: now}, RollUp: l.RollUp}
		what := "read " + h.Name
		_, err := p.hasRows(ctx, h.Table, h.During(recent))
		if err == nil && h.Absent != "" {
			var absent bool
			if absent, err = p.isAbsent(ctx, h, now); absent {
				what += " (" + h.Absent + ")"
			}
		}
		check(what, h.explain(err))
	}
	for _, t := range slices.Concat(p.Accounts, p.Datasets, p.Dependents) {
		_, err := p.hasRows(ctx, t, t.SQL)
		check("read "+t.Name, t.explain(err))
	}
	return checks
}
