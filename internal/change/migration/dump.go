package migration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/ddl"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/dialect"
)

// noSchema is what a dump is applied to.
type noSchema struct{}

func (noSchema) Relation([]string) (*Relation, error) {
	return nil, errors.New("the dump does not define it")
}

func (noSchema) Within([]string, bool) []*Relation { return nil }

// dumpSink takes what the reader of DDL finds in one file.
type dumpSink struct {
	*replay
	file change.File
	// rejected are the statements that could not be read.
	rejected []change.Problem
}

func (s *dumpSink) Add(facts ...lineage.Fact) error { return s.AddGroup(1, facts...) }
func (s *dumpSink) Skip()                           {}
func (s *dumpSink) Warn(string)                     {}

func (s *dumpSink) Reject(line int, cause error) {
	s.rejected = append(s.rejected, change.Problem{Code: change.NotUnderstood, File: s.file.Name, Line: line,
		Message: fmt.Sprintf("This statement was not understood, so a change may be hidden in it: %v.", cause)})
}

func (s *dumpSink) AddGroup(_ int, facts ...lineage.Fact) error {
	for _, fact := range facts {
		declaration, ok := fact.(*lineage.Declaration)
		if !ok || declaration.Content.Script == nil {
			continue
		}
		for _, part := range declaration.Content.Script.Parts {
			s.session, s.at = analyzer.Session{Database: part.Database}, place{file: s.file.Name}
			for _, piece := range sql.Split(part.SQL, s.dialect) {
				result := sql.Analyze(piece.Text, s.dialect, s.session, s.replay)
				for i := range result.Statements {
					if analysed := &result.Statements[i]; analysed.Routine == nil {
						s.statement(analysed, scan(piece.Text, s.dialect))
					}
				}
			}
		}
	}
	return nil
}

func loadDump(ctx context.Context, files []change.File, d *dialect.Dialect) (*replay, []change.Problem, error) {
	sink := &dumpSink{replay: newReplay(d, noSchema{})}
	for _, sink.file = range files {
		file := source.File{Name: sink.file.Name, Head: []byte(sink.file.Content), Body: strings.NewReader(sink.file.Content)}
		if err := ddl.Formats()[0].Read(ctx, file, source.Options{Dialect: d.Name}, sink); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", file.Name, err)
		}
	}
	return sink.replay, sink.rejected, nil
}

// CompareDumps gives the changes from one dump of a schema to another. Each may be in several files.
func CompareDumps(ctx context.Context, baseFiles, headFiles []change.File, d *dialect.Dialect) (change.Set, error) {
	base, unreadBefore, err := loadDump(ctx, baseFiles, d)
	if err != nil {
		return change.Set{}, err
	}
	head, unreadAfter, err := loadDump(ctx, headFiles, d)
	if err != nil {
		return change.Set{}, err
	}
	set := change.Set{Problems: slices.Concat(unreadBefore, unreadAfter)}
	if base.all == nil && set.Problems == nil {
		return set, fmt.Errorf("%s defines no table or view", baseFiles[0].Name)
	}
	matched := map[*object]bool{}
	// alone are the bare names of the relations that only one dump has.
	var alone []string
	for _, before := range base.all {
		if !base.isLive(before) {
			continue
		}
		name := dumpName(before.Parts, d)
		after, _ := head.find(before.Parts)
		changes, files := []change.Change{{Kind: change.DatasetRemoved}}, baseFiles
		if matched[after] = true; after == nil {
			set.Definitions = append(set.Definitions, change.Definition{Dataset: name, Removed: true})
			alone = append(alone, lastPart(before.Parts))
		} else if changes, files = compare(base, head, &before.Relation, &after.Relation), headFiles; after.SQL != "" && after.SQL != before.SQL {
			set.Definitions = append(set.Definitions, change.Definition{Dataset: name, SQL: after.SQL})
		}
		for _, c := range changes {
			from := cmp.Or(after, before).places[""].file
			file := files[max(0, slices.IndexFunc(files, func(f change.File) bool { return f.Name == from }))]
			c.Dataset, c.File, c.Line = name, file.Name, file.Line(lastPart(before.Parts), c.Column)
			set.Changes = append(set.Changes, c)
		}
	}
	for _, after := range head.all {
		if matched[after] || !head.isLive(after) {
			continue
		}
		if alone = append(alone, lastPart(after.Parts)); after.SQL != "" {
			set.Definitions = append(set.Definitions, change.Definition{Dataset: dumpName(after.Parts, d), SQL: after.SQL})
		}
	}
	set.Problems = append(set.Problems, compareOthers(baseFiles, headFiles, d, alone)...)
	return set, nil
}

// dumpName quotes a name only if folding would change it.
func dumpName(parts []string, d *dialect.Dialect) string {
	if name := strings.Join(parts, "."); d.Unquoted.Apply(name) == name && strings.Count(name, ".") == len(parts)-1 {
		return name
	}
	return lineage.Exact(parts...)
}
