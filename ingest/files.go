package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"runtime/debug"
	"slices"
	"time"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lineage/status"
)

// Files ingests the inputs in order. One that cannot be read costs only itself. An error means that
// the request is wrong, the store failed or ctx ended, and comes with the report so far, if any.
func (p *Pipeline) Files(ctx context.Context, inputs []Input, request Request) (*Report, error) {
	report, err := p.files(ctx, inputs, request, batchRows)
	// The batches and caches are dead, and the roll-up that follows needs their memory outside Go's heap.
	// Beside a large graph that takes seconds, which only a large ingest is worth.
	if report != nil && report.Read > 10*batchRows {
		debug.FreeOSMemory()
	}
	return report, err
}

func (p *Pipeline) files(ctx context.Context, inputs []Input, request Request, limit int) (*Report, error) {
	run, err := p.newFileRun(nil, request)
	if err != nil {
		return nil, err
	}
	run.writer = p.newWriter(ctx)
	run.writer.limit = limit
	report := &Report{}
	for _, input := range inputs {
		if ctx.Err() != nil || run.writer.failure() != nil {
			break
		}
		report.Files = append(report.Files, run.file(ctx, input))
	}
	run.readHeld(ctx)
	if request.Covers != nil && ctx.Err() == nil {
		run.cover(report)
	}
	err = run.writer.close(ctx, report)
	if err != nil {
		report.Covered = nil
	}
	if run.writer.err == nil {
		err = errors.Join(err, p.recordFiles(context.WithoutCancel(ctx), report.Files))
	}
	return report, err
}

type fileRun struct {
	*Pipeline
	writer    *writer
	request   Request
	options   source.Options
	logged    map[string]bool
	held      []heldSchema
	heldBytes int
}

func (p *Pipeline) newFileRun(w *writer, request Request) (*fileRun, error) {
	request = request.Complete(p.Warehouses)
	options, err := request.Options()
	return &fileRun{Pipeline: p, writer: w, request: request, options: options, logged: map[string]bool{}}, err
}

func (r *fileRun) file(ctx context.Context, input Input) *Outcome {
	outcome := &Outcome{Name: input.Name, Ignored: input.Ignored, Error: input.Problem}
	if input.Wanted() {
		if err := r.read(ctx, input, outcome); ctx.Err() != nil {
			outcome.Error = "reading was interrupted"
			return outcome
		} else if err != nil {
			outcome.Error = err.Error()
		}
	}
	if outcome.Error != "" {
		// What could not be read counts as one record, so that the counts alone show the loss.
		outcome.Rejected++
	}
	return outcome
}

func (r *fileRun) read(ctx context.Context, input Input, outcome *Outcome) error {
	file, err := open(input, r.request, r.options)
	if err != nil {
		return err
	}
	defer file.close()
	outcome.Kind, outcome.Ignored = file.format.Kind, file.ignored
	if file.ignored != "" {
		return nil
	} else if schemaFormat(file.format.Kind) != nil {
		outcome.file = cmp.Or(input.Path, input.Name)
		return r.hold(file.File, outcome)
	}
	sink := &fileSink{sink: r.writer.newSink(outcome), logged: r.logged}
	sink.asOf, sink.sampled = r.request.AsOf, r.request.Sampled
	options := r.options
	options.Before = cmp.Or(r.request.AsOf, input.Modified)
	if covers := r.request.Covers; covers != nil {
		// Records may lie a little outside the span, on either side.
		options.Before = covers.From.Add(covers.To.Sub(covers.From)/2).AddDate(0, 6, 0)
	}
	if options.Before.After(time.Now()) {
		options.Before = time.Time{}
	}
	if r.request.Dialect == "" && file.format.NeedsNamespace {
		options.Dialect = cmp.Or(dialectOfKind(file.format.Kind), options.Dialect)
		sink.Warn(fmt.Sprintf("the namespace %s names no known platform, so its SQL is read as %s: "+
			"start it with one, as in postgres://HOST:5432, or give --dialect", options.Namespace, options.Dialect))
	}
	sink.dialect = options.Dialect
	sink.redactor.useDialect(options.Namespace, options.Dialect)
	if err := sink.resume(ctx, input, r.request, r.KeepLiterals); err != nil {
		return err
	}
	ahead := newRelay(sink)
	err = catchPanic(func() error { return file.format.Read(ctx, file.File, options, ahead) })
	// The sink's error is about an earlier record than the reader's.
	err = cmp.Or(ahead.catchUp(), err)
	if ctx.Err() == nil && !sink.ran.From.IsZero() {
		read := &lineage.Coverage{Warehouse: options.Namespace, Span: sink.ran, Flawed: outcome.Rejected > 0 || err != nil, File: filepath.Base(input.Name)}
		err = errors.Join(err, sink.put(0, []lineage.Fact{&lineage.Declaration{Source: "file", At: read.To, Content: lineage.Content{Coverage: read}}}))
	}
	return sink.end(err)
}

// cover records the span that the user gave, unless the files cannot have held all of it.
func (r *fileRun) cover(report *Report) {
	var rejected int64
	for _, file := range report.Files {
		rejected += file.Rejected
		switch {
		case file.Error != "":
			report.NotCovered = file.Name + " was not read to its end"
		case file.endsRejected:
			report.NotCovered = file.Name + " ends in a broken record, as a file that was cut short does"
		case file.Ignored == ignoredUnknown:
			report.NotCovered = file.Name + " was not read, and may hold statements"
		}
	}
	if report.NotCovered == "" && len(r.logged) == 0 {
		report.NotCovered = "the files hold no logged statement"
	}
	if report.NotCovered != "" {
		return
	}
	var facts []lineage.Fact
	for _, warehouse := range slices.Sorted(maps.Keys(r.logged)) {
		coverage := &lineage.Coverage{Warehouse: warehouse, Database: r.request.Database, Flawed: rejected > 0,
			Span: lineage.Span{From: r.request.Covers.From.UTC(), To: r.request.Covers.To.UTC()}}
		facts = append(facts, &lineage.Declaration{Source: "covers", At: coverage.To, Content: lineage.Content{Coverage: coverage}})
	}
	if err := r.writer.newSink(&Outcome{}).put(0, facts); err != nil {
		report.NotCovered = err.Error()
		return
	}
	report.Covered = r.request.Covers
}

func (p *Pipeline) recordFiles(ctx context.Context, files []*Outcome) error {
	byKind := map[string][]*Outcome{}
	for _, file := range files {
		if file.Kind == "" {
			continue
		}
		noted := *file
		if noted.Error != "" {
			noted.Error = file.Name + ": " + file.Error
		}
		byKind[file.Kind] = append(byKind[file.Kind], &noted)
	}
	for kind, outcomes := range byKind {
		err := p.Store.UpdateHealth(ctx, fileHealthPrefix+kind, func(health *status.Health) { updateHealth(health, outcomes...) })
		if err != nil {
			return err
		}
	}
	return nil
}
