package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/downwind-data/downwind/internal/cli/client"
	"github.com/downwind-data/downwind/internal/config/timearg"
	"github.com/downwind-data/downwind/internal/report/layout"
)

// form is a command whose argument and flags fill in a mutation's input.
type form struct {
	*cobra.Command
	name *string
}

// newForm adds what every input has: the name of a column or dataset, its namespace, and the author.
func newForm(cmd *cobra.Command, name, namespace, author *string) *form {
	f := &form{Command: cmd, name: name}
	f.text(namespace, "namespace", "look only in this `warehouse`")
	f.text(author, "author", "the `name` of who records it (default the owner)")
	return f
}

func (f *form) text(value *string, name, usage string) { f.Flags().StringVar(value, name, "", usage) }

func (f *form) date(value *time.Time, name, usage string) {
	f.Flags().Func(name, usage, func(text string) (err error) {
		*value, err = readDate(text)
		return err
	})
}

// submit has the command send the input once it has the required flags, and show what comes back.
func submit[In, Out any](a *app, f *form, in *In, send func(context.Context, client.Conn, In) (Out, error), view func(Out) layout.View, required ...string) *cobra.Command {
	for _, flag := range required {
		f.Flags().Lookup(flag).Usage += " (required)"
	}
	f.Args = arguments(1, 1)
	f.RunE = func(cmd *cobra.Command, args []string) error {
		for _, flag := range required {
			if !cmd.Flags().Changed(flag) && os.Getenv(variableOf(flag)) == "" {
				return usageError(cmd, fmt.Errorf("--%s is missing", flag))
			}
		}
		*f.name = args[0]
		return askAndShow(cmd.Context(), a, *in, send, view)
	}
	return f.Command
}

// readDate also takes a time to come, as +30d.
func readDate(text string) (time.Time, error) {
	if ahead, ok := strings.CutPrefix(text, "+"); ok {
		length, err := timearg.Duration(ahead)
		return time.Now().UTC().Add(length), err
	}
	return timearg.Time(text, time.Now())
}
