package store

import (
	"database/sql"
	"fmt"

	"github.com/downwind-data/downwind/internal/lists"
)

// redoStale does the executions that have a new record, and then the older ones that new evidence bears on.
func (r *rollup) redoStale() error {
	named, err := r.rules.ReadExports(r.ctx, r.store, r.done, r.revision)
	if err != nil {
		return err
	}
	if r.done == 0 {
		// One that was cut short may have left rests, which later evidence has undone.
		return inTurn(func() error { return r.exec("DELETE FROM derived.session_starts WHERE rested IS NOT NULL") }, func() error { return r.redo(r.fresh()) })
	}
	changedSince := map[string]map[string]int64{}
	err = r.inSets(r.fresh(), func(l executionSet) error {
		if err := inTurn(func() error { return r.undoRests(l.part, l.executions) }, func() error { return r.classifyAndLog(l) }); err != nil {
			return err
		}
		for session, at := range firstTimes(l.executions, func(e *execution) bool { return e.followed && e.mayStep }) {
			if since, noted := changedSince[l.warehouse][session]; !noted || at < since {
				changedSince[l.warehouse] = lists.Put(changedSince[l.warehouse], session, at)
			}
		}
		return r.redoCalled(l.part, l.executions)
	})
	for warehouse, sessions := range changedSince {
		if err == nil {
			err = r.redoSessions(warehouse, sessions)
		}
	}
	if err != nil {
		return err
	}
	return inTurn(r.redoClients, r.redoClaimed, func() error { return r.redoNamed(named) })
}

// redoOld leaves out what has been done with the new records.
func (r *rollup) redoOld(picked string) error {
	return r.redo(revisions(0, r.done) + " AND " + picked)
}

// redoCalled does the statements that may take their tag or comment from one of some callers.
func (r *rollup) redoCalled(p part, callers []execution) error {
	var keys []uint64
	for i := range callers {
		if e := &callers[i]; e.tag != "" || e.comment != "" {
			keys = append(keys, keyOf(e.reference))
		}
	}
	if len(keys) == 0 {
		return nil
	}
	if err := stageList(r.tx, "callers", "UBIGINT", keys); err != nil {
		return err
	}
	return r.redoOld(r.within(p.widened()) + " AND parent_key <> 0 AND parent_key IN (FROM callers)")
}

// redoSessions does the rest of each session that has a new step. That may end a transaction, and so bear on the DDL
// since the day began or the session last rested.
func (r *rollup) redoSessions(warehouse string, changedSince map[string]int64) error {
	var first int64
	err := inTurn(
		func() error { return r.stageTimes("stepped", changedSince) },
		func() error { return r.chooseFollowed(warehouse, "FROM stepped") },
		func() error {
			return r.conn.QueryRowContext(r.ctx, `
				CREATE OR REPLACE TEMP TABLE changed AS SELECT name, s.since, greatest(make_timestamp(s.since)::DATE::TIMESTAMP, f.since) AS unsettled
				FROM stepped s JOIN followed f ON name = session;
				SELECT epoch_us(min(least(unsettled, make_timestamp(since)))) FROM changed`).Scan(&first)
		})
	if err != nil {
		return err
	}
	picked := r.within(part{warehouse, Span{first, allTime.Until}}) + ` AND EXISTS (
		FROM changed WHERE name = session AND (epoch_us(started) >= since OR (started >= unsettled AND traits IN (` + openingTraits + `))))`
	// New executions may have been followed from a rest before it was undone.
	if r.restsLost {
		return r.redo(picked)
	}
	return r.redoOld(picked)
}

func (r *rollup) redoClients() error {
	var first, last sql.NullString
	err := r.conn.QueryRowContext(r.ctx, "SELECT min(session), max(session) FROM sessions WHERE "+r.fresh()).Scan(&first, &last)
	if err != nil || !first.Valid {
		return err
	}
	// Warehouses number their sessions in order, so the range skips most of the table.
	return r.redoOld(fmt.Sprintf("session BETWEEN %s AND %s AND session IN (SELECT session FROM sessions WHERE %s)",
		quoted(first.String), quoted(last.String), r.fresh()))
}

func (r *rollup) redoClaimed() error {
	claims := " FROM declarations WHERE query_key IS NOT NULL AND " + r.fresh()
	var first, last sql.NullInt64
	err := r.conn.QueryRowContext(r.ctx, "SELECT epoch_us(min(declared)), epoch_us(max(declared))"+claims).Scan(&first, &last)
	if err != nil || !first.Valid {
		return err
	}
	return r.redoOld(fmt.Sprintf("%s AND (key_of(reference) IN (%s) OR parent_key IN (%[2]s) OR root_key IN (%[2]s))",
		Span{first.Int64 - reach, last.Int64 + reach + 1}.condition(), "SELECT query_key"+claims))
}

// redoNamed does the executions that carry some opaque ids.
func (r *rollup) redoNamed(ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	err := stageList(r.tx, "named", "UBIGINT", lists.Map(ids, keyOf))
	if err == nil {
		err = r.exec("CREATE OR REPLACE TEMP TABLE carriers AS SELECT started FROM derived.log WHERE opaque <> 0 AND opaque IN (FROM named)")
	}
	if err != nil {
		return err
	}
	return r.redoOld("started IN (FROM carriers)")
}

// redo works out again each execution that has a record which a condition picks.
func (r *rollup) redo(picked string) error { return r.inSets(picked, r.classifyAndLog) }

// executionSet is some executions, and the part that has all their records.
type executionSet struct {
	part
	executions []execution
	// logCondition is a condition that their rows in the log meet.
	logCondition string
}

func (r *rollup) inSets(picked string, work func(executionSet) error) error {
	return r.inChunks(picked, func(p part) error {
		executions, err := r.executions(p, picked)
		if err != nil || len(executions) == 0 {
			return err
		}
		return work(executionSet{p.around(executions), executions, r.referencesIn(p, picked)})
	})
}

func (r *rollup) classifyAndLog(l executionSet) error {
	if err := r.classify(l.part, l.executions); err != nil {
		return err
	}
	return r.writeLog(l.part, l.logCondition, l.executions)
}
