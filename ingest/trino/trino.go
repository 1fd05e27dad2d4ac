// Package trino reads the events that Trino's event listeners send when a query ends.
package trino

import (
	"context"
	"slices"

	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/sql/dialect"
)

const Kind = "trino-events"

func Formats() []source.Format {
	return []source.Format{{Kind: Kind, NeedsNamespace: true, Detect: detect, Read: read}}
}

// Speaks reports whether a warehouse of that dialect can have sent such events.
func Speaks(name string) bool { return name == dialect.Trino.Name }

// detect goes by the text, since a query's plan can fill the head before the event's second key.
func detect(head []byte, _ source.Options) bool {
	return slices.ContainsFunc(jsonstream.Keys(head), func(keys []string) bool {
		return slices.Contains(keys, "metadata") || slices.Contains(keys, "eventPayload") || slices.Contains(keys, "ioMetadata")
	}) && queryState.Match(head)
}

func read(ctx context.Context, file source.File, options source.Options, sink source.Sink) error {
	return jsonstream.Each(ctx, file.Body, sink, func(record jsonstream.Record) error {
		facts, err := Parse(record.Data, options.Namespace)
		if err == nil {
			err = source.CheckTimes(facts...)
		}
		if err != nil {
			sink.Reject(record.Line, err)
			return nil
		}
		return sink.Add(facts...)
	})
}
