package store

import (
	"context"
	_ "embed"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/downwind-data/downwind/internal/lineage"
)

//go:embed derived.sql
var derivedSchema string

// rollupVersion is raised whenever a roll-up would give other rows for the same evidence.
const rollupVersion = 3

// RollupRules is what a roll-up needs to know and the store does not.
type RollupRules interface {
	// Version changes whenever the other methods would answer differently, but for what ReadExports has learned.
	// A store rolled up under another version is rolled up again from the start.
	Version() string
	Warehouse(namespace string) string
	// ReadExports learns what tools' exports say, up to a revision. It gives the opaque ids in those that came after another.
	ReadExports(ctx context.Context, s *Store, after, upTo int64) ([]string, error)
	// Signature describes the workload behind a statement, leaving out what changes from run to run.
	// If that depends on what an export says of an id, it gives the id too.
	Signature(client, tag, comment string) (signature, opaque string)
	// Symbols lists what a shape opens in its session, such as a temporary table, and what it would
	// change if the session had opened it. It is called from several goroutines.
	Symbols(shape lineage.Shape) (opens, touches []string)
	// MakesGeneratedName reports whether a shape makes a temporary table whose name FollowSession would fold.
	MakesGeneratedName(shape lineage.Shape) bool
	// FollowSession follows some steps from a state in which the session rested. An empty state is a fresh session's.
	FollowSession(warehouse, from string, steps []lineage.SessionStep) []lineage.FollowedStep
}

type RollupResult struct {
	// Revision is the evidence that the derived data now reflects.
	Revision int64
	// Rebuilt is set when all derived data was dropped first.
	Rebuilt bool
	// written is a revision after which nothing has come that bears on derived data.
	written int64
}

// RollUp brings the derived tables up to date, redoing only the executions that new evidence bears on.
func (s *Store) RollUp(ctx context.Context, rules RollupRules) (RollupResult, error) {
	s.deriving.Lock()
	defer s.deriving.Unlock()
	revision := s.Revision()
	if last := s.rolled; last != nil && s.logged.Load() <= last.revision && last.version == rules.Version() {
		return RollupResult{Revision: max(revision, last.revision), written: last.revision}, nil
	}
	r := s.newRollup(rules)
	err := s.db.transact(ctx, r.run)
	s.daySlices.forget(func(day Day) bool { return r.rebuilt || r.recounted[day] })
	if err != nil {
		return RollupResult{}, fmt.Errorf("update derived data: %w", err)
	}
	s.rolled, s.swept = r.rolled, true
	if r.rebuilt {
		// As after a migration. It fails only while another transaction runs, and DuckDB tries again later.
		_, _ = s.db.ExecContext(ctx, "CHECKPOINT")
	}
	return RollupResult{Revision: r.revision, Rebuilt: r.rebuilt, written: r.revision}, nil
}

// DropDerived deletes all derived data. The next roll-up makes it again.
func (s *Store) DropDerived(ctx context.Context) error {
	return s.derive(ctx, func(t tx) error {
		s.rolled = nil
		return t.exec("DROP SCHEMA IF EXISTS derived CASCADE")
	})
}

func (s *Store) derive(ctx context.Context, work func(tx) error) error {
	s.deriving.Lock()
	defer s.deriving.Unlock()
	if err := s.db.transact(ctx, work); err != nil {
		return fmt.Errorf("update derived data: %w", err)
	}
	return nil
}

// rolled is what a roll-up that succeeds leaves in memory for the next.
type rolled struct {
	version  string
	revision int64
	// traits and activities have those that were needed lately: the first by number, and the second's numbers by id.
	traits       map[uint32]*knownTraits
	activities   map[uint64]uint32
	lastActivity uint32
}

// maxCached bounds each map of traits or activities. One that has more is emptied.
const maxCached = 1 << 19

type rollup struct {
	tx
	*rolled
	store *Store
	rules RollupRules
	// done is the revision that was rolled up before.
	done    int64
	rebuilt bool
	// inSteps commits from time to time, which spares DuckDB holding all the changes. Any step can be done twice.
	inSteps     bool
	uncommitted int
	// restsLost is set once a late step has undone a session's rest.
	restsLost bool
	// spellings gives the condition that a row of evidence is of a warehouse.
	spellings map[string]string
	// miscounted has the days whose counts lag behind the log, and recounted all that have been counted again.
	miscounted map[numberedDay]struct{}
	recounted  map[Day]bool
}

// newRollup takes what the last one left, so that nothing is left if this one fails.
func (s *Store) newRollup(rules RollupRules) *rollup {
	r := &rollup{rolled: s.rolled, store: s, rules: rules, inSteps: true, miscounted: map[numberedDay]struct{}{}, recounted: map[Day]bool{}}
	s.rolled = nil
	return r
}

func (r *rollup) run(t tx) error {
	r.tx = t
	if err := inTurn(r.begin, r.nameWarehouses); err != nil {
		return err
	}
	// No one in this process has loaded anything yet.
	if !r.store.swept {
		if err := r.sweepDays(); err != nil {
			return err
		}
	}
	if r.done == r.revision {
		return nil
	}
	if err := inTurn(r.findSymbols, r.findSessionStarts, r.redoStale); err != nil {
		return err
	}
	return r.exec("UPDATE derived.progress SET revision = ?", r.revision)
}

// begin finds how far the derived data has come, and starts afresh if it was made in another way.
func (r *rollup) begin() error {
	var revision int64
	var mended, stored string
	var exists bool
	err := r.conn.QueryRowContext(r.ctx, `
		SELECT value::BIGINT, EXISTS (FROM duckdb_tables() WHERE schema_name = 'derived' AND table_name = 'progress'),
			coalesce((SELECT value FROM meta WHERE key = 'mended_at'), '')
		FROM meta WHERE key = 'revision'`).Scan(&revision, &exists, &mended)
	if exists {
		err = r.conn.QueryRowContext(r.ctx, "SELECT recipe, revision FROM derived.progress").Scan(&stored, &r.done)
	}
	if err != nil {
		return err
	}
	fingerprint := fmt.Sprintf("%d %x %s %s", rollupVersion, xxh3.HashString(derivedSchema), mended, r.rules.Version())
	r.rebuilt = stored != fingerprint
	if r.rolled == nil || r.rebuilt {
		r.rolled = &rolled{version: r.rules.Version(), traits: map[uint32]*knownTraits{}, activities: map[uint64]uint32{}}
	}
	r.revision = revision
	if !r.rebuilt {
		return nil
	}
	// Questions go on reading the old rows until all the new ones are there.
	r.inSteps, r.done = r.done == 0, 0
	if err := r.exec(derivedSchema); err != nil {
		return err
	}
	return r.exec("INSERT INTO derived.progress VALUES (?, 0)", fingerprint)
}

// fresh is the condition that a row of evidence is new to this roll-up.
func (r *rollup) fresh() string { return revisions(r.done, r.revision) }

func revisions(after, upTo int64) string {
	return fmt.Sprintf("revision > %d AND revision <= %d", after, upTo)
}
