package store

import (
	"database/sql/driver"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Day counts days from 1970-01-01, in UTC.
type Day int32

func dayOf(micros int64) Day { return Day(stepAround(micros, dayLength).Since / dayLength) }

func (d Day) start() time.Time { return time.UnixMicro(int64(d) * dayLength).UTC() }

// numberedDay is a day of the activity with some number.
type numberedDay struct {
	activity uint32
	day      Day
}

// logRow is what derived.log has of an execution besides its reference.
type logRow struct {
	started, sequence, runs int64
	literals, opaque        uint64
	activity                uint32
}

// writeLog adds the rows of some executions to the log, in place of any that differ. logCondition is one that those rows meet.
func (r *rollup) writeLog(p part, logCondition string, executions []execution) error {
	type placed struct {
		logRow
		place int64
	}
	var row placed
	var reference string
	written := map[string][]placed{}
	err := each(r.ctx, r.conn,
		"SELECT rowid, reference, epoch_us(started), sequence, runs, literals, opaque, activity FROM derived.log WHERE "+p.inLog()+" AND "+logCondition,
		nil, []any{&row.place, &reference, &row.started, &row.sequence, &row.runs, &row.literals, &row.opaque, &row.activity}, func() {
			written[reference] = append(written[reference], row)
		})
	if err != nil {
		return err
	}
	var outdated []int64
	var added []*execution
	for i := range executions {
		e, isThere := &executions[i], false
		for _, old := range written[e.reference] {
			if old.logRow == (logRow{e.started, e.sequence, e.runs, e.literals, e.opaque, e.activity}) {
				isThere = true
			} else if e.adjoins(old.started) {
				outdated, r.miscounted[numberedDay{old.activity, dayOf(old.started)}] = append(outdated, old.place), struct{}{}
			}
		}
		if !isThere {
			added, r.miscounted[numberedDay{e.activity, dayOf(e.started)}] = append(added, e), struct{}{}
		}
	}
	if err := r.deleteFromLog(p, outdated); err != nil {
		return err
	}
	slices.SortFunc(added, (*execution).compare)
	warehouse := driver.Value(text(p.warehouse))
	return appendRows(r.tx, "derived.log", added, func(row []driver.Value, item **execution) []driver.Value {
		e := *item
		return append(row, warehouse, time.UnixMicro(e.started).UTC(), e.sequence, e.activity, e.reference, e.runs, e.literals, e.opaque)
	})
}

func (r *rollup) deleteFromLog(p part, places []int64) error {
	if len(places) == 0 {
		return nil
	}
	if err := stageList(r.tx, "outdated", "BIGINT", places); err != nil {
		return err
	}
	return r.exec("DELETE FROM derived.log WHERE " + p.inLog() + " AND rowid IN (FROM outdated)")
}

// recountDays counts again, from the log, each activity's days whose rows there have changed.
func (r *rollup) recountDays() error {
	stale := slices.Collect(maps.Keys(r.miscounted))
	if len(stale) == 0 {
		return nil
	}
	clear(r.miscounted)
	first, last := stale[0].day, stale[0].day
	err := stage(r.tx, "miscounted", "activity UINTEGER, day DATE", stale, func(row []driver.Value, d *numberedDay) []driver.Value {
		first, last, r.recounted[d.day] = min(first, d.day), max(last, d.day), true
		return append(row, d.activity, d.day.start())
	})
	if err != nil {
		return err
	}
	span := Span{int64(first) * dayLength, int64(last+1) * dayLength}
	return r.exec(fmt.Sprintf(`
		DELETE FROM derived.days d USING miscounted m
		WHERE earliest >= make_timestamp(%d) AND earliest < make_timestamp(%d) AND d.activity = m.activity AND d.day = m.day;
		INSERT INTO derived.days
		SELECT %d, day, activity, coalesce(sum(runs), 0), coalesce(min(started), day) AS earliest, coalesce(max(started), day)
		FROM miscounted LEFT JOIN (SELECT activity, started, started::DATE AS day, runs FROM derived.log WHERE %s) USING (activity, day)
		GROUP BY day, activity ORDER BY earliest`, span.Since, span.Until, r.revision, span.condition()))
}

// sweepDays deletes the days that have no runs left, and the activities that have no other. Whoever has loaded them must start again.
func (r *rollup) sweepDays() error {
	swept, err := r.affect("DELETE FROM derived.days WHERE runs = 0")
	if err != nil || swept == 0 {
		return err
	}
	clear(r.activities)
	return r.exec("DELETE FROM derived.activities WHERE number NOT IN (SELECT DISTINCT activity FROM derived.days)")
}
