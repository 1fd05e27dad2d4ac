// Package authtest runs an OIDC issuer on loopback.
package authtest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"github.com/go-jose/go-jose/v4"
	"golang.org/x/oauth2"

	"github.com/downwind-data/downwind/internal/testkit/loopback"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

// The audience of its tokens, and the one client that it knows.
const (
	Audience     = "downwind"
	ClientID     = "downwind-page"
	ClientSecret = "private-client-secret"
)

// Claims are those of a token. A nil value leaves out one that Token would add.
type Claims map[string]any

// Issuer signs in whoever asks, as the person last given to SignsIn.
type Issuer struct {
	*loopback.Server
	// Down has it answer 503 to everything.
	Down        atomic.Bool
	KeyRequests atomic.Int64

	t      testing.TB
	key    *ecdsa.PrivateKey
	person Claims
	codes  map[string]visit
}

type visit struct {
	url.Values
	person Claims
}

func NewIssuer(t testing.TB) *Issuer {
	i := &Issuer{t: t, codes: map[string]visit{}}
	mux := http.NewServeMux()
	mux.Handle("GET /.well-known/openid-configuration", loopback.JSON(func(*http.Request) (int, any) {
		return http.StatusOK, Claims{"issuer": i.URL, "jwks_uri": i.URL + "/keys", "authorization_endpoint": i.URL + "/authorize", "token_endpoint": i.URL + "/token"}
	}))
	mux.Handle("GET /keys", loopback.JSON(i.keys))
	mux.HandleFunc("GET /authorize", i.authorize)
	mux.Handle("POST /token", loopback.JSON(i.exchange))
	i.Server = loopback.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if i.Down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	i.Rotate()
	return i
}

// Rotate withdraws its key for a new one.
func (i *Issuer) Rotate() {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testenv.Check(i.t, err)
	i.Locked(func() { i.key = key })
}

// SignsIn says who the next person at the browser is. With nil, it turns them away.
func (i *Issuer) SignsIn(person Claims) { i.Locked(func() { i.person = person }) }

// Token is good for an hour, unless the claims say otherwise.
func (i *Issuer) Token(claims Claims) (token string) {
	i.Locked(func() { token = i.sign(claims) })
	return token
}

func (i *Issuer) sign(claims Claims) string {
	all := Claims{"iss": i.URL, "aud": Audience, "sub": "subject-1", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(all, claims)
	maps.DeleteFunc(all, func(_ string, value any) bool { return value == nil })
	text, err := json.Marshal(all)
	if err != nil {
		i.t.Error(err)
	}
	return oidctest.SignIDToken(i.key, "key", oidc.ES256, string(text))
}

func (i *Issuer) keys(*http.Request) (int, any) {
	i.KeyRequests.Add(1)
	return http.StatusOK, Claims{"keys": []any{Claims{"kty": "of-the-future"}, jose.JSONWebKey{Key: i.key.Public(), KeyID: "key", Use: "sig"}}}
}

func (i *Issuer) authorize(w http.ResponseWriter, r *http.Request) {
	asked := r.URL.Query()
	answer := url.Values{"state": {asked.Get("state")}}
	if i.person == nil || asked.Get("client_id") != ClientID || asked.Get("code_challenge_method") != "S256" {
		answer.Set("error", "access_denied")
	} else {
		answer.Set("code", rand.Text())
		i.codes[answer.Get("code")] = visit{asked, i.person}
	}
	http.Redirect(w, r, asked.Get("redirect_uri")+"?"+answer.Encode(), http.StatusFound)
}

func (i *Issuer) exchange(r *http.Request) (int, any) {
	asked := i.codes[r.FormValue("code")]
	delete(i.codes, r.FormValue("code"))
	if id, secret, _ := r.BasicAuth(); id != ClientID || secret != ClientSecret || asked.Get("redirect_uri") != r.FormValue("redirect_uri") ||
		asked.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) {
		return http.StatusBadRequest, Claims{"error": "invalid_grant", "error_description": "sent " + secret + r.FormValue("client_secret")}
	}
	claims := Claims{"aud": ClientID, "nonce": asked.Get("nonce")}
	maps.Copy(claims, asked.person)
	return http.StatusOK, Claims{"access_token": "opaque", "token_type": "Bearer", "id_token": i.sign(claims)}
}
