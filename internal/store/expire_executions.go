package store

import (
	"database/sql/driver"
	"fmt"
	"maps"
	"slices"

	"github.com/downwind-data/downwind/internal/lineage"
)

// ResumePrefix starts the name of a source that says how far an interrupted ingest had read a file.
const ResumePrefix = "resume:"

// allTime lies beyond any record's time, with room to be widened.
var allTime = Span{-1 << 62, 1 << 62}

// deleteOrphans spares a session whose executions have yet to arrive, and a state that one in use adds to.
const deleteOrphans = deleteUnused + `;
	DELETE FROM sessions WHERE session IN (FROM old_sessions ANTI JOIN executions USING (session));
	DELETE FROM derived.symbols WHERE shape NOT IN (SELECT id FROM shapes);
	DELETE FROM derived.shapes WHERE id NOT IN (SELECT shape FROM derived.activities);
	DELETE FROM derived.accesses WHERE id IN (SELECT id FROM derived.accesses EXCEPT SELECT ` + splitAccesses + ` FROM derived.activities);
	DELETE FROM derived.session_states WHERE id NOT IN (
		WITH RECURSIVE used(id) AS (
			SELECT session_state FROM derived.activities
			UNION SELECT coalesce(try_cast(regexp_extract(body, '"previous":(\d+)', 1) AS UBIGINT), 0) FROM derived.session_states JOIN used USING (id))
		FROM used)`

func (e *expiry) executions() error {
	err := inTurn(
		func() error { return stageList(e.tx, "expiring", "UBIGINT", e.Expiring) },
		func() error {
			return stage(e.tx, "spared", "id UBIGINT, day DATE", e.Spared, func(row []driver.Value, s *ActivityDay) []driver.Value {
				return append(row, s.Activity, s.Day.start())
			})
		},
		func() error { return e.exec("CREATE OR REPLACE TEMP TABLE old_sessions (session VARCHAR)") })
	for _, warehouse := range slices.Sorted(maps.Keys(e.spellings)) {
		if horizon := e.Horizons[warehouse]; err == nil && !horizon.Before.IsZero() {
			err = e.expireBefore(warehouse, horizon)
		}
	}
	if err != nil || e.deleted.Executions == 0 {
		return err
	}
	if err := e.sweepDays(); err != nil {
		return err
	}
	return e.exec(deleteOrphans)
}

func (e *expiry) expireBefore(warehouse string, horizon lineage.Expired) error {
	old := part{warehouse, Span{allTime.Since, horizon.Before.UnixMicro()}}
	if err := e.findSurvivors(old); err != nil {
		return err
	}
	losers, err := collect(e.ctx, e.conn, itself[string], "SELECT DISTINCT warehouse FROM executions WHERE "+e.within(old)+" AND "+isDeletable(old))
	if err != nil || len(losers) == 0 {
		return err
	}
	for _, spelled := range losers {
		e.markers[spelled] = horizon
	}
	if err := e.declareHorizons(); err != nil {
		return err
	}
	// A file that was part read must be read anew.
	err = e.exec(`DELETE FROM sources WHERE starts_with(name, '` + ResumePrefix + `');
		INSERT INTO old_sessions SELECT session FROM sessions WHERE session IN (SELECT session FROM executions WHERE ` + e.within(old) + `)`)
	if err != nil {
		return err
	}
	err = e.inChunks(e.within(old)+" AND "+isDeletable(old), func(p part) error {
		p.Until = min(p.Until, old.Until)
		return e.deleteOld(p)
	})
	if err != nil {
		return err
	}
	unfollowed := e.spellings[warehouse] + " AND " + old.condition() + " AND session NOT IN (SELECT session FROM followed)"
	return e.exec("DELETE FROM derived.session_openings WHERE " + unfollowed + "; DELETE FROM derived.session_starts WHERE " + unfollowed)
}

// findSurvivors lists the old records that stay. They are few, so the rest need never be listed.
func (e *expiry) findSurvivors(old part) error {
	rest := part{old.warehouse, Span{old.Until, allTime.Until}}
	next := part{old.warehouse, Span{old.Until, old.Until + reach}}
	// An activity that the plan does not know stays. So do all the records of an execution, if one does.
	err := e.exec(fmt.Sprintf(`
		CREATE OR REPLACE TEMP TABLE kept AS
		WITH old_log AS NOT MATERIALIZED (SELECT id, started, sequence, reference FROM (FROM derived.log WHERE %s) JOIN derived.activities ON number = activity)
		SELECT DISTINCT key_of(reference) AS key FROM (
			SELECT reference FROM old_log WHERE id NOT IN (FROM expiring)
			UNION ALL SELECT arg_max(reference, (started, sequence, reference)) FROM old_log
				SEMI JOIN spared ON spared.id = old_log.id AND spared.day = started::DATE GROUP BY id, started::DATE
			UNION ALL SELECT reference FROM executions WHERE %s
			UNION ALL SELECT reference FROM executions WHERE %s AND revision > %d)`,
		old.inLog(), e.within(next), e.within(old), e.Revision))
	isKept := e.within(old) + " AND key_of(reference) IN (FROM kept)"
	// What stays keeps its caller and the steps of its session, which have callers and sessions of their own.
	for added := int64(1); err == nil && added > 0; {
		err = e.chooseFollowed(old.warehouse,
			"SELECT session, NULL::BIGINT FROM executions WHERE "+isKept+" UNION SELECT session, NULL FROM executions WHERE "+e.within(rest))
		if err != nil {
			return err
		}
		added, err = e.affect(fmt.Sprintf(`
			DELETE FROM followed WHERE epoch_us(since) >= %d;
			INSERT INTO kept FROM (
				SELECT key_of(reference) FROM (%s)
				UNION SELECT parent_key FROM executions WHERE parent_key <> 0 AND %s
				UNION SELECT parent_key FROM executions WHERE parent_key <> 0 AND %s)
			EXCEPT FROM kept`, old.Until, e.steps(part{old.warehouse, allTime}), isKept, e.within(next.widened())+" AND "+startedSince(old.Until)))
	}
	if err != nil {
		return err
	}
	return e.exec("CREATE OR REPLACE TEMP TABLE survivors AS SELECT started, hash(reference) AS id FROM executions WHERE " + isKept + " ORDER BY started")
}

// isDeletable is the condition that a record or a row of the log, in a part, is to go.
func isDeletable(p part) string {
	return "hash(reference) NOT IN (SELECT id FROM survivors WHERE " + p.condition() + ")"
}

func (e *expiry) deleteOld(p part) error {
	var d numberedDay
	err := each(e.ctx, e.conn, "SELECT DISTINCT activity, started::DATE - DATE '1970-01-01' FROM derived.log WHERE "+p.inLog(),
		nil, []any{&d.activity, &d.day}, func() {
			e.miscounted[d] = struct{}{}
		})
	if err != nil {
		return err
	}
	deleted, err := e.affect("DELETE FROM derived.log WHERE " + p.inLog() + " AND " + isDeletable(p) +
		"; DELETE FROM executions WHERE " + e.within(p) + " AND " + isDeletable(p))
	e.deleted.Executions += deleted
	return err
}
