package formats

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lists"
)

// This file finds a review's files on the disk of whoever runs the command. A server never calls it.

func takes(name string, formats []*change.Format) bool {
	hasEnd := func(end string) bool { return strings.HasSuffix(strings.TrimSuffix(name, ".gz"), end) }
	return !strings.HasPrefix(name, ".") && !strings.HasPrefix(name, "buf.") &&
		slices.ContainsFunc(formats, func(format *change.Format) bool { return slices.ContainsFunc(format.Extensions, hasEnd) })
}

// InFolder lists the files in a folder that may be of some format.
func InFolder(dir string) (paths []string, err error) {
	for _, format := range all {
		if format.Subfolder == "" {
			continue
		}
		if paths, _ := directly(filepath.Join(dir, format.Subfolder), []*change.Format{format}); paths != nil {
			return paths, nil
		}
	}
	deep := lists.Filter(all, func(format *change.Format) bool { return format.Deep })
	if paths, err = directly(dir, all); err != nil || !lists.All(paths, func(path string) bool { return takes(filepath.Base(path), deep) }) {
		return paths, err
	}
	paths = nil
	err = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != "." && strings.ContainsAny(entry.Name()[:1], "._"):
			return fs.SkipDir
		case !entry.IsDir() && takes(entry.Name(), deep):
			paths = append(paths, filepath.Join(dir, path))
		}
		return nil
	})
	return paths, err
}

func directly(dir string, formats []*change.Format) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if !entry.IsDir() && takes(entry.Name(), formats) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, err
}

// WithNeeded adds the files that some import, refer to or follow. It reads only those of their own format.
func WithNeeded(files []change.File, read func(path string) (change.File, error)) (_ []change.File, err error) {
	has := map[string]bool{}
	for _, f := range files {
		has[filepath.Clean(f.Name)] = true
	}
	for i := 0; i < len(files) && err == nil; i++ {
		format := lists.Find(all, func(format *change.Format) bool { return format.Detect(files[i]) })
		if format == nil || format.Needs == nil {
			continue
		}
		format.Needs(files[i], func(path string) bool {
			path = filepath.Clean(path)
			if info, missing := os.Stat(path); has[path] || missing != nil || !info.Mode().IsRegular() || !takes(filepath.Base(path), []*change.Format{format}) {
				return has[path]
			}
			f, failure := read(path)
			has[path], files, err = true, append(files, f), cmp.Or(err, failure)
			return true
		})
	}
	return files, err
}
