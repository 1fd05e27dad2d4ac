package server

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/sync/semaphore"
)

// lease is one request's share of the bytes that all may hold at once. A nil one is unlimited.
type lease struct {
	budget *semaphore.Weighted
	held   int64
}

func (l *lease) grow(bytes int) bool {
	if l == nil {
		return true
	}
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
				fail(w, http.StatusServiceUnavailable, "too many events are waiting: send this again shortly")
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
		case err != nil:
			fail(w, http.StatusBadRequest, "the body could not be read to its end: %v", err)
			return nil, false
		}
	}
}
