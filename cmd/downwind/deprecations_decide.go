package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/downwind-data/downwind/internal/cli/client"
	"github.com/downwind-data/downwind/internal/cli/render"
)

// These are the subcommands of deprecations that record a decision.

const (
	deciderUsage   = "the `name` of who decided"
	reasonUsage    = "why, as `text`"
	decidedAtUsage = "the `date` of the decision (default now)"
)

func (a *app) extendCommand() *cobra.Command {
	var in client.ExtendDeprecationInput
	f := newForm(&cobra.Command{Use: "extend NAME", Short: "Move a removal to a later date, and record who was left"}, &in.Name, &in.Namespace, &in.Author)
	f.text(&in.Owner, "owner", deciderUsage)
	f.text(&in.Reason, "reason", reasonUsage)
	f.date(&in.RemoveOn, "remove-on", "the new `date`")
	f.date(&in.DecidedAt, "decided-at", decidedAtUsage)
	return submit(a, f, &in, client.ExtendDeprecation, render.DeprecationSummary, "remove-on", "owner", "reason")
}

func (a *app) exceptCommand() *cobra.Command {
	var in client.GrantExceptionInput
	f := newForm(&cobra.Command{Use: "except NAME", Short: "Let one consumer stay past its date"}, &in.Name, &in.Namespace, &in.Author)
	f.text(&in.Consumer, "consumer", "its `name` or id")
	f.text(&in.Reason, "reason", reasonUsage)
	f.date(&in.ExpiresAt, "expires-at", "the `date` on which the exception ends")
	f.date(&in.GrantedAt, "granted-at", "the `date` from which it applies (default now)")
	return submit(a, f, &in, client.GrantException, render.DeprecationSummary, "consumer", "reason", "expires-at")
}

func (a *app) overrideCommand() *cobra.Command {
	var in client.OverrideRemovalInput
	f := newForm(&cobra.Command{Use: "override NAME", Short: "Record that a removal goes ahead on its date with users left"}, &in.Name, &in.Namespace, &in.Author)
	f.text(&in.Owner, "owner", deciderUsage)
	f.text(&in.Reason, "reason", reasonUsage)
	f.date(&in.DecidedAt, "decided-at", decidedAtUsage)
	f.Flags().Func("fault", "the `kind` of fault that cannot wait: security or correctness", func(text string) error {
		in.Fault = strings.ToUpper(text)
		if in.Fault != "SECURITY" && in.Fault != "CORRECTNESS" {
			return fmt.Errorf("%q is neither security nor correctness", text)
		}
		return nil
	})
	return submit(a, f, &in, client.OverrideRemoval, render.DeprecationSummary, "fault", "owner", "reason")
}

func (a *app) cancelCommand() *cobra.Command {
	var in client.CancelDeprecationInput
	f := newForm(&cobra.Command{Use: "cancel NAME", Short: "End a deprecation without a removal"}, &in.Name, &in.Namespace, &in.Author)
	f.text(&in.Owner, "owner", deciderUsage)
	f.text(&in.Reason, "reason", reasonUsage)
	return submit(a, f, &in, client.CancelDeprecation, render.Cancellation, "owner", "reason")
}
