// Package rest asks a vendor's JSON API. It signs in again when a token expires, and waits when it is throttled.
package rest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/ingest/source"
)

const (
	maxAnswer  = 256 << 20
	maxMessage = 400
	timeout    = 5 * time.Minute
	// A pull that fails is tried again later from its position, so a request need not persist.
	attempts    = 4
	firstWait   = 200 * time.Millisecond
	longestWait = time.Minute
)

// HTTP follows no redirect, which would lead to a login page or take a token elsewhere.
var HTTP = &http.Client{Timeout: timeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Client is used from one goroutine at a time.
type Client struct {
	// URL has no slash at its end. A request's path is added to it.
	URL string
	// SignIn is nil for an API that is open.
	SignIn SignIn

	authorization string
}

// New checks the value of the setting url, and does not connect.
func New(address, example string, signIn SignIn) (*Client, error) {
	parsed, err := url.Parse(address)
	switch {
	case err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https"):
		return nil, errors.New("url must be an address such as " + example)
	case parsed.User != nil || parsed.RawQuery != "" || parsed.Fragment != "":
		return nil, errors.New("url must hold no user and no query: credentials have settings of their own")
	}
	return &Client{URL: strings.TrimRight(address, "/"), SignIn: signIn}, nil
}

// Error is an answer with a status other than 200.
type Error struct {
	Status int
	// Message and Reason are the server's own, if it gave them.
	Message, Reason string

	request string
	wait    time.Duration
}

func (e *Error) Error() string {
	message := e.Message
	if message == "" && (e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden) {
		message = "check the token or password, and what it may read"
	}
	return strings.TrimSuffix(fmt.Sprintf("%s answered %d %s: %s", e.request, e.Status, http.StatusText(e.Status), message), ": ")
}

// Status gives that of the answer behind an error, or 0.
func Status(err error) int {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.Status
	}
	return 0
}

// mayPass reports whether waiting can help. Google throttles with a 403, which libraries for retrying take as final.
func (e *Error) mayPass() bool {
	return e.Status == http.StatusTooManyRequests || e.Status >= http.StatusInternalServerError || strings.HasSuffix(e.Reason, "ateLimitExceeded")
}

func (c *Client) Get(ctx context.Context, path string, answer any) error {
	return c.ask(ctx, http.MethodGet, path, nil, answer)
}

// Post is only for requests that change nothing, since it may send one twice.
func (c *Client) Post(ctx context.Context, path string, body, answer any) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	return c.ask(ctx, http.MethodPost, path, encoded, answer)
}

func (c *Client) ask(ctx context.Context, method, path string, body []byte, answer any) error {
	for attempt := 1; ; attempt++ {
		justSignedIn := c.SignIn != nil && c.authorization == ""
		if justSignedIn {
			authorization, err := c.SignIn(ctx)
			if err != nil {
				return fmt.Errorf("signing in: %w", err)
			}
			c.authorization = authorization
		}
		err := c.send(ctx, method, path, body, answer)
		failure, refused := errors.AsType[*Error](err)
		switch {
		case !refused || attempt == attempts:
			return err
		case failure.Status == http.StatusUnauthorized && c.SignIn != nil && !justSignedIn:
			c.authorization = ""
		case !failure.mayPass():
			return err
		default:
			if err := Wait(ctx, min(cmp.Or(failure.wait, firstWait<<(attempt-1)), longestWait)); err != nil {
				return err
			}
		}
	}
}

func (c *Client) send(ctx context.Context, method, path string, body []byte, answer any) error {
	// A query can be a credential, as that of a signed link is.
	shown, _, _ := strings.Cut(c.URL+path, "?")
	request, err := http.NewRequestWithContext(ctx, method, c.URL+path, bytes.NewReader(body))
	if err != nil {
		return fmt.Errorf("%s is no valid address", shown)
	}
	request.Header.Set("Accept", "application/json")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if c.authorization != "" {
		request.Header.Set("Authorization", c.authorization)
	}
	response, err := HTTP.Do(request)
	if err != nil {
		return fmt.Errorf("asking %s: %w", shown, errors.Unwrap(err))
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer+1))
	switch {
	case response.StatusCode != http.StatusOK:
		return c.refusal(shown, response, text)
	case err != nil:
		return fmt.Errorf("reading from %s: %w", shown, err)
	case len(text) > maxAnswer:
		return fmt.Errorf("%s gave an answer of more than %d MiB", shown, maxAnswer>>20)
	}
	if err := jsonstream.Unmarshal(text, answer); err != nil {
		return fmt.Errorf("%s gave no answer of the API's (%w): is url its address?", shown, err)
	}
	return nil
}

func (c *Client) refusal(request string, response *http.Response, body []byte) *Error {
	body, _ = jsonstream.Check(body)
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	failure := &Error{Status: response.StatusCode, request: request, wait: time.Duration(seconds) * time.Second}
	for detail := range jsonstream.Elements(jsonstream.Get(body, "error", "errors")) {
		failure.Reason = jsonstream.String(detail, "reason")
	}
	message := cmp.Or(jsonstream.String(body, "error", "message"), jsonstream.String(body, "message"), jsonstream.String(body, "errorMessage"))
	_, token, _ := strings.Cut(c.authorization, " ")
	message = source.Scrub(errors.New(message), source.Secret(token)).Error()
	failure.Message = strings.ToValidUTF8(message[:min(len(message), maxMessage)], "")
	return failure
}

// Wait returns after some time, or with an error when ctx ends.
func Wait(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
