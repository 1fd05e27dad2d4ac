package pull

import (
	"cmp"
	"context"
	"crypto/rsa"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/lineage"
)

const (
	sourceName = "snowflake"
	day        = 24 * time.Hour
)

type live struct {
	settings Settings
	key      *rsa.PrivateKey
	options  source.Options
	now      func() time.Time
}

// New checks the settings, and does not connect.
func New(settings Settings, options source.Options) (source.Live, error) {
	// The driver gives times with their zones and columns by their names, so the other options have no use.
	l := &live{settings: settings.withDefaults(), options: source.Options{Namespace: options.Namespace}, now: time.Now}
	err := l.settings.validate()
	if options.Namespace == "" {
		err = errors.Join(err, errors.New("a Snowflake source needs the namespace of its warehouse"))
	}
	if err == nil && settings.PrivateKey != "" {
		l.key, err = settings.privateKey()
	}
	if err != nil {
		return nil, err
	}
	return l, nil
}

// position is how far an account has been read. Its keys are part of the store's format.
type position struct {
	// Days is the backfill that it began with. A longer one starts again.
	Days int       `json:"days"`
	From time.Time `json:"from"`
	// Arrived is the time before which history was read after its rows usually arrive,
	// and Settled the time before which it was read after even the slowest statement's do.
	Arrived time.Time `json:"arrived"`
	Settled time.Time `json:"settled"`
	// Listed is when the catalog was last read. The digests are of what was last reported.
	Listed        time.Time `json:"listed,omitzero"`
	CatalogDigest string    `json:"catalogDigest,omitempty"`
	UsersDigest   string    `json:"usersDigest,omitempty"`
}

// puller is one pull.
type puller struct {
	*live
	account  *account
	sink     source.LiveSink
	position position
	started  time.Time
	warned   map[string]bool
}

// Pull implements source.Live.
func (l *live) Pull(ctx context.Context, from string, sink source.LiveSink) error {
	p := &puller{live: l, sink: sink, started: l.now().UTC().Truncate(time.Millisecond), warned: map[string]bool{}}
	if from != "" {
		if err := json.Unmarshal([]byte(from), &p.position); err != nil {
			return errors.New("the stored position is not that of a Snowflake source: give this source a name of its own")
		}
	}
	var err error
	if p.account, err = l.connect(ctx); err == nil {
		defer p.account.db.Close()
		// A catalog that cannot be read must not hold up the history.
		err = p.pullCatalog(ctx)
		err = errors.Join(err, p.pullHistory(ctx))
	}
	return source.Scrub(err, l.settings.secrets()...)
}

func (l *live) connect(ctx context.Context) (*account, error) {
	account, err := connect(ctx, l.settings, l.key)
	if hasCode(err, codeNoSuchRole) {
		return nil, fmt.Errorf("signing in: run GRANT ROLE %s TO USER %s (%w)", cmp.Or(l.settings.Role, "<role>"), cmp.Or(l.settings.User, "<user>"), err)
	} else if err != nil {
		return nil, fmt.Errorf("signing in to %s: %w", l.settings.Account, err)
	}
	return account, nil
}

// read reads one view. Only the query history is needed: without the grant for another, it warns.
func (p *puller) read(ctx context.Context, v view, span lineage.Span, sink source.Sink, keep func(*table.Row) bool) (tally, error) {
	name := v.name
	if v.time != "" {
		name += " " + span.From.Format("2006-01-02 15:04")
	}
	p.sink.Reading(name)
	result, err := p.account.read(ctx, v, span, p.options, sink, keep)
	if err = v.explain(err, p.settings); v.name != queryHistory.name && hasCode(err, codeNotAuthorized) {
		p.warnOnce(source.Scrub(err, p.settings.secrets()...).Error())
		return tally{}, nil
	}
	return result, err
}

func (p *puller) warnOnce(message string) {
	if !p.warned[message] {
		p.warned[message] = true
		p.sink.Warn(message)
	}
}

func (p *puller) commit() error {
	encoded, err := json.Marshal(p.position)
	if err != nil {
		return err
	}
	return p.sink.Commit(string(encoded))
}

// Check implements source.Live.
func (l *live) Check(ctx context.Context) []source.Check {
	check := func(what string, err error) source.Check {
		if err == nil {
			return source.Check{What: what}
		}
		return source.Check{What: what, Problem: source.Scrub(err, l.settings.secrets()...).Error()}
	}
	account, err := l.connect(ctx)
	checks := []source.Check{check("sign in", err)}
	if err != nil {
		return checks
	}
	defer account.db.Close()
	recent := lineage.Span{From: l.now().Add(-editionProbe), To: l.now()}
	for _, v := range []view{queryHistory, accessHistory, sessions, users, tables, columns, views, dependencies} {
		found, err := account.hasRows(ctx, v, recent)
		what := "read " + v.name
		if v.name == accessHistory.name && err == nil && !found {
			what += " (empty, as on Standard Edition: statements are analysed from their SQL)"
		}
		checks = append(checks, check(what, v.explain(err, l.settings)))
	}
	return checks
}
