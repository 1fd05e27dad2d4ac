package artifact

import (
	"regexp"
	"strconv"
	"time"

	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/ingest/timestamp"
)

// The kinds of artifact, as their schemas' URLs spell them.
const (
	KindManifest = "manifest"
	KindCatalog  = "catalog"
)

// Metadata heads every artifact.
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
	at, err := new(timestamp.Parser).Parse(m.GeneratedAt)
	if err != nil {
		return time.Time{}
	}
	return at
}

// KindOf tells from the start of a file which artifact it is, if any.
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
