//go:build unix

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/downwind-data/downwind/internal/server"
)

// site is a folder in which a test runs the real program.
type site struct {
	t   *testing.T
	dir string
	// limit is an option of ulimit for the next process, such as "-f 100".
	limit string
}

func newSite(t *testing.T) *site { return &site{t: t, dir: t.TempDir()} }

func (s *site) inStore(name string) string { return filepath.Join(s.dir, defaultStore, name) }

// process is a run of the program. Its output can be read once it has ended.
type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
	ended          chan struct{}
	url            string
}

func (s *site) start(args ...string) *process {
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*patience)
	p := &process{Cmd: exec.CommandContext(ctx, "downwind", args...), ended: make(chan struct{})}
	if s.limit != "" {
		// With the signal ignored, a write past the limit fails as it does on a full disk.
		p.Cmd = exec.CommandContext(ctx, "sh", append([]string{"-c", "trap '' XFSZ; ulimit " + s.limit + `; exec downwind "$@"`, "sh"}, args...)...)
		s.limit = ""
	}
	p.Dir, p.Stdout, p.Stderr = s.dir, &p.stdout, &p.stderr
	p.Env = append(os.Environ(), "SNOWFLAKE_DISABLE_PLATFORM_DETECTION=true")
	if err := p.Start(); err != nil {
		s.t.Fatal(err)
	}
	go func() {
		defer cancel()
		_ = p.Wait()
		close(p.ended)
	}()
	s.t.Cleanup(p.kill)
	return p
}

// expect waits for a process, which must end with a code and say some things on standard error.
func (s *site) expect(p *process, code int, phrases ...string) string {
	s.t.Helper()
	<-p.ended
	wrong := p.ProcessState.ExitCode() != code
	for _, phrase := range phrases {
		wrong = wrong || !strings.Contains(p.stderr.String(), phrase)
	}
	if wrong {
		s.t.Fatalf("%v ended with %v, and should with %d and %q:\n%.3000s", p.Args, p.ProcessState, code, phrases, &p.stderr)
	}
	return p.stdout.String()
}

func (s *site) run(args ...string) string {
	s.t.Helper()
	return s.expect(s.start(args...), 0)
}

func (s *site) serve() *process {
	s.t.Helper()
	p := s.start("serve", "--listen", "127.0.0.1:0")
	if !p.until(func() (ok bool) {
		p.url, ok = server.Announced(s.inStore(""))
		return ok
	}) {
		s.t.Fatalf("no server came:\n%s", &p.stderr)
	}
	return p
}

// until reports whether something came about while the process ran.
func (p *process) until(happened func() bool) bool {
	for !happened() {
		select {
		case <-p.ended:
			return false
		case <-time.After(200 * time.Microsecond):
		}
	}
	return true
}

func (p *process) kill() {
	_ = p.Process.Kill()
	<-p.ended
}

// post sends an OpenLineage event, and gives nil once it is acknowledged.
func (p *process) post(event string) error {
	response, err := http.Post(p.url+"/api/v1/lineage", "application/json", strings.NewReader(event))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusCreated {
		return errors.New(response.Status)
	}
	return nil
}

func (s *site) write(name, content string) string {
	path := filepath.Join(s.dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		s.t.Fatal(err)
	}
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// revision is the last that the store has acknowledged.
func (s *site) revision() (revision int) {
	text, _ := os.ReadFile(s.inStore("acknowledged"))
	_, _ = fmt.Sscanf(string(text), "%s %d", new(string), &revision)
	return revision
}
