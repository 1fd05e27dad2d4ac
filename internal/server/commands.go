package server

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/graph/model"
	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/internal/server/auth"
	"github.com/downwind-data/downwind/internal/service"
)

const (
	maxUploads     = 2
	waitingUploads = 64
	uploadTimeout  = 24 * time.Hour
	maxManifest    = 64 << 20
	// uploadIdle is how long an upload may send nothing. Its input can be a slow export in a pipe.
	uploadIdle = 15 * time.Minute
)

// Manifest is the first part of an upload. One part follows for each input that is wanted, in order.
type Manifest struct {
	Request ingest.Request `json:"request"`
	Inputs  []ingest.Input `json:"inputs"`
}

func (rt *routes) defaults(w http.ResponseWriter, r *http.Request) *Failure {
	var request ingest.Request
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return fail(http.StatusBadRequest, "the body is not an ingest request: %v", err)
	}
	return reply(w, http.StatusOK, rt.backend.Complete(request))
}

func (rt *routes) files(w http.ResponseWriter, r *http.Request) *Failure {
	// Each upload holds batches in memory, so the others wait their turn.
	leave, err := rt.uploads.Enter(r.Context())
	if err != nil {
		return fail(http.StatusServiceUnavailable, "too many uploads are waiting: send this again later")
	}
	defer leave()
	r.Body = idleLimited{r.Body, http.NewResponseController(w)}
	var manifest Manifest
	parts, err := r.MultipartReader()
	if err == nil {
		manifest, err = readManifest(parts)
	}
	if err != nil {
		return fail(statusOfBadJSON(err), "the upload's manifest cannot be read: %v", err)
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
	return rt.replyReport(w, report, err)
}

func readManifest(parts *multipart.Reader) (manifest Manifest, err error) {
	first, err := parts.NextRawPart()
	if err != nil {
		return manifest, err
	}
	text, err := io.ReadAll(io.LimitReader(first, maxManifest+1))
	if err != nil {
		return manifest, err
	}
	if _, err := measureJSON(text, maxNesting); len(text) > maxManifest || errors.Is(err, errTooLarge) {
		return manifest, fmt.Errorf("%w: ingest fewer files at a time", errTooLarge)
	} else if err != nil {
		return manifest, err
	}
	return manifest, json.Unmarshal(text, &manifest)
}

// idleLimited fails a read that gets nothing for too long.
type idleLimited struct {
	io.ReadCloser
	control *http.ResponseController
}

func (l idleLimited) Read(p []byte) (int, error) {
	_ = l.control.SetReadDeadline(time.Now().Add(uploadIdle))
	n, err := l.ReadCloser.Read(p)
	// Past the body's end, a deadline would cancel the work on it.
	if errors.Is(err, io.EOF) {
		_ = l.control.SetReadDeadline(time.Time{})
	}
	return n, err
}

func (rt *routes) pull(w http.ResponseWriter, r *http.Request) *Failure {
	report, err := rt.backend.Pull(r.Context())
	return rt.replyReport(w, report, err)
}

func (rt *routes) check(w http.ResponseWriter, r *http.Request) *Failure {
	return reply(w, http.StatusOK, rt.backend.Check(r.Context()))
}

func (rt *routes) replyReport(w http.ResponseWriter, report *ingest.Report, err error) *Failure {
	switch {
	case err == nil:
		rt.log.Info("ingested", "stored", report.Stored, "duplicate", report.Duplicate, "skipped", report.Skipped, "rejected", report.Rejected)
		return reply(w, http.StatusOK, report)
	case report == nil:
		return fail(http.StatusBadRequest, "%v", err)
	}
	rt.log.Error("ingest stopped", "error", err)
	return &Failure{err.Error(), model.CodeInternal, report, http.StatusInternalServerError}
}

func (rt *routes) backup(w http.ResponseWriter, r *http.Request) *Failure {
	// A failure before the first byte replaces this header.
	w.Header().Set("Content-Type", "application/zstd")
	err := rt.backend.Backup(r.Context(), w)
	if err == nil {
		rt.log.Info("sent a backup", "bytes", logged(w).bytes)
		return nil
	}
	rt.log.Error("backup failed", "error", err)
	if logged(w).status != 0 {
		// The status has gone, so only a broken connection can say that this is not all.
		panic(http.ErrAbortHandler)
	}
	return fail(http.StatusInternalServerError, "%v", err)
}

func (rt *routes) forget(w http.ResponseWriter, r *http.Request) *Failure {
	var request service.ForgetRequest
	decoder := json.NewDecoder(r.Body)
	// A misspelled filter would delete more than was meant.
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&request); err != nil {
		return fail(http.StatusBadRequest, "the body is not a request to forget: %v", err)
	}
	if err := request.Check(); err != nil {
		return fail(http.StatusBadRequest, "%v", err)
	}
	request.Author = cmp.Or(auth.Caller(r.Context()).Name, request.Author)
	forgotten, err := rt.backend.Forget(r.Context(), request)
	switch {
	case errors.Is(err, service.ErrIngestInHand):
		return fail(http.StatusConflict, "%v", err)
	case err != nil:
		rt.log.Error("forget failed", "error", err)
		return fail(http.StatusInternalServerError, "%v", err)
	case forgotten.Done:
		rt.log.Info("forgot evidence", "namespace", forgotten.Namespace)
	}
	return reply(w, http.StatusOK, forgotten)
}
