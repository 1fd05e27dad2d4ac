package main

import (
	"github.com/spf13/cobra"

	"github.com/downwind-data/downwind/internal/client"
	"github.com/downwind-data/downwind/internal/render"
)

func (a *app) unobservedCommand() *cobra.Command {
	var question client.Question
	cmd := &cobra.Command{
		Use:     "unobserved [NAME]",
		Short:   "List the principals that the logs show and lineage does not",
		Long:    "List the principals whose reads declared lineage does not account for: all, or those of one column or dataset.",
		Example: "  downwind unobserved --since 30d\n  downwind unobserved orders.status",
		Args:    arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				question.Name = args[0]
			}
			answer, err := ask(cmd.Context(), a, func(conn client.Conn) (*client.Unobserved, error) {
				return client.AskUnobserved(cmd.Context(), conn, question)
			})
			if err != nil {
				return err
			}
			if a.format == render.CSV && answer.Coverage != nil {
				say(render.Gaps(*answer.Coverage)...)
			}
			return a.show(render.Unobserved(answer))
		},
	}
	questionFlags(cmd, &question)
	return cmd
}
