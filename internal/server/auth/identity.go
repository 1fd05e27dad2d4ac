// Package auth tells who sent a request and what they may do, as docs/reference/access.md describes.
package auth

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Scope is a kind of thing that a caller may do.
type Scope string

// The scopes. Admin includes the others.
const (
	Read   Scope = "read"
	Ingest Scope = "ingest"
	Admin  Scope = "admin"
)

func (s Scope) Check() error {
	if s != Read && s != Ingest && s != Admin {
		return fmt.Errorf("there is no scope %q: use %s, %s or %s", s, Read, Ingest, Admin)
	}
	return nil
}

type Identity struct {
	// Name is empty for a caller whose own word is taken for who they are.
	Name   string  `json:"name"`
	Scopes []Scope `json:"scopes"`
}

// Owner is whoever can open the store's folder, or reach a server that asks for no token.
var Owner = Identity{Scopes: []Scope{Admin}}

// ErrScope is in the error of a caller who is known, and may not do what they asked.
var ErrScope = errors.New("this needs the scope")

// Need gives an error that tells the caller what they lack, if they lack the scope.
func (i Identity) Need(scope Scope) error {
	switch {
	case slices.Contains(i.Scopes, scope) || slices.Contains(i.Scopes, Admin):
		return nil
	case len(i.Scopes) == 0:
		return fmt.Errorf("%w %s, and %q has none: see auth.oidc.grants in the server's configuration", ErrScope, scope, i.Name)
	}
	return fmt.Errorf("%w %s, and %q has only %s", ErrScope, scope, i.Name, strings.ReplaceAll(strings.Trim(fmt.Sprint(i.Scopes), "[]"), " ", " and "))
}

type identityKey struct{}

func With(ctx context.Context, caller Identity) context.Context {
	return context.WithValue(ctx, identityKey{}, caller)
}

// Caller gives what With noted. Without that, the caller has no scope.
func Caller(ctx context.Context) Identity {
	caller, _ := ctx.Value(identityKey{}).(Identity)
	return caller
}
