package auth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/downwind-data/downwind/internal/lists"
)

const (
	sessionLife = 12 * time.Hour
	// sessionsEach keeps one caller from using up all of maxSessions.
	sessionsEach = 100
	maxSessions  = 50_000
)

var errNoSession = errors.New("the session has ended: sign in again")

type Session struct {
	Identity
	// Secret is set only when the session starts.
	Secret  string
	Expires time.Time
	// tokenHash is that of the token that it was started with, so that it ends with that token.
	tokenHash string
}

// sessions are kept by the hashes of their secrets, and only in memory.
type sessions struct {
	mutex  sync.Mutex
	byHash map[string]Session
}

// start refuses someone who could see nothing. Past sessionsEach, it ends the caller's oldest.
func (s *sessions) start(session Session) (Session, error) {
	if err := session.Need(Read); err != nil {
		return Session{}, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	held, oldest := 0, ""
	for key, other := range s.byHash {
		if time.Now().After(other.Expires) {
			delete(s.byHash, key)
		} else if other.Name == session.Name {
			held++
			if oldest == "" || other.Expires.Before(s.byHash[oldest].Expires) {
				oldest = key
			}
		}
	}
	if held >= sessionsEach {
		delete(s.byHash, oldest)
	}
	if len(s.byHash) >= maxSessions {
		return Session{}, fmt.Errorf("%w: too many people are signed in", ErrUnavailable)
	}
	secret := rand.Text()
	s.byHash = lists.Put(s.byHash, hash(secret), session)
	session.Secret = secret
	return session, nil
}

// SignIn starts a session for the holder of a bearer token.
func (a *Authenticator) SignIn(ctx context.Context, secret string) (session Session, err error) {
	session.Expires = time.Now().Add(sessionLife)
	if a.isIssued(secret) {
		caller, token, err := a.issuer.verify(ctx, secret, a.issuer.Audiences)
		if err != nil {
			return Session{}, err
		}
		session.Identity = caller
		if token.Expiry.Before(session.Expires) {
			session.Expires = token.Expiry
		}
	} else {
		session.tokenHash = hash(secret)
		if session.Identity, err = a.byHash(session.tokenHash); err != nil {
			return Session{}, err
		}
	}
	return a.sessions.start(session)
}

func (a *Authenticator) Resume(secret string) (Identity, error) {
	a.sessions.mutex.Lock()
	session, ok := a.sessions.byHash[hash(secret)]
	a.sessions.mutex.Unlock()
	switch {
	case !ok || time.Now().After(session.Expires):
		return Identity{}, errNoSession
	case session.tokenHash != "":
		return a.byHash(session.tokenHash)
	}
	return session.Identity, nil
}

func (a *Authenticator) SignOut(secret string) {
	a.sessions.mutex.Lock()
	defer a.sessions.mutex.Unlock()
	delete(a.sessions.byHash, hash(secret))
}
