package service

import (
	"context"
	"slices"

	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/lineage"
)

// Record adds entries to the journal, and returns when the answers include them.
func (s *Service) Record(ctx context.Context, entries ...lineage.Entry) error {
	if err := s.store.Record(ctx, entries...); err != nil {
		return err
	}
	if slices.ContainsFunc(entries, func(e lineage.Entry) bool { return e.Kind == config.ConsumerEntry }) {
		return s.snapshots.catchUp(ctx)
	}
	return s.snapshots.include(ctx)
}
