package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/internal/cli/client"
	"github.com/downwind-data/downwind/internal/cli/render"
	"github.com/downwind-data/downwind/internal/config/timearg"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/service"
)

func (a *app) ingestCommand() *cobra.Command {
	var request ingest.Request
	cmd := &cobra.Command{
		Use:   "ingest [PATH...]",
		Short: "Read files, folders or standard input, or pull each configured source once",
		Long: `Read files, folders or standard input (-), plain or compressed. The kind of each is told from its content.
With no path, pull each configured source once. Reading anything twice is harmless.
The exit code is 3 if some records were rejected.

Kinds:
  ` + strings.Join(ingest.Kinds(), "\n  "),
		Example: "  downwind ingest --namespace snowflake://acme-prod events.jsonl access_history.jsonl query_history.csv\n" +
			"  downwind ingest --namespace postgres://db:5432 --covers 90d..now /var/log/postgresql",
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := a.configure(); err != nil {
				return err
			}
			if len(paths) > 0 {
				return a.finishIngest(a.ingestFiles(cmd.Context(), paths, request))
			}
			var misplaced error
			cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
				if flag.Changed {
					misplaced = usageError(cmd, fmt.Errorf("--%s is for files: name one, or - for standard input", flag.Name))
				}
			})
			if misplaced != nil {
				return misplaced
			}
			return a.finishIngest(a.pull(cmd.Context()))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&request.Kind, "kind", "", "the files' `kind`, where it cannot be told from their content")
	flags.StringVar(&request.Namespace, "namespace", "", "the `warehouse` that logs, DDL and dbt artifacts belong to, such as snowflake://ORG-ACCOUNT")
	flags.StringVar(&request.Dialect, "dialect", "", "its SQL `dialect`, where the namespace does not say")
	flags.StringVar(&request.Database, "database", "", "the `database` of a dump or log that names none")
	flags.StringVar(&request.Dataset, "dataset", "", "the `name` of the topic or table that a schema is of")
	flags.StringVar(&request.TimeZone, "time-zone", "", "the `zone` of times that have none, such as Europe/Berlin")
	flags.StringVar(&request.DateOrder, "date-order", "", "the `order` of dates such as 03/04/2026: dmy or mdy")
	flags.StringVar(&request.LogLinePrefix, "log-line-prefix", "", "PostgreSQL's log_line_prefix `setting`, where it cannot be told")
	flags.BoolVar(&request.Sampled, "sampled", false, "the logs leave statements out, and so cover no time")
	flags.Func("column", "a query log's heading for a field, as `FIELD=HEADING`; may be repeated", func(text string) error {
		field, heading, ok := strings.Cut(text, "=")
		if !ok {
			return errors.New("give FIELD=HEADING, such as sql=statement_text")
		}
		request.Columns = lists.Put(request.Columns, field, heading)
		return nil
	})
	flags.Func("covers", "the logs hold every statement from `FROM..TO`, TO exclusive", func(text string) error {
		span, err := timearg.Past(text, time.Now())
		request.Covers = &span
		return err
	})
	encodingFlag(cmd, &request.Encoding)
	timeFlag(cmd, "as-of", "the `time` of files that have none, such as DDL", func(at time.Time) { request.AsOf = at })
	return cmd
}

// ingestFiles checks every file before it opens, or makes, the store.
func (a *app) ingestFiles(ctx context.Context, paths []string, request ingest.Request) (*ingest.Report, error) {
	var stdin io.Reader
	if slices.Contains(paths, ingest.Stdin) {
		stdin = interruptible(ctx, os.Stdin)
	}
	inputs, err := ingest.Find(paths, stdin)
	if err != nil {
		return nil, err
	}
	remote, err := a.remote()
	if remote != nil {
		request, err = remote.Complete(ctx, request)
	} else {
		request = request.Complete(a.config.Warehouses)
	}
	if err != nil {
		return nil, err
	}
	if err := ingest.Check(inputs, request); err != nil {
		return nil, err
	}
	return a.ingestAndExpire(ctx, func(conn client.Conn) (*ingest.Report, error) {
		defer showProgress(inputs)()
		return conn.Files(ctx, inputs, request)
	})
}

func (a *app) pull(ctx context.Context) (*ingest.Report, error) {
	if remote, err := a.remote(); err == nil && remote == nil && len(a.config.Sources) == 0 {
		return nil, service.ErrNoSources
	}
	return a.ingestAndExpire(ctx, func(conn client.Conn) (*ingest.Report, error) {
		defer showProgress(nil)()
		return conn.Pull(ctx)
	})
}

// ingestAndExpire keeps a store that is never served bounded too.
func (a *app) ingestAndExpire(ctx context.Context, work func(client.Conn) (*ingest.Report, error)) (*ingest.Report, error) {
	return use(ctx, a, func(conn client.Conn) (*ingest.Report, error) {
		report, err := work(conn)
		if local, ok := conn.(*client.Local); ok && err == nil {
			local.ExpireIfDue(ctx)
		}
		return report, err
	})
}

// finishIngest prints what was done, even if an error then stopped it.
func (a *app) finishIngest(report *ingest.Report, err error) error {
	if report == nil {
		return err
	}
	say(render.Problems(report)...)
	if err := errors.Join(err, a.show(render.Ingest(report))); err != nil {
		return err
	}
	failed := func(o *ingest.Outcome) bool { return o.Error != "" }
	switch {
	case slices.ContainsFunc(report.Sources, failed), slices.ContainsFunc(report.Files, failed) && report.Read == report.Rejected:
		return exitError
	case report.Rejected > 0, report.NotCovered != "":
		return exitUnsure
	}
	return nil
}
