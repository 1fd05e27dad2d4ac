package auth

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lists"
)

// ErrUnavailable is in an error that is no fault of the caller's: their token may well be good.
var ErrUnavailable = errors.New("the token cannot be checked just now")

var errUnknownToken = errors.New("the token is not known here: it is mistyped, or was revoked")

// Authenticator checks tokens and sessions. Its errors can be shown to the caller, and hold no secret.
type Authenticator struct {
	configured []Token
	file       *TokenFile
	issuer     *issuer
	sessions   sessions
	log        *slog.Logger
	// ownerSecret lasts as long as the process.
	ownerSecret, ownerHash string
	required               atomic.Bool
}

// New reads the tokens of the store in dir. It does not call the issuer, which may be down.
func New(settings Settings, dir string, log *slog.Logger) (*Authenticator, error) {
	a := &Authenticator{configured: settings.Tokens, file: TokensOf(dir), log: log, ownerSecret: newSecret()}
	a.ownerHash = hash(a.ownerSecret)
	a.required.Store(settings.Required || len(settings.Tokens) > 0 || settings.OIDC != nil)
	_, err := a.file.List()
	if err == nil && settings.OIDC != nil {
		a.issuer, err = newIssuer(*settings.OIDC, log)
	}
	return a, err
}

// Required reports whether callers need a token. The store's first token makes it so, and nothing
// undoes that while the process runs. A nil Authenticator requires none.
func (a *Authenticator) Required() bool {
	if a == nil {
		return false
	}
	if !a.required.Load() && a.file.Exists() {
		a.required.Store(true)
	}
	return a.required.Load()
}

// OwnerToken is for the commands that can read the store's folder.
func (a *Authenticator) OwnerToken() string { return a.ownerSecret }

func (a *Authenticator) Tokens() ([]Token, error) {
	stored, err := a.file.List()
	return slices.Concat(a.configured, stored), err
}

// IssuerUp reports whether the latest call for the issuer's keys succeeded, if there is an issuer.
func (a *Authenticator) IssuerUp() (up, configured bool) {
	configured = a.issuer != nil
	return configured && a.issuer.latest.Load().err == nil, configured
}

func (a *Authenticator) Verify(ctx context.Context, secret string) (Identity, error) {
	if a.isIssued(secret) {
		caller, _, err := a.issuer.verify(ctx, secret, a.issuer.Audiences)
		return caller, err
	}
	return a.byHash(hash(secret))
}

func (a *Authenticator) isIssued(secret string) bool {
	return a.issuer != nil && strings.Count(secret, ".") == 2
}

// byHash compares hashes, so the time that it takes says nothing of any secret.
func (a *Authenticator) byHash(sum string) (Identity, error) {
	if sum == a.ownerHash {
		return Owner, nil
	}
	tokens, err := a.Tokens()
	switch token := lists.Find(tokens, func(t Token) bool { return t.SHA256 == sum }); {
	case token.Expired():
		return Identity{}, fmt.Errorf("the token %q expired at %s", token.Name, token.Expires.UTC().Format(time.RFC3339))
	case token.SHA256 == sum:
		return Identity{Name: token.Name, Scopes: token.Scopes}, nil
	case err != nil:
		a.log.Error("cannot check a token", "error", err)
		return Identity{}, fmt.Errorf("%w: the server's log has the cause", ErrUnavailable)
	}
	return Identity{}, errUnknownToken
}

type Settings struct {
	// Required keeps the server closed even if the store's tokens have gone missing.
	Required bool    `yaml:"required"`
	Tokens   []Token `yaml:"tokens"`
	OIDC     *OIDC   `yaml:"oidc"`
}

// OIDC names the issuer whose tokens are taken.
type OIDC struct {
	Issuer    string   `yaml:"issuer"`
	Audiences []string `yaml:"audiences"`
	CAFile    string   `yaml:"ca_file"`
	// NameClaim names the caller. The default is email. A token without it goes by its subject.
	NameClaim string  `yaml:"name_claim"`
	Grants    []Grant `yaml:"grants"`
	SignIn    *Client `yaml:"sign_in"`
}

// Grant gives scopes to the tokens that have all of some claims.
type Grant struct {
	Claims map[string]string `yaml:"claims"`
	Scopes []Scope           `yaml:"scopes"`
}

// Client is how the issuer knows the page.
type Client struct {
	ID     string        `yaml:"client_id"`
	Secret source.Secret `yaml:"client_secret"`
	// RequestScopes are the issuer's scopes to ask for besides openid. The default is email and profile.
	RequestScopes []string `yaml:"request_scopes"`
}
