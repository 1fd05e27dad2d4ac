package store

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/downwind-data/downwind/internal/lists"
)

const (
	hourLength = int64(time.Hour / time.Microsecond)
	// reach is how far an execution's record can lie from its next, from its caller, or from the event that claims it.
	reach = dayLength
)

// part is some time in the logs of a warehouse, by the name that the rules give it.
type part struct {
	warehouse string
	Span
}

// widened takes in whatever is within reach.
func (p part) widened() part { return part{p.warehouse, Span{p.Since - reach, p.Until + reach}} }

// around gives the time from the first to the last record of some executions.
func (p part) around(executions []execution) part {
	p.Span = Span{executions[0].started, executions[0].started}
	for i := range executions {
		p.Since, p.Until = min(p.Since, executions[i].started), max(p.Until, executions[i].last+1)
	}
	return p
}

// inLog is the condition that a row of derived.log is in the part.
func (p part) inLog() string { return "warehouse = " + quoted(p.warehouse) + " AND " + p.condition() }

// within is the condition that a record is in a part.
func (r *rollup) within(p part) string {
	return r.spellings[p.warehouse] + " AND " + p.condition() + " AND " + revisions(0, r.revision)
}

func (r *rollup) nameWarehouses() error {
	all, err := collect(r.ctx, r.conn, itself[string], "SELECT DISTINCT warehouse FROM traits")
	r.spellings = map[string]string{}
	for name, spelled := range lists.GroupBy(all, r.rules.Warehouse) {
		r.spellings[name] = "warehouse IN (" + strings.Join(lists.Map(lists.AddNew(spelled, name), quoted), ", ") + ")"
	}
	return err
}

type chunk struct {
	part
	records int
	// endsDay is set unless the next chunk has more of its last day.
	endsDay bool
}

// inChunks works through the parts that have a record which a condition picks, and keeps the days' counts in step.
func (r *rollup) inChunks(picked string, work func(part) error) error {
	chunks, err := r.chunks(picked)
	if err != nil {
		return err
	}
	for _, c := range chunks {
		if r.inSteps && r.uncommitted >= r.store.chunkRecords/2 && len(r.miscounted) == 0 {
			r.uncommitted = 0
			if err := r.exec("COMMIT; BEGIN"); err != nil {
				return err
			}
		}
		r.uncommitted += c.records
		err := work(c.part)
		if err == nil && c.endsDay {
			err = r.recountDays()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *rollup) chunks(picked string) ([]chunk, error) {
	hours := map[string][]chunk{}
	var hour chunk
	err := each(r.ctx, r.conn,
		"SELECT warehouse, epoch_us(date_trunc('hour', started)) AS hour, count(*) FROM executions WHERE "+picked+" GROUP BY ALL ORDER BY hour",
		nil, []any{&hour.warehouse, &hour.Since, &hour.records}, func() {
			hour.warehouse, hour.Until = r.rules.Warehouse(hour.warehouse), hour.Since+hourLength
			hours[hour.warehouse] = append(hours[hour.warehouse], hour)
		})
	chunks := lists.FlatMap(slices.Sorted(maps.Keys(hours)), func(warehouse string) []chunk { return r.joinHours(hours[warehouse]) })
	return chunks, err
}

// joinHours ends a chunk with a day where it can, so that each day is counted once.
// Where other records may lie between the hours, it ends one at a long gap too.
func (r *rollup) joinHours(hours []chunk) []chunk {
	chunks, uncounted := []chunk{hours[0]}, hours[0].records
	for _, hour := range hours[1:] {
		last := &chunks[len(chunks)-1]
		full := last.records+hour.records > r.store.chunkRecords && hour.Since >= last.Until
		isNewDay := dayOf(hour.Since) != dayOf(last.Until-1)
		if isNewDay && (full || uncounted >= r.store.chunkRecords/2 || (r.done > 0 && hour.Since-last.Until > 4*reach)) {
			last.endsDay, uncounted = true, 0
		}
		uncounted += hour.records
		if full || last.endsDay {
			chunks = append(chunks, hour)
		} else {
			last.Until, last.records = hour.Until, last.records+hour.records
		}
	}
	chunks[len(chunks)-1].endsDay = true
	return chunks
}
