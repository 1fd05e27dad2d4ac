package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/spf13/cobra"

	"github.com/downwind-data/downwind/impact/review"
	"github.com/downwind-data/downwind/ingest/odcs"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/client"
	"github.com/downwind-data/downwind/internal/yamllimit"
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
	dataset, column, err := client.Locate(ctx, conn, q)
	if c.Dataset, c.Namespace, c.Column = dataset.Name, dataset.Namespace, column; column != "" {
		c.Kind = s.ofColumn
	}
	if err == nil && c.Kind == "" {
		err = fmt.Errorf("--%s takes a column, and %s is a dataset", s.name, dataset.Name)
	}
	return c, err
}

// undoFile matches the files that undo a migration, which would cancel its effect.
var undoFile = regexp.MustCompile(`(^|[._-])(down|rollback|undo)\.sql$|^U[\d._]+__`)

func isMigration(name string, inFolder bool) bool {
	if undoFile.MatchString(name) {
		say(name + " undoes a migration, and is left out.")
		return false
	}
	return !inFolder || filepath.Ext(name) == ".sql"
}

func isArtifact(name string, inFolder bool) bool {
	return !inFolder || slices.Contains([]string{".json", ".yaml", ".yml", ".avsc", ".sql"}, filepath.Ext(strings.TrimSuffix(name, ".gz")))
}

var digits = regexp.MustCompile(`\d+`)

// readFiles reads files, and those directly in folders. In a folder, v10 comes after v9.
func readFiles(ctx context.Context, paths []string, wanted func(name string, inFolder bool) bool) (files []change.File, err error) {
	padded := func(name string) string {
		return digits.ReplaceAllStringFunc(name, func(number string) string { return fmt.Sprintf("%020s", number) })
	}
	var chosen []string
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			if wanted(filepath.Base(path), false) {
				chosen = append(chosen, path)
			}
			continue
		}
		entries, err := os.ReadDir(path)
		if err != nil {
			return nil, err
		}
		slices.SortFunc(entries, func(a, b os.DirEntry) int { return cmp.Compare(padded(a.Name()), padded(b.Name())) })
		for _, entry := range entries {
			if !entry.IsDir() && wanted(entry.Name(), true) {
				chosen = append(chosen, filepath.Join(path, entry.Name()))
			}
		}
	}
	if len(paths) > 0 && chosen == nil {
		return nil, fmt.Errorf("there is no file to review in %s", strings.Join(paths, ", "))
	}
	for _, path := range chosen {
		text, err := readText(ctx, path, maxArtifact)
		if err != nil {
			return nil, err
		}
		files = append(files, change.File{Name: path, Content: text})
	}
	return files, nil
}

func readWaivers(ctx context.Context, path string) (waivers []review.Waiver, err error) {
	if path == "" {
		return nil, nil
	}
	var file struct {
		Waivers []struct{ Finding, Reason, Owner, Expires odcs.Text }
	}
	err = withText(ctx, path, func(r io.Reader) (err error) {
		defer yamllimit.Survive(&err)
		text, err := yamllimit.Read(r)
		if err != nil {
			return err
		}
		return yaml.UnmarshalWithOptions(text, &file, yaml.Strict())
	})
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %s", path, yaml.FormatError(err, false, false))
	}
	for i, w := range file.Waivers {
		expires, err := time.Parse(time.DateOnly, string(w.Expires))
		if err != nil || w.Finding == "" || w.Reason == "" || w.Owner == "" {
			return nil, fmt.Errorf("%s: waiver %d needs a finding, a reason, an owner, and expires as YYYY-MM-DD", path, i+1)
		}
		waivers = append(waivers, review.Waiver{Finding: string(w.Finding), Reason: string(w.Reason), Owner: string(w.Owner), ExpiresAt: expires.AddDate(0, 0, 1)})
	}
	return waivers, nil
}
