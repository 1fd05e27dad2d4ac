package server

import (
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/internal/server/auth"
)

// Strangers can call these routes, and each call can be one to the issuer.
const (
	maxSignIn      = 64 << 10
	maxSignIns     = 8
	waitingSignIns = 64
)

// sessionState tells the page whether to ask for a sign-in, and in which ways.
type sessionState struct {
	Required bool `json:"required"`
	OIDC     bool `json:"oidc"`
	// Caller is nil until there is a sign-in, or a proxy adds a token.
	Caller *auth.Identity `json:"caller"`
}

func (rt *routes) replySession(w http.ResponseWriter, caller *auth.Identity) *Failure {
	state := sessionState{Required: rt.Auth.Required(), OIDC: rt.Auth.HasSignOn()}
	if caller != nil {
		logged(w).caller = caller.Name
		state.Caller = &auth.Identity{Name: caller.Name, Scopes: append([]auth.Scope{}, caller.Scopes...)}
	}
	return reply(w, http.StatusOK, state)
}

func (rt *routes) session(w http.ResponseWriter, r *http.Request) *Failure {
	switch caller, err := rt.identify(r); {
	case errors.Is(err, auth.ErrUnavailable):
		return refuseCaller(w, err)
	case err != nil:
		return rt.replySession(w, nil)
	default:
		return rt.replySession(w, &caller)
	}
}

// signingIn decodes the body, and waits for a turn.
func signingIn[Body any](rt *routes, next func(http.ResponseWriter, *http.Request, Body) *Failure) handler {
	return func(w http.ResponseWriter, r *http.Request) *Failure {
		var body Body
		switch text, err := io.ReadAll(io.LimitReader(r.Body, maxSignIn+1)); {
		case len(text) > maxSignIn:
			return fail(http.StatusRequestEntityTooLarge, "the body is over the limit of %d KiB", maxSignIn>>10)
		case err != nil || json.Unmarshal(text, &body) != nil:
			return fail(http.StatusBadRequest, "the body is not a sign-in")
		case !rt.Auth.Required():
			return fail(http.StatusBadRequest, "this server asks nobody to sign in")
		}
		leave, err := rt.signIns.Enter(r.Context())
		if err != nil {
			return fail(http.StatusServiceUnavailable, "too many people are signing in: try again shortly")
		}
		defer leave()
		return next(w, r, body)
	}
}

type signInProof struct {
	Token string       `json:"token"`
	OIDC  *auth.Return `json:"oidc"`
}

func (rt *routes) signIn(w http.ResponseWriter, r *http.Request, proof signInProof) *Failure {
	var session auth.Session
	var err error
	if proof.OIDC != nil {
		session, err = rt.Auth.FinishSignOn(r.Context(), *proof.OIDC)
	} else {
		session, err = rt.Auth.SignIn(r.Context(), strings.TrimSpace(proof.Token))
	}
	if err != nil {
		return refuseCaller(w, err)
	}
	setCookie(w, r, session.Secret, int(time.Until(session.Expires)/time.Second)+1)
	return rt.replySession(w, &session.Identity)
}

func (rt *routes) startSignOn(w http.ResponseWriter, r *http.Request, page struct{ RedirectURI string }) *Failure {
	switch attempt, err := rt.Auth.StartSignOn(r.Context(), page.RedirectURI); {
	case errors.Is(err, auth.ErrUnavailable):
		return refuseCaller(w, err)
	case err != nil:
		return fail(http.StatusBadRequest, "%v", err)
	default:
		return reply(w, http.StatusOK, attempt)
	}
}

func (rt *routes) signOut(w http.ResponseWriter, r *http.Request) *Failure {
	if cookie, err := r.Cookie(cookieName(r)); err == nil && rt.Auth != nil {
		rt.Auth.SignOut(cookie.Value)
	}
	setCookie(w, r, "", -1)
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// cookieName has the port, since a browser gives two servers on one host the same cookies.
func cookieName(r *http.Request) string {
	if _, port, err := net.SplitHostPort(r.Host); err == nil && strings.Trim(port, "0123456789") == "" {
		return "downwind_session_" + port
	}
	return "downwind_session"
}

// setCookie names no path, so the browser takes the page's own, under whatever path a proxy serves it.
// Behind a proxy, only the origin tells that the browser speaks TLS.
func setCookie(w http.ResponseWriter, r *http.Request, secret string, seconds int) {
	http.SetCookie(w, &http.Cookie{Name: cookieName(r), Value: secret, MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://")})
}
