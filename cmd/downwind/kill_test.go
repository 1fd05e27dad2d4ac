//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/downwind-data/downwind/internal/store"
	"github.com/downwind-data/downwind/internal/testkit/storetest"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

// Each test here kills the program at moments that a seed chooses, counted from something that the program does.

const faultNamespace = "postgres://db:5432"

func pause(random *rand.Rand, most time.Duration) {
	time.Sleep(time.Duration(random.Int64N(int64(most))))
}

// numberedEvent is a run of a job of its own, so that the loss of any one shows in the answers.
func numberedEvent(n int) string {
	return fmt.Sprintf(`{"eventType": "COMPLETE", "eventTime": "2026-03-02T01:00:00Z", "run": {"runId": "run-%d"}, "job": {"namespace": "airflow", "name": "job_%d"},`+
		`"inputs": [{"namespace": %q, "name": "shop.public.orders"}]}`+"\n", n, n, faultNamespace)
}

func numberedLog(statements int) string {
	var log strings.Builder
	log.WriteString("query_id,start_time,user_name,database_name,schema_name,query_text\n")
	for n := range statements {
		at := time.Date(2026, 3, 1, 0, 0, n, 0, time.UTC).Format(time.RFC3339)
		fmt.Fprintf(&log, "q%d,%s,user_%d,shop,public,select column_%d from orders\n", n, at, n%7, n%11)
	}
	return log.String()
}

// answer names every job and reader, with how often each ran.
func (s *site) answer() string {
	s.t.Helper()
	return s.run("consumers", "shop.public.orders", "--since", "2026-03-01", "--until", "2026-04-01", "--format", "json")
}

func (s *site) mustAnswer(want string) {
	s.t.Helper()
	if diff := cmp.Diff(want, s.answer()); diff != "" {
		s.t.Fatalf("the answer differs (-undisturbed +got):\n%.3000s", diff)
	}
}

// mustHoldOnce reads the store's files as a kill left them.
func (s *site) mustHoldOnce(acknowledged []int) {
	s.t.Helper()
	dump, err := storetest.Dump(s.inStore(""))
	if err != nil {
		s.t.Fatal(err)
	}
	for _, n := range acknowledged {
		if stored := strings.Count(dump, fmt.Sprintf(`"run_id":"run-%d"`, n)); stored != 1 {
			s.t.Fatalf("event %d was acknowledged, and is stored %d times", n, stored)
		}
	}
}

// producers send numbered events, and send again those that were not acknowledged.
type producers struct {
	mutex        sync.Mutex
	made         int
	owed, stored []int
}

// send goes on until the server fails, or has all of the first so many events. after is called with each acknowledgement.
func (p *producers) send(server *process, total int, after func()) {
	var clients sync.WaitGroup
	defer clients.Wait()
	for range 4 {
		clients.Go(func() {
			for n, ok := p.next(total); ok && p.note(n, server.post(numberedEvent(n))); n, ok = p.next(total) {
				after()
			}
		})
	}
}

func (p *producers) next(total int) (n int, ok bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if len(p.owed) > 0 {
		n, p.owed = p.owed[0], p.owed[1:]
		return n, true
	} else if p.made >= total {
		return 0, false
	}
	p.made++
	return p.made, true
}

func (p *producers) note(n int, err error) bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if err != nil {
		p.owed = append(p.owed, n)
	} else {
		p.stored = append(p.stored, n)
	}
	return err == nil
}

// finish sends what is owed, and compares the answer with that of a store that got all the events in peace.
func (p *producers) finish(s *site) {
	s.t.Helper()
	server := s.serve()
	p.send(server, 0, func() {})
	var events strings.Builder
	for n := range p.made {
		events.WriteString(numberedEvent(n + 1))
	}
	undisturbed := newSite(s.t)
	undisturbed.run("ingest", undisturbed.write("events.jsonl", events.String()))
	server.kill()
	s.mustAnswer(undisturbed.answer())
	s.mustHoldOnce(p.stored)
}

func TestKilledWhileTakingEvents(t *testing.T) {
	t.Parallel()
	s, random, senders := newSite(t), rand.New(rand.NewPCG(1, 1)), &producers{}
	for range testenv.Rounds(2) {
		server := s.serve()
		var left atomic.Int64
		left.Store(1 + random.Int64N(30))
		senders.send(server, 1<<30, func() {
			if left.Add(-1) == 0 {
				pause(random, 10*time.Millisecond)
				server.kill()
			}
		})
		if left.Load() > 0 {
			t.Fatal("the server refused events before it was killed")
		}
		s.mustHoldOnce(senders.stored)
	}
	senders.finish(s)
}

