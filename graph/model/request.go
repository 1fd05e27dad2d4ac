// Package model presents the answers of package impact as the types of the GraphQL schema.
package model

import (
	"context"
	"sync"
	"time"

	"github.com/downwind-data/downwind/impact"
)

// Snapshots gives the graphs that questions are asked of.
type Snapshots interface {
	// Snapshot gives the current graph.
	Snapshot(ctx context.Context) (*impact.Graph, error)
	// SnapshotAt gives the graph that a cursor pinned, if it is still kept.
	SnapshotAt(edition impact.Edition) (*impact.Graph, bool)
}

// Request is what the fields of one operation share: one snapshot, one clock, and each answer once.
type Request struct {
	snapshots    Snapshots
	now          time.Time
	current      func() (*impact.Graph, error)
	impacts      sync.Map
	acknowledged sync.Map
}

// NewRequest starts an operation. It takes its snapshot when a field first needs one.
func NewRequest(ctx context.Context, snapshots Snapshots, now time.Time) *Request {
	return &Request{snapshots: snapshots, now: now,
		current: sync.OnceValues(func() (*impact.Graph, error) { return snapshots.Snapshot(ctx) })}
}

// View gives the request's snapshot, with the default window.
func (r *Request) View() (View, error) {
	g, err := r.current()
	if err != nil {
		return View{}, err
	}
	return View{request: r, graph: g}.during(nil)
}

// View is a snapshot, and a window to ask about.
type View struct {
	request *Request
	graph   *impact.Graph
	window  impact.Window
}

// Window is the GraphQL input of that name.
type Window struct {
	Since *time.Time `json:"since"`
	Until *time.Time `json:"until"`
}

func (v View) during(window *Window) (View, error) {
	if window == nil {
		window = &Window{}
	}
	var err error
	if v.window, err = impact.NewWindow(window.Since, window.Until, v.request.now); err != nil {
		return v, badInput("%v", err)
	}
	return v, nil
}

// find looks up, in this view's snapshot, what another snapshot called id.
func (v View) find(id string) (impact.Place, error) {
	place, ok := v.graph.Find(id)
	if !ok {
		return place, errCursorExpired
	}
	return place, nil
}

func (v View) impact(ctx context.Context, id string) (*impact.Impact, error) {
	type question struct {
		View
		id string
	}
	answer, _ := v.request.impacts.LoadOrStore(question{v, id}, sync.OnceValues(func() (*impact.Impact, error) {
		place, err := v.find(id)
		if err != nil {
			return nil, err
		}
		answer, err := v.graph.SharedImpact(ctx, place, v.window)
		if err == nil {
			// The request keeps every consumer, however few it shows.
			charge(ctx, len(answer.Consumers))
		}
		return answer, err
	}))
	return answer.(func() (*impact.Impact, error))()
}

func (v View) acknowledgement(finding string) *impact.Acknowledgement {
	all, _ := v.request.acknowledged.LoadOrStore(v, sync.OnceValue(func() map[string]*impact.Acknowledgement {
		return v.graph.Acknowledgements(v.window.Now)
	}))
	return all.(func() map[string]*impact.Acknowledgement)()[finding]
}
