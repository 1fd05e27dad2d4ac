package ingest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

type Input struct {
	// Name is the path as the user gave it.
	Name string `json:"name"`
	// Path, Size and Modified tell whether an interrupted run read the same file. A stream has none.
	// Only Open ever opens anything.
	Path     string    `json:"path,omitempty"`
	Size     int64     `json:"size,omitempty"`
	Modified time.Time `json:"modified,omitzero"`
	// InFolder is set when the user named only its folder.
	InFolder bool `json:"inFolder,omitempty"`
	// Ignored says why it is passed over, and Problem why it cannot be read. With either, it is not opened.
	Ignored string `json:"ignored,omitempty"`
	Problem string `json:"problem,omitempty"`

	Open func() (io.ReadCloser, error) `json:"-"`
}

func (in Input) Wanted() bool { return in.Ignored == "" && in.Problem == "" }

// Find lists the files that the paths name, those of a folder recursively and in order of name.
func Find(paths []string, stdin io.Reader) ([]Input, error) {
	var inputs []Input
	for i, path := range paths {
		if path == Stdin {
			if slices.Contains(paths[:i], Stdin) {
				return nil, errors.New("standard input can be read only once: give - once")
			}
			inputs = append(inputs, stream("stdin", func() (io.ReadCloser, error) { return io.NopCloser(stdin), nil }))
			continue
		}
		info, err := os.Stat(path)
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", path, withoutPath(err))
		case info.IsDir():
			inputs = append(inputs, folder(path, []fs.FileInfo{info})...)
		case commitMarker.MatchString(filepath.Base(path)):
			// A shell's * names these along with the parts.
			inputs = append(inputs, Input{Name: path, Ignored: ignoredMarker})
		case info.Mode().IsRegular():
			inputs = append(inputs, inputOf(path, info, false))
		default:
			inputs = append(inputs, stream(path, opener(path)))
		}
	}
	return inputs, nil
}

// withoutPath leaves out the operation and the path, which the message names already.
func withoutPath(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}

func opener(path string) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) {
		f, err := os.Open(path)
		if err != nil {
			return nil, withoutPath(err)
		}
		return f, nil
	}
}

func inputOf(path string, info fs.FileInfo, inFolder bool) Input {
	// Without a working directory there is no path, and the file is only not resumed.
	absolute, _ := filepath.Abs(path)
	return Input{Name: path, Path: absolute, Size: info.Size(), Modified: info.ModTime(), InFolder: inFolder, Open: opener(path)}
}

// folder follows links, except those to a folder that it is inside.
func folder(dir string, inside []fs.FileInfo) []Input {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return []Input{{Name: dir, InFolder: true, Problem: withoutPath(err).Error()}}
	}
	var inputs []Input
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path)
		passed := Input{Name: path, InFolder: true}
		switch {
		case strings.HasPrefix(entry.Name(), "."):
			passed.Ignored = ignoredHidden
		case err != nil:
			passed.Problem = withoutPath(err).Error()
		case info.IsDir():
			if !slices.ContainsFunc(inside, func(outer fs.FileInfo) bool { return os.SameFile(outer, info) }) {
				inputs = append(inputs, folder(path, append(inside, info))...)
			}
			continue
		case !info.Mode().IsRegular():
			passed.Ignored = "it is not a regular file"
		default:
			passed = inFolder(path, info)
		}
		inputs = append(inputs, passed)
	}
	return inputs
}

// inFolder passes over the files that lie beside data.
func inFolder(path string, info fs.FileInfo) Input {
	switch name := filepath.Base(path); {
	case commitMarker.MatchString(name):
		return Input{Name: path, InFolder: true, Ignored: ignoredMarker}
	case isDocument(name):
		return Input{Name: path, InFolder: true, Ignored: ignoredDocument}
	}
	return inputOf(path, info, true)
}

// commitMarker matches what Spark, Hadoop and Databricks write beside the parts of an export.
var commitMarker = regexp.MustCompile(`^_(?:SUCCESS|started_\w+|committed_\w+|metadata|common_metadata)$|_\$folder\$$`)

// isDocument spots prose, whose examples could otherwise pass for data.
func isDocument(name string) bool {
	name = strings.ToLower(name)
	extension := filepath.Ext(name)
	return slices.Contains([]string{".md", ".rst", ".html", ".pdf"}, extension) ||
		slices.Contains([]string{"readme", "license", "licence", "notice"}, strings.TrimSuffix(name, extension))
}

// stream can be opened twice, although it can be read once: what the first reader took is kept.
func stream(name string, open func() (io.ReadCloser, error)) Input {
	var rest io.ReadCloser
	var taken bytes.Buffer
	return Input{Name: name, Open: func() (_ io.ReadCloser, err error) {
		if rest != nil {
			return struct {
				io.Reader
				io.Closer
			}{io.MultiReader(&taken, rest), rest}, nil
		}
		if rest, err = open(); err != nil {
			return nil, err
		}
		return io.NopCloser(io.TeeReader(rest, &taken)), nil
	}}
}
