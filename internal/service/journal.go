package service

import (
	"context"

	"github.com/downwind-data/downwind/internal/lineage"
)

// Record adds entries to the journal, and returns when the answers include them.
func (s *Service) Record(ctx context.Context, entries ...lineage.Entry) error {
	if err := s.store.Record(ctx, entries...); err != nil {
		return err
	}
	return s.snapshots.catchUp(ctx)
}
