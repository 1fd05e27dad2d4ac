package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/downwind-data/downwind/graph/model"
	"github.com/downwind-data/downwind/impact/review"
	"github.com/downwind-data/downwind/ingest/decode"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/formats"
	"github.com/downwind-data/downwind/internal/change/migration/framework"
	"github.com/downwind-data/downwind/internal/cli/branch"
	"github.com/downwind-data/downwind/internal/cli/client"
	"github.com/downwind-data/downwind/internal/lists"
)

// statedFlag is a flag that states a change. A kind is empty where the flag does not apply.
type statedFlag struct {
	name, usage         string
	ofColumn, ofDataset change.Kind
	needsValue          bool
}

// statedChange is one use of such a flag: NAME, or NAME=VALUE.
type statedChange struct {
	statedFlag
	subject, value string
}

func statedFlags(cmd *cobra.Command, stated *[]statedChange) {
	for _, flag := range []statedFlag{
		{"drop", "remove the column or dataset with this `name`", change.ColumnRemoved, change.DatasetRemoved, false},
		{"rename", "rename a column or dataset: `name=new`", change.ColumnRenamed, change.DatasetRenamed, true},
		{"add", "add a column: `dataset.column`", "", change.ColumnAdded, false},
		{"type", "change a column's type: `name=type`", change.TypeChanged, "", true},
		{"grain", "change what one row stands for: `dataset[=words]`", "", change.GrainChanged, false},
		{"meaning", "change what a column or dataset means: `name[=words]`", change.MeaningChanged, change.MeaningChanged, false},
		{"promise", "weaken a promise, such as the time of delivery: `dataset[=words]`", "", change.PromiseChanged, false},
	} {
		cmd.Flags().Func(flag.name, flag.usage, func(text string) error {
			subject, value, _ := strings.Cut(text, "=")
			if flag.needsValue && value == "" {
				return errors.New("write it as NAME=NEW")
			}
			*stated = append(*stated, statedChange{flag, subject, value})
			return nil
		})
	}
}

func (s statedChange) locate(ctx context.Context, conn client.Conn, q client.Question) (change.Change, error) {
	c := change.Change{Kind: s.ofDataset, Dataset: s.subject, To: s.value}
	if s.ofDataset == change.ColumnAdded {
		dot := strings.LastIndexByte(s.subject, '.')
		if dot < 0 {
			return c, errors.New("--add takes DATASET.COLUMN")
		}
		c.Dataset, c.Column = s.subject[:dot], s.subject[dot+1:]
	}
	if s.ofColumn == "" {
		return c, nil
	}
	q.Name = s.subject
	found, err := client.Locate(ctx, conn, q)
	c.Dataset, c.Namespace, c.Column = found.Dataset.Name, found.Namespace, found.Column
	if c.Column != "" {
		c.Kind = s.ofColumn
	}
	if err == nil && c.Kind == "" {
		err = fmt.Errorf("--%s takes a column, and %s is a dataset", s.name, c.Dataset)
	}
	return c, err
}

// readMigration reads files, and those directly in folders.
func readMigration(ctx context.Context, paths []string, encoding decode.Encoding) (files []change.File, err error) {
	paths, err = expand(paths, func(dir string) ([]string, error) {
		entries, err := os.ReadDir(dir)
		scripts := lists.Filter(entries, func(entry os.DirEntry) bool { return !entry.IsDir() && filepath.Ext(entry.Name()) == ".sql" })
		return lists.Map(scripts, func(entry os.DirEntry) string { return filepath.Join(dir, entry.Name()) }), err
	}, func(path string) bool {
		if framework.IsRollback(path) {
			say(path + " undoes a migration, and is left out.")
		}
		return framework.IsRollback(path)
	})
	for _, path := range paths {
		text, err := readText(ctx, path, encoding, maxArtifact)
		if err != nil {
			return nil, err
		}
		files = append(files, change.File{Name: path, Content: text})
	}
	return files, err
}