// A server that is asked to stop writes its log to the main file, which nothing else here writes to.
func TestKilledInACheckpoint(t *testing.T) {
	t.Parallel()
	s, random, senders := newSite(t), rand.New(rand.NewPCG(2, 1)), &producers{}
	written := func() time.Time {
		info, err := os.Stat(s.inStore("downwind.duckdb"))
		if err != nil {
			t.Fatal(err)
		}
		return info.ModTime()
	}
	for hits, tries := 0, 0; hits < testenv.Rounds(1); tries++ {
		if tries > 10*testenv.Rounds(1) {
			t.Fatalf("only %d of %d kills came before the checkpoint's end", hits, tries)
		}
		server := s.serve()
		senders.send(server, senders.made+8, func() {})
		before := written()
		if err := server.Process.Signal(syscall.SIGTERM); err != nil {
			t.Fatal(err)
		}
		server.until(func() bool { return written() != before })
		pause(random, 8*time.Millisecond)
		server.kill()
		if written() != before && exists(s.inStore("downwind.duckdb.wal")) {
			hits++
		}
		s.mustHoldOnce(senders.stored)
	}
	senders.finish(s)
}

func TestKilledWhileIngestingAFile(t *testing.T) {
	t.Parallel()
	undisturbed, random := newSite(t), rand.New(rand.NewPCG(3, 1))
	ingest := []string{"ingest", "--namespace", faultNamespace, "--covers", "2026-03-01..2026-04-01", undisturbed.write("log.csv", numberedLog(store.RowGroup+10_000))}
	undisturbed.run(ingest...)
	want, commits := undisturbed.answer(), undisturbed.revision()
	if commits < 2 {
		t.Fatal("the file is too short to be cut off between commits")
	}
	for range testenv.Rounds(1) {
		s := newSite(t)
		making := s.start(ingest...)
		making.until(func() bool { return exists(s.inStore("downwind.duckdb.drafts")) })
		pause(random, 50*time.Millisecond)
		making.kill()

		storing, commit := s.start(ingest...), 1+random.IntN(commits-1)
		if !storing.until(func() bool { return s.revision() >= commit }) {
			t.Fatalf("it ended before its commit %d:\n%s", commit, &storing.stderr)
		}
		pause(random, 150*time.Millisecond)
		storing.kill()

		s.run(ingest...)
		s.mustAnswer(want)
	}
}

func TestKilledWhileReplacingTheFile(t *testing.T) {
	t.Parallel()
	s, random := newSite(t), rand.New(rand.NewPCG(4, 1))
	s.run("ingest", s.write("first.json", numberedEvent(1)))
	backedUp := s.answer()
	s.run("backup", "first.backup")
	for round := range testenv.Rounds(1) {
		s.run("ingest", s.write("next.json", numberedEvent(round+2)))
		newer := s.answer()
		interrupt := func(args ...string) {
			p := s.start(args...)
			p.until(func() bool { return exists(s.inStore("downwind.duckdb.drafts")) })
			pause(random, 300*time.Millisecond)
			p.kill()
		}
		interrupt("compact")
		s.mustAnswer(newer)

		name := filepath.Join(s.dir, fmt.Sprint(round, ".backup"))
		interrupt("backup", name)
		if exists(name) {
			s.run("restore", "--check", name)
		}

		interrupt("restore", "--replace", "first.backup")
		if got := s.answer(); got != newer && got != backedUp {
			t.Fatalf("the answer is neither the old store's nor the backup's:\n%s", got)
		}
	}
}

func TestKilledWhileForgetting(t *testing.T) {
	t.Parallel()
	s, random := newSite(t), rand.New(rand.NewPCG(5, 1))
	s.run("ingest", s.write("first.json", numberedEvent(1)))
	without, log := s.answer(), s.write("log.csv", numberedLog(2000))
	forget := []string{"forget", "--namespace", faultNamespace, "--yes"}
	s.run("ingest", "--namespace", faultNamespace, log)
	with, started := s.answer(), time.Now()
	s.run(forget...)
	took := time.Since(started)
	s.mustAnswer(without)
	for range testenv.Rounds(2) {
		s.run("ingest", "--namespace", faultNamespace, log)
		p := s.start(forget...)
		p.until(func() bool { return exists(s.inStore("downwind.duckdb.drafts")) })
		pause(random, took)
		p.kill()
		got := s.answer()
		if got != with && got != without {
			t.Fatalf("the answer has some of the evidence:\n%s", got)
		}
		if left := holding(t, s.inStore(""), "user_3"); (left == nil) != (got == without) {
			t.Fatalf("the answers forgot it: %v, and the store holds it in %.5q", got == without, left)
		}
		t.Log("forgotten:", got == without)
	}
	s.run(forget...)
	s.mustAnswer(without)
}
