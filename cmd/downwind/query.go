package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/Khan/genqlient/graphql"
	"github.com/go-json-experiment/json/v1"
	"github.com/spf13/cobra"

	"github.com/downwind-data/downwind/ingest/decode"
	"github.com/downwind-data/downwind/internal/cli/client"
	"github.com/downwind-data/downwind/internal/report/layout"
)

func (a *app) queryCommand() *cobra.Command {
	var request graphql.Request
	var variables string
	var encoding decode.Encoding
	cmd := &cobra.Command{
		Use:     "query FILE",
		Short:   "Run a GraphQL document and print the response",
		Long:    "Run a GraphQL document (- for standard input) and print the response as JSON. The exit code is 2 if it has errors.",
		Example: `  echo '{ datasets { totalCount } }' | downwind query -`,
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var values map[string]any
			if err := json.Unmarshal([]byte(variables), &values); err != nil {
				return fmt.Errorf("--variables must be a JSON object: %w", err)
			}
			request.Variables = values
			if request.Query, err = readText(cmd.Context(), args[0], encoding, maxText); err != nil {
				return err
			}
			body, err := ask(cmd.Context(), a, func(conn client.Conn) ([]byte, error) { return client.Run(cmd.Context(), conn, &request, nil) })
			if body == nil {
				return err
			}
			return errors.Join(layout.WriteJSON(os.Stdout, string(body)), err)
		},
	}
	cmd.Flags().StringVar(&variables, "variables", "{}", "the variables, as a `JSON` object")
	cmd.Flags().StringVar(&request.OpName, "operation", "", "the `name` of the operation to run, if the document has several")
	encodingFlag(cmd, &encoding)
	return cmd
}
