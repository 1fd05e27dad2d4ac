package ingest

import (
	"cmp"
	"context"
	"errors"

	"github.com/go-json-experiment/json/v1"
	"github.com/zeebo/xxh3"

	"github.com/downwind-data/downwind/ingest/decode"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/store"
)

var errChanged = errors.New("it has changed since an interrupted run read it: ingest it again")

// checkpoint is how far a file has been read.
type checkpoint struct {
	// Version is a hash of the file's size and time, and of how it is read.
	Version uint64 `json:"version"`
	// Groups counts the reader's reports, and Sum is a check on what they held.
	Groups int64  `json:"groups"`
	Sum    uint64 `json:"sum"`
}

// fileSink is the source.Sink of a file. Each batch commits with a checkpoint. After an interruption the
// reader starts again, since it may carry state, and what it reports up to the checkpoint is passed over.
type fileSink struct {
	*sink
	// key names the checkpoint in the store. It is empty for a stream, which has none.
	key        string
	at, stored checkpoint
	// hasCheckpoint is set when the store holds a checkpoint, which the file's end must clear.
	hasCheckpoint bool
	// logged collects the warehouses that have executions.
	logged  map[string]bool
	dialect string
}

// resume looks for the checkpoint of an earlier run. It returns an error only if the store fails.
func (s *fileSink) resume(ctx context.Context, input Input, request Request, keepLiterals bool) error {
	s.outcome.file = cmp.Or(input.Path, input.Name)
	// Each look costs a query, and a smaller file is read again in less time than many of those.
	const worthResuming = 64 << 10
	if input.Path == "" || input.Size < worthResuming {
		return nil
	}
	request.Covers = nil
	version, err := json.Marshal([]any{input.Size, input.Modified.UnixNano(), s.outcome.Kind, request, keepLiterals})
	if err != nil {
		return err
	}
	s.key, s.at.Version = store.ResumePrefix+input.Path, xxh3.Hash(version)
	earlier, err := s.store.Source(ctx, s.key)
	s.hasCheckpoint = earlier.Position != ""
	var stored checkpoint
	if json.Unmarshal([]byte(earlier.Position), &stored) == nil && stored.Version == s.at.Version {
		s.stored = stored
	}
	return err
}

func (s *fileSink) check(facts ...lineage.Fact) error {
	if err := source.CheckTimes(facts...); err != nil {
		return err
	}
	for _, fact := range facts {
		// Most access lists are repeats, and one that is in the batch has been checked.
		if e, ok := fact.(*lineage.Execution); ok && s.batch.accesses[e.Access] != 0 && !decode.GarbledExecution(e, s.dialect) {
			continue
		}
		if err := decode.CheckNames(s.dialect, fact); err != nil {
			return err
		}
	}
	return nil
}

func (s *fileSink) Add(facts ...lineage.Fact) error { return s.AddGroup(1, facts...) }

func (s *fileSink) AddGroup(records int, facts ...lineage.Fact) error {
	for _, fact := range facts {
		if d, ok := fact.(*lineage.Declaration); ok && d.At.IsZero() {
			d.At = s.asOf
		}
	}
	records, facts = s.rejectInvalid(records, facts, s.check)
	if records == 0 && len(facts) == 0 {
		return nil
	}
	s.at.Groups++
	for _, fact := range facts {
		switch fact := fact.(type) {
		case *lineage.Execution:
			// An error is logged even where its statement is not.
			if !fact.Failed || !fact.Sampled {
				s.logged[fact.Warehouse] = true
			}
			s.at.Sum += xxh3.HashString(fact.ID)
		case *lineage.Session:
			s.at.Sum += xxh3.HashString(fact.ID)
		case *lineage.Declaration:
			s.at.Sum += uint64(fact.At.UnixMicro())
		}
	}
	if s.at.Groups <= s.stored.Groups && len(facts) > 0 {
		s.countResumed(records, facts)
	} else if err := s.put(records, facts); err != nil {
		return err
	}
	switch {
	case s.at.Groups == s.stored.Groups && s.at.Sum != s.stored.Sum:
		return errChanged
	case !s.batch.full(s.limit):
		return nil
	case s.key == "" || s.at.Groups <= s.stored.Groups:
		return s.send("", "")
	}
	position, err := json.Marshal(s.at)
	if err != nil {
		return err
	}
	s.hasCheckpoint = true
	return s.send(s.key, string(position))
}

// countResumed counts records that an earlier run stored.
func (s *fileSink) countResumed(records int, facts []lineage.Fact) {
	s.outcome.Resumed += int64(records)
	s.outcome.endsRejected = false
	for _, fact := range facts {
		switch fact := fact.(type) {
		case *lineage.Execution:
			s.noteExecution(fact.At)
			s.batch.Passed = append(s.batch.Passed, fact.ID)
		case *lineage.Declaration:
			s.noteNewest(fact.At)
			s.subject(fact)
		}
	}
}

// end takes the reader's error. It clears the checkpoint unless a later run can go on from it.
func (s *fileSink) end(err error) error {
	if err == nil && s.at.Groups < s.stored.Groups {
		err = errChanged
	}
	if s.hasCheckpoint && (err == nil || errors.Is(err, errChanged)) {
		return errors.Join(err, s.send(s.key, ""))
	}
	return err
}
