// Command downwind-bench generates a large estate, and measures the downwind binary on it.
package main

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/downwind-data/downwind/internal/estate"
)

func main() {
	if err := command().Execute(); err != nil {
		os.Exit(2)
	}
}

func command() *cobra.Command {
	options := estate.Options{}
	root := &cobra.Command{Use: "downwind-bench", SilenceUsage: true}
	flags := root.PersistentFlags()
	flags.Float64Var(&options.Scale, "scale", 1, "the estate's size: 1 is 50,000 datasets, 1M columns, 3M edges and 10M executions")
	flags.Float64Var(&options.Executions, "executions", 1, "multiplies the executions alone")
	flags.Uint64Var(&options.Seed, "seed", 1, "another seed gives another estate of the same size")
	flags.TimeVar(&options.End, "end", time.Now().UTC().Truncate(24*time.Hour), []string{time.DateOnly, time.RFC3339}, "when the logs end")
	root.AddCommand(&cobra.Command{
		Use: "generate DIR", Short: "Write the estate's files, and measure nothing", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			e, err := estate.New(options)
			if err != nil {
				return err
			}
			if err := e.Write(args[0]); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "downwind ingest --namespace %s %s/snowflake\ndownwind ingest --namespace %s %[2]s/postgres\n", estate.Snowflake, args[0], estate.Postgres)
			fmt.Fprintln(cmd.OutOrStdout(), "downwind consumers", e.ColumnName(e.Hubs[0]))
			return nil
		},
	})
	return root
}
