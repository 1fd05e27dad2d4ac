// Package dbt finds the changes between two builds of a dbt project. Nodes are matched by id,
// since CI builds into another schema, and every change is told in the names of the base.
package dbt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/downwind-data/downwind/ingest/dbt/artifact"
	"github.com/downwind-data/downwind/internal/change"
)

var Format = change.Format{
	Name:        "dbt artifacts",
	Extensions:  []string{".json"},
	AmongOthers: true,
	Detect:      func(f change.File) bool { return f.IsJSON() && strings.Contains(f.Content, `"dbt_schema_version"`) },
	Compare:     compare,
}

func compare(ctx context.Context, baseFiles, headFiles []change.File, options change.Options) (change.Result, error) {
	base, err := readBuild(ctx, baseFiles, "base")
	if err != nil {
		return change.Result{}, err
	}
	head, err := readBuild(ctx, headFiles, "head")
	if err != nil {
		return change.Result{}, err
	}
	set := compareBuilds(base, head, options.Now)
	if options.ReadFile != nil {
		placeInProject(set, head.manifestFile, options.ReadFile)
	}
	return change.Result{Set: set, Evidence: base.files, Namespace: cmp.Or(options.Namespace, base.namespace)}, nil
}

func readBuild(ctx context.Context, files []change.File, side string) (b *build, err error) {
	const enoughToTell = 16 << 10
	b = new(build)
	for _, f := range files {
		switch kind := artifact.KindOf(f.Head(enoughToTell)); {
		case kind == artifact.KindManifest && b.manifest != nil:
			err = errors.New("this is a second manifest")
		case kind == artifact.KindManifest:
			b.manifestFile = f.Name
			if b.manifest, err = artifact.ReadManifest(ctx, strings.NewReader(f.Content)); err == nil {
				b.raw, err = readRaw(f.Content)
			}
		case kind == artifact.KindCatalog:
			b.catalog, err = artifact.ReadCatalog(ctx, strings.NewReader(f.Content))
		default:
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.Name, err)
		}
		b.files = append(b.files, f)
	}
	if b.manifest == nil {
		return nil, fmt.Errorf("the %s has no manifest.json", side)
	}
	b.index()
	return b, nil
}
