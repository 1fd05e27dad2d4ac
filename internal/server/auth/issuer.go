package auth

import (
	"context"
	"crypto"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json/v1"
	"golang.org/x/oauth2"
	"golang.org/x/sync/singleflight"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/server/certs"
)

const (
	issuerTimeout = 10 * time.Second
	// keysInterval bounds how long a key that the issuer has withdrawn is still trusted.
	keysInterval = 5 * time.Minute
	keysRetry    = 15 * time.Second
	maxKeySet    = 1 << 20
)

var errIssuerDown = fmt.Errorf("%w: the issuer does not answer, and the server's log has the cause", ErrUnavailable)

// issuer keeps what an OIDC issuer publishes. go-oidc's own key set would call the issuer for every
// bad token, and trust a withdrawn key for as long as no new one is seen.
type issuer struct {
	OIDC
	client *http.Client
	log    *slog.Logger
	// minInterval is the least time between calls, however many bad tokens arrive.
	minInterval time.Duration
	fetching    singleflight.Group
	latest      atomic.Pointer[published]
}

// published is the outcome of a fetch. After a failure it still has the keys of the last success.
type published struct {
	keys     []crypto.PublicKey
	endpoint oauth2.Endpoint
	at       time.Time
	err      error
}

func newIssuer(settings OIDC, log *slog.Logger) (*issuer, error) {
	transport, err := certs.Transport(settings.CAFile)
	if err != nil {
		return nil, fmt.Errorf("auth.oidc.ca_file: %w", err)
	}
	client := &http.Client{Transport: transport, Timeout: issuerTimeout, CheckRedirect: func(r *http.Request, via []*http.Request) error {
		if len(via) > 3 {
			return errors.New("too many redirects")
		}
		return CheckIssuerURL(r.URL.String())
	}}
	i := &issuer{OIDC: settings, client: client, log: log.With("issuer", settings.Issuer), minInterval: time.Second}
	i.latest.Store(&published{err: errors.New("not asked yet")})
	return i, nil
}

// CheckIssuerURL refuses an address at which someone on the network could put keys of their own.
func CheckIssuerURL(address string) error {
	if !source.IsSafeURL(address) {
		return fmt.Errorf("%q is not an https:// address", address)
	}
	return nil
}

// Run keeps the issuer's keys current until ctx ends, if there is an issuer.
func (a *Authenticator) Run(ctx context.Context) {
	if a.issuer == nil {
		return
	}
	for {
		wait := keysInterval
		if _, err := a.issuer.refresh(ctx); err != nil {
			wait = keysRetry
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

// refresh fetches once for all who are waiting.
func (i *issuer) refresh(ctx context.Context) (*published, error) {
	done := i.fetching.DoChan("", func() (any, error) {
		next := *i.latest.Load()
		time.Sleep(time.Until(next.at.Add(i.minInterval)))
		keys, endpoint, err := i.fetch(oidc.ClientContext(context.Background(), i.client))
		if err == nil {
			next.keys, next.endpoint = keys, endpoint
		} else {
			i.log.Error("cannot fetch the issuer's keys", "error", err)
		}
		next.at, next.err = time.Now(), err
		i.latest.Store(&next)
		return &next, err
	})
	select {
	case result := <-done:
		if result.Err == nil {
			return result.Val.(*published), nil
		}
	case <-ctx.Done():
	}
	return nil, errIssuerDown
}

func (i *issuer) fetch(ctx context.Context) (keys []crypto.PublicKey, endpoint oauth2.Endpoint, err error) {
	provider, err := oidc.NewProvider(ctx, i.Issuer)
	if err != nil {
		return nil, endpoint, err
	}
	var discovered struct {
		KeysURL string `json:"jwks_uri"`
	}
	if err := provider.Claims(&discovered); err != nil {
		return nil, endpoint, err
	}
	if err := CheckIssuerURL(discovered.KeysURL); err != nil {
		return nil, endpoint, fmt.Errorf("jwks_uri: %w", err)
	}
	keys, err = i.fetchKeys(discovered.KeysURL)
	return keys, provider.Endpoint(), err
}

func (i *issuer) fetchKeys(address string) (keys []crypto.PublicKey, err error) {
	response, err := i.client.Get(address)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var set struct{ Keys []json.RawMessage }
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", address, response.Status)
	} else if err := json.NewDecoder(io.LimitReader(response.Body, maxKeySet)).Decode(&set); err != nil {
		return nil, fmt.Errorf("%s is not a key set: %w", address, err)
	}
	for _, text := range set.Keys {
		// A key of a kind that we do not know must not hide the others.
		if key := (jose.JSONWebKey{}); key.UnmarshalJSON(text) == nil && key.IsPublic() && key.Use != "enc" {
			keys = append(keys, key.Key)
		}
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("%s has no public key for signing", address)
	}
	return keys, nil
}
