package ingest

import (
	"context"
	"sync"
	"time"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lineage/status"
)

// gatherTime lets the senders that were just answered join the next commit, rather than wait it out.
const gatherTime = 6 * time.Millisecond

// Events stores the events of one kind that arrive as requests. A commit costs about the same
// whatever it holds, so those that arrive during one go into the next together.
type Events struct {
	pipeline *Pipeline
	kind     string

	mutex   sync.Mutex
	waiting []*delivery

	// committing is held by the caller that commits for all who wait, and guards the fields below.
	committing chan struct{}
	redactor   *redactor
	// senders is how many requests the last commit answered, and how many were waiting at its end.
	senders int
	// pending is what has happened since Note.
	pending *Outcome
}

type delivery struct {
	events   [][]lineage.Fact
	rejected []error
	done     chan error
}

func (p *Pipeline) NewEvents(kind string) *Events {
	return &Events{pipeline: p, kind: kind, committing: make(chan struct{}, 1), redactor: newRedactor(p)}
}

// Store returns once the events are durable. It also counts the events that could not be read.
func (e *Events) Store(ctx context.Context, events [][]lineage.Fact, rejected []error) error {
	d := &delivery{events: events, rejected: rejected, done: make(chan error, 1)}
	e.mutex.Lock()
	e.waiting = append(e.waiting, d)
	e.mutex.Unlock()
	select {
	case err := <-d.done:
		return err
	case e.committing <- struct{}{}:
	}
	defer func() { <-e.committing }()
	if len(d.done) == 0 {
		e.gather()
		e.mutex.Lock()
		deliveries := e.waiting
		e.waiting = nil
		e.mutex.Unlock()
		// The commit is for others too, so it outlasts this caller.
		err := catchPanic(func() error { return e.commit(context.WithoutCancel(ctx), deliveries) })
		e.senders = len(deliveries) + e.queued()
		for _, delivered := range deliveries {
			delivered.done <- err
		}
	}
	return <-d.done
}

// gather waits until the senders are back, or for gatherTime. A lone sender never waits.
func (e *Events) gather() {
	const looks = 6
	for i := 0; i < looks && e.queued() < e.senders; i++ {
		time.Sleep(gatherTime / looks)
	}
}

func (e *Events) queued() int {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return len(e.waiting)
}

func (e *Events) commit(ctx context.Context, deliveries []*delivery) error {
	if e.pending == nil {
		e.pending = &Outcome{Name: "request", Kind: e.kind}
	}
	w := &writer{redactor: e.redactor, batch: newBatch(nil), rejections: len(e.pending.Rejections)}
	sink := w.newSink(e.pending)
	for _, d := range deliveries {
		for _, cause := range d.rejected {
			sink.Reject(0, cause)
		}
		for _, facts := range d.events {
			if err := sink.put(sink.rejectInvalid(1, facts, source.CheckTimes)); err != nil {
				return err
			}
		}
	}
	if w.batch.rows() == 0 {
		return nil
	}
	fresh, err := e.pipeline.Store.Commit(ctx, &w.batch.Batch)
	if err != nil {
		e.pending.Error = err.Error()
		return err
	}
	e.pending.Error = ""
	w.batch.count(fresh)
	return nil
}

// Note adds the latest counts to the store's record of sources. It is a commit of its own, and so
// is left to be called from time to time.
func (e *Events) Note(ctx context.Context) error {
	e.committing <- struct{}{}
	defer func() { <-e.committing }()
	if e.pending == nil {
		return nil
	}
	err := e.pipeline.Store.UpdateHealth(ctx, eventsHealthPrefix+e.kind, func(health *status.Health) { updateHealth(health, e.pending) })
	if err == nil {
		e.pending = nil
	}
	return err
}
