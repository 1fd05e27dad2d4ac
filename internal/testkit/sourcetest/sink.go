// Package sourcetest helps to test readers without a store.
package sourcetest

import (
	"context"
	"fmt"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lineage"
)

// Sink is a source.LiveSink that keeps everything in memory.
type Sink struct {
	Executions   []*lineage.Execution
	Sessions     []*lineage.Session
	Declarations []*lineage.Declaration
	Added        int
	Skipped      int
	// Rejected holds "line N: cause" for each rejected record.
	Rejected []string
	Warnings []string
	Files    []source.WholeFile
	// Position is the last one committed.
	Position string
}

func (s *Sink) Add(facts ...lineage.Fact) error { return s.AddGroup(1, facts...) }

func (s *Sink) AddGroup(records int, facts ...lineage.Fact) error {
	s.Added += records
	for _, fact := range facts {
		switch fact := fact.(type) {
		case *lineage.Execution:
			s.Executions = append(s.Executions, fact)
		case *lineage.Session:
			s.Sessions = append(s.Sessions, fact)
		case *lineage.Declaration:
			s.Declarations = append(s.Declarations, fact)
		}
	}
	return nil
}

func (s *Sink) Skip() { s.Skipped++ }

func (s *Sink) Reject(line int, cause error) {
	s.Rejected = append(s.Rejected, fmt.Sprintf("line %d: %v", line, cause))
}

func (s *Sink) Warn(message string) { s.Warnings = append(s.Warnings, message) }

func (s *Sink) Commit(position string) error {
	s.Position = position
	return nil
}

func (s *Sink) Reading(string) {}

func (s *Sink) ReadFile(_ context.Context, file source.WholeFile) (bool, error) {
	s.Files = append(s.Files, file)
	return true, nil
}
