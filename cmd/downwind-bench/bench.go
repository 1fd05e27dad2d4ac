package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/downwind-data/downwind/internal/testkit/estate"
)

type settings struct {
	estate.Options
	dir, binary, python string
	duration, limit     time.Duration
}

type bench struct {
	settings
	estate *estate.Estate
	// scratch holds all that the run does not keep.
	scratch  string
	progress io.Writer
	started  time.Time
	rows     []string
	// server is started by the first benchmark that needs one.
	server *server
	// loadErr is why the whole estate could not be loaded, which is tried only once.
	loadErr error
	// step is the benchmark in hand, and peakIn the one in which a command took commandPeak of memory.
	step, peakIn string
	commandPeak  int64
}

type benchmark struct {
	name string
	run  func(*bench, context.Context) error
}

// growths is the name that picks all the estates that grow.
const growths = "growth"

// benchmarks gives those that only names, or all. Those that change the server's store come after those that ask it.
func benchmarks(only ...string) ([]benchmark, error) {
	all := []benchmark{
		{"analyze", (*bench).analyze},
		{"csvlog", (*bench).csvLog},
		{"load", (*bench).load},
		{"size", (*bench).storeSize},
		{"start", served((*bench).startUp)},
		{"impact", served((*bench).impactIdle)},
		{"hub", served((*bench).hubs)},
		{"report", served((*bench).weeklyReport)},
		{"memory", served((*bench).servingMemory)},
		{"hour", served((*bench).hour)},
		{"manifest", served((*bench).manifest)},
		{"events", served((*bench).events)},
		{"warehouse", served((*bench).otherWarehouse)},
		{"busy", served((*bench).impactBusy)},
	}
	for _, g := range estate.Growths {
		all = append(all, benchmark{g.Name, func(b *bench, ctx context.Context) error { return errors.Join(b.stopServer(), b.growth(ctx, g)) }})
		if slices.Contains(only, growths) {
			only = append(only, g.Name)
		}
	}
	names := []string{growths}
	for _, benchmark := range all {
		names = append(names, benchmark.name)
	}
	for _, name := range only {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("there is no benchmark %q: choose from %s", name, strings.Join(names, ", "))
		}
	}
	return slices.DeleteFunc(all, func(b benchmark) bool { return len(only) > 0 && !slices.Contains(only, b.name) }), nil
}

// measure prints what it measured, even if it is interrupted. A benchmark that fails costs only its own rows.
func measure(cmd *cobra.Command, s settings, write func(*estate.Estate, string) error, chosen ...benchmark) (err error) {
	b := &bench{settings: s, progress: cmd.ErrOrStderr(), started: time.Now()}
	defer func() { err = errors.Join(err, os.RemoveAll(b.scratch)) }()
	if err := b.prepare(cmd.Context()); err != nil {
		return err
	}
	b.say("generating the estate")
	if b.estate, err = generate(b.Options, b.dir, write); err != nil {
		return err
	}
	for _, benchmark := range chosen {
		if cmd.Context().Err() == nil {
			err = errors.Join(err, b.try(cmd.Context(), benchmark))
		}
	}
	err = errors.Join(err, b.stopServer())
	if b.commandPeak > 0 {
		b.addRow("Peak memory of any command", "1.5 GB", fmt.Sprintf("%s, in `%s`", memory(b.commandPeak), b.peakIn), "")
	}
	return errors.Join(err, b.writeTable(cmd.OutOrStdout()))
}

func (b *bench) try(ctx context.Context, benchmark benchmark) error {
	b.step = benchmark.name
	b.say(b.step)
	debug.FreeOSMemory()
	if b.limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, b.limit, fmt.Errorf("it took longer than --limit %v", b.limit))
		defer cancel()
	}
	err := benchmark.run(b, ctx)
	if err == nil {
		return nil
	}
	err = cmp.Or(context.Cause(ctx), err)
	cause, _, _ := strings.Cut(err.Error(), "\n")
	b.addRow("`"+b.step+"`", "", "failed: "+cause, "")
	// The server may be the cause, or be busy with what is left, so the next benchmark gets another.
	return fmt.Errorf("%s: %w", b.step, errors.Join(err, b.stopServer()))
}

func (b *bench) prepare(ctx context.Context) (err error) {
	if b.dir != "" {
		if b.dir, err = filepath.Abs(b.dir); err != nil {
			return err
		}
		if err := os.MkdirAll(b.dir, 0o750); err != nil {
			return err
		}
	}
	if b.scratch, err = os.MkdirTemp(b.dir, "downwind-bench-"); err != nil {
		return err
	}
	if b.dir == "" {
		b.dir = b.scratch
	}
	if b.binary == "" {
		b.say("building downwind")
		b.binary = filepath.Join(b.scratch, "downwind")
		// Leaving out the symbols shortens the link.
		build := exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-o", b.binary, "github.com/downwind-data/downwind/cmd/downwind")
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("build downwind: %w: run this in its source folder, or give --binary\n%s", err, output)
		}
	} else if b.binary, err = filepath.Abs(b.binary); err != nil {
		return err
	}
	return nil
}

func (b *bench) stopServer() error {
	s := b.server
	if s == nil {
		return nil
	}
	b.server = nil
	b.addRow("Peak memory of the server, at any moment", "2 GB", memory(s.peak.Load()), "")
	return s.stop()
}

func (b *bench) say(step string) {
	fmt.Fprintf(b.progress, "%5.0f s  %s\n", time.Since(b.started).Seconds(), step)
}

func (b *bench) file(name string) string { return filepath.Join(b.dir, name) }

// temporary gives a path with nothing at it.
func (b *bench) temporary(name string) string {
	path := filepath.Join(b.scratch, name)
	_ = os.RemoveAll(path) // Whatever is left fails the benchmark's own counts.
	return path
}

func (b *bench) caption() string {
	e, edges := b.estate, 0
	for range e.Edges() {
		edges++
	}
	return english.Sprintf("Scale %v: %d datasets, %d columns and %d edges, with %d executions in Snowflake and %d in PostgreSQL, on %d cores (%s/%s).",
		e.Scale, len(e.Datasets), len(e.Columns), edges, e.ExecutionsIn(estate.Snowflake), e.ExecutionsIn(estate.Postgres),
		runtime.NumCPU(), runtime.GOOS, runtime.GOARCH)
}
