package server

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/ingest/openlineage"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/trino"
	"github.com/downwind-data/downwind/internal/lineage"
)

const (
	// maxEvents bounds one request's body, and eventMemory those of all requests together.
	maxEvents   = 32 << 20
	eventMemory = 128 << 20
	maxBatch    = 50_000
)

// withEvents reads the body within the limits for events.
func (rt *routes) withEvents(next func(http.ResponseWriter, *http.Request, []byte) *Failure) handler {
	return func(w http.ResponseWriter, r *http.Request) *Failure {
		memory := &reservation{budget: rt.eventBytes}
		defer memory.release()
		body, failure := readBody(r, maxEvents, memory)
		if failure != nil {
			return failure
		}
		return next(w, r, body)
	}
}

// eventReader reads one event of a kind.
type eventReader struct {
	kind  string
	parse func(event []byte) ([]lineage.Fact, error)
}

var lineageEvents = eventReader{openlineage.Kind, func(event []byte) ([]lineage.Fact, error) {
	if isArray(event) {
		return nil, errors.New("an event is a JSON object: send an array of them to /api/v1/lineage/batch")
	}
	return openlineage.Parse(event)
}}

func (rt *routes) event(w http.ResponseWriter, r *http.Request, body []byte) *Failure {
	return rt.oneEvent(w, r, body, lineageEvents)
}

// queryEvent takes what Trino's HTTP event listener sends. An event has no lasting name for its cluster, so the address gives one.
func (rt *routes) queryEvent(w http.ResponseWriter, r *http.Request, body []byte) *Failure {
	request := rt.backend.Complete(ingest.Request{Namespace: r.URL.Query().Get("namespace")})
	return rt.oneEvent(w, r, body, eventReader{trino.Kind, func(event []byte) ([]lineage.Fact, error) {
		if !trino.Speaks(request.Dialect) {
			return nil, errors.New("name the cluster in the address, as in /api/v1/trino?namespace=trino://HOST:8080")
		}
		return trino.Parse(event, request.Namespace)
	}})
}

func (rt *routes) oneEvent(w http.ResponseWriter, r *http.Request, body []byte, reader eventReader) *Failure {
	facts, err := rt.parseEvent(body, reader)
	if err != nil {
		return cmp.Or(rt.store(r, reader.kind, nil, []error{err}), fail(statusOfBadJSON(err), "%v", err))
	}
	failure := rt.store(r, reader.kind, [][]lineage.Fact{facts}, nil)
	if failure == nil {
		w.WriteHeader(http.StatusCreated)
	}
	return failure
}

// parseEvent waits while others hold the room for decoding, which none does for long.
func (rt *routes) parseEvent(event []byte, reader eventReader) ([]lineage.Fact, error) {
	values, err := measureJSON(event, maxEventNesting)
	if err == nil {
		err = rt.eventValues.Acquire(context.Background(), int64(values))
	}
	if err != nil {
		return nil, err
	}
	defer rt.eventValues.Release(int64(values))
	facts, err := reader.parse(event)
	if err != nil {
		return nil, err
	}
	return facts, source.CheckTimes(facts...)
}

func isArray(body []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")) }

// store fails with 503, because every client tries again on that.
func (rt *routes) store(r *http.Request, kind string, events [][]lineage.Fact, rejected []error) *Failure {
	if err := rt.backend.StoreEvents(r.Context(), kind, events, rejected); err != nil {
		rt.log.Error("cannot store events", "error", err)
		return fail(http.StatusServiceUnavailable, "the store could not be written, so send this again: the server's log has the cause")
	}
	return nil
}

// batchResponse is as the OpenLineage standard defines it.
type batchResponse struct {
	Status  string `json:"status"`
	Summary struct {
		Received     int `json:"received"`
		Successful   int `json:"successful"`
		Failed       int `json:"failed"`
		Retriable    int `json:"retriable"`
		NonRetriable int `json:"non_retriable"`
	} `json:"summary"`
	FailedEvents []failedEvent `json:"failed_events"`
}

type failedEvent struct {
	Index     int    `json:"index"`
	Reason    string `json:"reason"`
	Retriable bool   `json:"retriable"`
}

func (rt *routes) eventBatch(w http.ResponseWriter, r *http.Request, body []byte) *Failure {
	if !isArray(body) || !json.Valid(body) {
		// Nesting can be too deep even to tell one event from the next.
		if _, err := measureJSON(body, maxEventNesting+1); errors.Is(err, errTooDeep) {
			return fail(http.StatusRequestEntityTooLarge, "%v", err)
		}
		return fail(http.StatusBadRequest, "the body must be a JSON array of events")
	}
	response := batchResponse{Status: "success", FailedEvents: []failedEvent{}}
	summary := &response.Summary
	var events [][]lineage.Fact
	var rejected []error
	for item := range jsonstream.Elements(bytes.TrimSpace(body)) {
		if summary.Received == maxBatch {
			return fail(http.StatusRequestEntityTooLarge, "a batch holds at most %d events", maxBatch)
		}
		if facts, err := rt.parseEvent(item, lineageEvents); err != nil {
			rejected = append(rejected, err)
			response.Status = "partial_success"
			response.FailedEvents = append(response.FailedEvents, failedEvent{Index: summary.Received, Reason: err.Error()})
		} else {
			events = append(events, facts)
		}
		summary.Received++
	}
	summary.Successful, summary.Failed, summary.NonRetriable = len(events), len(rejected), len(rejected)
	if failure := rt.store(r, lineageEvents.kind, events, rejected); failure != nil {
		return failure
	}
	return reply(w, http.StatusOK, response)
}
