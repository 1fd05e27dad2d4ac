package client

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/Khan/genqlient/graphql"
	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/server"
	"github.com/downwind-data/downwind/internal/service"
)

const (
	jsonType = "application/json"
	// busyAttempts bounds how often a request is sent to a server that says it is overloaded.
	busyAttempts = 5
	longestRetry = 30 * time.Second
)

type Remote struct {
	base   *url.URL
	token  string
	client *http.Client
}

// NewRemote takes the server's URL or its HOST:PORT. The token may be empty, and the transport nil.
func NewRemote(address, token string, transport http.RoundTripper) (*Remote, error) {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("--server must be a URL such as http://127.0.0.1:5000")
	}
	base.Path = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), server.GraphQLPath)
	// A redirect could take the token elsewhere, and would turn a POST into a GET.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Remote{base, token, &http.Client{Transport: transport, CheckRedirect: stay}}, nil
}

// refusal is a response that is not a success.
type refusal struct {
	server.Failure
	header http.Header
	body   []byte
}

func (r *refusal) Error() string {
	switch {
	case r.Message != "":
		return r.Message
	case r.header.Get("Location") != "":
		return fmt.Sprintf("the server answered with a redirect to %.200q: check --server", r.header.Get("Location"))
	case r.Status == http.StatusBadRequest && bytes.Contains(r.body, []byte("HTTPS")):
		return "the server speaks TLS: start --server with https://"
	}
	return fmt.Sprintf("the server answered %d %s, which Downwind would not: check --server", r.Status, http.StatusText(r.Status))
}

// send makes one request. The caller closes the body of a success.
func (r *Remote) send(ctx context.Context, path, contentType string, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.base.JoinPath(path).String(), body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", contentType)
	if r.token != "" {
		request.Header.Set("Authorization", "Bearer "+r.token)
	}
	response, err := r.client.Do(request)
	if _, untrusted := errors.AsType[x509.UnknownAuthorityError](err); untrusted {
		return nil, fmt.Errorf("the certificate of %s is from an authority that is not known here: name it with --ca-file", r)
	} else if err != nil {
		return nil, fmt.Errorf("no answer from the server at %s: %w", r, errors.Unwrap(err))
	}
	if response.StatusCode == http.StatusOK {
		return response, nil
	}
	defer response.Body.Close()
	refused := &refusal{Failure: server.Failure{Status: response.StatusCode}, header: response.Header}
	// Any other body leaves the status to tell what happened.
	refused.body, _ = io.ReadAll(response.Body)
	_ = json.Unmarshal(refused.body, &refused.Failure)
	if refused.Code == server.CodeUnauthenticated && r.token == "" {
		refused.Message = fmt.Sprintf("the server at %s needs a token: set DOWNWIND_TOKEN, or name a file with --token-file", r)
	}
	return nil, refused
}

func (r *Remote) post(ctx context.Context, path, contentType string, body io.Reader) ([]byte, error) {
	response, err := r.send(ctx, path, contentType, body)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, fmt.Errorf("the answer from the server at %s was cut off: %w", r, err)
	}
	return answer, nil
}

// postJSON tries again when the server asks for that, which it does only if it has changed nothing.
func (r *Remote) postJSON(ctx context.Context, path string, body []byte) ([]byte, error) {
	for attempt := 1; ; attempt++ {
		answer, err := r.post(ctx, path, jsonType, bytes.NewReader(body))
		refused, ok := errors.AsType[*refusal](err)
		if !ok || refused.Status != http.StatusServiceUnavailable || attempt == busyAttempts {
			return answer, err
		}
		wait, unstated := time.ParseDuration(refused.header.Get("Retry-After") + "s")
		if unstated != nil {
			return nil, err
		}
		select {
		case <-time.After(min(wait*time.Duration(attempt), longestRetry)):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func call[Answer any](ctx context.Context, r *Remote, path string, input any) (answer Answer, err error) {
	body, err := json.Marshal(input)
	if err == nil {
		body, err = r.postJSON(ctx, path, body)
	}
	if err == nil {
		err = json.Unmarshal(body, &answer)
	}
	return answer, err
}

func (r *Remote) GraphQL(ctx context.Context, request []byte) ([]byte, error) {
	body, err := r.postJSON(ctx, server.GraphQLPath, request)
	var response struct{ Errors []any }
	if refused, ok := errors.AsType[*refusal](err); ok && json.Unmarshal(refused.body, &response) == nil && response.Errors != nil {
		// A document that is not valid gets a GraphQL response, under a status of failure.
		return refused.body, nil
	}
	return body, err
}

func (r *Remote) MakeRequest(ctx context.Context, request *graphql.Request, response *graphql.Response) error {
	_, err := Run(ctx, r, request, response.Data)
	return err
}

func (r *Remote) Forget(ctx context.Context, request service.ForgetRequest) (service.Forgotten, error) {
	return call[service.Forgotten](ctx, r, server.ForgetPath, request)
}

func (r *Remote) Backup(ctx context.Context, w io.Writer) error {
	response, err := r.send(ctx, server.BackupPath, jsonType, strings.NewReader("{}"))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err := io.Copy(w, response.Body); err != nil {
		return fmt.Errorf("receive the backup from %s: %w", r, err)
	}
	return nil
}

func (r *Remote) Complete(ctx context.Context, request ingest.Request) (ingest.Request, error) {
	return call[ingest.Request](ctx, r, server.DefaultsPath, request)
}

func (r *Remote) Check(ctx context.Context) ([]service.Check, error) {
	return call[[]service.Check](ctx, r, server.CheckPath, struct{}{})
}

func (r *Remote) Pull(ctx context.Context) (*ingest.Report, error) {
	return reportOf(r.postJSON(ctx, server.PullPath, []byte("{}")))
}

// Files streams the files as they are on disk, compressed or not.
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
	for _, input := range lists.Filter(manifest.Inputs, ingest.Input.Wanted) {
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

func (r *Remote) Close() error {
	r.client.CloseIdleConnections()
	return nil
}

// String gives the server's URL, without any password.
func (r *Remote) String() string { return r.base.Redacted() }
