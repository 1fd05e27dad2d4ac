package main

import (
	"errors"
	"fmt"
	"os/user"
	"time"

	"github.com/spf13/cobra"

	"github.com/downwind-data/downwind/internal/client"
	"github.com/downwind-data/downwind/internal/config/configfile"
	"github.com/downwind-data/downwind/internal/report"
	"github.com/downwind-data/downwind/internal/timearg"
)

// journalFlags are those of a command that records something, or takes it back.
type journalFlags struct {
	author   string
	withdraw bool
}

func (j *journalFlags) add(cmd *cobra.Command, withdrawUsage string) {
	if current, err := user.Current(); err == nil {
		j.author = current.Username
	}
	cmd.Flags().StringVar(&j.author, "author", j.author, "who to record as the `name` behind the change")
	cmd.Flags().BoolVar(&j.withdraw, "withdraw", false, withdrawUsage)
}

// change makes a change to a store that exists, and then says so.
func (a *app) change(cmd *cobra.Command, done string, change func(client.Conn) error) error {
	_, err := ask(cmd.Context(), a, func(conn client.Conn) (struct{}, error) { return struct{}{}, change(conn) })
	if err == nil {
		say(done)
	}
	return err
}

func (a *app) declareCommand() *cobra.Command {
	var journal journalFlags
	cmd := &cobra.Command{
		Use:   "declare FILE",
		Short: "Declare consumers that no integration reports",
		Long: `Record the consumers in a YAML file, or - for standard input, in place of any of the same names.
The report suggests a declaration for each finding. To keep them in git instead, name the file under consumer_files in the configuration.`,
		Example: "  downwind declare consumers.yaml\n  downwind declare --withdraw 'Month-end workbook'",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			if journal.withdraw {
				return a.change(cmd, "Withdrawn.", func(conn client.Conn) error { return client.WithdrawConsumer(ctx, conn, args[0], journal.author) })
			}
			text, err := readText(ctx, args[0], maxText)
			if err != nil {
				return err
			}
			consumers, err := configfile.ParseConsumers(args[0], []byte(text))
			if err != nil {
				return err
			} else if len(consumers) == 0 {
				return fmt.Errorf("%s declares no consumer", args[0])
			}
			return a.change(cmd, "Declared "+report.Counted(len(consumers), "consumer")+".",
				func(conn client.Conn) error { return client.Declare(ctx, conn, consumers, journal.author) })
		},
	}
	journal.add(cmd, "take back the declaration that the argument names")
	return cmd
}

func (a *app) acknowledgeCommand() *cobra.Command {
	var journal journalFlags
	var note, expiry string
	cmd := &cobra.Command{
		Use:     "acknowledge FINDING",
		Short:   "Take a finding out of the report's headlines for a time",
		Long:    "Take a finding, by the id that the report gives it, out of the headlines until the acknowledgement expires. It is still a consumer.",
		Example: "  downwind acknowledge finding_5f0c2a9e41d7b386 --note 'Moving to the new mart' --expires 2026-12-01",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			if journal.withdraw {
				return a.change(cmd, "Withdrawn.", func(conn client.Conn) error {
					return client.WithdrawAcknowledgement(ctx, conn, args[0], journal.author)
				})
			}
			if note == "" {
				return usageError(cmd, errors.New("--note is missing: say why no reminder is wanted"))
			}
			expires, err := timearg.Time(expiry, time.Now())
			if ahead, notDuration := timearg.Duration(expiry); notDuration == nil {
				expires = time.Now().Add(ahead).UTC()
			} else if err != nil {
				return usageError(cmd, fmt.Errorf("--expires: %w", err))
			}
			return a.change(cmd, "Acknowledged until "+expires.Format(time.DateOnly)+".",
				func(conn client.Conn) error {
					return client.Acknowledge(ctx, conn, args[0], note, expires, journal.author)
				})
		},
	}
	cmd.Flags().StringVar(&note, "note", "", "why no reminder is wanted")
	cmd.Flags().StringVar(&expiry, "expires", "90d", "when it returns to the headlines: a date, a `time`, or how long from now")
	journal.add(cmd, "take back the finding's acknowledgement")
	return cmd
}
