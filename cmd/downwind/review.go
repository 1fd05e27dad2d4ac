package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/downwind-data/downwind/graph/model"
	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/ingest/decode"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/formats"
	"github.com/downwind-data/downwind/internal/cli/client"
	"github.com/downwind-data/downwind/internal/cli/render"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/report/layout"
	"github.com/downwind-data/downwind/internal/store"
)

type reviewFlags struct {
	question                client.Question
	base, head, updates     []string
	stated                  []statedChange
	branch                  branchFlags
	options                 change.Options
	subject                 string
	waivers, failOn, format string
	encoding                decode.Encoding
}

var (
	reviewFormats = []string{"table", "json", "csv", "markdown", "sarif"}
	gates         = []string{"default", "breaking", "needs-review", "unknown", "never"}
)

func (a *app) reviewCommand() *cobra.Command {
	var f reviewFlags
	cmd := &cobra.Command{
		Use:   "review [FILE.sql...]",
		Short: "Say who a change breaks, and how",
		Long: `Say who a change breaks, and how. The change is a migration, files of before and after, or stated with flags.
--base and --head take ` + formats.Names() + `, and work with no store too.

The exit code is 1 for BREAKING, and for NEEDS_REVIEW that reaches a dashboard, application, reader, contract or
another owner's dataset; 3 for UNKNOWN; and otherwise 0. What was not understood never gives 0.`,
		Example: `  downwind review migrations/0042_drop_tax.sql
  downwind review --changed-since origin/main --updates shop_app
  downwind review --base prod-artifacts --head target --format markdown
  downwind review --head order.proto --subject orders-value
  downwind review --drop orders.tax --rename orders.total=amount --grain fct_orders`,
		Args: arguments(0, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			f.failOn = strings.ReplaceAll(strings.ToLower(f.failOn), "_", "-")
			switch {
			case !slices.Contains(reviewFormats, f.format):
				return usageError(cmd, errors.New("--format must be one of "+strings.Join(reviewFormats, ", ")))
			case !slices.Contains(gates, f.failOn):
				return usageError(cmd, errors.New("--fail-on must be one of "+strings.Join(gates, ", ")))
			case f.subject != "" && len(f.base) > 0:
				return usageError(cmd, errors.New("--subject takes the place of --base"))
			case (len(f.base) == 0 && f.subject == "") != (len(f.head) == 0):
				return usageError(cmd, errors.New("--base and --head go together, or --subject and --head"))
			case f.branch.Since == "" && len(f.branch.Rendered) > 0:
				return usageError(cmd, errors.New("--rendered goes with --changed-since"))
			case len(args)+len(f.head)+len(f.stated) == 0 && f.branch.Since == "":
				return usageError(cmd, errors.New("there is nothing to review: give a migration, --changed-since, --base and --head, or a change such as --drop"))
			}
			review, err := a.review(cmd.Context(), &f, args)
			if err != nil {
				return err
			}
			if err := showReview(review, f.format); err != nil {
				return err
			}
			return gate(review, f.failOn)
		},
	}
	questionFlags(cmd, &f.question)
	flags := cmd.Flags()
	flags.StringArrayVar(&f.base, "base", nil, "the file or folder at this `path` is before the change; repeat it for a schema's versions, oldest first")
	flags.StringArrayVar(&f.head, "head", nil, "the file or folder at this `path` is after the change")
	statedFlags(cmd, &f.stated)
	f.branch.add(cmd)
	encodingFlag(cmd, &f.encoding)
	flags.StringVar(&f.options.Compatibility, "compatibility", "", "a registry's `mode`: BACKWARD (default), FORWARD, FULL, each also with _TRANSITIVE, or NONE")
	flags.StringVar(&f.options.Dataset, "dataset", "", "the `name` of the topic or table that a schema is of")
	flags.StringVar(&f.subject, "subject", "", "compare --head with the registry's subject of this `name`, as it was last pulled")
	flags.StringArrayVar(&f.updates, "updates", nil, "the same change updates the code of the consumer or principal with this `name`; may be repeated")
	flags.StringVar(&f.waivers, "waivers", "", "a `file` of findings to let through")
	flags.StringVar(&f.failOn, "fail-on", gates[0], "the `gate`: "+strings.Join(gates, ", "))
	flags.StringVar(&f.format, "format", reviewFormats[0], "the `format`: "+strings.Join(reviewFormats, ", "))
	return cmd
}

