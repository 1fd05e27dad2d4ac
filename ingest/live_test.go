package ingest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lineage"
)

// counter gives the executions from its position up to its end, and commits after every tenth.
type counter struct {
	source.Live
	end  int
	stop func() error
}

func (c counter) Pull(_ context.Context, position string, sink source.LiveSink) error {
	next, _ := strconv.Atoi(position)
	for ; next < c.end; next++ {
		err := sink.Add(&lineage.Execution{Warehouse: "postgres://db", ID: strconv.Itoa(next), At: time.Unix(int64(next), 0), SQL: "select 1"})
		if err == nil && next%10 == 9 {
			err = sink.Commit(strconv.Itoa(next + 1))
		}
		if err != nil {
			return err
		}
	}
	return c.stop()
}

func TestPullKeepsPositionsAndFailuresApart(t *testing.T) {
	f := newFixture(t)
	feed := func(name string, end int, stop func() error) Feed {
		return Feed{Name: name, Kind: "test", Open: func() (source.Live, error) { return counter{end: end, stop: stop}, nil }}
	}
	pull := func(feeds ...Feed) *Report {
		report, err := f.Pull(t.Context(), slog.New(slog.DiscardHandler), feeds...)
		if err != nil {
			t.Fatal(err)
		}
		return report
	}
	report := pull(feed("a", 25, func() error { panic("oops") }), feed("b", 0, func() error { return errors.New("no route") }))
	if a, b := report.Sources[0], report.Sources[1]; a.Stored != 25 || !strings.Contains(a.Error, "oops") || b.Error != "no route" {
		t.Errorf("got %+v and %+v", a, b)
	}
	wantCounts(t, pull(feed("a", 40, func() error { return nil })), Counts{Read: 20, Stored: 15, Duplicate: 5}, 20)
	sources, err := f.Sources(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if a := sources[0]; a.Position != "40" || a.Health.Stored != 40 || a.Health.LastError != "" || a.Health.Newest.Unix() != 39 {
		t.Errorf("got %+v", a)
	}
	if b := sources[1].Health; b.LastError != "no route" || !b.LastSuccess.IsZero() {
		t.Errorf("got %+v", b)
	}
}

func TestEventsShareCommits(t *testing.T) {
	const senders, each = 32, 10
	f := newFixture(t)
	events := f.NewEvents("openlineage")
	var sending sync.WaitGroup
	for sender := range senders {
		sending.Go(func() {
			for i := range each {
				before := f.Store.Revision()
				event := &lineage.Declaration{Source: "test", At: time.Unix(1, 0), Content: lineage.Content{Listed: fmt.Sprint(sender, i)}}
				if err := events.Store(t.Context(), [][]lineage.Fact{{event}}, nil); err != nil || f.Store.Revision() == before {
					t.Errorf("acknowledged with no commit, or failed: %v", err)
				}
			}
		})
	}
	sending.Wait()
	if err := errors.Join(events.Store(t.Context(), nil, []error{errors.New("no job")}), events.Note(t.Context())); err != nil {
		t.Fatal(err)
	}
	sources, err := f.Sources(t.Context())
	if err != nil || sources[0].Health.Stored != senders*each || sources[0].Health.Rejected != 1 {
		t.Errorf("got %+v, %v", sources, err)
	}
	if commits := f.Store.Revision(); commits >= senders*each {
		t.Errorf("%d commits for %d events", commits, senders*each)
	}
}

func TestAnEventFromTheFutureHidesNoLag(t *testing.T) {
	f := newFixture(t)
	events := f.NewEvents("openlineage")
	for _, at := range []time.Time{time.Unix(1, 0), time.Now().AddDate(36, 0, 0)} {
		event := &lineage.Declaration{Source: "test", At: at, Content: lineage.Content{Listed: "all"}}
		if err := errors.Join(events.Store(t.Context(), [][]lineage.Fact{{event}}, nil), events.Note(t.Context())); err != nil {
			t.Fatal(err)
		}
	}
	if sources, err := f.Sources(t.Context()); err != nil || sources[0].Health.Newest.Unix() != 1 {
		t.Errorf("got %+v, %v", sources, err)
	}
}
