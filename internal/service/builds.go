package service

import "time"

// Builds tells how the making of snapshots has gone since the process started. Amendments are not counted.
type Builds struct {
	Succeeded, Failed int
	// Started and Took are of the build, or the loading, that gave the current snapshot.
	Started time.Time
	Took    time.Duration
	// Behind is set when the store has evidence that the snapshot has not linked in full.
	Behind bool
}

func (b *Builds) count(t *task) {
	if t.err != nil {
		b.Failed++
		return
	}
	b.Succeeded, b.Started, b.Took = b.Succeeded+1, t.started, time.Since(t.started)
}

// Builds is for metrics.
func (s *Service) Builds() Builds {
	s.snapshots.mutex.Lock()
	defer s.snapshots.mutex.Unlock()
	builds, base := s.snapshots.builds, s.snapshots.base
	builds.Behind = base == nil || base.Revision < s.store.Revision()
	return builds
}
