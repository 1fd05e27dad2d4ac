package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/downwind-data/downwind/internal/cli/client"
	"github.com/downwind-data/downwind/internal/cli/render"
	"github.com/downwind-data/downwind/internal/report"
	"github.com/downwind-data/downwind/internal/report/format"
	"github.com/downwind-data/downwind/internal/report/layout"
)

// reportFormat is --format with html besides.
type reportFormat struct{ *layout.Format }

func (f reportFormat) Set(text string) error {
	if text == string(format.HTML) {
		*f.Format = format.HTML
	} else if f.Format.Set(text) != nil {
		return errors.New("use table, json, csv, markdown or html")
	}
	return nil
}

func (a *app) reportCommand() *cobra.Command {
	var question client.ReportQuestion
	var list bool
	var finding string
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Report new, continuing and gone unobserved consumers",
		Long: `Report the consumers that the logs show and lineage does not, against earlier periods, by the owner of the data.
By default the period is the last full week, from Monday to Monday.`,
		Example: "  downwind report\n  downwind report --owner Finance --format html > report.html\n  downwind report --since 2026-09-01 --until 2026-10-01 --format csv",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if list {
				return a.listReports(cmd)
			}
			encoded, err := ask(cmd.Context(), a, func(conn client.Conn) (string, error) { return client.AskReport(cmd.Context(), conn, question) })
			if err != nil {
				return err
			}
			if a.format == layout.JSON && finding == "" {
				return layout.WriteJSON(os.Stdout, encoded)
			}
			made := new(report.Report)
			if err := json.Unmarshal([]byte(encoded), made); err != nil {
				return err
			}
			if finding != "" {
				return printDeclaration(made, finding)
			}
			if a.format == layout.CSV {
				for _, gap := range made.Coverage.Gaps {
					say("Not seen: " + gap.Message)
				}
			}
			return format.Write(os.Stdout, made, a.format)
		},
	}
	flags := cmd.Flags()
	timeFlag(cmd, "since", "the period's start: a date, a `time` or an age such as 30d (default 7 days before its end)",
		func(at time.Time) { question.Since = &at })
	timeFlag(cmd, "until", "the `time` at which the period ends, exclusive (default last Monday, or now with --since)",
		func(at time.Time) { question.Until = &at })
	flags.StringVar(&question.Owner, "owner", "", "report only on the data of the owner with this `name` or contact")
	flags.BoolVar(&question.Upkeep, "upkeep", false, "also list scanners, monitors and non-production work")
	flags.BoolVar(&list, "list", false, "list the reports that a server has kept, and how sending them went")
	flags.StringVar(&question.Kept, "kept", "", "show the report kept under this `id`")
	flags.StringVar(&finding, "declaration", "", "print only the YAML that declares the finding with this `id`")
	flags.Var(reportFormat{&a.format}, "format", "table, json, csv, markdown or html")
	for _, other := range []string{"since", "until", "owner", "upkeep"} {
		cmd.MarkFlagsMutuallyExclusive("list", "kept", other)
	}
	cmd.MarkFlagsMutuallyExclusive("list", "declaration")
	return cmd
}

func printDeclaration(r *report.Report, id string) error {
	for _, f := range slices.Concat(r.Findings, r.Upkeep) {
		if f.ID == id {
			_, err := fmt.Print(layout.PlainLines(f.Declaration))
			return err
		}
	}
	return fmt.Errorf("the report of this period has no finding %q: give the --since and --until of the report that lists it", id)
}

func (a *app) listReports(cmd *cobra.Command) error {
	if a.format == format.HTML {
		return usageError(cmd, errors.New("the list has no html form"))
	}
	return showAnswer(cmd.Context(), a, func(conn client.Conn) ([]client.KeptReport, error) { return client.AskKeptReports(cmd.Context(), conn) }, render.KeptReports)
}
