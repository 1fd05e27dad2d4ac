package store

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/downwind-data/downwind/internal/lineage"
)

// Expiry says what may be deleted. The store adds to what stays whatever that needs to be understood.
type Expiry struct {
	// Revision is the evidence that it was worked out from. Whatever came later stays.
	Revision int64
	Now      time.Time
	// Horizons gives the time before which each warehouse's executions expire, by the names that the RollupRules give.
	Horizons map[string]lineage.Expired
	// Expiring are the activities whose executions expire, but for the last one on each of Spared.
	Expiring []uint64
	Spared   []ActivityDay
	// Repeated declarations and reports expire before these times.
	Declarations, Reports time.Time
}

type ActivityDay struct {
	Activity uint64
	Day      Day
}

// Expired counts the rows that were deleted.
type Expired struct {
	// Executions counts log records, of which an execution may have several.
	Executions   int64 `json:"executions"`
	Declarations int64 `json:"declarations"`
	Reports      int64 `json:"reports"`
}

// Expire deletes old evidence with its derived rows. Whoever has loaded the store must start again.
// A large expiry takes several commits, and no row goes before its warehouse's horizon is declared.
// No log may be part read meanwhile, since its reader would go on to vouch for what is gone.
func (s *Store) Expire(ctx context.Context, rules RollupRules, plan Expiry) (Expired, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.deriving.Lock()
	defer s.deriving.Unlock()
	e := expiry{Expiry: plan, rollup: s.newRollup(rules), next: s.Revision() + 1, markers: map[string]lineage.Expired{}}
	err := s.db.transact(ctx, e.run)
	s.cache = commitCache{}
	s.daySlices.forget(everyDay)
	// One that failed may have committed a part.
	st, unread := readStamp(context.WithoutCancel(ctx), s.db.DB, Format())
	if unread == nil {
		s.revision.Store(st.revision)
	}
	if err := cmp.Or(err, unread); err != nil {
		return Expired{}, fmt.Errorf("expire old evidence: %w", err)
	}
	if e.deleted != (Expired{}) {
		// This frees the rows' space. It fails only while another transaction runs, and DuckDB tries again later.
		_, _ = s.db.ExecContext(ctx, "CHECKPOINT")
	}
	return e.deleted, nil
}

type expiry struct {
	*rollup
	Expiry
	// next is the revision that it makes, if it changes any answer.
	next    int64
	deleted Expired
	// markers are the horizons still to be declared: of the warehouses that lose executions, as they are spelled, and of runs.
	markers map[string]lineage.Expired
}

func (e *expiry) run(t tx) error {
	if err := e.rollup.run(t); err != nil {
		return err
	}
	if err := inTurn(e.executions, e.repeatedDeclarations, e.declareHorizons, e.reports); err != nil {
		return err
	}
	return e.setMeta("expired_on", e.Now.UTC().Format(time.DateOnly))
}

// declareHorizons starts the next revision, if anything is to go.
func (e *expiry) declareHorizons() error {
	if len(e.markers) == 0 {
		return nil
	}
	if err := e.coverage(); err != nil {
		return err
	}
	clear(e.markers)
	e.revision = e.next
	if err := e.exec("UPDATE derived.progress SET revision = ?", e.next); err != nil {
		return err
	}
	return e.setRevision(e.next)
}

// reports leaves the newest, from which the next is due.
func (e *expiry) reports() (err error) {
	e.deleted.Reports, err = e.affect("DELETE FROM reports WHERE due < ? AND due < (SELECT max(due) FROM reports)", e.Reports.UTC())
	if err != nil {
		return err
	}
	return e.exec("DELETE FROM deliveries WHERE report NOT IN (SELECT id FROM reports)")
}
