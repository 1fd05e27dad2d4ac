// Package ingest is the pipeline from files, live sources and requests to the store. It finds the
// reader for each input, removes literals, and commits in batches while reading goes on.
// The readers are its subpackages.
package ingest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/store"
	"github.com/downwind-data/downwind/internal/workload"
)

// The store keeps these beside configured sources, whose names have no colon.
const (
	fileHealthPrefix   = "file:"
	eventsHealthPrefix = "http:"
)

// Pipeline writes to one store. It is safe for concurrent use.
type Pipeline struct {
	Store      *store.Store
	Tools      *workload.Tools
	Warehouses []config.Warehouse
	// KeepLiterals stores logged SQL as it was logged.
	KeepLiterals bool
}

// Sources lists the live sources, and the kinds of file and request, that have been tried.
func (p *Pipeline) Sources(ctx context.Context) ([]store.Source, error) {
	all, err := p.Store.Sources(ctx)
	isCheckpoint := func(s store.Source) bool { return strings.HasPrefix(s.Name, store.ResumePrefix) }
	return lists.Map(slices.DeleteFunc(all, isCheckpoint), withoutStale), err
}

// catchPanic turns a panic into an error, so that a fault in one reader costs only its own input.
func catchPanic(read func() error) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("the reader failed, which is a fault in Downwind: %v", fault)
		}
	}()
	return read()
}
