package web_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/downwind-data/downwind/internal/server"
	"github.com/downwind-data/downwind/internal/server/auth"
	"github.com/downwind-data/downwind/internal/testkit/authtest"
)

// guarded serves the same store to those with a token, under a path as a proxy would.
func (s *site) guarded(settings auth.Settings) (address string, tokens *auth.TokenFile) {
	dir := s.t.TempDir()
	authenticator, err := auth.New(settings, dir, quiet)
	check(s.t, err)
	running := httptest.NewServer(http.StripPrefix("/lineage", server.NewHandler(s.service, server.Settings{Auth: authenticator}, quiet)))
	s.t.Cleanup(running.Close)
	return running.URL + "/lineage", auth.TokensOf(dir)
}

func signInWithToken(b *tab, company *site) {
	var tokens *auth.TokenFile
	b.site, tokens = company.guarded(auth.Settings{Required: true})
	create := func(name string, scope auth.Scope) map[string]string {
		secret, token, err := auth.NewToken(name, []auth.Scope{scope}, time.Time{})
		check(b.t, errors.Join(err, tokens.Add(token)))
		return map[string]string{"token": secret}
	}
	b.expectRefusals()
	b.open(channel)
	b.sees("Sign in to Downwind")
	b.submit(map[string]string{"token": "downwind_WRONG"})
	b.sees("The token is not known here")
	b.look("sign-in")
	b.submit(create("airflow", auth.Ingest))
	b.sees("needs the scope read")

	b.submit(create("ana", auth.Read))
	b.sees("In use", "ana")
	b.reopen()
	b.click("button", "Deprecate")
	b.sees("takes the scope admin")
	b.look("signed-in")
	if kept := eval[string](b, `document.cookie + Object.keys(sessionStorage).filter((key) => !key.startsWith("downwind.scroll.")) + Object.keys(localStorage).filter((key) => key !== "downwind.theme")`); kept != "" {
		b.t.Errorf("a script can read %q", kept)
	}

	check(b.t, tokens.Revoke("ana"))
	eval[string](b, `location.hash = "#/sources"`)
	b.sees("Your sign-in has ended")
	b.submit(create("platform", auth.Admin))
	b.sees("snowflake://acme-prod")
	b.click("button", "Sign out platform")
	b.sees("Sign in to Downwind")
	b.reopen()
	b.sees("Sign in to Downwind")
}

func signInAtIssuer(b *tab, company *site) {
	issuer := authtest.NewIssuer(b.t)
	b.site, _ = company.guarded(auth.Settings{OIDC: &auth.OIDC{Issuer: issuer.URL,
		Grants: []auth.Grant{{Claims: map[string]string{"groups": "data"}, Scopes: []auth.Scope{auth.Admin}}},
		SignIn: &auth.Client{ID: authtest.ClientID, Secret: authtest.ClientSecret}}})
	b.expectRefusals()
	b.open("?code=planted&state=planted")
	b.sees("not started in this tab")

	b.open("#/column?name=marts.fct_orders.order_id")
	b.look("single-sign-on")
	b.leaveBy("single sign-on")
	b.sees("did not sign you in: access_denied")
	issuer.SignsIn(authtest.Claims{"email": "guest@example.com"})
	b.leaveBy("single sign-on")
	b.sees("needs the scope read")

	issuer.SignsIn(authtest.Claims{"email": "ana@example.com", "groups": []string{"data"}})
	b.leaveBy("single sign-on")
	b.sees("ORDER_ID", "ana@example.com")
	if search := eval[string](b, `location.search`); search != "" {
		b.t.Errorf("the address still has %s", search)
	}
	b.click("button", "Deprecate")
	b.submit(map[string]string{"owner": "Finance", "reason": "Signed in"})
	b.sees("Signed in")
	b.open("#/explorer?query={journal(first:1){nodes{author}}}")
	b.submit(map[string]string{})
	b.sees(`"author": "ana@example.com"`)
}
