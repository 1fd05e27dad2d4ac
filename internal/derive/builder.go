// Package derive turns stored evidence into a graph.
//
// Everything that needs more than one record happens here: names, sessions, lineage over time and
// attribution. Each pass takes the evidence in an order fixed by its content and its own times, which
// is why the order of ingestion cannot change an answer. docs/architecture.md walks through the passes.
package derive

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/store"
	"github.com/downwind-data/downwind/internal/workload"
)

// Builder makes snapshots. Once it has made a small one, it keeps the evidence that it reads, which for a large one
// would double the memory in use. Use it from one goroutine.
type Builder struct {
	store    *store.Store
	settings *settings
	recipe   *recipe
	evidence *evidence
	analyses *analyses
	last     *impact.Graph
}

// New makes a builder.
func New(st *store.Store, estate config.Estate, tools *workload.Tools) *Builder {
	settings := newSettings(estate)
	return &Builder{store: st, settings: settings, recipe: newRecipe(settings, tools)}
}

// Build gives a snapshot of all that is stored.
func (b *Builder) Build(ctx context.Context) (*impact.Graph, error) {
	g, err := guarded(func() (*impact.Graph, error) { return b.build(ctx) })
	if err != nil {
		// The store may have moved on without us, so the next build starts by reading everything.
		b.forget()
		return nil, fmt.Errorf("build the graph: %w", err)
	}
	if b.last = g; g.Large() {
		b.forget()
	}
	return g, nil
}

func (b *Builder) forget() { b.evidence, b.analyses, b.last = nil, nil, nil }

// guarded keeps a fault from taking down a server that can still answer from its last snapshot, and still store events.
func guarded[T any](work func() (T, error)) (result T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v\n%s", cause, debug.Stack())
		}
	}()
	return work()
}

func (b *Builder) build(ctx context.Context) (*impact.Graph, error) {
	rolled, err := b.rollUp(ctx)
	if err != nil {
		return nil, err
	}
	if b.last != nil && !rolled.Rebuilt && rolled.Revision == b.last.Revision {
		return b.last, nil
	}
	if b.evidence == nil || rolled.Rebuilt {
		b.evidence = newEvidence()
		if b.analyses, err = loadAnalyses(ctx, b.store); err != nil {
			return nil, err
		}
	}
	if err := b.evidence.catchUp(ctx, b.store, rolled); err != nil {
		return nil, err
	}
	making := newBuild(b.settings, b.evidence, b.analyses)
	if making.sheds = b.last == nil; making.sheds {
		b.forget()
	}
	if err := making.link(ctx, b.store); err != nil {
		return nil, err
	}
	if err := making.analyses.save(ctx, b.store); err != nil {
		return nil, err
	}
	return making.finish(ctx, b.store)
}

// rollUp goes round again if a tool's export was stored between its being looked for and the roll-up.
func (b *Builder) rollUp(ctx context.Context) (store.Rolled, error) {
	if _, err := b.recipe.opaque.catchUp(ctx, b.store, b.store.Revision()); err != nil {
		return store.Rolled{}, err
	}
	for {
		rolled, err := b.store.RollUp(ctx, b.recipe)
		if err != nil {
			return rolled, err
		}
		if changed, err := b.recipe.opaque.catchUp(ctx, b.store, rolled.Revision); err != nil || !changed {
			return rolled, err
		}
	}
}

// build is the making of one snapshot.
type build struct {
	*settings
	*evidence
	analyses *analyses
	names    *registry
	// sheds is set when nothing else has the evidence, so that its bulk can go as soon as it has been read.
	sheds bool

	// stated are the declarations that count, and defined their definitions, in order.
	stated  []declaration
	defined []definition

	searchPaths searchPaths
	// schemas holds the name of each schema that has a known table.
	schemas    map[nameKey]bool
	units      map[unitKey]*unit
	temporary  map[string]*table
	activities []*activity
	jobs       *jobs
	people     declaredConsumers
	history    *history
	// knownRoutines holds the key of each whose body is known.
	knownRoutines map[nameKey]bool
	// links collects the graph's edges until every column is known.
	links linker
}

func newBuild(s *settings, e *evidence, a *analyses) *build {
	return &build{settings: s, evidence: e, analyses: a, names: newRegistry(s),
		units: map[unitKey]*unit{}, temporary: map[string]*table{}, jobs: newJobs()}
}

func (b *build) run(ctx context.Context, st *store.Store) (*impact.Graph, error) {
	if err := b.link(ctx, st); err != nil {
		return nil, err
	}
	return b.finish(ctx, st)
}

// link makes every pass that analyses SQL, and leaves the links.
func (b *build) link(ctx context.Context, st *store.Store) error {
	declarations := b.orderedDeclarations()
	b.nameDatasets(declarations)
	declarations = b.withoutTrials(declarations)
	b.stated = declarations
	b.defined = b.learnSchemas(declarations)
	if err := ctx.Err(); err != nil {
		return err
	}
	b.bindActivities()
	if b.units = nil; b.sheds {
		b.accesses = nil
	}
	if err := b.replay(ctx, st, b.defined); err != nil {
		return err
	}
	b.declareJobs(declarations, b.defined)
	b.history.settle(b.names.tables, b.isScratch)
	b.linkHistory()
	b.replicate()
	b.declareConsumers()
	b.attribute(declarations)
	b.linkJobs()
	b.linkStatedLineage(declarations)
	b.linkActivities()
	b.linkPublications()
	b.linkWildcards()
	return ctx.Err()
}

func (b *build) finish(ctx context.Context, st *store.Store) (*impact.Graph, error) {
	b.analyses = nil
	g := b.assemble(executionLog{st}, b.stated)
	b.nameDbtRelations()
	g.Journal, g.Faults = b.journal, b.people.faults
	var err error
	g.Timeline, err = b.chronicle(ctx, st, b.stated, b.defined)
	return g, err
}
