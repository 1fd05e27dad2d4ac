// Package marquez reads the OpenLineage events that a Marquez server has received.
package marquez

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/zeebo/xxh3"

	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/ingest/openlineage"
	"github.com/downwind-data/downwind/ingest/rest"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/timestamp"
)

type Settings struct {
	// URL is the address of its API, such as http://marquez:5000.
	URL string `yaml:"url"`
	// Token is sent as a bearer token, for a proxy in front of it.
	Token source.Secret `yaml:"token"`
	// Overlap is how far back each pull looks again, for events that arrived late. The default is 6h.
	Overlap time.Duration `yaml:"overlap"`
}

const (
	pageSize    = 200
	eventsRoute = "/api/v1/events/lineage"
)

type server struct {
	Settings
	client *rest.Client
}

// New checks the settings, and does not connect.
func New(settings Settings, _ source.Options) (source.Live, error) {
	client, err := rest.New(strings.TrimSuffix(strings.TrimRight(settings.URL, "/"), "/api/v1"), "http://marquez:5000", rest.Bearer(settings.Token))
	if settings.Overlap = cmp.Or(settings.Overlap, 6*time.Hour); settings.Overlap < 0 {
		err = errors.Join(err, errors.New("overlap cannot be negative"))
	}
	return &server{settings, client}, err
}

type position struct {
	// After is the time of the last event read.
	After time.Time `json:"after"`
	// CaughtUp is set when the pull reached the end, so that the next one starts with the overlap.
	CaughtUp bool `json:"caughtUp,omitempty"`
}

type page struct {
	Events []jsontext.Value `json:"events"`
	// TotalCount is of all the events in the span asked for, even the job and dataset events that are never listed.
	// Older releases give none.
	TotalCount int `json:"totalCount"`
}

// Pull pages by time and never by offset: an offset shifts when an event
// arrives, and Marquez gives the events of one instant in no fixed order.
func (s *server) Pull(ctx context.Context, from string, sink source.LiveSink) error {
	at := position{After: time.Unix(0, 0)}
	if err := source.ReadPosition("marquez", from, &at); err != nil {
		return err
	}
	reached, after, now := at.After, at.After, time.Now()
	if at.CaughtUp {
		after = after.Add(-s.Overlap)
	}
	sink.Reading(s.client.URL + eventsRoute)
	var seen map[xxh3.Uint128]bool
	for limit := pageSize; ; {
		fetched, err := s.fetch(ctx, after, 0, limit)
		if err != nil {
			return err
		}
		last := after
		if seen, err = report(fetched.Events, seen, &last, sink); err != nil {
			return err
		}
		done := len(fetched.Events) < limit
		if done && fetched.TotalCount > len(fetched.Events) {
			// Either a proxy has cut the page short, or the rest are never listed.
			rest, err := s.fetch(ctx, after, len(fetched.Events), 1)
			if err != nil {
				return err
			}
			done = len(rest.Events) == 0
			if done {
				sink.Warn("Marquez holds job or dataset events, which its API does not list: send those to Downwind directly")
			}
		}
		switch {
		case last.After(after):
			after, limit = last, pageSize
		case len(fetched.Events) == limit:
			// The whole page is of one instant.
			limit *= 2
		case !done:
			return fmt.Errorf("the server gives only %d of the events at %s", len(fetched.Events), after.Format(time.RFC3339Nano))
		}
		// An event from a clock that is ahead must not carry the position past those still to come.
		at = position{After: after, CaughtUp: done}
		if after.After(now) {
			at.After = now
		} else if done && reached.After(after) {
			at.After = reached
		}
		if err := source.CommitPosition(sink, at); err != nil || done {
			return err
		}
	}
}

// report passes on the events that the page before did not have, moves last up to the newest time, and gives the page's own.
func report(events []jsontext.Value, before map[xxh3.Uint128]bool, last *time.Time, sink source.Sink) (map[xxh3.Uint128]bool, error) {
	seen := make(map[xxh3.Uint128]bool, len(events))
	for _, event := range events {
		var times timestamp.Parser
		// Marquez keeps times to the microsecond, so a coarser bound is sure to include this event's instant.
		at, _ := times.Parse(jsonstream.String(event, "eventTime"))
		if at = at.Truncate(time.Millisecond); at.After(*last) {
			*last = at
		}
		hash := xxh3.Hash128(event)
		seen[hash] = true
		if before[hash] {
			continue
		}
		facts, err := openlineage.Parse(event)
		if err != nil {
			sink.Reject(0, fmt.Errorf("the event of %s: %w", at.Format(time.RFC3339Nano), err))
		} else if err := sink.Add(facts...); err != nil {
			return nil, err
		}
	}
	return seen, nil
}

func (s *server) fetch(ctx context.Context, after time.Time, offset, limit int) (fetched page, err error) {
	query := url.Values{
		"sortDirection": {"asc"}, "offset": {strconv.Itoa(offset)}, "limit": {strconv.Itoa(limit)},
		"after": {after.UTC().Format(time.RFC3339Nano)},
		// Without a bound, Marquez stops at a fixed date.
		"before": {time.Now().AddDate(1, 0, 0).UTC().Format(time.RFC3339)},
	}
	if err = s.client.Get(ctx, eventsRoute+"?"+query.Encode(), &fetched); err == nil && fetched.Events == nil {
		err = fmt.Errorf("%s gave no list of events: is url the address of Marquez's API, and not of its web page?", s.client.URL)
	}
	return fetched, err
}

func (s *server) Check(ctx context.Context) []source.Check {
	_, err := s.fetch(ctx, time.Now(), 0, 1)
	return []source.Check{source.Checked("list events", err)}
}
