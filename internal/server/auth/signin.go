package auth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

var errNoSignOn = errors.New("this server has no single sign-on: see auth.oidc.sign_in in its configuration")

// Attempt is the start of a sign-in at the issuer, by authorization code with PKCE. The page keeps it,
// so that strangers can fill no memory here.
type Attempt struct {
	URL      string `json:"url"`
	State    string `json:"state"`
	Verifier string `json:"verifier"`
}

// Return is what the page has once the issuer has sent the person back.
type Return struct {
	Code        string `json:"code"`
	Verifier    string `json:"verifier"`
	RedirectURI string `json:"redirectUri"`
}

func (a *Authenticator) HasSignOn() bool {
	return a != nil && a.issuer != nil && a.issuer.SignIn != nil
}

// oauth passes on the page's address, which the issuer holds to those registered for the client.
func (a *Authenticator) oauth(ctx context.Context, redirectURI string) (config *oauth2.Config, err error) {
	if !a.HasSignOn() {
		return nil, errNoSignOn
	}
	known := a.issuer.latest.Load()
	if known.keys == nil {
		if known, err = a.issuer.refresh(ctx); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(CheckIssuerURL(known.endpoint.AuthURL), CheckIssuerURL(known.endpoint.TokenURL)); err != nil {
		return nil, fmt.Errorf("the issuer has no endpoints to sign in at: %w", err)
	}
	client := a.issuer.SignIn
	config = &oauth2.Config{ClientID: client.ID, ClientSecret: client.Secret.Reveal(), Endpoint: known.endpoint, RedirectURL: redirectURI,
		Scopes: append([]string{oidc.ScopeOpenID}, client.RequestScopes...)}
	if client.RequestScopes == nil {
		config.Scopes = append(config.Scopes, "email", "profile")
	}
	if client.Secret == "" {
		config.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	return config, nil
}

// nonceOf ties the ID token to the browser that holds the verifier, even at an issuer that ignores PKCE.
func nonceOf(verifier string) string { return hash("nonce " + verifier) }

// StartSignOn gives the address to send a person to.
func (a *Authenticator) StartSignOn(ctx context.Context, redirectURI string) (Attempt, error) {
	config, err := a.oauth(ctx, redirectURI)
	if err != nil {
		return Attempt{}, err
	}
	attempt := Attempt{State: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	attempt.URL = config.AuthCodeURL(attempt.State, oauth2.S256ChallengeOption(attempt.Verifier), oidc.Nonce(nonceOf(attempt.Verifier)))
	return attempt, nil
}

// FinishSignOn trades the code for an ID token, and starts a session for the person that it names.
func (a *Authenticator) FinishSignOn(ctx context.Context, back Return) (Session, error) {
	config, err := a.oauth(ctx, back.RedirectURI)
	if err != nil {
		return Session{}, err
	}
	tokens, err := config.Exchange(oidc.ClientContext(ctx, a.issuer.client), back.Code, oauth2.VerifierOption(back.Verifier))
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// The rest of the issuer's answer could repeat the client's secret.
		return Session{}, fmt.Errorf("the issuer refused the sign-in: %s, %.50q", refused.Response.Status, refused.ErrorCode)
	} else if err != nil {
		a.issuer.log.Error("cannot finish a sign-in", "error", err)
		return Session{}, errIssuerDown
	}
	text, _ := tokens.Extra("id_token").(string)
	caller, token, err := a.issuer.verify(ctx, text, []string{config.ClientID})
	if err != nil {
		return Session{}, err
	}
	if token.Nonce != nonceOf(back.Verifier) {
		return Session{}, errors.New("the sign-in was started in another browser")
	}
	return a.sessions.start(Session{Identity: caller, Expires: time.Now().Add(sessionLife)})
}