// readSide reads the base or the head, with the files that it imports or follows.
func readSide(ctx context.Context, paths []string, encoding decode.Encoding) (files []change.File, err error) {
	read := func(path string) (f change.File, err error) {
		f.Name = path
		open := func(raw io.Reader) error {
			file, closer, err := decode.Open(path, raw, encoding)
			if err == nil {
				defer closer.Close()
				f.Content, err = formats.Content(file, maxArtifact)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
			return nil
		}
		// Of a Parquet file on disk, only the end is read.
		if filepath.Ext(path) != ".parquet" {
			err = withInput(ctx, path, open)
			return f, err
		}
		raw, err := os.Open(path)
		if err != nil {
			return f, err
		}
		defer raw.Close()
		err = cmp.Or(ctx.Err(), open(raw))
		return f, err
	}
	if paths, err = expand(paths, formats.InFolder, func(string) bool { return false }); err != nil {
		return nil, err
	}
	for _, path := range paths {
		f, err := read(path)
		if err != nil {
			return nil, err
		}
		files = append(files, f)
	}
	return formats.WithNeeded(files, read)
}

// expand puts a folder's files in its place, with v10 after v9.
func expand(paths []string, inFolder func(string) ([]string, error), leftOut func(string) bool) (files []string, err error) {
	for _, path := range paths {
		found := []string{path}
		if info, missing := os.Stat(path); missing == nil && info.IsDir() {
			if found, err = inFolder(path); err != nil {
				return nil, err
			}
			slices.SortFunc(found, branch.CompareNumbered)
		}
		files = append(files, slices.DeleteFunc(found, leftOut)...)
	}
	if len(paths) > 0 && len(files) == 0 {
		return nil, fmt.Errorf("there is no file to review in %s", strings.Join(paths, ", "))
	}
	return files, nil
}

func readWaivers(ctx context.Context, path string, encoding decode.Encoding) (waivers []review.Waiver, err error) {
	if path == "" {
		return nil, nil
	}
	type waiver struct{ Finding, Reason, Owner, Expires string }
	type waiverFile struct{ Waivers []waiver }
	var file waiverFile
	text, err := readText(ctx, path, encoding, maxText)
	if err != nil {
		return nil, err
	}
	// The tree would decode without a check for unknown keys, so it only shows the file to be within the limits.
	if _, err = decode.YAML(strings.NewReader(text)); err == nil {
		decoder := yaml.NewDecoder(strings.NewReader(text))
		decoder.KnownFields(true)
		err = decoder.Decode(&file)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for i, w := range file.Waivers {
		expires, err := time.Parse(time.DateOnly, w.Expires)
		if err != nil || w.Finding == "" || w.Reason == "" || w.Owner == "" {
			return nil, fmt.Errorf("%s: waiver %d needs a finding, a reason, an owner, and expires as YYYY-MM-DD", path, i+1)
		}
		waivers = append(waivers, review.Waiver{Finding: w.Finding, Reason: w.Reason, Owner: w.Owner, ExpiresAt: expires.AddDate(0, 0, 1)})
	}
	return waivers, nil
}

type branchFlags struct{ branch.Options }

func (b *branchFlags) addSince(cmd *cobra.Command) {
	cmd.Flags().Func("changed-since", "find the migrations that this branch has added or changed since it left the git `ref`; arguments then say where to look",
		func(ref string) error {
			b.Since = ref
			if ref == "" {
				return errors.New("give a branch or a commit, such as origin/main")
			}
			return nil
		})
}

func (b *branchFlags) add(cmd *cobra.Command) {
	b.addSince(cmd)
	cmd.Flags().StringArrayVar(&b.Rendered, "rendered", nil,
		"with --changed-since, the SQL of migrations that are code: `migration=file`, or a folder that render-migrations filled")
}

func (b *branchFlags) propose(ctx context.Context, within []string, input *model.ReviewInput) error {
	b.Within = within
	found, err := branch.Find(ctx, b.Options)
	if err != nil {
		return fmt.Errorf("--changed-since: %w", err)
	}
	say(found.Notes...)
	input.Migration = append(input.Migration, found.SQL...)
	input.Problems = append(input.Problems, found.Problems...)
	for _, dump := range found.Dumps {
		compared, err := formats.Compare(ctx, []change.File{dump.Base}, []change.File{dump.Head}, change.Options{Namespace: input.Namespace, Now: time.Now()})
		if err != nil {
			return fmt.Errorf("%s: %w", dump.Head.Name, err)
		}
		input.Add(compared.Set)
	}
	if len(found.SQL)+len(found.Problems)+len(found.Dumps) == 0 {
		say("No migration has changed since " + b.Since + ".")
	}
	return nil
}
