// Package delta compares the logs of Delta Lake tables.
package delta

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/ingest/decode"
	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/fields"
	"github.com/downwind-data/downwind/internal/change/migration"
	"github.com/downwind-data/downwind/internal/change/nested"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

const LikelyTypo change.Code = "LIKELY_TYPO"

var Format = change.Format{
	Name:        "Delta tables",
	Kind:        "delta",
	Extensions:  []string{".json", ".parquet"},
	Subfolder:   "_delta_log",
	AmongOthers: true,
	Detect:      detect,
	Needs:       needs,
	Compare:     compare,
	Describe:    describe,
	Codes: map[change.Code]change.Rule{
		LikelyTypo: {Purpose: "A new column's name is nearly that of another, as when mergeSchema takes in a misspelled field.", AlwaysNeedsReview: true, ChangesValues: true,
			Message: "{name} may have stopped being filled: the new column {to} looks like a misspelling of it.", Consequence: "which new rows may leave null",
			Advice: "Check the writer's field names. If both columns are meant, waive the finding.", Severity: change.DataOnly, Upgrade: change.AnyOrder},
	},
}

var actions = strings.Fields("commitInfo metaData protocol add remove txn cdc domainMetadata checkpointMetadata sidecar")

func detect(f change.File) bool {
	if isParquet(f) {
		return strings.Contains(f.Content, "schemaString") && strings.Contains(f.Content, "minReaderVersion")
	}
	keys := jsonstream.Keys(f.Head(decode.HeadSize))
	return keys != nil && lists.All(keys, func(own []string) bool { return len(own) == 1 && slices.Contains(actions, own[0]) })
}

// needs goes back from one commit, so that it stands for the table as of its version.
func needs(f change.File, offer func(string) bool) {
	version, isCheckpoint := versionOf(f)
	named := func(version int64, end string) string {
		return filepath.Join(filepath.Dir(f.Name), fmt.Sprintf("%020d.%s", version, end))
	}
	if !isCheckpoint && version > 0 && version != math.MaxInt64 && !offer(named(version, "checkpoint.parquet")) && !offer(named(version-1, "json")) {
		offer(named(version-1, "checkpoint.parquet"))
	}
}

// nameOf falls back on the name of the table's folder.
func nameOf(s state, options change.Options) (string, error) {
	folder := ""
	if dir, err := filepath.Abs(filepath.Dir(s.file)); err == nil && filepath.Base(dir) == "_delta_log" {
		folder = filepath.Base(filepath.Dir(dir))
	}
	if name := cmp.Or(options.Dataset, s.Name, folder); name != "" {
		return name, nil
	}
	return "", errors.New("a Delta table's log does not name it: give --dataset")
}

func compare(ctx context.Context, base, head []change.File, options change.Options) (result change.Result, err error) {
	earlier, err := replay(ctx, base, state{protocol: &protocol{}})
	if err != nil {
		return result, err
	}
	// The head may be only the commits that follow.
	before := earlier[len(earlier)-1]
	later, err := replay(ctx, head, before)
	if err != nil || later == nil {
		return result, err
	}
	after := later[len(later)-1]
	name, err := nameOf(before, options)
	changes := nested.Differ{Retyped: retyped, Ordered: true}.Changes(before.root, after.root)
	for _, c := range slices.Concat(changes, typos(before.root, changes), tableChanges(before, after, changes), protocolChanges(before.protocol, after.protocol)) {
		c.Dataset, c.File, c.Line = name, after.file, after.line
		result.Changes = append(result.Changes, c)
	}
	return result, err
}

func retyped(old, now *nested.Field) []change.Change {
	changes := nested.BySQL(old, now)
	if was, is := fields.Text(old.Own), fields.Text(now.Own); was != is {
		changes = append(changes, change.Change{Kind: change.MeaningChanged, From: cmp.Or(was, "as written"), To: cmp.Or(is, "as written")})
	}
	return changes
}

// typos finds each new column whose name looks like a misspelling of that of a sibling which stays.
func typos(before *nested.Field, changes []change.Change) (found []change.Change) {
	for _, c := range changes {
		if c.Kind != change.ColumnAdded {
			continue
		}
		parent := c.Column[:strings.LastIndexByte(c.Column, '.')+1]
		before.Paths(func(path string, f *nested.Field) {
			gone := slices.ContainsFunc(changes, func(other change.Change) bool {
				return other.Column == path && (other.Kind == change.ColumnRemoved || other.Kind == change.ColumnRenamed)
			})
			if f.Name != "" && path == parent+f.Name && !gone && isTypo(f.Name, c.Column[len(parent):]) {
				found = append(found, change.Change{Kind: change.TypeChanged, Code: LikelyTypo, Column: path, To: c.Column})
			}
		})
	}
	return found
}

