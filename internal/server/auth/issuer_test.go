package auth

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/downwind-data/downwind/internal/testkit/authtest"
)

var (
	quiet    = slog.New(slog.DiscardHandler)
	everyone = Grant{Claims: map[string]string{"sub": "*"}, Scopes: []Scope{Read}}
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantRefused(t *testing.T, err error, why string) {
	t.Helper()
	if err == nil || errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), why) {
		t.Errorf("got %v, and want a refusal with %q", err, why)
	}
}

func trusting(t *testing.T, issuer *authtest.Issuer, grants ...Grant) *Authenticator {
	a, err := New(Settings{OIDC: &OIDC{Issuer: issuer.URL, Audiences: []string{authtest.Audience}, Grants: grants,
		SignIn: &Client{ID: authtest.ClientID, Secret: authtest.ClientSecret}}}, t.TempDir(), quiet)
	check(t, err)
	a.issuer.minInterval = 0
	return a
}

func TestClaims(t *testing.T) {
	var file struct {
		Grants []Grant
		Cases  []struct{ Claims, Gives, Refused string }
	}
	text, err := os.ReadFile("testdata/claims.yaml")
	check(t, errors.Join(err, yaml.Unmarshal(text, &file)))
	issuer := authtest.NewIssuer(t)
	a := trusting(t, issuer, file.Grants...)
	for _, c := range file.Cases {
		t.Run(c.Claims, func(t *testing.T) {
			var claims authtest.Claims
			decoder := json.NewDecoder(strings.NewReader(c.Claims))
			decoder.UseNumber()
			check(t, decoder.Decode(&claims))
			caller, err := a.Verify(t.Context(), issuer.Token(claims))
			if c.Refused != "" {
				wantRefused(t, err, c.Refused)
			} else if got := fmt.Sprint(caller.Name, " ", caller.Scopes); err != nil || got != c.Gives {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
	if calls := issuer.KeyRequests.Load(); calls != 1 {
		t.Errorf("the keys were fetched %d times", calls)
	}
}

func TestOnlyTheIssuersSignatureCounts(t *testing.T) {
	issuer, other := authtest.NewIssuer(t), authtest.NewIssuer(t)
	a := trusting(t, issuer, everyone)
	parts := strings.Split(issuer.Token(nil), ".")
	header := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	for _, token := range []string{
		other.Token(authtest.Claims{"iss": issuer.URL}),
		other.Token(nil),
		parts[0] + "." + strings.Split(issuer.Token(authtest.Claims{"sub": "someone-else"}), ".")[1] + "." + parts[2],
		header(`{"alg":"none"}`) + "." + parts[1] + ".",
		header(`{"alg":"HS256"}`) + "." + parts[1] + "." + parts[2],
		header(`{"alg":"ES256","jku":"`+other.URL+`/keys"}`) + "." + parts[1] + "." + parts[2],
		"..",
	} {
		_, err := a.Verify(t.Context(), token)
		wantRefused(t, err, "not a valid one")
	}
	if other.KeyRequests.Load() > 0 {
		t.Error("a token chose where its keys came from")
	}
}

func TestKeysRotateAndOutlastAnOutage(t *testing.T) {
	issuer := authtest.NewIssuer(t)
	issuer.Down.Store(true)
	a := trusting(t, issuer, everyone)
	verify := func(token string) error {
		_, err := a.Verify(t.Context(), token)
		return err
	}
	old := issuer.Token(nil)
	if err := verify(old); !errors.Is(err, ErrUnavailable) {
		t.Errorf("with the issuer down from the start: %v", err)
	}
	issuer.Down.Store(false)
	check(t, verify(old))

	issuer.Down.Store(true)
	issuer.Rotate()
	if err := verify(issuer.Token(nil)); !errors.Is(err, ErrUnavailable) {
		t.Errorf("with a new key that cannot be fetched: %v", err)
	}
	if up, _ := a.IssuerUp(); up {
		t.Error("the issuer passes for up")
	}
	check(t, verify(old))

	issuer.Down.Store(false)
	check(t, verify(issuer.Token(nil)))
	wantRefused(t, verify(old), "not a valid one")
}

func TestBadTokensDoNotFloodTheIssuer(t *testing.T) {
	issuer, other := authtest.NewIssuer(t), authtest.NewIssuer(t)
	a := trusting(t, issuer, everyone)
	a.issuer.minInterval = 50 * time.Millisecond
	token, started := other.Token(nil), time.Now()
	var senders sync.WaitGroup
	for range 50 {
		senders.Go(func() {
			for range 4 {
				_, err := a.Verify(t.Context(), token)
				wantRefused(t, err, "not a valid one")
			}
		})
	}
	senders.Wait()
	if calls, allowed := issuer.KeyRequests.Load(), 1+int64(time.Since(started)/a.issuer.minInterval); calls > allowed {
		t.Errorf("%d calls, where %d were allowed", calls, allowed)
	}
}

func TestSignOn(t *testing.T) {
	const page = "https://downwind.example/"
	issuer := authtest.NewIssuer(t)
	a := trusting(t, issuer, Grant{Claims: map[string]string{"email": "*@example.com"}, Scopes: []Scope{Read}})
	visit := func(person authtest.Claims) Return {
		issuer.SignsIn(person)
		attempt, err := a.StartSignOn(t.Context(), page)
		check(t, err)
		request, err := http.NewRequest(http.MethodGet, attempt.URL, nil)
		check(t, err)
		response, err := issuer.Client().Transport.RoundTrip(request)
		check(t, err)
		defer response.Body.Close()
		back, err := response.Location()
		check(t, err)
		return Return{Code: back.Query().Get("code"), Verifier: attempt.Verifier, RedirectURI: page}
	}
	ana := authtest.Claims{"email": "ana@example.com"}
	used := visit(ana)
	session, err := a.FinishSignOn(t.Context(), used)
	check(t, err)
	if caller, err := a.Resume(session.Secret); err != nil || caller.Name != "ana@example.com" {
		t.Errorf("resumed as %v, %v", caller, err)
	}

	elsewhere := visit(ana)
	elsewhere.Verifier = used.Verifier
	for _, c := range []struct {
		back Return
		why  string
	}{
		{used, "invalid_grant"},
		{elsewhere, "invalid_grant"},
		{visit(authtest.Claims{"email": "ana@example.com", "nonce": "other"}), "another browser"},
		{visit(authtest.Claims{"email": "ana@example.com", "aud": authtest.Audience}), "for the audience"},
		{visit(authtest.Claims{"email": "guest@other.example"}), "needs the scope read"},
	} {
		_, err := a.FinishSignOn(t.Context(), c.back)
		wantRefused(t, err, c.why)
		if strings.Contains(fmt.Sprint(err), authtest.ClientSecret) {
			t.Errorf("the secret is in %q", err)
		}
	}
}

func TestAPastedTokensSessionEndsWithIt(t *testing.T) {
	issuer := authtest.NewIssuer(t)
	expires := time.Now().Add(time.Minute).Truncate(time.Second)
	session, err := trusting(t, issuer, everyone).SignIn(t.Context(), issuer.Token(authtest.Claims{"exp": expires.Unix()}))
	if err != nil || !session.Expires.Equal(expires) {
		t.Errorf("it ends at %v, %v", session.Expires, err)
	}
}
