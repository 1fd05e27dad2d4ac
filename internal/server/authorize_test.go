package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/downwind-data/downwind/graph/generated"
	"github.com/downwind-data/downwind/internal/config/configfile"
	"github.com/downwind-data/downwind/internal/server/auth"
	"github.com/downwind-data/downwind/internal/service"
	"github.com/downwind-data/downwind/internal/testkit/authtest"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

// guarded is a server that needs tokens, on an empty store.
type guarded struct {
	http.Handler
	table  []route
	issuer *authtest.Issuer
	log    bytes.Buffer
	// tokens are by name, which for most is their scope.
	tokens map[string]string
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newGuarded(t *testing.T) *guarded {
	dir := t.TempDir()
	g := &guarded{issuer: authtest.NewIssuer(t), tokens: map[string]string{"wrong": "downwind_WRONG"}}
	for name, scopes := range map[string][]auth.Scope{"read": {auth.Read}, "ingest": {auth.Ingest}, "read+ingest": {auth.Read, auth.Ingest},
		"admin": {auth.Admin}, "expired": {auth.Admin}, "revoked": {auth.Admin}} {
		secret, token, err := auth.NewToken(name, scopes, map[string]time.Time{"expired": time.Now()}[name])
		check(t, errors.Join(err, auth.TokensOf(dir).Add(token)))
		g.tokens[name] = secret
	}
	check(t, auth.TokensOf(dir).Revoke("revoked"))
	g.tokens["oidc-none"], g.tokens["oidc-read"] = g.issuer.Token(nil), g.issuer.Token(authtest.Claims{"groups": "readers"})
	g.tokens["oidc-expired"] = g.issuer.Token(authtest.Claims{"groups": "readers", "exp": 1})
	authenticator, err := auth.New(auth.Settings{OIDC: &auth.OIDC{Issuer: g.issuer.URL, Audiences: []string{authtest.Audience},
		Grants: []auth.Grant{{Claims: map[string]string{"groups": "readers"}, Scopes: []auth.Scope{auth.Read}}}}}, dir, quiet)
	check(t, err)
	s, err := service.Open(t.Context(), dir, &configfile.File{}, quiet)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	access := Settings{Auth: authenticator}
	g.Handler = NewHandler(s, access, slog.New(slog.NewJSONHandler(&g.log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	g.table = newRoutes(s, access, quiet).table()
	return g
}

// as sends a request with a token, by its name.
func (g *guarded) as(name, route, body string, headers ...string) *httptest.ResponseRecorder {
	if name != "nobody" {
		headers = append(headers, "Authorization", "Bearer "+g.tokens[name])
	}
	return send(g, route, body, headers...)
}

func codeOf(response *httptest.ResponseRecorder) string {
	var body struct {
		Code   any
		Errors []struct{ Extensions struct{ Code string } }
	}
	_ = json.Unmarshal(response.Body.Bytes(), &body)
	if len(body.Errors) > 0 {
		return body.Errors[0].Extensions.Code
	}
	code, _ := body.Code.(string)
	return code
}

var strangers = []string{"nobody", "wrong", "expired", "revoked", "oidc-expired"}

// A new route changes the golden file, so that whom it lets in is seen and agreed to.
func TestEveryRouteWithEveryKindOfCaller(t *testing.T) {
	g := newGuarded(t)
	var matrix strings.Builder
	for _, r := range g.table {
		var admitted []string
		for _, name := range append(strangers, "oidc-none", "oidc-read", "read", "ingest", "admin") {
			body := fmt.Sprintf(`{"token": %q}`, g.tokens[name])
			got := g.as(name, r.pattern, body, "Content-Type", r.contentType)
			switch stranger := slices.Contains(strangers, name); {
			case got.Code == http.StatusUnauthorized && codeOf(got) == "UNAUTHENTICATED" && got.Header().Get("WWW-Authenticate") != "" && stranger:
			case got.Code == http.StatusForbidden && codeOf(got) == "FORBIDDEN" && !stranger:
			case got.Code == http.StatusUnauthorized || got.Code == http.StatusForbidden:
				t.Errorf("%s as %s: %d %s", r.pattern, name, got.Code, got.Body)
			default:
				admitted = append(admitted, name)
			}
		}
		fmt.Fprintf(&matrix, "%-30s %s\n", r.pattern, strings.Join(admitted, " "))
	}
	testenv.Golden(t, "testdata/admitted.golden", matrix.String())
}

func TestPagesElsewhereAreRefusedWhateverTheirToken(t *testing.T) {
	g := newGuarded(t)
	for _, r := range g.table {
		if r.pages == anyPage {
			if r.scope != anyone {
				t.Errorf("%s is open to any page, and so must need no scope", r.pattern)
			}
			continue
		}
		for _, headers := range [][]string{{"Origin", "https://elsewhere.example"}, {"Origin", "null"}, {"Sec-Fetch-Site", "same-site"}} {
			if got := g.as("admin", r.pattern, "{}", append(headers, "Content-Type", r.contentType)...); got.Code != http.StatusForbidden {
				t.Errorf("%s with %q gave %d", r.pattern, headers, got.Code)
			}
		}
		if got := g.as("admin", r.pattern, "{}", "Content-Type", "text/plain"); strings.HasPrefix(r.pattern, "POST") && got.Code != http.StatusUnsupportedMediaType {
			t.Errorf("%s as a form gave %d", r.pattern, got.Code)
		}
	}
}

// example gives a value of a type, with only what the type requires.
func example(schema *ast.Schema, of *ast.Type) string {
	if of.Elem != nil {
		return "[" + example(schema, of.Elem) + "]"
	}
	switch definition := schema.Types[of.NamedType]; definition.Kind {
	case ast.Enum:
		return definition.EnumValues[0].Name
	case ast.InputObject:
		var fields []string
		for _, field := range definition.Fields {
			if field.Type.NonNull {
				fields = append(fields, field.Name+": "+example(schema, field.Type))
			}
		}
		return "{" + strings.Join(fields, ", ") + "}"
	}
	return map[string]string{"String": `"x"`, "ID": `"x"`, "Int": "1", "Boolean": "true", "Time": `"2100-01-01T00:00:00Z"`}[of.NamedType]
}

func TestEveryMutationNeedsAdmin(t *testing.T) {
	g, schema := newGuarded(t), generated.NewExecutableSchema(generated.Config{}).Schema()
	if len(schema.Mutation.Fields) == 0 || schema.Subscription != nil {
		t.Fatal("the schema's operations are not those that this walks")
	}
	for _, mutation := range schema.Mutation.Fields {
		var arguments []string
		for _, argument := range mutation.Arguments {
			arguments = append(arguments, argument.Name+": "+example(schema, argument.Type))
		}
		call := fmt.Sprintf("%s(%s) { __typename }", mutation.Name, strings.Join(arguments, ", "))
		for _, document := range []string{
			"mutation M { " + call + " }",
			"query Q { __typename } mutation M { ...hidden } fragment hidden on Mutation { harmless: " + call + " }",
		} {
			body := fmt.Sprintf(`{"query": %q, "operationName": "M"}`, document)
			for name, status := range map[string]int{"nobody": 401, "wrong": 401, "expired": 401, "read": 403, "ingest": 403, "read+ingest": 403, "oidc-read": 403} {
				if got := g.as(name, "POST /graphql", body); got.Code != status || codeOf(got) != codes[status] {
					t.Errorf("%s as %s: %d %s", mutation.Name, name, got.Code, got.Body)
				}
			}
			// The store is empty, so a resolver that is reached finds fault with its arguments.
			if got := g.as("admin", "POST /graphql", body); got.Code != http.StatusOK || !slices.Contains([]string{"BAD_INPUT", "NOT_FOUND"}, codeOf(got)) {
				t.Errorf("%s as admin: %d %s", mutation.Name, got.Code, got.Body)
			}
		}
	}
}

func TestAProducerTriesAgainWhileTheIssuerIsDown(t *testing.T) {
	g := newGuarded(t)
	g.issuer.Down.Store(true)
	if got := g.as("oidc-read", "POST /api/v1/lineage", event); got.Code != http.StatusServiceUnavailable || got.Header().Get("Retry-After") == "" {
		t.Errorf("with its token: %d %s", got.Code, got.Body)
	}
	if got := g.as("ingest", "POST /api/v1/lineage", event, "Host", "downwind.example"); got.Code != http.StatusCreated {
		t.Errorf("with one of ours: %d %s", got.Code, got.Body)
	}
}

func TestASessionIsACookieThatScriptsAndOtherSitesCannotUse(t *testing.T) {
	const question = `{"query": "{ __typename }"}`
	g := newGuarded(t)
	signedIn := send(g, "POST /session", fmt.Sprintf(`{"token": %q}`, g.tokens["read"]), "Origin", "https://localhost:5000")
	cookie, err := http.ParseSetCookie(signedIn.Header().Get("Set-Cookie"))
	check(t, err)
	if !cookie.HttpOnly || !cookie.Secure || cookie.SameSite != http.SameSiteStrictMode || strings.Contains(cookie.Value, g.tokens["read"]) {
		t.Errorf("the cookie is %s", cookie)
	}
	held := cookie.Name + "=" + cookie.Value
	for _, step := range []struct {
		route   string
		headers []string
		status  int
	}{
		{"POST /graphql", nil, 200},
		{"POST /graphql", []string{"Authorization", "Basic Zm9yOnByb3h5"}, 200},
		{"POST /graphql", []string{"Authorization", "bearer wrong"}, 401},
		{"POST /graphql", []string{"Origin", "http://localhost:3000"}, 403},
		{"POST /api/v1/lineage", nil, 403},
		{"DELETE /session", nil, 204},
		{"POST /graphql", nil, 401},
	} {
		if got := send(g, step.route, question, append(step.headers, "Cookie", held)...); got.Code != step.status {
			t.Errorf("%s with %q: %d %s", step.route, step.headers, got.Code, got.Body)
		}
	}
}

func TestTheLogAndTheMetricsHoldNothingThatACallerWrote(t *testing.T) {
	g := newGuarded(t)
	g.tokens["wrong"] = "private-token"
	for _, name := range []string{"wrong", "admin"} {
		g.as(name, "POST /graphql", `{"query": "query private { private: review(input: {sql: \"select 'private'\"}) { outcome } }"}`)
		g.as(name, "POST /graphql", `{"query": "{ private }"}`, "User-Agent", "private", "Cookie", "downwind_session_5000=private")
		g.as(name, `GET /graphql?query={column(name:"private"){id}}`, "")
		g.as(name, "POST /api/v1/lineage", `{"eventTime": "private"}`, "Content-Encoding", "private")
		g.as(name, "POST /session", `{"token": "private"}`)
		g.as(name, "GET /private", "")
		g.as(name, "private /private", "")
	}
	scrape := g.as("read", "GET /metrics", "").Body.String()
	if told := g.log.String() + scrape; strings.Contains(told, "private") || strings.Contains(told, g.tokens["admin"]) {
		t.Errorf("they tell too much:\n%s", told)
	}
	for _, want := range []string{`"route":"/graphql","status":401`, `"caller":"admin","fields":"column","code":"NOT_FOUND"`,
		`downwind_http_request_duration_seconds_count{method="POST",route="/graphql",status="401"} 2`,
		`downwind_http_request_duration_seconds_count{method="other",route="other",status="405"} 2`,
		`downwind_http_request_duration_seconds_count{method="GET",route="/",status="404"} 2`,
		`downwind_graphql_errors_total{code="GRAPHQL_VALIDATION_FAILED"} 1`} {
		if !strings.Contains(g.log.String()+scrape, want) {
			t.Errorf("%s is in neither:\n%s\n%s", want, &g.log, scrape)
		}
	}
}
