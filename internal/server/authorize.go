package server

import (
	"cmp"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/downwind-data/downwind/internal/server/auth"
)

var errNoToken = errors.New("this server needs a token: send the header Authorization: Bearer TOKEN")

// authorize runs before any of the body is read, so that a stranger's costs nothing.
func (rt *routes) authorize(w http.ResponseWriter, r *http.Request, to route) *Failure {
	if to.scope == anyone {
		return to.handler(w, r)
	}
	caller, err := rt.identify(r)
	if err == nil {
		logged(w).caller = caller.Name
		err = caller.Need(cmp.Or(to.scope, auth.Admin))
	}
	if err != nil {
		return refuseCaller(w, err)
	}
	allowForBody(w, r, bodyTime)
	return to.handler(w, r.WithContext(auth.With(r.Context(), caller)))
}

func (rt *routes) identify(r *http.Request) (auth.Identity, error) {
	if !rt.Auth.Required() {
		return auth.Owner, nil
	}
	// Another scheme is meant for a proxy in front.
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return rt.Auth.Verify(r.Context(), strings.TrimSpace(token))
	}
	if cookie, err := r.Cookie(cookieName(r)); err == nil {
		return rt.Auth.Resume(cookie.Value)
	}
	return auth.Identity{}, errNoToken
}

// refuseCaller has a producer try again when the fault is ours. After a 401 it would drop its event.
func refuseCaller(w http.ResponseWriter, err error) *Failure {
	status := http.StatusUnauthorized
	if errors.Is(err, auth.ErrUnavailable) {
		status = http.StatusServiceUnavailable
	} else if errors.Is(err, auth.ErrScope) {
		status = http.StatusForbidden
	}
	logged(w).refusal = err.Error()
	return fail(status, "%v", err)
}

// allowForBody says how much longer the body may take. Without a body, a deadline would end the request itself.
func allowForBody(w http.ResponseWriter, r *http.Request, limit time.Duration) {
	if r.ContentLength != 0 {
		// A connection that has no deadlines has no slow client either.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(limit))
	}
}
