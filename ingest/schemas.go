package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/change"
	reviewed "github.com/downwind-data/downwind/internal/change/formats"
	"github.com/downwind-data/downwind/internal/change/parquet"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// This file ingests the schemas that review compares. They are read together, after the other files, since one may import or follow another.

const (
	ignoredSchema = "it is a schema, which is read from a folder only with --dataset or --kind"
	ignoredData   = "it is the data of a table whose own schema is read"
	// maxSchemaBytes bounds all the schemas of one ingest.
	maxSchemaBytes = 1 << 30
)

func schemaFormats(wanted func(kind string) bool) (found []source.Format) {
	for _, format := range reviewed.Described() {
		if wanted(format.Kind) {
			found = append(found, source.Format{Kind: format.Kind, NeedsNamespace: !format.NamesItself,
				Detect: func(head []byte, _ source.Options) bool { return format.Detect(change.File{Content: string(head)}) }})
		}
	}
	return found
}

// schemaFormat gives nil for a kind of file that is read by itself.
func schemaFormat(kind string) *change.Format {
	return lists.Find(reviewed.Described(), func(format *change.Format) bool { return format.Kind == kind })
}

// isWantedSchema keeps a stray schema among a warehouse's exports from becoming a table, and a log in Parquet from being taken for its schema.
func isWantedSchema(format *change.Format, input Input, request Request) bool {
	switch {
	case request.Kind != "" || request.Dataset != "":
		return true
	case format == &parquet.Format:
		return false
	}
	return !input.InFolder || format.NamesItself || request.Namespace != "" && request.Dialect == ""
}

// heldSchema is a file that waits for the others.
type heldSchema struct {
	change.File
	outcome *Outcome
}

func (r *fileRun) hold(file source.File, outcome *Outcome) error {
	content, err := reviewed.Content(file, maxSchemaBytes)
	if r.heldBytes += len(content); err == nil && r.heldBytes > maxSchemaBytes {
		err = fmt.Errorf("the schemas have more than %d MiB in all: ingest them in parts", maxSchemaBytes>>20)
	} else if err == nil {
		r.held = append(r.held, heldSchema{change.File{Name: file.Name, Content: content}, outcome})
	}
	return err
}

// readHeld counts the schemas of each kind with its first file.
func (r *fileRun) readHeld(ctx context.Context) {
	byKind := lists.GroupBy(r.held, func(h heldSchema) string { return h.outcome.Kind })
	for _, format := range reviewed.Described() {
		held := byKind[format.Kind]
		switch {
		case held == nil:
		case format == &parquet.Format && slices.ContainsFunc(r.held, func(h heldSchema) bool { return schemaFormat(h.outcome.Kind).Subfolder != "" }):
			for _, h := range held {
				h.outcome.Ignored = ignoredData
			}
		default:
			if err := catchPanic(func() error { return r.describe(ctx, format, held) }); err != nil {
				held[0].outcome.Error = strings.TrimPrefix(err.Error(), held[0].Name+": ")
				held[0].outcome.Rejected++
			}
		}
	}
	r.held = nil
}

func (r *fileRun) describe(ctx context.Context, format *change.Format, held []heldSchema) error {
	if r.request.Dataset != "" && r.request.Namespace == "" {
		return errors.New("--dataset needs the --namespace that it is in")
	}
	schemas, err := format.Describe(ctx, lists.Map(held, func(h heldSchema) change.File { return h.File }),
		change.Options{Namespace: r.request.Namespace, Dataset: r.request.Dataset})
	sink := &fileSink{sink: r.writer.newSink(held[0].outcome), logged: r.logged}
	sink.asOf = r.request.AsOf
	for _, schema := range schemas {
		if err == nil {
			err = sink.Add(&lineage.Declaration{Source: format.Kind, At: schema.At, Content: lineage.Content{Datasets: []lineage.Dataset{schema.Dataset}}})
		}
	}
	return err
}
