package store

import (
	"database/sql/driver"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

func (r *rollup) findSymbols() error {
	type symbol struct {
		shape uint64
		name  string
		opens bool
	}
	return inPages(r.tx, shapeColumns, "shapes", r.fresh(), pageRows, shapeFields, func(page []lineage.Shape) error {
		found := make([][]symbol, len(page))
		lists.InParallel(page, func(i int, shape lineage.Shape) {
			opens, touches := r.rules.Symbols(shape)
			for j, name := range append(opens, touches...) {
				found[i] = append(found[i], symbol{shape.ID, name, j < len(opens)})
			}
		})
		// A roll-up that was cut short may have left the same rows, which does no harm.
		return appendRows(r.tx, "derived.symbols", slices.Concat(found...), func(row []driver.Value, s *symbol) []driver.Value {
			return append(row, s.shape, text(s.name), s.opens)
		})
	})
}

const openingTraits = "SELECT number FROM traits WHERE shape IN (SELECT shape FROM derived.symbols WHERE opens)"

// A sequence of -1 is lineage.FirstOfConnection.
func (r *rollup) findSessionStarts() error {
	fresh := " FROM executions WHERE session <> '' AND " + r.fresh()
	return r.exec(`
		INSERT INTO derived.session_openings SELECT warehouse, session, min(started)` + fresh + ` AND traits IN (` + openingTraits + `) GROUP BY ALL;
		INSERT INTO derived.session_starts SELECT warehouse, session, started, NULL` + fresh + ` AND sequence = -1`)
}

// chooseFollowed takes a query of sessions, with the time from which their states are wanted. It puts those that have opened a symbol
// in a table, with the time and the state from which to follow them. Before an opening, only its transaction's start matters.
func (r *rollup) chooseFollowed(warehouse, sessions string) error {
	return r.exec(fmt.Sprintf(`
		CREATE OR REPLACE TEMP TABLE followed AS
		WITH opened AS (
			SELECT session, wanted, min(started) - INTERVAL 1 DAY AS earliest
			FROM derived.session_openings JOIN (%s) s(session, wanted) USING (session) WHERE %s GROUP BY ALL)
		SELECT o.session, greatest(earliest, max(started)) AS since, coalesce(arg_max(coalesce(rested, ''), started), '') AS rested
		FROM opened o LEFT JOIN (FROM derived.session_starts WHERE %[2]s) s ON s.session = o.session AND epoch_us(started) <= wanted
		GROUP BY o.session, earliest`, sessions, r.spellings[warehouse]))
}

// steps lists the references of the followed sessions' statements that open a symbol, or touch one that their session opens.
// With them go any that fails, since it may abort a transaction, and any that is the first of a connection.
func (r *rollup) steps(p part) string {
	return `
		WITH theirs AS NOT MATERIALIZED (
			SELECT reference, session, sequence, failed, shape FROM (FROM executions WHERE ` + r.within(p) + `)
			JOIN followed USING (session) JOIN traits ON number = traits WHERE started >= since),
		mentions AS (SELECT reference, session, symbol, opens FROM theirs JOIN derived.symbols USING (shape))
		SELECT reference FROM mentions SEMI JOIN (FROM mentions WHERE opens) USING (session, symbol)
		UNION ALL SELECT reference FROM theirs WHERE sequence = -1 OR failed`
}

// sessionHistory is what is followed of a session.
type sessionHistory struct {
	session string
	// It starts at a time, in a state.
	since  int64
	rested string
	// steps are in order, and wanted are the executions whose states are to be found.
	steps, wanted []*execution
	// folds is set if it makes a temporary table with a generated name. Then the steps take in all that are wanted.
	folds    bool
	followed []lineage.FollowedStep
}

// transactionLength is how long nearly any transaction lasts.
const transactionLength = int64(5 * time.Minute / time.Microsecond)

// followSessions gives each execution the state that its session had when it started.
func (r *rollup) followSessions(p part, executions []execution) error {
	if err := r.chooseFollowed(p.warehouse, "FROM present"); err != nil {
		return err
	}
	sessions, err := collect(r.ctx, r.conn, func(h *sessionHistory) []any { return []any{&h.session, &h.since, &h.rested} },
		"SELECT session, epoch_us(since), rested FROM followed")
	if err != nil || len(sessions) == 0 {
		return err
	}
	histories, all := map[string]*sessionHistory{}, part{p.warehouse, Span{p.Since, stepAround(p.Until, dayLength).Until + reach}}
	for i := range sessions {
		histories[sessions[i].session], all.Since = &sessions[i], min(all.Since, sessions[i].since)
	}
	for i := range executions {
		if h := histories[executions[i].session]; h != nil {
			h.wanted, executions[i].followed = append(h.wanted, &executions[i]), true
		}
	}
	// Whether DDL was committed shows later in its day, and nearly always at once.
	err = r.follow(all, p.Until+transactionLength, histories)
	unfinished := maps.Clone(histories)
	maps.DeleteFunc(unfinished, func(_ string, h *sessionHistory) bool { return !h.awaitsCommit() })
	if err == nil && len(unfinished) > 0 {
		err = r.follow(all, all.Until, unfinished)
	}
	if err != nil {
		return err
	}
	return inTurn(func() error { return r.applyHistories(sessions) }, func() error { return r.keepRests(p, sessions) })
}

// follow follows some sessions through their steps in a part, up to a time.
func (r *rollup) follow(p part, until int64, histories map[string]*sessionHistory) error {
	steps, err := r.executions(part{p.warehouse, Span{p.Since, until}}, "reference IN ("+r.steps(p)+")")
	if err != nil {
		return err
	}
	for _, h := range histories {
		h.steps = nil
	}
	for i := range steps {
		if h := histories[steps[i].session]; h != nil && steps[i].started >= h.since {
			h.steps = append(h.steps, &steps[i])
		}
	}
	t, err := r.readTexts(histories)
	if err != nil {
		return err
	}
	for _, h := range histories {
		h.followed = r.rules.FollowSession(p.warehouse, h.rested, lists.Map(h.steps, func(e *execution) lineage.SessionStep { return t.step(e, h.folds) }))
	}
	return nil
}

func (h *sessionHistory) place(e *execution) (next int, isStep bool) {
	return slices.BinarySearchFunc(h.steps, e, (*execution).compare)
}

func (h *sessionHistory) awaitsCommit() bool {
	return slices.ContainsFunc(h.wanted, func(e *execution) bool {
		i, isStep := h.place(e)
		return isStep && i < len(h.followed) && h.followed[i].Unfinished
	})
}

// applyHistories gives the wanted executions their states and folded texts, and stores those that are new.
func (r *rollup) applyHistories(histories []sessionHistory) error {
	var shapes []lineage.Shape
	var states, accesses []Document
	ids := map[string]uint64{"": 0}
	idOf := func(body string) uint64 {
		return lists.Ensure(&ids, body, func() uint64 {
			state := NewDocument([]byte(body))
			states = append(states, state)
			return state.ID
		})
	}
	for _, h := range histories {
		// A state may add to any earlier one.
		for _, step := range h.followed {
			idOf(step.After)
		}
		for _, e := range h.wanted {
			switch next, isStep := h.place(e); {
			case isStep:
				e.state = idOf(h.followed[next].During)
				if folded := h.followed[next].Folded; folded != nil {
					shapes, accesses = e.fold(folded, shapes, accesses)
				}
			case next > 0:
				e.state = idOf(h.followed[next-1].After)
			default:
				e.state = idOf(h.rested)
			}
		}
	}
	return inTurn(
		func() error { return r.addShapes("derived.shapes", r.revision, shapes) },
		func() error { return r.addDocuments("derived.accesses", r.revision, accesses) },
		func() error { return r.addDocuments("derived.session_states", r.revision, states) })
}

// keepRests notes the last time in a part at which each long session rested, so that it can be followed from there.
func (r *rollup) keepRests(p part, histories []sessionHistory) error {
	var rests [][]driver.Value
	for _, h := range histories {
		for i := len(h.steps) - 1; i >= r.store.restSteps; i-- {
			if at := h.steps[i].started + 1; h.followed[i].Rests && at <= p.Until && (i+1 == len(h.steps) || h.steps[i+1].started >= at) {
				rests = append(rests, []driver.Value{text(p.warehouse), h.session, time.UnixMicro(at).UTC(), h.followed[i].After})
				break
			}
		}
	}
	return appendRows(r.tx, "derived.session_starts", rests, asRow)
}

// undoRests forgets the rests that come after a new step of their session.
func (r *rollup) undoRests(p part, fresh []execution) error {
	first := firstTimes(fresh, func(e *execution) bool { return e.mayStep })
	if len(first) == 0 {
		return nil
	}
	if err := r.stageTimes("stepped", first); err != nil {
		return err
	}
	lost, err := r.affect(`DELETE FROM derived.session_starts USING stepped
		WHERE rested IS NOT NULL AND warehouse = ` + quoted(p.warehouse) + ` AND ` + startedSince(p.Since) + ` AND session = name AND epoch_us(started) > since`)
	r.restsLost = r.restsLost || lost > 0
	return err
}
