package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/downwind-data/downwind/internal/client"
	"github.com/downwind-data/downwind/internal/render"
)

func (a *app) historyCommand() *cobra.Command {
	var question client.Question
	cmd := &cobra.Command{
		Use:   "history NAME",
		Short: "Show why a number may have moved",
		Long: `Show what happened to a column or dataset and to all that is upstream of it, newest first: schema changes,
changed SQL, lineage that began or ended, failed runs and restatements.`,
		Example: "  downwind history revenue_by_channel.revenue --since 30d",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			question.Name = args[0]
			return a.answer(cmd, func(conn client.Conn) (render.View, error) {
				history, err := client.AskHistory(cmd.Context(), conn, question)
				if err == nil && a.format == render.CSV {
					say(render.Gaps(history.Coverage)...)
				}
				return render.History(history), err
			})
		},
	}
	questionFlags(cmd, &question)
	return cmd
}

func (a *app) restateCommand() *cobra.Command {
	var external, preview bool
	f := a.newForm(&cobra.Command{
		Use:     "restate NAME",
		Short:   "Record that a period of a dataset was corrected, and see who had the old figures",
		Example: `  downwind restate fct_orders --from 2026-07-01 --owner finance --reason "Refunds were counted twice" --dry-run`,
	}, func(f *form, conn client.Conn) (render.View, error) {
		f.input["external"] = external
		restatement, err := client.Restate(f.Context(), conn, f.input, preview)
		if err == nil && preview {
			say("This is a dry run: nothing was recorded.")
		}
		if err == nil && a.format == render.CSV {
			say(append([]string{restatement.Advice}, render.Gaps(restatement.Coverage)...)...)
		}
		return render.Restatement(restatement), err
	})
	f.Flags().BoolVar(&external, "external", false, "the old figures were reported outside the company")
	f.Flags().BoolVar(&preview, "dry-run", false, "answer, and record nothing")
	return f.text("owner", "the `name` of who answers for it").text("reason", "what was wrong, as `text`").
		date("from", "the `date` that the correction goes back to").date("to", "the `date` at which the period ends, exclusive (default the restatement)").
		date("restated-at", "the `date` on which the figures were replaced (default now)").needs("from", "owner", "reason")
}

func (a *app) restatementsCommand() *cobra.Command {
	var namespace string
	cmd := &cobra.Command{
		Use:   "restatements [NAME]",
		Short: "List restatements, and who had the old figures",
		Long:  "List restatements, newest first. For a dataset, list its own, and the last one upstream if that is newer.",
		Args:  arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.answer(cmd, func(conn client.Conn) (render.View, error) {
				all, err := client.AskRestatements(cmd.Context(), conn, strings.Join(args, ""), namespace)
				return render.Restatements(all), err
			})
		},
	}
	cmd.Flags().StringVar(&namespace, "namespace", "", "look only in this `warehouse`")
	return cmd
}

func (a *app) journalCommand() *cobra.Command {
	var kind string
	cmd := &cobra.Command{
		Use:     "journal",
		Short:   "Export all that people have recorded, with its author and time",
		Example: "  downwind journal --format json > journal.json",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.answer(cmd, func(conn client.Conn) (render.View, error) {
				entries, err := client.AskJournal(cmd.Context(), conn, kind)
				return render.Journal(entries), err
			})
		},
	}
	cmd.Flags().StringVar(&kind, "entry-kind", "", "only entries of this `kind`, such as deprecation or restatement")
	return cmd
}
