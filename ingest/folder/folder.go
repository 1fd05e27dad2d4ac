// Package folder reads the files that appear in a folder. One of OpenLineage events is followed as it grows, and any other
// is read whole each time that it changes.
package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/downwind-data/downwind/ingest/decode"
	"github.com/downwind-data/downwind/ingest/source"
)

type Settings struct {
	// Path is the folder. Its subfolders are read too.
	Path string `yaml:"path"`
	// Pattern limits the files by name, as "events-*.json" does. The default is every file.
	Pattern  string          `yaml:"pattern"`
	Encoding decode.Encoding `yaml:"encoding"`
	// Kind and Database are as the flags of ingest.
	Kind     string `yaml:"kind"`
	Database string `yaml:"database"`
}

const (
	// settling is how long after its last change a file may still be half written.
	// It also allows for a file server whose clock is behind ours.
	settling = 2 * time.Minute
	// The position remembers so many files. One that it has forgotten is at worst read again.
	maxRemembered  = 1000
	filesPerCommit = 500
)

type folder struct {
	settings Settings
	options  source.Options
	now      func() time.Time
}

// New checks the settings, and does not look at the folder.
func New(settings Settings, options source.Options) (source.Live, error) {
	if settings.Path == "" {
		return nil, errors.New("a folder source needs a path")
	}
	if _, err := filepath.Match(settings.Pattern, ""); err != nil {
		return nil, fmt.Errorf("pattern: %w", err)
	}
	return &folder{settings: settings, options: options, now: time.Now}, nil
}

// position does not grow with the number of files, since some producers write one for each event.
type position struct {
	// Horizon is a time before which every changed file has been read.
	Horizon time.Time           `json:"horizon,omitzero"`
	Files   map[string]progress `json:"files,omitempty"`
	// Folders holds a hash of each subfolder's path. One that is moved in brings files older than the horizon.
	Folders []uint32 `json:"folders,omitempty"`
}

type progress struct {
	Changed time.Time `json:"changed"`
	Size    int64     `json:"size"`
	// Offset and Lines are past the last whole line of a file with one event to a line, and Head identifies its first.
	Offset int64  `json:"offset,omitempty"`
	Lines  int    `json:"lines,omitempty"`
	Head   uint64 `json:"head,omitempty"`
	// Unfinished is set when its end could not be read, and may yet be written.
	Unfinished bool `json:"unfinished,omitempty"`
}

type listedFile struct {
	name    string
	changed time.Time
	size    int64
}

func (f *folder) Pull(ctx context.Context, from string, sink source.LiveSink) error {
	at := position{Files: map[string]progress{}}
	if err := source.ReadPosition("folder", from, &at); err != nil {
		return err
	}
	settled := f.now().Add(-settling)
	files, folders, err := f.list(ctx, &at)
	if err != nil {
		return err
	}
	// A file that cannot be opened holds the horizon back, so that it is tried again.
	horizon := settled
	var unread error
	for i, file := range files {
		if i > 0 && i%filesPerCommit == 0 {
			if err := at.commit(sink, slices.MinFunc([]time.Time{horizon, file.changed}, time.Time.Compare)); err != nil {
				return err
			}
		}
		opened, err := os.Open(filepath.Join(f.settings.Path, file.name))
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) && unread == nil {
				horizon, unread, folders = slices.MinFunc([]time.Time{horizon, file.changed}, time.Time.Compare), err, at.Folders
			}
			continue
		}
		sink.Reading(opened.Name())
		at.Files[file.name], err = f.read(ctx, opened, file, at.Files[file.name], file.changed.Before(settled), sink)
		if err = errors.Join(err, opened.Close()); err != nil {
			return fmt.Errorf("%s: %w", opened.Name(), err)
		}
	}
	if len(files) == 0 && slices.Equal(folders, at.Folders) {
		return nil
	}
	at.Folders = folders
	return cmp.Or(at.commit(sink, horizon), unread)
}

// list gives the files that have something new, in the order in which they changed.
func (f *folder) list(ctx context.Context, at *position) (files []listedFile, folders []uint32, err error) {
	hash := func(name string) uint32 { return uint32(xxh3.HashString(name)) }
	root := f.settings.Path
	if _, err := os.Stat(root); err != nil {
		return nil, nil, err
	}
	err = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return fmt.Errorf("%s: %w", root, err)
		case entry.IsDir() && name != "." && isHidden(entry.Name()):
			return fs.SkipDir
		case entry.IsDir():
			folders = append(folders, hash(name))
			return ctx.Err()
		}
		if matches, _ := filepath.Match(cmp.Or(f.settings.Pattern, "*"), entry.Name()); !matches || isHidden(entry.Name()) {
			return nil
		}
		changed, size, ok := stat(filepath.Join(root, name))
		_, folderKnown := slices.BinarySearch(at.Folders, hash(filepath.ToSlash(filepath.Dir(name))))
		before, remembered := at.Files[name]
		switch {
		case !ok || size == 0:
		case remembered && !before.Unfinished && before.Changed.Equal(changed) && before.Size == size:
		case remembered || !changed.Before(at.Horizon) || (!folderKnown && at.Folders != nil):
			files = append(files, listedFile{name, changed, size})
		}
		return nil
	})
	slices.Sort(folders)
	slices.SortStableFunc(files, func(a, b listedFile) int { return a.changed.Compare(b.changed) })
	return files, folders, err
}

// isHidden knows the names under which a file is written before it gets its own.
func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || name == "_temporary" || slices.Contains([]string{".tmp", ".part", ".crc"}, filepath.Ext(name))
}

func (p *position) commit(sink source.LiveSink, horizon time.Time) error {
	if horizon.After(p.Horizon) {
		p.Horizon = horizon
	}
	// Past the horizon, only a file of several lines is worth remembering, in case it grows.
	maps.DeleteFunc(p.Files, func(_ string, file progress) bool { return file.Changed.Before(p.Horizon) && file.Lines < 2 })
	names := slices.SortedFunc(maps.Keys(p.Files), func(a, b string) int {
		return cmp.Or(cmp.Compare(min(p.Files[b].Lines, 2), min(p.Files[a].Lines, 2)), p.Files[b].Changed.Compare(p.Files[a].Changed))
	})
	for _, name := range names[min(len(names), maxRemembered):] {
		delete(p.Files, name)
	}
	return source.CommitPosition(sink, p)
}

func (f *folder) Check(context.Context) []source.Check {
	_, err := os.ReadDir(f.settings.Path)
	return []source.Check{source.Checked("list "+f.settings.Path, err)}
}
