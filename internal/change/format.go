package change

import (
	"context"
	"time"

	"github.com/downwind-data/downwind/internal/lineage"
)

// Format is a kind of file that is reviewed by comparing it before and after. Package formats lists them.
type Format struct {
	// Name is in the plural, as in "Avro schemas".
	Name       string
	Extensions []string
	// AmongOthers is set when its folders also hold files of other kinds, which are then left out.
	AmongOthers bool
	// Subfolder, if a folder has one of that name, holds the files. Deep is set when they may lie in any subfolder.
	Subfolder string
	Deep      bool
	Detect    func(File) bool
	// Needs, if set, offers each path at which a file that this one builds on may lie. The command reads it, and says whether it is there.
	Needs func(file File, offer func(path string) (found bool))
	// Compare is given at least one file on each side, and only files that Detect has taken.
	Compare CompareFunc
	// Codes are those that only this format gives. It may also give any of CommonCodes.
	Codes map[Code]Rule
	// Describe, if set, lets the files be ingested as datasets' schemas, under this Kind. Detect is then also given
	// the start of any file that is ingested, with no name.
	Describe func(ctx context.Context, files []File, options Options) ([]Schema, error)
	Kind     string
	// NamesItself is set when a file says in which namespace its dataset is.
	NamesItself bool
}

type CompareFunc func(ctx context.Context, base, head []File, options Options) (Result, error)

// Comparing makes the Compare of a format that reads each side by itself.
func Comparing[S any](read func([]File) (S, error), compare func(base, head S, options Options) Set) CompareFunc {
	return func(_ context.Context, baseFiles, headFiles []File, options Options) (Result, error) {
		base, err := read(baseFiles)
		if err != nil {
			return Result{}, err
		}
		head, err := read(headFiles)
		if err != nil {
			return Result{}, err
		}
		return Result{Set: compare(base, head, options)}, nil
	}
}

// Schema is a dataset as some files describe it. At is zero if they give no time.
type Schema struct {
	lineage.Dataset
	At time.Time
}

// Options are what the user said. Any may be empty but Now.
type Options struct {
	Namespace string
	// Compatibility is a registry's mode, and Dataset the topic or table that a schema is of.
	Compatibility, Dataset string
	Now                    time.Time
	// ReadFile reads a file that lies beside those given. It is nil on a server, which opens no path.
	ReadFile func(path string) (string, error)
}

type Result struct {
	Set
	// Evidence are the files of the base that can be ingested, into Namespace, when there is no store to review against.
	Evidence  []File
	Namespace string
}
