package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/downwind-data/downwind/internal/cli/client"
	"github.com/downwind-data/downwind/internal/cli/render"
)

func (a *app) deprecateCommand() *cobra.Command {
	var in client.DeprecateInput
	f := newForm(&cobra.Command{
		Use:   "deprecate NAME",
		Short: "Announce that a column or dataset will be removed",
		Long: `Announce that a column or dataset will be removed. From then on, ` + "`downwind deprecations`" + ` follows who has moved.
The first time it needs --owner and --reason. Run it again to amend anything but the removal date; those two
change only with --overwrite. A date is 2026-09-01, a time, 30d for the past, or +30d.`,
		Example: `  downwind deprecate fct_orders_v1 --replacement fct_orders_v2 --remove-on +8w \
    --owner finance --reason "Tax moves to its own column"`,
	}, &in.Name, &in.Namespace, &in.Author)
	f.text(&in.Replacement, "replacement", "the `name` of the column or dataset to use instead")
	f.text(&in.Owner, "owner", "the `name` of who answers for it")
	f.text(&in.Reason, "reason", "why it is retired, as `text`")
	f.text(&in.Effect, "effect", "what the move does to the numbers, as `text`")
	f.date(&in.RemoveOn, "remove-on", "the `date` of the removal")
	f.date(&in.AnnouncedAt, "announced-at", "the `date` of the announcement (default now)")
	f.date(&in.UsableFrom, "usable-from", "the `date` from which the replacement can be used (default the announcement)")
	f.date(&in.CutOverOn, "cut-over-on", "the `date` of the cut-over (default that of tier 1)")
	f.Flags().Func("move-by", "a tier's date, as `TIER=DATE`; may be repeated", func(text string) error {
		number, day, _ := strings.Cut(text, "=")
		tier, err := strconv.Atoi(number)
		if err != nil {
			return fmt.Errorf("%q is not TIER=DATE, such as 1=2026-09-01", text)
		}
		date, err := readDate(day)
		in.MoveBy = append(in.MoveBy, client.TierDateInput{Tier: tier, Date: date})
		return err
	})
	f.Flags().BoolVar(&in.Overwrite, "overwrite", false, "let --owner and --reason replace those of an existing deprecation")
	// The server asks for the owner and the reason, and only of a first announcement.
	return submit(a, f, &in, client.Deprecate, render.DeprecationSummary, "remove-on")
}