// isTypo allows for another case or separator, and in a longer name one wrong letter or two that are swapped.
// Names that differ in a digit or in a one-letter word, such as line_1 and line_2 or pos_x and pos_y, are meant.
func isTypo(old, now string) bool {
	words := func(name string) []string {
		return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '_' || r == '-' || r == ' ' })
	}
	a, b := strings.Join(words(old), ""), strings.Join(words(now), "")
	stem := func(name string) string {
		long := lists.Filter(words(name), func(word string) bool { return len(word) > 1 })
		return strings.Join(strings.FieldsFunc(strings.Join(long, ""), unicode.IsDigit), "")
	}
	if a == b || min(len(a), len(b)) < 4 || max(len(a), len(b)) < 5 || stem(old) == stem(now) {
		return a == b
	}
	distance := levenshtein.ComputeDistance(a, b)
	return distance == 1 || distance == 2 && slices.Equal(slices.Sorted(slices.Values([]rune(a))), slices.Sorted(slices.Values([]rune(b))))
}

const constraint = "delta.constraints."

// harmless are the settings that only say how files are written, or whose effects are compared by themselves.
var harmless = regexp.MustCompile(`^delta\.(constraints\.|columnMapping\.|feature\.|min(Reader|Writer)Version|enable(TypeWidening|DeletionVectors)|` +
	`checkpoint|autoOptimize\.|dataSkipping|targetFileSize|tuneFileSizes)`)

func tableChanges(before, after state, ofColumns []change.Change) (changes []change.Change) {
	if before.ID != after.ID {
		changes = append(changes, change.Change{Kind: change.DataRestated, To: "it is another table, with another id"})
	}
	renamed := lists.Map(before.PartitionColumns, func(name string) string {
		return cmp.Or(lists.Find(ofColumns, func(c change.Change) bool { return c.Kind == change.ColumnRenamed && c.Column == name }).To, name)
	})
	if !slices.Equal(renamed, after.PartitionColumns) {
		changes = append(changes, change.Change{Kind: change.PromiseChanged, Code: change.PartitioningChanged,
			From: cmp.Or(strings.Join(before.PartitionColumns, ", "), "none"), To: cmp.Or(strings.Join(after.PartitionColumns, ", "), "none")})
	}
	rest := [2]map[string]any{{"name": before.Name}, {"name": after.Name}}
	for _, key := range fields.Keys(before.Configuration, after.Configuration) {
		was, is := before.Configuration[key], after.Configuration[key]
		if !harmless.MatchString(key) {
			rest[0][key], rest[1][key] = was, is
		}
		name, isConstraint := strings.CutPrefix(key, constraint)
		if isConstraint && was != is && was != "" {
			changes = append(changes, change.Change{Kind: change.PromiseChanged, Code: change.ConstraintDropped, From: name + " (" + was + ")"})
		}
		if isConstraint && was != is && is != "" {
			changes = append(changes, change.Change{Kind: change.PromiseChanged, Code: migration.ConstraintAdded, Object: name, To: is,
				Message: fmt.Sprintf("The constraint %s (%s) is added.", name, is), Hurts: writers("The new constraint " + name + " may refuse what it writes.")})
		}
	}
	return append(changes, fields.NotCompared("", fields.Compare(rest[0], rest[1]))...)
}

func writers(reason string) []change.Hurt {
	return migration.Writers(catalog.OnInsert|catalog.OnUpdate, nil, reason)
}

func protocolChanges(before, after *protocol) []change.Change {
	needed := func(side string, was, is json.Number, had, has []string) string {
		more := slices.DeleteFunc(slices.Clone(has), lists.In(had))
		if old, _ := was.Float64(); was != "" {
			if now, _ := is.Float64(); now > old {
				more = append([]string{side + " version " + string(is)}, more...)
			}
		}
		return strings.Join(more, ", ")
	}
	if reading := needed("reader", before.MinReaderVersion, after.MinReaderVersion, before.ReaderFeatures, after.ReaderFeatures); reading != "" {
		return []change.Change{{Kind: change.PromiseChanged, Code: change.ProtocolUpgraded, To: reading}}
	}
	if writing := needed("writer", before.MinWriterVersion, after.MinWriterVersion, before.WriterFeatures, after.WriterFeatures); writing != "" {
		return []change.Change{{Kind: change.PromiseChanged, Code: change.ProtocolUpgraded, Object: "protocol", To: writing,
			Message: "Only an engine that supports " + writing + " can go on writing it. Readers are not affected.", Hurts: writers("Its engine must now support " + writing + ".")}}
	}
	return nil
}

// describe gives each table's schemas, with the times of their commits.
func describe(ctx context.Context, files []change.File, options change.Options) (schemas []change.Schema, err error) {
	logs := lists.GroupBy(files, func(f change.File) string { return filepath.Dir(f.Name) })
	if len(logs) > 1 && options.Dataset != "" {
		return nil, fmt.Errorf("--dataset names one table, and these files are in %d folders", len(logs))
	}
	for _, dir := range slices.Sorted(maps.Keys(logs)) {
		states, err := replay(ctx, logs[dir], state{protocol: &protocol{}})
		if err != nil {
			return nil, err
		}
		name, err := nameOf(states[len(states)-1], options)
		if err != nil {
			return nil, err
		}
		for _, s := range states {
			schemas = append(schemas, change.Schema{At: s.at, Dataset: lineage.Dataset{DatasetName: lineage.DatasetName{Namespace: options.Namespace, Name: name},
				Complete: true, Columns: s.root.Columns(), Description: s.Description}})
		}
	}
	return schemas, nil
}
