// Package formats lists what can be reviewed, and compares files of before and after, whichever format they are in.
package formats

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/decode"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/avro"
	"github.com/downwind-data/downwind/internal/change/contract"
	"github.com/downwind-data/downwind/internal/change/dbt"
	"github.com/downwind-data/downwind/internal/change/delta"
	"github.com/downwind-data/downwind/internal/change/dump"
	"github.com/downwind-data/downwind/internal/change/iceberg"
	"github.com/downwind-data/downwind/internal/change/jsonschema"
	"github.com/downwind-data/downwind/internal/change/migration"
	"github.com/downwind-data/downwind/internal/change/parquet"
	"github.com/downwind-data/downwind/internal/change/protobuf"
	"github.com/downwind-data/downwind/internal/lists"
)

// all is in the order in which they are offered a file. Avro takes most JSON, so it is last.
// A migration is not here, since its base is the ingested schema and not a file.
var all = []*change.Format{
	&dbt.Format,
	&contract.Format,
	&iceberg.Format,
	&delta.Format,
	&parquet.Format,
	&protobuf.Format,
	&dump.Format,
	&jsonschema.Format,
	&avro.Format,
}

var Codes = func() map[change.Code]change.Rule {
	codes := maps.Clone(change.CommonCodes)
	maps.Copy(codes, migration.Codes)
	for _, format := range all {
		maps.Copy(codes, format.Codes)
	}
	return codes
}()

func Names() string {
	names := lists.Map(all, func(format *change.Format) string { return format.Name })
	return strings.Join(names[:len(names)-1], ", ") + " or " + names[len(names)-1]
}

// Content gives what is compared of an open file, unless it is longer than limit. Of a Parquet file of data, that is only the footer.
func Content(file source.File, limit int64) (string, error) {
	if head := (change.File{Content: string(file.Head)}); parquet.Format.Detect(head) && !delta.Format.Detect(head) {
		return head.Content, nil
	}
	return decode.Rest(file, limit)
}

// Described lists the formats whose files can be ingested as schemas.
func Described() []*change.Format {
	return lists.Filter(all, func(format *change.Format) bool { return format.Describe != nil })
}

// Describe gives the schemas in files of one format.
func Describe(ctx context.Context, files []change.File, options change.Options) ([]change.Schema, error) {
	format, files, err := detect(files, "schemas")
	if err != nil {
		return nil, err
	} else if format.Describe == nil {
		return nil, fmt.Errorf("%s are no schemas", format.Name)
	}
	return format.Describe(ctx, files, options)
}

func Compare(ctx context.Context, base, head []change.File, options change.Options) (change.Result, error) {
	format, base, err := detect(base, "base")
	if err != nil {
		return change.Result{}, err
	}
	headFormat, head, err := detect(head, "head")
	if err != nil {
		return change.Result{}, err
	}
	if format != headFormat {
		return change.Result{}, fmt.Errorf("the base is %s and the head is %s: give two of one kind", format.Name, headFormat.Name)
	}
	return format.Compare(ctx, base, head, options)
}

func detect(files []change.File, side string) (*change.Format, []change.File, error) {
	const unknown = -1
	byFormat := map[int][]change.File{}
	for _, f := range files {
		i := slices.IndexFunc(all, func(format *change.Format) bool { return format.Detect(f) })
		byFormat[i] = append(byFormat[i], f)
	}
	for i, format := range all {
		if byFormat[i] != nil && (format.AmongOthers || len(byFormat) == 1) {
			return format, byFormat[i], nil
		}
	}
	if byFormat[unknown] != nil {
		return nil, nil, fmt.Errorf("%s is not among the %s that can be compared: %s", byFormat[unknown][0].Name, Names(), decode.EncodingAdvice)
	}
	return nil, nil, fmt.Errorf("the %s must be files of one kind, and at least one", side)
}
