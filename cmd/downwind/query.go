package main

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/downwind-data/downwind/internal/client"
	"github.com/downwind-data/downwind/internal/render"
)

func (a *app) queryCommand() *cobra.Command {
	var request client.Request
	var variables string
	cmd := &cobra.Command{
		Use:     "query FILE",
		Short:   "Run a GraphQL document and print the response",
		Long:    "Run a GraphQL document (- for standard input) and print the response as JSON. The exit code is 2 if it has errors.",
		Example: `  echo '{ datasets { totalCount } }' | downwind query -`,
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if err := json.Unmarshal([]byte(variables), &request.Variables); err != nil {
				return fmt.Errorf("--variables must be a JSON object: %w", err)
			}
			if request.Query, err = readText(cmd.Context(), args[0], maxText); err != nil {
				return err
			}
			response, err := ask(cmd.Context(), a, func(conn client.Conn) (*client.Response, error) {
				return client.Run(cmd.Context(), conn, request)
			})
			if err != nil {
				return err
			}
			if err := render.WriteJSON(os.Stdout, response.Body); err != nil {
				return err
			}
			return response.Err()
		},
	}
	cmd.Flags().StringVar(&variables, "variables", "{}", "the variables, as a `JSON` object")
	cmd.Flags().StringVar(&request.OperationName, "operation", "", "the `name` of the operation to run, if the document has several")
	return cmd
}
