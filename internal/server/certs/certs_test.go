package certs

import (
	"crypto/tls"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestRenewal(t *testing.T) {
	dir := t.TempDir()
	certFile, keyFile := filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	check := func(errs ...error) {
		t.Helper()
		if err := errors.Join(errs...); err != nil {
			t.Fatal(err)
		}
	}
	lapsed, renewed := time.Now().Add(-time.Hour).Truncate(time.Second), time.Now().Add(time.Hour).Truncate(time.Second)
	oldCert, oldKey, err := SelfSigned(lapsed, "127.0.0.1")
	check(err, os.WriteFile(certFile, oldCert, 0o600), os.WriteFile(keyFile, oldKey, 0o600))
	s, err := Load(certFile, keyFile, slog.New(slog.DiscardHandler))
	check(err)
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelInfo)
	server.Listener = tls.NewListener(server.Listener, s.Config())
	server.Start()
	defer server.Close()
	reach := func(transport *http.Transport, err error) error {
		check(err)
		defer transport.CloseIdleConnections()
		response, err := (&http.Client{Transport: transport}).Get(strings.Replace(server.URL, "http", "https", 1))
		if err != nil {
			return err
		}
		return response.Body.Close()
	}
	later := func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.checked = s.checked.Add(-recheck)
	}

	if reach(Transport(certFile)) == nil {
		t.Error("a lapsed certificate was trusted")
	}
	check(reach(LocalTransport(s.Local)))
	stranger, _, err := SelfSigned(renewed, localName)
	check(err)
	if reach(LocalTransport(string(stranger))) == nil {
		t.Error("a command trusted a server that was not the store's")
	}

	newCert, newKey, err := SelfSigned(renewed, "127.0.0.1")
	check(err, os.WriteFile(certFile, newCert, 0o600))
	later()
	if !s.Expires().Equal(lapsed) {
		t.Error("half a renewal was taken up")
	}
	check(os.WriteFile(keyFile, newKey, 0o600))
	later()
	check(reach(Transport(certFile)))
	if !s.Expires().Equal(renewed) || reach(Transport("")) == nil {
		t.Errorf("it expires at %v, or is trusted without its authority", s.Expires())
	}
}
