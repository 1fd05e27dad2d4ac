// Package atlas reads the entities and lineage of Apache Atlas, and of Microsoft Purview, which has the same API.
package atlas

import (
	"context"
	"errors"
	"regexp"
	"slices"

	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lineage"
)

const Kind = "atlas"

func Formats() []source.Format {
	return []source.Format{{Kind: Kind, Shared: true, Detect: detect, Read: read}}
}

var typeName = regexp.MustCompile(`"typeName"\s*:`)

func detect(head []byte, _ source.Options) bool {
	return typeName.Match(head) && slices.ContainsFunc(jsonstream.Keys(head), func(keys []string) bool {
		return slices.ContainsFunc(keys, func(key string) bool {
			return slices.Contains([]string{"entity", "entities", "referredEntities", "guidEntityMap", "typeName"}, key)
		})
	})
}

// read gathers the whole file first, since a process may name a table by an id that is defined later.
func read(ctx context.Context, file source.File, options source.Options, sink source.Sink) error {
	var all Entities
	err := jsonstream.Each(ctx, file.Body, sink, func(record jsonstream.Record) error {
		var answer Answer
		if err := jsonstream.Unmarshal(record.Data, &answer); err != nil {
			sink.Reject(record.Line, err)
		} else if !all.Add(&answer, record.Line) {
			sink.Reject(record.Line, errors.New("it holds no entity"))
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, stated := range all.Declare(options, "", sink) {
		if err := sink.AddGroup(stated.Records, &lineage.Declaration{Source: Kind, Content: stated.Content}); err != nil {
			return err
		}
	}
	return nil
}
