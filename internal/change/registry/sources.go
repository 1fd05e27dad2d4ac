package registry

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lists"
)

// MaxBytes is the most that one schema's text may have.
const MaxBytes = 1 << 20

// Source is the text of one schema, with the others that it may refer to. Nothing else is ever opened.
type Source struct {
	change.File
	entry Entry
	// referred are the entries that it refers to, under the names by which it does. Beside are the bare schemas of its side.
	referred, beside []change.File
	used             map[string]bool
}

// Find gives the file that an import names: one in a folder around the source, a registry's reference, or any that ends in that path.
func (s Source) Find(name string) (change.File, bool) {
	for _, near := range Around(s.Name, name) {
		if f, found := s.FindWhere(func(f change.File) bool { return path.Clean(f.Name) == near }); found {
			return f, true
		}
	}
	return s.FindWhere(func(f change.File) bool { return strings.HasSuffix("/"+f.Name, "/"+name) })
}

// FindWhere gives the first file that passes a test, which is then no schema in its own right. Those in the source's folder come first.
func (s Source) FindWhere(test func(change.File) bool) (change.File, bool) {
	near := lists.Filter(s.beside, func(f change.File) bool { return path.Dir(f.Name) == path.Dir(s.Name) })
	for _, f := range slices.Concat(near, s.beside, s.referred) {
		if test(f) {
			s.used[f.Name] = s.used[f.Name] || f.Name != s.Name
			return f, true
		}
	}
	return change.File{}, false
}

// Around lists where a path may lie: in a file's folder, and in each above it.
func Around(file, name string) (paths []string) {
	for dir := path.Dir(file); ; dir = path.Dir(dir) {
		paths = append(paths, path.Join(dir, name))
		if dir == path.Dir(dir) || path.Base(dir) == ".." {
			return paths
		}
	}
}

// sourcesOf gives one side's schemas, oldest first, without the entries that are only referred to.
// A bare schema may also refer to what the newest entry of the earlier side does.
func sourcesOf(files []change.File, earlier []Source) ([]Source, error) {
	var sources []Source
	var bare []change.File
	entries, used := map[Reference]Entry{}, map[string]bool{}
	for _, f := range files {
		entry, isEntry := EntryIn(f)
		f.Name = filepath.ToSlash(f.Name)
		if isEntry {
			f.Content, entries[Reference{Subject: entry.Subject, Version: entry.Version}] = entry.Schema, entry
		} else {
			bare = append(bare, f)
		}
		sources = append(sources, Source{File: f, entry: entry, used: used})
	}
	for i := range sources {
		s := &sources[i]
		if s.entry.Schema == "" {
			s.beside = bare
			if earlier != nil {
				s.referred = earlier[len(earlier)-1].referred
			}
		}
		for pending := slices.Clone(s.entry.References); len(pending) > 0; pending = pending[1:] {
			ref := pending[0]
			entry, found := entries[Reference{Subject: ref.Subject, Version: ref.Version}]
			if !found {
				return nil, fmt.Errorf("%s refers to version %d of %s: give the registry's answer for that too", s.Name, ref.Version, ref.Subject)
			}
			if !slices.ContainsFunc(s.referred, func(f change.File) bool { return f.Name == ref.Name }) {
				s.referred, pending = append(s.referred, change.File{Name: ref.Name, Content: entry.Schema}), append(pending, entry.References...)
				used["subject "+ref.Subject] = used["subject "+ref.Subject] || ref.Subject != s.entry.Subject
			}
		}
	}
	sources = slices.DeleteFunc(sources, func(s Source) bool { return used["subject "+s.entry.Subject] })
	slices.SortStableFunc(sources, func(a, b Source) int { return cmp.Compare(a.entry.Version, b.entry.Version) })
	if len(sources) == 0 {
		return nil, errors.New("each of the subjects is only referred to by another")
	}
	return sources, nil
}
