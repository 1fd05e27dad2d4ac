// Package parquet compares the schemas in the footers of Parquet files. Old files stay as they were written, so each reader must cope with both.
package parquet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/decode"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/nested"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

const (
	OldFilesUnreadable change.Code = "OLD_FILES_UNREADABLE"
	PositionsShifted   change.Code = "POSITIONS_SHIFTED"
)

var Format = change.Format{
	Name:       "Parquet files",
	Kind:       "parquet",
	Extensions: []string{".parquet"},
	Deep:       true,
	Detect:     func(f change.File) bool { return decode.IsParquet(f.Head(1024)) },
	Compare:    change.Comparing(read, compare),
	Describe:   describe,
	Codes: map[change.Code]change.Rule{
		OldFilesUnreadable: {Purpose: "The new schema cannot read the Parquet files that are stored.", Message: "Old files stay as they are, and for {name} {to}.",
			AlwaysBreaks: true, Consequence: "whose old files it may be unable to read", Upgrade: change.Together,
			Advice: "Rewrite the old files, or write the new ones to another folder."},
		PositionsShifted: {Purpose: "Parquet columns move, which matters to an engine that matches them by position.", AlwaysNeedsReview: true, Upgrade: change.Together,
			Message: "An engine that reads {name} by position mixes up old and new files: {to}.", Consequence: "whose columns its engine may match by position",
			Advice: "Add columns only at the end, or check that each engine matches them by name."},
	},
}

func rootsOf(layouts []layout) []*nested.Field {
	return lists.Map(layouts, func(l layout) *nested.Field { return l.Field })
}

// nameOf falls back on the folder that holds the files, or their partitions.
func nameOf(file string, options change.Options) string {
	dir, _ := filepath.Abs(filepath.Dir(file))
	for strings.Contains(filepath.Base(dir), "=") {
		dir = filepath.Dir(dir)
	}
	return cmp.Or(options.Dataset, filepath.Base(dir))
}

var differ = nested.Differ{Retyped: nested.BySQL}

func compare(before, after []layout, options change.Options) (set change.Set) {
	// A folder still holds the old files, which would hide a column that the new ones lack.
	if fresh := lists.Filter(after, func(l layout) bool {
		return !slices.ContainsFunc(before, func(old layout) bool { return old.key() == l.key() })
	}); fresh != nil || len(after) == len(before) {
		after = fresh
	}
	for _, now := range after {
		changes := differ.Changes(merged(rootsOf(before)), now.Field)
		for _, old := range before {
			changes = slices.Concat(changes, unreadable(now, old, OldFilesUnreadable), unreadable(old, now, change.Unreadable), shifted(old, now))
		}
		for _, c := range changes {
			c.Dataset, c.File, c.Line = nameOf(before[0].file, options), now.file, 1
			set.Changes = append(set.Changes, c)
		}
	}
	return set
}

// unreadable matches by name. A reader can widen a type, and takes an optional column that a file lacks for null.
func unreadable(reader, writer layout, code change.Code) (changes []change.Change) {
	who := map[change.Code]string{OldFilesUnreadable: "a reader with the new schema", change.Unreadable: "a reader with the old schema"}[code]
	for _, c := range differ.Changes(writer.Field, reader.Field) {
		found := change.Change{Kind: change.TypeChanged, Code: code, Column: c.Column}
		switch c.Code {
		case change.TypeNarrowed, change.TypeIncompatible:
			found.To = fmt.Sprintf("%s cannot read %s, which holds %s and not %s", who, writer.file, c.From, c.To)
		// Most engines take every column for optional, so this is not sure to break.
		case change.RequiredColumnAdded, change.NullsForbidden:
			found.Code, found.To = change.Unreadable, fmt.Sprintf("%s requires it, and %s need not have it", who, writer.file)
		default:
			continue
		}
		changes = append(changes, found)
	}
	return changes
}

// shifted finds a position that holds a column which the other side has elsewhere. A new name in the same place is, by position, a rename.
func shifted(before, after layout) []change.Change {
	name := func(f *nested.Field) string { return f.Name }
	was, is := lists.Map(before.Fields(), name), lists.Map(after.Fields(), name)
	for i := range min(len(was), len(is)) {
		if was[i] != is[i] && (slices.Contains(is, was[i]) || slices.Contains(was, is[i]) || before.Fields()[i].Type != after.Fields()[i].Type) {
			return []change.Change{{Kind: change.PromiseChanged, Code: PositionsShifted, To: fmt.Sprintf("column %d was %s, and is %s", i+1, was[i], is[i])}}
		}
	}
	return nil
}

func describe(_ context.Context, files []change.File, options change.Options) (schemas []change.Schema, err error) {
	byName := lists.GroupBy(files, func(f change.File) string { return nameOf(f.Name, options) })
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		layouts, err := read(byName[name])
		if err != nil {
			return nil, err
		}
		// The list is not complete, since a partition's column is in no file.
		schemas = append(schemas, change.Schema{Dataset: lineage.Dataset{
			DatasetName: lineage.DatasetName{Namespace: options.Namespace, Name: name}, Columns: merged(rootsOf(layouts)).Columns(),
		}})
	}
	return schemas, nil
}