func (a *app) review(ctx context.Context, f *reviewFlags, migration []string) (review *client.Review, err error) {
	if err := a.configure(); err != nil {
		return nil, err
	}
	// An empty list tells files that change nothing from a request with nothing in it.
	input := model.ReviewInput{Namespace: f.question.Namespace, Updates: f.updates, Set: change.Set{Changes: []change.Change{}}}
	if input.Waivers, err = readWaivers(ctx, f.waivers, f.encoding); err != nil {
		return nil, err
	}
	if f.branch.Since != "" {
		f.branch.Encoding = f.encoding
		err = f.branch.propose(ctx, migration, &input)
	} else {
		input.Migration, err = readMigration(ctx, migration, f.encoding)
	}
	if err != nil {
		return nil, err
	}
	if f.subject != "" {
		input.Subject, input.Compatibility, input.Dataset = f.subject, f.options.Compatibility, f.options.Dataset
		if input.Head, err = readSide(ctx, f.head, f.encoding); err != nil {
			return nil, err
		} else if !lists.All(input.Head, func(f change.File) bool { return utf8.ValidString(f.Content) }) {
			return nil, errors.New("with --subject, the head must be text: give the .proto file, or its descriptor set as JSON")
		}
	}
	question := func(conn client.Conn) (*client.Review, error) {
		for _, stated := range f.stated {
			c, err := stated.locate(ctx, conn, f.question)
			if err != nil {
				return nil, err
			}
			input.Changes = append(input.Changes, c)
		}
		return client.AskReview(ctx, conn, f.question, input)
	}
	if len(f.base) == 0 {
		return ask(ctx, a, question)
	}

	// Files are compared here, since a manifest can be far larger than a request may be.
	compared, err := f.compare(ctx)
	if err != nil {
		return nil, err
	}
	input.Add(compared.Set)
	if a.server != "" || store.Exists(a.store) {
		return use(ctx, a, question)
	}
	say("There is no store in " + a.store + ", so only the consumers that the base itself declares can be seen.")
	scratch := *a
	if scratch.store, err = os.MkdirTemp("", "downwind-review"); err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch.store)
	return use(ctx, &scratch, func(conn client.Conn) (*client.Review, error) {
		if err := loadBase(ctx, conn, compared); err != nil {
			return nil, err
		}
		return question(conn)
	})
}

func (f *reviewFlags) compare(ctx context.Context) (change.Result, error) {
	base, err := readSide(ctx, f.base, f.encoding)
	if err != nil {
		return change.Result{}, err
	}
	head, err := readSide(ctx, f.head, f.encoding)
	if err != nil {
		return change.Result{}, err
	}
	f.options.Namespace, f.options.Now = f.question.Namespace, time.Now()
	f.options.ReadFile = func(path string) (string, error) { return readText(ctx, path, decode.UTF8, maxArtifact) }
	compared, err := formats.Compare(ctx, base, head, f.options)
	for _, c := range compared.Changes {
		if decode.Garbled(c.Dataset, c.Column) {
			return compared, fmt.Errorf("%s: %w", c.File, decode.ErrName)
		}
	}
	return compared, err
}

func loadBase(ctx context.Context, conn client.Conn, compared change.Result) error {
	var inputs []ingest.Input
	for _, file := range compared.Evidence {
		inputs = append(inputs, ingest.Input{Name: file.Name, Open: func() (io.ReadCloser, error) {
			return io.NopCloser(strings.NewReader(file.Content)), nil
		}})
	}
	if inputs == nil {
		return nil
	}
	report, err := conn.Files(ctx, inputs, ingest.Request{Namespace: compared.Namespace}.Complete(nil))
	if err != nil {
		return err
	}
	for _, file := range report.Files {
		if file.Error != "" {
			return fmt.Errorf("%s: %s", file.Name, file.Error)
		}
	}
	return nil
}

func showReview(review *client.Review, format string) error {
	switch format {
	case "sarif":
		return render.ReviewSARIF(review).Write(os.Stdout, layout.JSON)
	case "markdown":
		_, err := fmt.Print(render.ReviewComment(review))
		return err
	case "csv":
		say(render.Review(review).Caveats...)
	}
	return render.Review(review).Write(os.Stdout, layout.Format(format))
}

func gate(review *client.Review, failOn string) error {
	breaking := review.Outcome == "BREAKING"
	// A finding that needs review and passes the gate must not hide what could not be judged.
	unknown := slices.ContainsFunc(review.Findings, func(f client.Finding) bool { return f.Unsure && f.Waiver == nil })
	fails := map[string]bool{
		"default": review.FailsGate, "breaking": breaking, "needs-review": breaking || review.Outcome == "NEEDS_REVIEW", "unknown": review.Outcome != "SAFE",
	}
	switch {
	case fails[failOn]:
		return exitGateFailed
	case !review.Understood, unknown && failOn != "breaking" && failOn != "never":
		return exitUnsure
	}
	return nil
}
