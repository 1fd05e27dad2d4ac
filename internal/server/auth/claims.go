package auth

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/lists"
)

// algorithms has none whose key is shared.
var algorithms = []string{oidc.RS256, oidc.RS384, oidc.RS512, oidc.PS256, oidc.PS384, oidc.PS512, oidc.ES256, oidc.ES384, oidc.ES512, oidc.EdDSA}

// signatureCheck is the oidc.KeySet for one token. It keeps the outage, whose type the verifier would lose.
type signatureCheck struct {
	issuer *issuer
	outage error
}

func (c *signatureCheck) VerifySignature(ctx context.Context, token string) ([]byte, error) {
	if payload, err := (&oidc.StaticKeySet{PublicKeys: c.issuer.latest.Load().keys}).VerifySignature(ctx, token); err == nil {
		return payload, nil
	}
	// The issuer may have a new key.
	fresh, err := c.issuer.refresh(ctx)
	c.outage = err
	if err != nil {
		return nil, err
	}
	return (&oidc.StaticKeySet{PublicKeys: fresh.keys}).VerifySignature(ctx, token)
}

// verify takes a token that is for any of the audiences.
func (i *issuer) verify(ctx context.Context, text string, audiences []string) (Identity, *oidc.IDToken, error) {
	check := &signatureCheck{issuer: i}
	token, err := oidc.NewVerifier(i.Issuer, check, &oidc.Config{SkipClientIDCheck: true, SupportedSigningAlgs: algorithms}).Verify(ctx, text)
	expired, isExpired := errors.AsType[*oidc.TokenExpiredError](err)
	switch {
	case check.outage != nil:
		return Identity{}, nil, check.outage
	case isExpired:
		return Identity{}, nil, fmt.Errorf("the token expired at %s", expired.Expiry.UTC().Format(time.RFC3339))
	case err != nil:
		return Identity{}, nil, fmt.Errorf("the token is not a valid one of %s: %.200s", i.Issuer, err.Error())
	case !slices.ContainsFunc(token.Audience, lists.In(audiences)):
		return Identity{}, nil, fmt.Errorf("the token is for the audience %q, which is not this server's", token.Audience)
	}
	var payload json.RawMessage
	if err := token.Claims(&payload); err != nil {
		return Identity{}, nil, err
	}
	caller, err := i.identify(payload)
	return caller, token, err
}

// identify names the caller, and adds up the grants that fit.
func (o OIDC) identify(payload []byte) (caller Identity, err error) {
	var c claims
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.UseNumber()
	if err := decoder.Decode(&c); err != nil {
		return caller, err
	}
	// At some issuers anyone can claim any address.
	if slices.Contains(c.values("email_verified"), "false") {
		delete(c, "email")
	}
	caller.Name = cmp.Or(slices.Concat(c.values(cmp.Or(o.NameClaim, "email")), c.values("sub"))...)
	if caller.Name == "" {
		return caller, errors.New("the token has no subject")
	}
	for _, grant := range o.Grants {
		if c.fit(grant.Claims) {
			caller.Scopes = append(caller.Scopes, grant.Scopes...)
		}
	}
	caller.Scopes = lists.Distinct(caller.Scopes)
	return caller, nil
}

type claims map[string]any

func (c claims) fit(wanted map[string]string) bool {
	for name, pattern := range wanted {
		// Case counts, since people can often name groups of their own.
		if !slices.ContainsFunc(c.values(name), config.Pattern(pattern).MatchesExactly) {
			return false
		}
	}
	return len(wanted) > 0
}

// values gives a claim's value, or each of a list's. Dots in the name lead into objects.
func (c claims) values(name string) (values []string) {
	value, found := c[name]
	if !found {
		for key, inner := range c {
			rest, under := strings.CutPrefix(name, key+".")
			if object, ok := inner.(map[string]any); ok && under {
				values = append(values, claims(object).values(rest)...)
			}
		}
		return values
	}
	if text, ok := value.(string); ok && (name == "scope" || name == "scp") {
		return strings.Fields(text)
	}
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	for _, item := range items {
		switch item.(type) {
		case string, bool, json.Number:
			values = append(values, fmt.Sprint(item))
		}
	}
	return values
}
