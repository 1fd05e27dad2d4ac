package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"

	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/internal/server"
	"github.com/downwind-data/downwind/internal/service"
)

const jsonType = "application/json"

// Remote is a running server.
type Remote struct{ base *url.URL }

// NewRemote takes the server's URL, or its HOST:PORT.
func NewRemote(address string) (*Remote, error) {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("--server must be a URL such as http://127.0.0.1:5000")
	}
	base.Path = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), server.GraphQLPath)
	return &Remote{base}, nil
}

// refusal is a response that is not a success.
type refusal struct {
	server.Failure
	status string
	body   []byte
}

func (r *refusal) Error() string {
	if r.Failure.Error != "" {
		return r.Failure.Error
	}
	return fmt.Sprintf("the server answered %s, which Downwind would not: check --server", r.status)
}

func (r *Remote) send(ctx context.Context, path, contentType string, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.base.JoinPath(path).String(), body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", contentType)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, fmt.Errorf("no answer from the server at %s: %w", r, errors.Unwrap(err))
	}
	return response, nil
}

func (r *Remote) post(ctx context.Context, path, contentType string, body io.Reader) ([]byte, error) {
	response, err := r.send(ctx, path, contentType, body)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return r.read(response)
}

// read gives the body of a success, and otherwise a refusal.
func (r *Remote) read(response *http.Response) ([]byte, error) {
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, fmt.Errorf("the answer from the server at %s was cut off: %w", r, err)
	}
	if response.StatusCode != http.StatusOK {
		refused := &refusal{status: response.Status, body: answer}
		// Any other body leaves the status to tell what happened.
		_ = json.Unmarshal(answer, &refused.Failure)
		return nil, refused
	}
	return answer, nil
}

func (r *Remote) call(ctx context.Context, path string, input, output any) error {
	body, err := json.Marshal(input)
	if err != nil {
		return err
	}
	if body, err = r.post(ctx, path, jsonType, bytes.NewReader(body)); err != nil {
		return err
	}
	return json.Unmarshal(body, output)
}

// GraphQL implements Conn.
func (r *Remote) GraphQL(ctx context.Context, request []byte) ([]byte, error) {
	body, err := r.post(ctx, server.GraphQLPath, jsonType, bytes.NewReader(request))
	var response Response
	if refused, ok := errors.AsType[*refusal](err); ok && json.Unmarshal(refused.body, &response) == nil && response.Errors != nil {
		// A document that is not valid gets a GraphQL response, under a status of failure.
		return refused.body, nil
	}
	return body, err
}

// Complete fills in a request from the server's configuration.
func (r *Remote) Complete(ctx context.Context, request ingest.Request) (completed ingest.Request, err error) {
	err = r.call(ctx, server.DefaultsPath, request, &completed)
	return completed, err
}

// Check has the server try its sources.
func (r *Remote) Check(ctx context.Context) (checks []service.Check, err error) {
	err = r.call(ctx, server.CheckPath, struct{}{}, &checks)
	return checks, err
}

// Pull implements Conn.
func (r *Remote) Pull(ctx context.Context) (*ingest.Report, error) {
	return reportOf(r.post(ctx, server.PullPath, jsonType, strings.NewReader("{}")))
}

// Files implements Conn. It streams the files as they are on disk, compressed or not.
func (r *Remote) Files(ctx context.Context, inputs []ingest.Input, request ingest.Request) (*ingest.Report, error) {
	body, pipe := io.Pipe()
	defer body.Close()
	parts := multipart.NewWriter(pipe)
	go func() { pipe.CloseWithError(upload(parts, server.Manifest{Request: request, Inputs: inputs})) }()
	return reportOf(r.post(ctx, server.FilesPath, server.FilesType+"; boundary="+parts.Boundary(), body))
}

func upload(parts *multipart.Writer, manifest server.Manifest) error {
	part, err := parts.CreatePart(map[string][]string{"Content-Type": {jsonType}})
	if err != nil {
		return err
	}
	if err := json.NewEncoder(part).Encode(manifest); err != nil {
		return err
	}
	for _, input := range manifest.Inputs {
		if !input.Wanted() {
			continue
		}
		if err := uploadFile(parts, input); err != nil {
			return fmt.Errorf("send %s: %w", input.Name, err)
		}
	}
	return parts.Close()
}

func uploadFile(parts *multipart.Writer, input ingest.Input) error {
	part, err := parts.CreatePart(map[string][]string{"Content-Type": {"application/octet-stream"}})
	if err != nil {
		return err
	}
	file, err := input.Open()
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(part, file)
	return err
}

func reportOf(body []byte, err error) (*ingest.Report, error) {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.Report, err
	} else if err != nil {
		return nil, err
	}
	var report ingest.Report
	if err := json.Unmarshal(body, &report); err != nil {
		return nil, fmt.Errorf("the server's answer is not a report: %w", err)
	}
	return &report, nil
}

// Close implements Conn.
func (r *Remote) Close() error { return nil }

// String gives the server's URL, without any password.
func (r *Remote) String() string { return r.base.Redacted() }
