package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/downwind-data/downwind/internal/client"
	"github.com/downwind-data/downwind/internal/timearg"
)

func timeFlag(cmd *cobra.Command, name, usage string, set func(time.Time)) {
	cmd.Flags().Func(name, usage, func(text string) error {
		at, err := timearg.Time(text, time.Now())
		set(at)
		return err
	})
}

// questionFlags adds the flags that every question takes.
func questionFlags(cmd *cobra.Command, q *client.Question) {
	cmd.Flags().StringVar(&q.Namespace, "namespace", "", "look only in this warehouse")
	timeFlag(cmd, "since", "the window's start: a date, a `time` or an age such as 30d (default 90 days before its end)",
		func(at time.Time) { q.Since = &at })
	timeFlag(cmd, "until", "the `time` at which the window ends, exclusive (default now)", func(at time.Time) { q.Until = &at })
}
