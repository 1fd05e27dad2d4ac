package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/downwind-data/downwind/internal/client"
	"github.com/downwind-data/downwind/internal/render"
	"github.com/downwind-data/downwind/internal/timearg"
)

func (a *app) lifecycleCommands() []*cobra.Command {
	return []*cobra.Command{a.deprecateCommand(), a.deprecationsCommand(), a.restateCommand(), a.restatementsCommand(),
		a.historyCommand(), a.journalCommand()}
}

// form fills a mutation's input from a command's NAME and flags. The flag remove-on gives the field removeOn.
type form struct {
	*cobra.Command
	input  client.Input
	needed []string
}

// newForm makes a command that records something, and shows what submit gives.
func (a *app) newForm(cmd *cobra.Command, submit func(*form, client.Conn) (render.View, error)) *form {
	f := &form{Command: cmd, input: client.Input{}}
	cmd.Args = arguments(1, 1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		for _, flag := range f.needed {
			if f.input[fieldOf(flag)] == nil {
				return usageError(cmd, fmt.Errorf("--%s is missing", flag))
			}
		}
		f.input["name"] = args[0]
		return a.answer(cmd, func(conn client.Conn) (render.View, error) { return submit(f, conn) })
	}
	return f.text("namespace", "look only in this `warehouse`").text("author", "the `name` of who records it (default the owner)")
}

// answer shows a view once the store has been released.
func (a *app) answer(cmd *cobra.Command, question func(client.Conn) (render.View, error)) error {
	view, err := ask(cmd.Context(), a, question)
	if err != nil {
		return err
	}
	return a.show(view)
}

func fieldOf(flag string) string {
	words := strings.Split(flag, "-")
	for i := 1; i < len(words); i++ {
		words[i] = strings.ToUpper(words[i][:1]) + words[i][1:]
	}
	return strings.Join(words, "")
}

func (f *form) flag(name, usage string, read func(string) (any, error)) *form {
	f.Flags().Func(name, usage, func(text string) (err error) {
		f.input[fieldOf(name)], err = read(text)
		return err
	})
	return f
}

func (f *form) text(name, usage string) *form {
	return f.flag(name, usage, func(text string) (any, error) { return text, nil })
}

func (f *form) date(name, usage string) *form {
	return f.flag(name, usage, func(text string) (any, error) { return readDate(text) })
}

func (f *form) needs(flags ...string) *cobra.Command {
	f.needed = flags
	for _, flag := range flags {
		f.Flags().Lookup(flag).Usage += " (required)"
	}
	return f.Command
}

// readDate also takes a time to come, as +30d.
func readDate(text string) (time.Time, error) {
	if ahead, ok := strings.CutPrefix(text, "+"); ok {
		length, err := timearg.Duration(ahead)
		return time.Now().UTC().Add(length), err
	}
	return timearg.Time(text, time.Now())
}

func (a *app) actCommand(act client.Act, cmd *cobra.Command) *form {
	return a.newForm(cmd, func(f *form, conn client.Conn) (render.View, error) {
		d, err := act.Record(f.Context(), conn, f.input)
		return render.DeprecationSummary(d), err
	})
}

func (a *app) deprecateCommand() *cobra.Command {
	var moveBy []client.Input
	return a.actCommand(client.Deprecate, &cobra.Command{
		Use:   "deprecate NAME",
		Short: "Announce that a column or dataset will be removed",
		Long: `Announce that a column or dataset will be removed. From then on, ` + "`downwind deprecations`" + ` follows who has moved.
Run it again to amend anything but the removal date. A date is 2026-09-01, a time, 30d for the past, or +30d.`,
		Example: `  downwind deprecate fct_orders_v1 --replacement fct_orders_v2 --remove-on +8w \
    --owner finance --reason "Tax moves to its own column"`,
	}).text("replacement", "the `name` of the column or dataset to use instead").
		text("owner", "the `name` of who answers for it").
		text("reason", "why it is retired, as `text`").
		text("effect", "what the move does to the numbers, as `text`").
		date("remove-on", "the `date` of the removal").
		date("announced-at", "the `date` of the announcement (default now)").
		date("usable-from", "the `date` from which the replacement can be used (default the announcement)").
		date("cut-over-on", "the `date` of the cut-over (default that of tier 1)").
		flag("move-by", "a tier's date, as `TIER=DATE`; may be repeated", func(text string) (any, error) {
			number, day, _ := strings.Cut(text, "=")
			tier, err := strconv.Atoi(number)
			if err != nil {
				return nil, fmt.Errorf("%q is not TIER=DATE, such as 1=2026-09-01", text)
			}
			date, err := readDate(day)
			moveBy = append(moveBy, client.Input{"tier": tier, "date": date})
			return moveBy, err
		}).needs("owner", "reason", "remove-on")
}

func (f *form) decision() *form {
	return f.text("owner", "the `name` of who decided").text("reason", "why, as `text`")
}

func (a *app) decisionCommands() []*cobra.Command {
	const decidedAt = "the `date` of the decision (default now)"
	return []*cobra.Command{
		a.actCommand(client.Extend, &cobra.Command{Use: "extend NAME", Short: "Move a removal to a later date, and record who was left"}).
			decision().date("remove-on", "the new `date`").date("decided-at", decidedAt).needs("remove-on", "owner", "reason"),
		a.actCommand(client.Except, &cobra.Command{Use: "except NAME", Short: "Let one consumer stay past its date"}).
			text("consumer", "its `name` or id").text("reason", "why, as `text`").date("expires-at", "the `date` on which the exception ends").
			date("granted-at", "the `date` from which it applies (default now)").needs("consumer", "reason", "expires-at"),
		a.actCommand(client.Override, &cobra.Command{Use: "override NAME", Short: "Record that a removal goes ahead on its date with users left"}).
			decision().date("decided-at", decidedAt).
			flag("fault", "the `kind` of fault that cannot wait: security or correctness", func(text string) (any, error) {
				if fault := strings.ToUpper(text); fault == "SECURITY" || fault == "CORRECTNESS" {
					return fault, nil
				}
				return nil, fmt.Errorf("%q is neither security nor correctness", text)
			}).needs("fault", "owner", "reason"),
		a.newForm(&cobra.Command{Use: "cancel NAME", Short: "End a deprecation without a removal"}, func(f *form, conn client.Conn) (render.View, error) {
			decision, err := client.CancelDeprecation(f.Context(), conn, f.input)
			return render.Cancellation(decision), err
		}).decision().needs("owner", "reason"),
	}
}
