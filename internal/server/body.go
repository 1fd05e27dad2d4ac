package server

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/sync/semaphore"
)

const (
	// maxRequest bounds a body that is neither an event nor an upload. A review carries the SQL of each changed model.
	maxRequest = 16 << 20
	// requestMemory bounds all such bodies together, with bytesPerValue for what each JSON value becomes.
	requestMemory = 192 << 20
	bytesPerValue = 128
)

// reservation is one request's share of the bytes that all may hold at once.
type reservation struct {
	budget *semaphore.Weighted
	held   int64
}

func (l *reservation) grow(bytes int) bool {
	ok := l.budget.TryAcquire(int64(bytes))
	if ok {
		l.held += int64(bytes)
	}
	return ok
}

func (l *reservation) release() { l.budget.Release(l.held) }

var noRoom = fail(http.StatusServiceUnavailable, "too many requests are in hand: send this again shortly")

func overLimit(limit int) *Failure {
	return fail(http.StatusRequestEntityTooLarge, "the body is over the limit of %d MiB, once inflated", limit>>20)
}

// readBody inflates and reads up to limit bytes.
func readBody(r *http.Request, limit int, memory *reservation) ([]byte, *Failure) {
	if r.ContentLength > int64(limit) {
		return nil, overLimit(limit)
	}
	var content io.Reader = r.Body
	switch encoding := strings.ToLower(r.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
	case "gzip", "x-gzip":
		inflated, err := gzip.NewReader(r.Body)
		if err != nil {
			return nil, fail(http.StatusBadRequest, "the body is not gzip, as its Content-Encoding says: %v", err)
		}
		content = inflated
	default:
		return nil, fail(http.StatusUnsupportedMediaType, "the Content-Encoding %q is not supported: use gzip or none", encoding)
	}
	// Room is taken as bytes arrive, so that a stated length reserves nothing.
	var body []byte
	firstSize := 16 << 10
	if r.ContentLength > 0 {
		firstSize = min(firstSize, int(r.ContentLength)+1)
	}
	for {
		if len(body) == cap(body) {
			more := min(max(firstSize, len(body)), limit+1-len(body))
			if !memory.grow(more) {
				return nil, noRoom
			}
			body = slices.Grow(body, more)[: len(body) : len(body)+more]
		}
		n, err := content.Read(body[len(body):cap(body)])
		body = body[:len(body)+n]
		switch {
		case len(body) > limit:
			return nil, overLimit(limit)
		case errors.Is(err, io.EOF):
			return body, nil
		case errors.Is(err, os.ErrDeadlineExceeded):
			return nil, fail(http.StatusRequestTimeout, "the body did not arrive within %s", bodyTime)
		case err != nil:
			return nil, fail(http.StatusBadRequest, "the body could not be read to its end: %v", err)
		}
	}
}

// withJSON reads the body within the limits, before the handler sees it.
func (rt *routes) withJSON(next handler) handler {
	return func(w http.ResponseWriter, r *http.Request) *Failure {
		memory := &reservation{budget: rt.requestBytes}
		defer memory.release()
		body, failure := readBody(r, maxRequest, memory)
		if failure != nil {
			return failure
		}
		if values, err := measureJSON(body, maxNesting); err != nil {
			return fail(statusOfBadJSON(err), "%v", err)
		} else if !memory.grow(values * bytesPerValue) {
			return noRoom
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		return next(w, r)
	}
}
