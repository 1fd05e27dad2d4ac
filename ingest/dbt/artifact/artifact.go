// Package artifact decodes dbt's manifest.json and catalog.json, from dbt 1.3 on and from Fusion.
//
// Real artifacts break their own schemas, so it takes only the keys that bear on lineage and allows
// null anywhere. It holds one entry's text at a time, and none of a section that it does not need.
package artifact

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/ingest/timestamp"
)

// Fault is an entry that could not be decoded. The rest of the artifact is sound.
type Fault struct {
	Line int
	Err  error
}

type reader struct {
	*jsonstream.Reader
	faults []Fault
}

// decode reads one value. One that is malformed becomes a fault, and ok is false.
func (r *reader) decode(id string, into any) (ok bool, err error) {
	value, err := r.MemberValue()
	if value.Err == nil {
		value.Err = jsonstream.Unmarshal(value.Data, into)
	}
	if value.Err != nil {
		r.faults = append(r.faults, Fault{Line: value.Line, Err: fmt.Errorf("%s: %w", id, value.Err)})
	}
	return value.Err == nil, err
}

// entries decodes each member of a section, which is keyed by unique id.
func entries[T any](ctx context.Context, r *reader, add func(id string, entry *T)) error {
	return r.EachMember(func(id string) error {
		entry := new(T)
		ok, err := r.decode(id, entry)
		if ok {
			add(id, entry)
		}
		return errors.Join(err, ctx.Err())
	})
}

// The kinds of artifact, as their schemas' URLs spell them.
const (
	KindManifest = "manifest"
	KindCatalog  = "catalog"
)

type Metadata struct {
	SchemaURL   string `json:"dbt_schema_version"`
	GeneratedAt string `json:"generated_at"`
	Adapter     string `json:"adapter_type"`
	ProjectName string `json:"project_name"`
	ProjectID   string `json:"project_id"`
	// InvocationID is what {{ invocation_id }} was compiled to.
	InvocationID Text `json:"invocation_id"`
}

const schemaURL = `[^"]*?/([a-z-]+)\\?/v(\d+)`

var (
	schemaPattern     = regexp.MustCompile(schemaURL)
	headSchemaPattern = regexp.MustCompile(`"dbt_schema_version"\s*:\s*"` + schemaURL)
)

// Schema gives the kind of artifact and the version of its layout.
func (m Metadata) Schema() (kind string, version int) {
	match := schemaPattern.FindStringSubmatch(m.SchemaURL)
	if match == nil {
		return "", 0
	}
	version, _ = strconv.Atoi(match[2])
	return match[1], version
}

// Time gives when dbt wrote the artifact, or zero if it does not say.
func (m Metadata) Time() time.Time {
	at, _ := new(timestamp.Parser).Parse(m.GeneratedAt)
	return at
}

func KindOf(head []byte) string {
	if match := headSchemaPattern.FindSubmatch(head); match != nil && jsonstream.HasKeys(head, "metadata") {
		return string(match[1])
	}
	// With its keys sorted, a manifest has its metadata far down.
	if jsonstream.HasKeys(head, "child_map") {
		return KindManifest
	}
	return ""
}
