package server

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/downwind-data/downwind/ingest"
)

const (
	maxUploads  = 2
	maxManifest = 128 << 20
	// uploadIdle is how long an upload may send nothing. Its input can be a slow export in a pipe.
	uploadIdle = 15 * time.Minute
)

// Manifest is the first part of an upload. One part follows for each input that is wanted, in order.
type Manifest struct {
	Request ingest.Request `json:"request"`
	Inputs  []ingest.Input `json:"inputs"`
}

func (rt *routes) defaults(w http.ResponseWriter, r *http.Request) {
	var request ingest.Request
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		fail(w, http.StatusBadRequest, "the body is not an ingest request: %v", err)
		return
	}
	reply(w, http.StatusOK, rt.backend.Complete(request))
}

func (rt *routes) files(w http.ResponseWriter, r *http.Request) {
	control := unhurried(w)
	// Each upload holds batches in memory, so the others wait their turn.
	select {
	case rt.uploads <- struct{}{}:
		defer func() { <-rt.uploads }()
	case <-r.Context().Done():
		return
	}
	r.Body = idleLimited{r.Body, control}
	parts, err := r.MultipartReader()
	var first io.Reader
	if err == nil {
		first, err = parts.NextRawPart()
	}
	var manifest Manifest
	if err == nil {
		err = json.NewDecoder(io.LimitReader(first, maxManifest)).Decode(&manifest)
	}
	if err != nil {
		fail(w, http.StatusBadRequest, "the upload does not start with a manifest: %v", err)
		return
	}
	for i := range manifest.Inputs {
		manifest.Inputs[i].Open = func() (io.ReadCloser, error) {
			part, err := parts.NextRawPart()
			if err != nil {
				return nil, errors.New("the upload ended before this file")
			}
			return part, nil
		}
	}
	report, err := rt.backend.Files(r.Context(), manifest.Inputs, manifest.Request)
	rt.replyReport(w, report, err)
}

// unhurried lifts the server's timeouts, for work that takes as long as its input is large.
func unhurried(w http.ResponseWriter) *http.ResponseController {
	control := http.NewResponseController(w)
	// A connection that has no deadlines has none to lift.
	_ = control.SetReadDeadline(time.Time{})
	_ = control.SetWriteDeadline(time.Time{})
	return control
}

// idleLimited fails a read that gets nothing for too long.
type idleLimited struct {
	io.ReadCloser
	control *http.ResponseController
}

func (l idleLimited) Read(p []byte) (int, error) {
	_ = l.control.SetReadDeadline(time.Now().Add(uploadIdle))
	defer func() { _ = l.control.SetReadDeadline(time.Time{}) }()
	return l.ReadCloser.Read(p)
}

func (rt *routes) pull(w http.ResponseWriter, r *http.Request) {
	unhurried(w)
	report, err := rt.backend.Pull(r.Context())
	rt.replyReport(w, report, err)
}

func (rt *routes) check(w http.ResponseWriter, r *http.Request) {
	unhurried(w)
	reply(w, http.StatusOK, rt.backend.Check(r.Context()))
}

func (rt *routes) replyReport(w http.ResponseWriter, report *ingest.Report, err error) {
	switch {
	case err == nil:
		rt.log.Info("ingested", "stored", report.Stored, "duplicate", report.Duplicate, "skipped", report.Skipped, "rejected", report.Rejected)
		reply(w, http.StatusOK, report)
	case report == nil:
		fail(w, http.StatusBadRequest, "%v", err)
	default:
		rt.log.Error("ingest stopped", "error", err)
		reply(w, http.StatusInternalServerError, Failure{Error: err.Error(), Report: report})
	}
}
