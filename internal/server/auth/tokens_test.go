package auth

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func addToken(t *testing.T, dir, name string, expires time.Time, scopes ...Scope) string {
	secret, token, err := NewToken(name, scopes, expires)
	if err = errors.Join(err, TokensOf(dir).Add(token)); err != nil {
		t.Error(err)
	}
	return secret
}

func TestARunningServerFollowsItsTokens(t *testing.T) {
	dir := t.TempDir()
	a, err := New(Settings{}, dir, quiet)
	check(t, err)
	if a.Required() {
		t.Error("a token is required before there is one")
	}
	secret := addToken(t, dir, "ana", time.Time{}, Read)
	session, err := a.SignIn(t.Context(), secret)
	check(t, err)
	if caller, err := a.Verify(t.Context(), secret); !a.Required() || err != nil || caller.Name != "ana" {
		t.Errorf("required: %t, and the token gives %v, %v", a.Required(), caller, err)
	}
	content, err := os.ReadFile(a.file.path)
	check(t, err)
	if strings.Contains(string(content), strings.TrimPrefix(secret, tokenPrefix)) {
		t.Error("the secret is in the file")
	}
	if info, err := os.Stat(a.file.path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v, %v", info, err)
	}
	for _, wrong := range []string{"", hash(secret), secret + "x", session.Secret} {
		_, err := a.Verify(t.Context(), wrong)
		wantRefused(t, err, "not known")
	}

	check(t, TokensOf(dir).Revoke("ana"))
	// Its name alone must not bring back the old token's session.
	addToken(t, dir, "ana", time.Time{}, Admin)
	_, err = a.Verify(t.Context(), secret)
	wantRefused(t, err, "revoked")
	_, err = a.Resume(session.Secret)
	wantRefused(t, err, "revoked")

	check(t, TokensOf(dir).Revoke("ana"))
	if restarted, err := New(Settings{}, dir, quiet); err != nil || !restarted.Required() {
		t.Errorf("revoking the last token opened the server: %v", err)
	}
	check(t, os.Remove(a.file.path))
	if !a.Required() {
		t.Error("removing the file opened a running server")
	}
}

func TestADamagedFileLetsNobodyIn(t *testing.T) {
	dir := t.TempDir()
	secret := addToken(t, dir, "ana", time.Time{}, Read)
	a, err := New(Settings{}, dir, quiet)
	check(t, err)
	for _, content := range []string{"", `{"tokens": [{"name": "ana", "scopes": ["admin"]}]}`} {
		check(t, os.WriteFile(a.file.path, []byte(content), 0o600))
		if _, err := a.Verify(t.Context(), secret); !errors.Is(err, ErrUnavailable) {
			t.Errorf("with %q: %v", content, err)
		}
		_, err = New(Settings{}, dir, quiet)
		wantRefused(t, err, "tokens.json is damaged")
		wantRefused(t, TokensOf(dir).Revoke("ana"), "tokens.json is damaged")
	}
}

func TestTokensMadeAtOnceAreAllKept(t *testing.T) {
	const made = 8
	dir := t.TempDir()
	var makers sync.WaitGroup
	for i := range made {
		makers.Go(func() { addToken(t, dir, fmt.Sprint("token", i), time.Time{}, Read) })
	}
	makers.Wait()
	if tokens, err := TokensOf(dir).List(); err != nil || len(tokens) != made {
		t.Errorf("%d are kept, %v", len(tokens), err)
	}
}

func TestTokensAndSessionsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		brief, lasting := addToken(t, dir, "brief", time.Now().Add(time.Hour), Read), addToken(t, dir, "lasting", time.Time{}, Read)
		a, err := New(Settings{}, dir, quiet)
		check(t, err)
		signIn := func(secret string) string {
			time.Sleep(time.Millisecond)
			session, err := a.SignIn(t.Context(), secret)
			check(t, err)
			return session.Secret
		}
		resume := func(secret string) error {
			_, err := a.Resume(secret)
			return err
		}
		ofBrief, first := signIn(brief), signIn(lasting)
		var last string
		for range sessionsEach {
			last = signIn(lasting)
		}
		wantRefused(t, resume(first), "has ended")
		check(t, resume(ofBrief))

		time.Sleep(time.Hour)
		_, err = a.Verify(t.Context(), brief)
		wantRefused(t, err, "expired")
		wantRefused(t, resume(ofBrief), "expired")
		check(t, resume(last))
		time.Sleep(sessionLife)
		wantRefused(t, resume(last), "has ended")
	})
}
