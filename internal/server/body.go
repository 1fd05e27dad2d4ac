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

// lease is one request's share of the bytes that all may hold at once.
type lease struct {
	budget *semaphore.Weighted
	held   int64
}

func (l *lease) grow(bytes int) bool {
	ok := l.budget.TryAcquire(int64(bytes))
	if ok {
		l.held += int64(bytes)
	}
	return ok
}

func (l *lease) release() { l.budget.Release(l.held) }

// readBody inflates and reads up to limit bytes. When it cannot, it answers the request.
func readBody(w http.ResponseWriter, r *http.Request, limit int, memory *lease) ([]byte, bool) {
	const firstSize = 16 << 10
	tooLarge := func() ([]byte, bool) {
		fail(w, http.StatusRequestEntityTooLarge, "the body is over the limit of %d MiB, once inflated", limit>>20)
		return nil, false
	}
	if r.ContentLength > int64(limit) {
		return tooLarge()
	}
	var content io.Reader = r.Body
	switch encoding := strings.ToLower(r.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
	case "gzip", "x-gzip":
		inflated, err := gzip.NewReader(r.Body)
		if err != nil {
			fail(w, http.StatusBadRequest, "the body is not gzip, as its Content-Encoding says: %v", err)
			return nil, false
		}
		content = inflated
	default:
		fail(w, http.StatusUnsupportedMediaType, "the Content-Encoding %q is not supported: use gzip or none", encoding)
		return nil, false
	}
	// Room is taken as bytes arrive, so that a stated length reserves nothing.
	var body []byte
	for {
		if len(body) == cap(body) {
			more := min(max(firstSize, len(body)), limit+1-len(body))
			if !memory.grow(more) {
				fail(w, http.StatusServiceUnavailable, "too many requests are in hand: send this again shortly")
				return nil, false
			}
			body = slices.Grow(body, more)[: len(body) : len(body)+more]
		}
		n, err := content.Read(body[len(body):cap(body)])
		body = body[:len(body)+n]
		switch {
		case len(body) > limit:
			return tooLarge()
		case errors.Is(err, io.EOF):
			return body, true
		case errors.Is(err, os.ErrDeadlineExceeded):
			fail(w, http.StatusRequestTimeout, "the body did not arrive within %s", bodyTime)
			return nil, false
		case err != nil:
			fail(w, http.StatusBadRequest, "the body could not be read to its end: %v", err)
			return nil, false
		}
	}
}

// withJSON reads the body within the limits, before the handler sees it.
func (rt *routes) withJSON(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		memory := &lease{budget: rt.requestBytes}
		defer memory.release()
		body, ok := readBody(w, r, maxRequest, memory)
		if !ok {
			return
		}
		values, err := measureJSON(body, maxNesting)
		if err != nil {
			fail(w, statusOfBadJSON(err), "%v", err)
		} else if !memory.grow(values * bytesPerValue) {
			fail(w, http.StatusServiceUnavailable, "too many requests are in hand: send this again shortly")
		} else {
			r.Body = io.NopCloser(bytes.NewReader(body))
			next(w, r)
		}
	}
}
