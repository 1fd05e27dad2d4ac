package pull

import (
	"context"
	"strings"
	"time"

	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/lineage"
)

const (
	// queryLatency and accessLatency are how long after a statement ends its rows may appear.
	queryLatency  = 45 * time.Minute
	accessLatency = 3 * time.Hour
	// settling adds Snowflake's default statement timeout: the histories are filtered by when a statement started.
	settling = 2*day + accessLatency
	// settleStep is the least span worth a query of its own.
	settleStep = 6 * time.Hour
	// sessionAge is how long before the backfill's start its sessions may have been opened.
	sessionAge = 7 * day
	// editionProbe is how long the access history must have been empty to count as absent.
	editionProbe = 30 * day

	noAccessHistory = "ACCESS_HISTORY is empty, as on Standard Edition, or may not be read: statements are analysed from their SQL alone"
	rowsRejected    = "some rows of the history could not be read"
)

// pullHistory reads what has settled once more, and then everything from the overlap up to now.
func (p *puller) pullHistory(ctx context.Context) error {
	at := &p.position
	if at.Days < p.settings.BackfillDays {
		at.Days, at.From = p.settings.BackfillDays, p.started.Add(-time.Duration(p.settings.BackfillDays)*day)
		at.Arrived, at.Settled = at.From, at.From
	}
	// After a long stop, what Snowflake no longer keeps must not pass for covered.
	kept := p.started.Add(-retentionDays * day)
	at.Arrived, at.Settled = latest(at.Arrived, kept), latest(at.Settled, kept)

	settled := earliest(p.started.Add(-settling), at.Arrived)
	if settled.Sub(at.Settled) >= settleStep {
		if err := p.pullSpan(ctx, at.Settled, settled); err != nil {
			return err
		}
	}
	return p.pullSpan(ctx, at.Arrived, p.started)
}

func (p *puller) pullSpan(ctx context.Context, from, to time.Time) error {
	for at := &p.position; from.Before(to); from = from.Add(p.settings.Slice) {
		slice := lineage.Span{From: from, To: earliest(from.Add(p.settings.Slice), to)}
		if err := p.pullSlice(ctx, slice); err != nil {
			return err
		}
		at.Arrived = latest(at.Arrived, earliest(slice.To, p.started.Add(-p.settings.Overlap)))
		if !slice.From.After(at.Settled) {
			at.Settled = latest(at.Settled, earliest(slice.To, p.started.Add(-settling)))
		}
		if err := p.commit(); err != nil {
			return err
		}
	}
	return nil
}

func (p *puller) pullSlice(ctx context.Context, slice lineage.Span) error {
	own := map[string]bool{}
	statements, err := p.read(ctx, queryHistory, slice, p.sink, func(row *table.Row) bool {
		// Anyone can set the tag, and a person may share the user.
		isOwn := row.Text("QUERY_TAG") == ownName && row.Text("USER_NAME") == p.account.user
		if isOwn {
			own[row.Text("QUERY_ID")] = true
		}
		return !isOwn
	})
	if err != nil {
		return err
	}
	accesses, err := p.read(ctx, accessHistory, slice, p.sink, func(row *table.Row) bool { return !own[row.Text("QUERY_ID")] })
	if err != nil {
		return err
	}
	opened := slice
	if slice.From.Equal(p.position.From) {
		opened.From = opened.From.Add(-sessionAge)
	}
	if _, err := p.read(ctx, sessions, opened, p.sink, nil); err != nil {
		return err
	}

	var caveats []string
	if !statements.whole || (accesses.rows > 0 && !accesses.whole) {
		caveats = append(caveats, rowsRejected)
	}
	if accesses.rows == 0 && statements.rows > len(own) {
		found, err := p.account.hasRows(ctx, accessHistory, lineage.Span{From: slice.To.Add(-editionProbe), To: slice.To})
		if err != nil && !hasCode(err, codeNotAuthorized) {
			return accessHistory.explain(err, p.settings)
		}
		if !found {
			p.warnOnce(noAccessHistory)
			caveats = append(caveats, noAccessHistory)
		}
	}
	return p.cover(slice, strings.Join(caveats, "; "))
}

// cover goes by the query history, which has every statement. An access row only adds to one.
func (p *puller) cover(slice lineage.Span, caveat string) error {
	if slice.To = earliest(slice.To, p.started.Add(-queryLatency)); !slice.From.Before(slice.To) {
		return nil
	}
	return p.sink.AddGroup(0, &lineage.Declaration{Source: sourceName, At: slice.To, Content: lineage.Content{
		Coverage: &lineage.Coverage{Warehouse: p.options.Namespace, Span: slice, Pulled: true, Caveat: caveat},
	}})
}

func earliest(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
