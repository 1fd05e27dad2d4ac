// Package artifacts compares files of before and after, whichever kind they are.
package artifacts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/downwind-data/downwind/ingest/dbt/artifact"
	"github.com/downwind-data/downwind/ingest/odcs"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/avro"
	"github.com/downwind-data/downwind/internal/change/contractdiff"
	"github.com/downwind-data/downwind/internal/change/dbtdiff"
	"github.com/downwind-data/downwind/internal/change/migration"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/dialect"
)

// Options are what the user said. Any may be empty but Now.
type Options struct {
	Namespace string
	// Compatibility is a mode for Avro, and Dataset the topic or table that its schema is of.
	Compatibility, Dataset string
	Now                    time.Time
}

// Comparison is what changed, and what can be learned from the base.
type Comparison struct {
	change.Set
	// Evidence are the files of the base that can be ingested, into Namespace.
	Evidence  []change.File
	Namespace string
}

// headBytes is enough of an artifact to tell which it is.
const headBytes = 16 << 10

type kind string

const (
	dbtKind      kind = "dbt artifacts"
	contractKind kind = "data contracts"
	avroKind     kind = "Avro schemas"
	dumpKind     kind = "schema dumps"
)

var (
	definesTable   = regexp.MustCompile(`(?i)\bcreate\s[\w\s]{0,40}\b(table|view)\b`)
	snowflakeStyle = regexp.MustCompile(`(?i)create or replace (transient )?(table|schema|database)\b`)
)

func kindOf(f change.File) kind {
	text := strings.TrimSpace(f.Content)
	isJSON := text != "" && strings.ContainsRune(`{["`, rune(text[0]))
	switch {
	case isJSON && strings.Contains(text, `"dbt_schema_version"`):
		return dbtKind
	case odcs.Detect([]byte(text)):
		return contractKind
	case path.Ext(f.Name) == ".avsc" || isJSON && (strings.Contains(text, `"type"`) || strings.Contains(text, `"schema"`)) && !definesTable.MatchString(text):
		return avroKind
	case definesTable.MatchString(text) || path.Ext(f.Name) == ".sql":
		return dumpKind
	}
	return ""
}

// choose keeps the files of one kind. A folder of dbt's also holds SQL and JSON, which are no part of the comparison.
func choose(files []change.File, side string) (kind, []change.File, error) {
	byKind := map[kind][]change.File{}
	for _, f := range files {
		k := kindOf(f)
		byKind[k] = append(byKind[k], f)
	}
	for _, k := range []kind{dbtKind, contractKind, avroKind, dumpKind} {
		if byKind[k] != nil && (k == dbtKind || len(byKind) == 1) {
			return k, byKind[k], nil
		}
	}
	if unknown := byKind[""]; unknown != nil {
		return "", nil, fmt.Errorf("%s is not a dbt manifest, a schema dump, an Open Data Contract Standard v3 file or an Avro schema", unknown[0].Name)
	}
	return "", nil, fmt.Errorf("the %s must be files of one kind, and at least one", side)
}

// Compare tells the kind of the files from their content. For Avro, the base may be several versions, oldest first.
func Compare(ctx context.Context, base, head []change.File, options Options) (*Comparison, error) {
	baseKind, base, err := choose(base, "base")
	if err != nil {
		return nil, err
	}
	headKind, head, err := choose(head, "head")
	if err != nil {
		return nil, err
	} else if baseKind != headKind {
		return nil, fmt.Errorf("the base is %s and the head is %s: give two of one kind", baseKind, headKind)
	}
	c := &Comparison{Evidence: base, Namespace: options.Namespace}
	switch baseKind {
	case dbtKind:
		err = c.compareProjects(ctx, base, head, options.Now)
	case contractKind:
		c.Evidence = nil
		c.Set, err = contractdiff.Compare(base, head, options.Now)
	case avroKind:
		if c.Evidence = nil; len(head) > 1 {
			return nil, errors.New("the head must be one Avro schema, and the base its earlier versions")
		}
		c.Set, err = avro.Compare(base, head[0], options.Compatibility, options.Dataset)
	default:
		if c.Namespace == "" && snowflakeStyle.MatchString(base[0].Content) {
			c.Namespace = "snowflake"
		}
		c.Namespace = cmp.Or(c.Namespace, "postgres")
		d, _ := dialect.ByName(cmp.Or(lineage.PlatformOf(c.Namespace).Dialect, "ansi"))
		c.Set, err = migration.CompareDumps(ctx, base, head, d)
	}
	return c, err
}

func (c *Comparison) compareProjects(ctx context.Context, base, head []change.File, now time.Time) error {
	before, used, err := readProject(ctx, base, "base")
	if err != nil {
		return err
	}
	after, _, err := readProject(ctx, head, "head")
	if err != nil {
		return err
	}
	c.Set, c.Evidence, c.Namespace = dbtdiff.Compare(before, after, now), used, cmp.Or(c.Namespace, dbtdiff.Namespace(before.Manifest))
	return nil
}

func readProject(ctx context.Context, files []change.File, side string) (a dbtdiff.Artifacts, used []change.File, err error) {
	for _, f := range files {
		switch kind := artifact.KindOf([]byte(f.Content[:min(len(f.Content), headBytes)])); {
		case kind == artifact.KindManifest && a.Manifest != nil:
			err = errors.New("this is a second manifest")
		case kind == artifact.KindManifest:
			a.Manifest, err = artifact.ReadManifest(ctx, strings.NewReader(f.Content))
			a.Macros = dbtdiff.ReadMacros(f.Content)
		case kind == artifact.KindCatalog:
			a.Catalog, err = artifact.ReadCatalog(ctx, strings.NewReader(f.Content))
		default:
			continue
		}
		if used = append(used, f); err != nil {
			return a, nil, fmt.Errorf("%s: %w", f.Name, err)
		}
	}
	if a.Manifest == nil {
		return a, nil, fmt.Errorf("the %s has no manifest.json", side)
	}
	return a, used, nil
}
