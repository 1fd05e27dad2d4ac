package puller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

const (
	// settleStep is the least span worth a query of its own.
	settleStep = 6 * time.Hour
	// absence is how long a history must have been empty to count as absent.
	absence = 30 * Day

	rowsRejected = "some rows of the history could not be read"
)

// Slice is the part of a history that one query reads.
type Slice struct {
	lineage.Span
	// First is set at the start of the backfill.
	First bool
	// RollUp is set when repeated reads are to be counted. The span then starts on the hour.
	RollUp bool
}

// plan brings the position in line with the settings and the clock.
func (p *pull) plan() {
	at := &p.position
	if isOn := len(at.Switches)%2 == 1; p.RollUp != isOn {
		// An hour that has been read one way is never read the other, which would count its reads twice.
		next := p.started.Truncate(time.Hour).Add(time.Hour)
		if at.Days == 0 {
			next = lineage.AllTime.From
		}
		at.Switches = append(at.Switches, next)
	}
	if at.Days < p.BackfillDays {
		at.Days, at.From = p.BackfillDays, p.started.Add(-time.Duration(p.BackfillDays)*Day)
		at.Arrived, at.Settled = at.From, at.From
	}
	// After a long stop, what the warehouse no longer keeps must not pass for covered.
	at.Arrived, at.Settled = latest(at.Arrived, p.oldestKept()), latest(at.Settled, p.oldestKept())
}

func (p *pull) oldestKept() time.Time { return p.started.Add(-time.Duration(p.KeptDays) * Day) }

// pullHistory reads what has settled once more, and then everything from the overlap up to now.
func (p *pull) pullHistory(ctx context.Context) error {
	if len(p.Histories) == 0 {
		return nil
	}
	at := &p.position
	settled := earliest(p.started.Add(-p.Settling), at.Arrived)
	if p.Settling > 0 && settled.Sub(at.Settled) >= settleStep {
		if err := p.pullSpan(ctx, at.Settled, settled); err != nil {
			return err
		}
	}
	// A statement that began before the overlap is listed, or gets its outcome, only once it ends.
	began := lineage.Span{From: latest(at.From, at.Arrived.Add(-p.LongestRun)), To: at.Arrived}
	for _, h := range p.Histories {
		if h.Late == nil || !began.From.Before(began.To) {
			continue
		}
		if _, err := p.readHistory(ctx, h, began, h.Late(began)); err != nil {
			return err
		}
	}
	return p.pullSpan(ctx, at.Arrived, p.started)
}

func (p *pull) pullSpan(ctx context.Context, from, to time.Time) error {
	for at := &p.position; ; {
		slice := p.nextSlice(from, to)
		if !from.Before(slice.To) {
			return nil
		}
		if err := p.pullSlice(ctx, slice); err != nil {
			return err
		}
		at.Arrived = latest(at.Arrived, earliest(slice.To, p.started.Add(-p.Overlap)))
		if !slice.From.After(at.Settled) {
			at.Settled = latest(at.Settled, earliest(slice.To, p.started.Add(-p.Settling), at.Arrived))
		}
		if err := source.CommitPosition(p.sink, p.position); err != nil {
			return err
		}
		from = slice.To
	}
}

func (p *pull) nextSlice(from, to time.Time) Slice {
	slice := Slice{First: from.Equal(p.position.From)}
	for _, at := range p.position.Switches {
		if at.After(from) {
			to = earliest(to, at)
			break
		}
		slice.RollUp = !slice.RollUp
	}
	slice.From, slice.To = from, earliest(from.Add(p.Slice), to)
	if slice.RollUp {
		// A read that came in after its hour was counted could displace the one that carries the count.
		slice.From = from.Truncate(time.Hour)
		slice.To = earliest(slice.From.Add(max(p.Slice.Truncate(time.Hour), time.Hour)), to, p.started.Add(-p.Latency-Quick))
	}
	return slice
}

func (p *pull) readHistory(ctx context.Context, h History, span lineage.Span, sql string) (result, error) {
	p.sink.Reading(h.Name + span.From.Format(" 2006-01-02 15:04"))
	read, err := p.read(ctx, h.Table, sql, p.sink)
	if h.Optional && errors.Is(err, ErrDenied) {
		p.warnOnce(source.Scrub(h.explain(err), p.Secrets...).Error())
		return result{}, nil
	}
	return read, h.explain(err)
}

func (p *pull) pullSlice(ctx context.Context, slice Slice) error {
	var caveats []string
	statements := 0
	for _, h := range p.Histories {
		read, err := p.readHistory(ctx, h, slice.Span, h.During(slice))
		if err != nil {
			return err
		}
		if read.rows > 0 && !read.whole {
			caveats = lists.AddNew(caveats, rowsRejected)
		}
		if h.Absent != "" && read.rows == 0 && statements > 0 {
			absent, err := p.isAbsent(ctx, h, slice.To)
			if err != nil && !errors.Is(err, ErrDenied) {
				return h.explain(err)
			}
			if absent || err != nil {
				p.warnOnce(h.Absent)
				caveats = append(caveats, h.Absent)
			}
		}
		statements += read.kept
	}
	return p.cover(slice.Span, strings.Join(caveats, "; "))
}

func (p *pull) isAbsent(ctx context.Context, h History, until time.Time) (bool, error) {
	found, err := p.hasRows(ctx, h.Table, h.During(Slice{Span: lineage.Span{From: until.Add(-absence), To: until}}))
	return !found && err == nil, err
}

// cover goes by the history of statements. A row of any other only adds to one.
func (p *pull) cover(span lineage.Span, caveat string) error {
	span.From, span.To = latest(span.From, p.Begins, p.oldestKept()), earliest(span.To, p.started.Add(-p.Latency))
	if !span.From.Before(span.To) || p.Covers == nil {
		return nil
	}
	var facts []lineage.Fact
	for _, coverage := range p.Covers {
		coverage.Span = span
		if coverage.Vouches() {
			coverage.Caveat = caveat
		}
		facts = append(facts, p.coverage(coverage))
	}
	for _, t := range slices.Concat(p.Datasets, p.Dependents) {
		if slices.Contains(p.position.Unread, t.Name) {
			text := fmt.Sprintf("%s could not be read in full, and it alone shows %s. Run `downwind status --check` for the cause and the grant.", t.Name, t.Shows)
			facts = append(facts, p.coverage(lineage.Coverage{Span: span, Hole: &lineage.Hole{Kind: lineage.HoleCaveat, Name: t.Name, Text: text}}))
		}
	}
	return p.sink.AddGroup(0, facts...)
}

func (p *pull) coverage(coverage lineage.Coverage) *lineage.Declaration {
	coverage.Warehouse = p.options.Namespace
	return &lineage.Declaration{Source: p.Kind, At: coverage.To, Content: lineage.Content{Coverage: &coverage}}
}

func earliest(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
