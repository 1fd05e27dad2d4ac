// Package snowflaketest is a loopback server that speaks Snowflake's protocol to the real driver. It signs
// in, makes the driver poll, renew its token and fetch chunks, and has DuckDB run the queries.
// It proves the protocol, and not that Snowflake accepts the SQL.
package snowflaketest

import (
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"github.com/downwind-data/downwind/ingest/snowflake/pull"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/testkit/loopback"
	"github.com/downwind-data/downwind/internal/testkit/warehousetest"
)

// What the server accepts for signing in.
const (
	User         = "DOWNWIND"
	Password     = "correct-password-71"
	AccessToken  = "correct-access-token-72"
	OAuthToken   = "correct-oauth-token-73"
	ClientID     = "lineage"
	ClientSecret = "correct-client-secret-74"
)

// Server is one account. Its methods may be called while it serves.
type Server struct {
	t      testing.TB
	server *loopback.Server
	engine *warehousetest.Engine

	denied    map[string]bool
	publicKey *rsa.PublicKey
	// breaks says whether a query's chunks are lost. chunkHost, if set, is where they are said to be.
	breaks    func(view string) bool
	chunkHost string
	// token is the valid session token's number. It expires at every third query.
	token, queries int
	results        map[string]any
	chunks         map[string][]byte
}

// NewServer starts a server, which stops with the test. It fails the test if the driver looks for
// its cloud platform or sends telemetry.
func NewServer(t testing.TB) *Server {
	s := &Server{t: t, denied: map[string]bool{}, results: map[string]any{}, chunks: map[string][]byte{}}
	s.engine = warehousetest.NewEngine(t, dialect.Snowflake, createViews())
	mux := http.NewServeMux()
	for pattern, handle := range map[string]func(*http.Request) reply{
		"POST /session/v1/login-request": s.login,
		"POST /session/token-request":    s.renew,
		"POST /queries/v1/query-request": s.authorized(s.query),
		"GET /queries/{id}/result":       s.authorized(func(r *http.Request) reply { return success(s.results[r.PathValue("id")]) }),
		"POST /queries/v1/abort-request": func(*http.Request) reply { return success(nil) },
		"POST /session":                  func(*http.Request) reply { return success(nil) },
	} {
		mux.Handle(pattern, loopback.JSON(func(r *http.Request) (int, any) { return http.StatusOK, handle(r) }))
	}
	mux.HandleFunc("GET /chunks/{id}", s.chunk)
	mux.HandleFunc("POST /oauth/token", issueToken)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the driver asked for %s %s", r.Method, r.URL.Path)
		http.NotFound(w, r)
	})
	s.server = loopback.Serve(t, mux)
	return s
}

// Settings reach the server, with a password. Over plain HTTP the source refuses any other address.
func (s *Server) Settings() pull.Settings {
	address := s.server.Listener.Addr().(*net.TCPAddr)
	return pull.Settings{
		Account: "test", User: User, Password: Password, Role: "LINEAGE", Warehouse: "SMALL",
		Host: address.IP.String(), Port: address.Port, Protocol: "http",
	}
}

// TokenURL is where ClientID gets an OAuth token.
func (s *Server) TokenURL() string { return s.server.URL + "/oauth/token" }

// Deny takes away the grant to read a view. Given VIEW.COLUMN, it takes away that column.
func (s *Server) Deny(view string) { s.server.Locked(func() { s.denied[view] = true }) }

func (s *Server) Allow(view string) { s.server.Locked(func() { delete(s.denied, view) }) }

func (s *Server) TrustKey(key *rsa.PublicKey) { s.server.Locked(func() { s.publicKey = key }) }

// BreakWhen is asked for each result that has chunks. If it says so, the result fails after its first rows.
func (s *Server) BreakWhen(breaks func(view string) bool) {
	s.server.Locked(func() { s.breaks = breaks })
}

// SendChunksTo makes results name another server, by its URL, for their chunks.
func (s *Server) SendChunksTo(url string) { s.server.Locked(func() { s.chunkHost = url }) }

type reply struct {
	Success bool   `json:"success"`
	Code    string `json:"code,omitempty"`
	Message string `json:"message,omitempty"`
	Data    any    `json:"data"`
}

func success(data any) reply { return reply{Success: true, Data: data} }

func failure(code, message string) reply {
	return reply{Code: code, Message: message, Data: struct{}{}}
}

func (s *Server) login(r *http.Request) reply {
	var body struct {
		Data struct {
			Authenticator, Password, Token string
			Parameters                     map[string]any              `json:"SESSION_PARAMETERS"`
			Environment                    struct{ Platform []string } `json:"CLIENT_ENVIRONMENT"`
		}
	}
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		return failure("390400", err.Error())
	}
	given := body.Data
	if !slices.Equal(given.Environment.Platform, []string{"disabled"}) {
		s.t.Errorf("the driver looked for its platform, and found %v", given.Environment.Platform)
	}
	if !s.accepts(given.Authenticator, given.Password, given.Token) {
		// A server may repeat what it was sent.
		return failure("390100", "Incorrect username or password was specified: "+given.Password+given.Token)
	}
	parameters := []map[string]any{
		{"name": "TIMEZONE", "value": "America/Los_Angeles"},
		{"name": "CLIENT_TELEMETRY_ENABLED", "value": given.Parameters["CLIENT_TELEMETRY_ENABLED"] != "false"},
	}
	return success(map[string]any{"token": s.sessionToken(), "masterToken": "master", "sessionId": 1, "parameters": parameters})
}

func (s *Server) accepts(authenticator, password, token string) bool {
	switch {
	case authenticator == "SNOWFLAKE_JWT":
		_, err := jwt.Parse(token, func(*jwt.Token) (any, error) { return s.publicKey, nil }, jwt.WithSubject("TEST."+User))
		return err == nil
	case authenticator == "PROGRAMMATIC_ACCESS_TOKEN":
		return token == AccessToken
	case token != "":
		return token == OAuthToken
	}
	return password == Password
}

func issueToken(w http.ResponseWriter, r *http.Request) {
	if id, secret, _ := r.BasicAuth(); id != ClientID || secret != ClientSecret {
		http.Error(w, "unknown client", http.StatusUnauthorized)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]string{"access_token": OAuthToken, "token_type": "Bearer"})
}

func (s *Server) sessionToken() string { return fmt.Sprint("session-", s.token) }

func (s *Server) authorized(handle func(*http.Request) reply) func(*http.Request) reply {
	return func(r *http.Request) reply {
		if !strings.Contains(r.Header.Get("Authorization"), `"`+s.sessionToken()+`"`) {
			return failure("390112", "Your session has expired.")
		}
		return handle(r)
	}
}

func (s *Server) renew(r *http.Request) reply {
	if !strings.Contains(r.Header.Get("Authorization"), `"master"`) {
		return failure("390114", "Authentication token has expired.")
	}
	return success(map[string]any{"sessionToken": s.sessionToken(), "masterToken": "master", "sessionId": 1})
}
