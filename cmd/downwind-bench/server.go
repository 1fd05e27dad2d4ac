package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/downwind-data/downwind/internal/testkit/child"
)

const (
	readyTimeout   = 20 * time.Minute
	requestTimeout = 10 * time.Minute
)

type server struct {
	*process
	cancel     context.CancelFunc
	url, store string
	client     *http.Client
	// toWarm is the time until it has read the store, after which new evidence costs only what it changes.
	toReady, toWarm time.Duration
}

// served makes a benchmark of one that needs a server of the whole estate. They all share one.
func served(run func(*bench, context.Context, *server) error) func(*bench, context.Context) error {
	return func(b *bench, ctx context.Context) error {
		if b.server == nil {
			loaded, err := b.loaded(ctx)
			if err != nil {
				return err
			}
			store := b.temporary("served")
			if err := copyStore(loaded, store); err != nil {
				return err
			}
			if b.server, err = b.serve(ctx, store); err != nil {
				return err
			}
		}
		return run(b, ctx, b.server)
	}
}

func (b *bench) serve(ctx context.Context, store string) (*server, error) {
	port, err := child.FreePort()
	if err != nil {
		return nil, err
	}
	address := fmt.Sprint("127.0.0.1:", port)
	// A kept store's saved graph may be another executable's.
	if err := b.run(b.command(ctx, store, "status"), nil); err != nil {
		return nil, err
	}
	// It may outlast the benchmark that starts it.
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	s := &server{
		process: b.command(life, store, "serve", "--listen", address), cancel: cancel, url: "http://" + address, store: store,
		client: &http.Client{Timeout: requestTimeout, Transport: &http.Transport{MaxIdleConnsPerHost: 2 * eventClients}},
	}
	if err := s.start(); err != nil {
		return nil, err
	}
	if s.toReady, err = s.poll(ctx, "/readyz", ""); err == nil {
		// The first graph is the saved one.
		s.toWarm, err = s.poll(ctx, "/metrics", `snapshot_builds_total{outcome="succeeded"} 2`)
	}
	if err != nil {
		return nil, errors.Join(err, s.stop())
	}
	return s, nil
}

// copyStore also syncs the copy, so that the server's first commit does not pay for writing it.
func copyStore(from, to string) error {
	if err := os.CopyFS(to, os.DirFS(from)); err != nil {
		return err
	}
	return filepath.WalkDir(to, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		return errors.Join(file.Chmod(0o700), file.Sync(), file.Close())
	})
}

// poll gives the time from the server's start until a route answers with some text.
func (s *server) poll(ctx context.Context, path, text string) (time.Duration, error) {
	for {
		answer, err := s.request(ctx, http.MethodGet, path, nil)
		took := time.Since(s.started)
		if err == nil && bytes.Contains(answer, []byte(text)) {
			return took, nil
		} else if took > readyTimeout {
			return 0, errors.Join(fmt.Errorf("%s was not ready after %v", path, readyTimeout), err)
		}
		select {
		case <-ctx.Done():
			return 0, ctx.Err()
		case <-s.exited:
			return 0, errors.New("the server ended before it was ready")
		case <-time.After(max(10*time.Millisecond, took/50)):
		}
	}
}

func (s *server) stop() error {
	s.client.CloseIdleConnections()
	s.cancel()
	<-s.exited
	return s.err
}

func (s *server) request(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s: %s: %s", path, response.Status, answer)
	}
	return answer, err
}

// ask puts a question about a column, which the query takes as $name and $namespace. It decodes the
// column into answer, and gives the time until the whole response had come.
func (s *server) ask(ctx context.Context, query, namespace, name string, answer any) (time.Duration, error) {
	body, err := json.Marshal(map[string]any{
		"query":     "query($name: String!, $namespace: String) { column(name: $name, namespace: $namespace) {" + query + "} }",
		"variables": map[string]string{"name": name, "namespace": namespace},
	})
	if err != nil {
		return 0, err
	}
	started := time.Now()
	body, err = s.request(ctx, http.MethodPost, "/graphql", body)
	took := time.Since(started)
	if err != nil {
		return 0, err
	}
	var response struct {
		Data   struct{ Column json.RawMessage }
		Errors []struct{ Message string }
	}
	switch err := json.Unmarshal(body, &response); {
	case err != nil:
		return 0, err
	case len(response.Errors) > 0:
		return 0, fmt.Errorf("%s: %s", name, response.Errors[0].Message)
	case string(response.Data.Column) == "null":
		return 0, fmt.Errorf("%s: no such column", name)
	}
	return took, json.Unmarshal(response.Data.Column, answer)
}

func (b *bench) startUp(_ context.Context, s *server) error {
	b.addRow("Start to ready", "5 s", span(s.toReady), "")
	b.addRow("Start until new evidence costs only what it changes", "", span(s.toWarm), "")
	return nil
}

func (b *bench) weeklyReport(ctx context.Context, s *server) error {
	started := time.Now()
	answer, err := s.request(ctx, http.MethodPost, "/graphql", []byte(`{"query": "{ report { summary findings(first: 100) { totalCount } } }"}`))
	if err != nil || !bytes.Contains(answer, []byte("totalCount")) {
		return errors.Join(fmt.Errorf("the report's first page is %.200s", answer), err)
	}
	b.addRow("The weekly report, made and its first page given", "5 s", span(time.Since(started)), "")
	p := b.command(ctx, s.store, "report", "--format", "json", "--server", s.url)
	var report struct{ Findings []json.RawMessage }
	if err := b.run(p, &report); err != nil {
		return err
	}
	if len(report.Findings) == 0 {
		return errors.New("the report has no finding, so the logs end before last week: generate the estate again")
	}
	b.addRow("The weekly report, all of it as JSON by the command", "5 s",
		english.Sprintf("%s (%d findings, %s)", span(p.took), len(report.Findings), megabytes(int64(p.stdout.Len()))), "")
	return nil
}

func (b *bench) servingMemory(_ context.Context, s *server) error {
	b.addRow("Peak memory of the server, before new evidence", "2 GB", memory(s.peak.Load()), "")
	return nil
}
