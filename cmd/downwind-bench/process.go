package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/downwind-data/downwind/internal/testkit/child"
)

const (
	// stopTimeout is how long a child has to end by itself once it is asked to.
	stopTimeout = time.Minute
	memoryPoll  = 20 * time.Millisecond
)

type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
	started        time.Time
	// peak is its highest resident memory so far.
	peak atomic.Int64
	// exited is closed once took and err are set.
	exited chan struct{}
	took   time.Duration
	err    error
}

// command prepares downwind to run on a store, away from the user's own configuration. It is stopped when ctx ends.
func (b *bench) command(ctx context.Context, store string, arguments ...string) *process {
	p := &process{Cmd: exec.CommandContext(ctx, b.binary, append(arguments, "--store", store)...), exited: make(chan struct{})}
	p.Dir, p.Stdout, p.Stderr, p.SysProcAttr = b.scratch, &p.stdout, &p.stderr, child.EndWithParent(syscall.SIGKILL)
	p.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "DOWNWIND_") })
	p.Env = append(p.Env, "SNOWFLAKE_DISABLE_PLATFORM_DETECTION=true")
	p.Cancel, p.WaitDelay = func() error { return p.Process.Signal(syscall.SIGTERM) }, stopTimeout
	return p
}

func (p *process) start() error {
	p.started = time.Now()
	if err := p.Start(); err != nil {
		return err
	}
	go func() {
		defer close(p.exited)
		err := p.Wait()
		p.took = time.Since(p.started)
		if p.ProcessState == nil || !p.ProcessState.Success() {
			p.err = fmt.Errorf("downwind %s: %w\n%s", p.Args[1], err, &p.stderr)
		}
	}()
	go p.watchMemory()
	return nil
}

// watchMemory polls, because the peak that wait reports also counts this program's own memory.
func (p *process) watchMemory() {
	for {
		p.peak.Store(max(peakMemory(p.Process.Pid), p.peak.Load()))
		select {
		case <-p.exited:
			return
		case <-time.After(memoryPoll):
		}
	}
}

// peakMemory gives zero for a process that has ended, and on a system with no /proc.
func peakMemory(pid int) (bytes int64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, kilobytes, _ := strings.Cut(string(status), "\nVmHWM:")
	_, _ = fmt.Sscan(kilobytes, &bytes)
	return bytes << 10
}

// cost gives the wall time, CPU time and peak memory of a process that has ended.
func (p *process) cost() string {
	return fmt.Sprintf("%s (%s of CPU, %s)", span(p.took), span(p.ProcessState.UserTime()+p.ProcessState.SystemTime()), memory(p.peak.Load()))
}
