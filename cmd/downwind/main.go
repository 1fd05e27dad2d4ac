// Command downwind tells a data team who is affected if a column changes.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // A container may have no zone files.

	"github.com/downwind-data/downwind/internal/render"
	"github.com/downwind-data/downwind/internal/store"
)

// exitCode ends a command that has already said what there is to say.
type exitCode int

const (
	exitGateFailed exitCode = 1
	exitError      exitCode = 2
	// exitUnsure means that it could not tell, or that input was partly rejected.
	exitUnsure exitCode = 3
)

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

func main() { os.Exit(run()) }

func run() int {
	keepFilesPrivate()
	paceCollector()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal asks the command to finish. A second one ends the process.
	context.AfterFunc(ctx, stop)
	err := newRoot().ExecuteContext(ctx)
	// A code that was joined with another error does not hide it.
	if code, ok := err.(exitCode); ok || err == nil { //nolint:errorlint
		return int(code)
	}
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	fmt.Fprintln(os.Stderr, "downwind:", render.PlainLines(err.Error()))
	if advice := store.Advice(err); advice != "" {
		say(advice)
	}
	return int(exitError)
}
