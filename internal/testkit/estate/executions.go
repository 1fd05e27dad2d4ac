package estate

import (
	"bufio"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"
)

const day = 24 * time.Hour

type execution struct {
	*shape
	serial  int
	at      time.Time
	literal int
}

func (e *Estate) ExecutionsIn(namespace string) int {
	total := int(math.Round(fullExecutions * e.Scale * e.Executions))
	if namespace == Postgres {
		return total / postgresExecutions
	}
	return total - total/postgresExecutions
}

// Log is some executions, in order of time.
type Log struct {
	Executions int
	runs       iter.Seq[execution]
}

// Log gives Snowflake's executions on the days from first to before end.
func (e *Estate) Log(first, end int) Log {
	return e.log(e.shapes()[:e.usualShapes()], e.ExecutionsIn(Snowflake), first, end)
}

// In a log, scheduled shapes keep their schedules, every other runs at least once,
// and popular ones make up the rest of the total.
func (e *Estate) log(shapes []shape, total, first, end int) Log {
	before := func(today int) int { return total * today / e.Days }
	return Log{before(end) - before(first), func(yield func(execution) bool) {
		var runs []execution
		for today := first; today < end; today++ {
			t := timeSpan{e.random(dayStream + uint64(today)), e.End.AddDate(0, 0, today-e.Days), day}
			runs = runs[:0]
			for i := range shapes {
				if s := &shapes[i]; s.period > 0 && today%s.period == s.session%s.period {
					// A changed constant in a job's statement would be a change to the job.
					runs = append(runs, execution{shape: s, at: t.start.Add(s.at), literal: literals})
				} else if s.period == 0 && i%e.Days == today {
					runs = append(runs, t.run(s))
				}
			}
			for run := range t.fill(runs, shapes, before(today), before(today+1)) {
				if !yield(run) {
					return
				}
			}
		}
	}}
}

const literals = 1_000_000

// timeSpan is a day or an hour, over which executions are spread.
type timeSpan struct {
	random *rand.Rand
	start  time.Time
	length time.Duration
}

func (t timeSpan) run(s *shape) execution {
	return execution{shape: s, at: t.start.Add(time.Duration(t.random.Int64N(t.length.Milliseconds())) * time.Millisecond), literal: t.random.IntN(literals)}
}

// fill gives the runs in order of time, with runs of popular shapes among them, so that there is one for each serial number
// from first to before end. Those are made in order, since sorting them would be half the work of a long log.
func (t timeSpan) fill(runs []execution, shapes []shape, first, end int) iter.Seq[execution] {
	var unscheduled []*shape
	for i := range shapes {
		if shapes[i].period == 0 {
			unscheduled = append(unscheduled, &shapes[i])
		}
	}
	runs = runs[:min(len(runs), end-first)]
	slices.SortFunc(runs, func(a, b execution) int { return a.at.Compare(b.at) })
	popular := end - first - len(runs)
	return func(yield func(execution) bool) {
		serial := first
		give := func(run execution) bool {
			run.serial, serial = serial, serial+1
			return yield(run)
		}
		for i := range popular {
			run := execution{shape: unscheduled[skewed(t.random, 1+skewed(t.random, len(unscheduled)))], literal: t.random.IntN(literals)}
			share := (float64(i) + t.random.Float64()) / float64(popular)
			run.at = t.start.Add(time.Duration(share * float64(t.length)).Truncate(time.Millisecond))
			for ; len(runs) > 0 && runs[0].at.Before(run.at); runs = runs[1:] {
				if !give(runs[0]) {
					return
				}
			}
			if !give(run) {
				return
			}
		}
		for len(runs) > 0 && give(runs[0]) {
			runs = runs[1:]
		}
	}
}

// FurtherHours is how many hours WriteHour can add.
const FurtherHours = 3

// newShapes is how many an hour brings: one for each 100 of its executions.
func (e *Estate) newShapes() int { return e.capped(800) }

// WriteHour writes both histories for an hour after the end, counted from 0. Its last execution reads a column that feeds no other.
func (e *Estate) WriteHour(dir string, hour int) (Batch, error) {
	t := timeSpan{e.random(dayStream + uint64(e.Days+hour)), e.End.Add(time.Duration(hour) * time.Hour), time.Hour - time.Second}
	count, known := 100*e.newShapes(), e.usualShapes()+hour*e.newShapes()
	leaf := e.Datasets[slices.IndexFunc(e.Datasets, func(d Dataset) bool { return d.Namespace == Postgres })].First - 1
	table := []int32{e.Columns[leaf].Dataset}
	last := shape{sql: "select " + e.reference(table, leaf) + e.from(table) + " limit ", kind: "SELECT", principal: "ANALYST_0", modified: "[]"}
	last.direct, last.base = e.accessed([]int32{leaf})
	runs := []execution{{shape: &last, at: t.start.Add(t.length)}}
	for i := range e.newShapes() {
		runs = append(runs, t.run(&e.shapes()[known+i]))
	}
	first := e.ExecutionsIn(Snowflake) + hour*count
	log := Log{count, slices.Values(slices.Collect(t.fill(runs, e.shapes()[:known], first, first+count)))}
	batch := Batch{Namespace: Snowflake, Paths: []string{dir}, Executions: count, Column: e.ColumnName(leaf), Last: t.start.Add(t.length)}
	return batch, fileSet{AccessHistory: log.WriteAccessHistory, QueryHistory: log.WriteQueryHistory}.write(dir)
}

type connection struct {
	pid, lines int
	since      time.Time
}

// writeCSVLog writes the log of services that each renew their connection every hour.
func (e *Estate) writeCSVLog(w *bufio.Writer) {
	connections := make([]connection, e.postgresPrincipals())
	for run := range e.log(e.postgresShapes(), e.ExecutionsIn(Postgres), 0, e.Days).runs {
		c := &connections[run.session]
		if since := run.at.Truncate(time.Hour); !since.Equal(c.since) {
			*c = connection{pid: 1000 + run.session, since: since}
		}
		c.lines++
		writeCSVRow(w, run.at, run.principal, "app", *c, run.sql+strconv.Itoa(run.literal)+run.tail)
	}
}

func writeCSVRow(w *bufio.Writer, at time.Time, user, database string, c connection, sql string) {
	fmt.Fprintf(w, `%s,"%s","%s",%d,"10.0.0.7:50432",%x.%x,%d,"idle",%s,3/%d,0,LOG,00000,"statement: %s",,,,,,,,,"%s-api","client backend",,0`+"\n",
		at.Format("2006-01-02 15:04:05.000 MST"), user, database, c.pid, c.since.Unix(), c.pid, c.lines, c.since.Format("2006-01-02 15:04:05 MST"), c.lines, sql, user)
}
