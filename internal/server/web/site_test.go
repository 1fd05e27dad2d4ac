package web_test

import (
	"io"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/internal/config/configfile"
	"github.com/downwind-data/downwind/internal/demo"
	"github.com/downwind-data/downwind/internal/server"
	"github.com/downwind-data/downwind/internal/service"
)

var quiet = slog.New(slog.DiscardHandler)

// site is the real server, on a store of its own.
type site struct {
	*httptest.Server
	t       testing.TB
	service *service.Service
}

func newSite(t testing.TB) *site { return newSiteWith(t, "{}") }

func newSiteWith(t testing.TB, configuration string) *site {
	path := filepath.Join(t.TempDir(), "downwind.yaml")
	check(t, os.WriteFile(path, []byte(configuration), 0o600))
	file, err := configfile.Load(path)
	check(t, err)
	s, err := service.Open(t.Context(), t.TempDir(), file, quiet)
	check(t, err)
	running := httptest.NewServer(server.NewHandler(s, server.Settings{}, quiet))
	t.Cleanup(func() {
		running.Close()
		check(t, s.Close())
	})
	return &site{running, t, s}
}

func (s *site) load(request ingest.Request, inputs ...ingest.Input) {
	_, err := s.service.Files(s.t.Context(), inputs, s.service.Complete(request))
	check(s.t, err)
}

func (s *site) loadText(namespace, name, text string) {
	open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }
	s.load(ingest.Request{Namespace: namespace}, ingest.Input{Name: name, Open: open})
}

func (s *site) loadDemo() {
	dir := s.t.TempDir()
	company, err := demo.Write(dir, time.Now())
	check(s.t, err)
	request := ingest.Request{Namespace: company.Namespace, Covers: &company.Covers}
	inputs, err := ingest.Find([]string{dir}, nil)
	check(s.t, err)
	s.load(request, inputs...)
}
