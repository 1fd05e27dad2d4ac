package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/internal/change/registry"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/report/format"
	"github.com/downwind-data/downwind/internal/report/layout"
	"github.com/downwind-data/downwind/internal/server/auth"
	"github.com/downwind-data/downwind/internal/sql/dialect"
)

// addCompletions has a shell offer a flag's values, and offer files only where a file is meant.
// It opens no store, since a key press must not wait for a lock or a graph.
func addCompletions(cmd *cobra.Command) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		// The only failure is a flag that has a completion of its own.
		_ = cmd.RegisterFlagCompletionFunc(flag.Name, flagCompletion(cmd, flag))
	})
	if !cmd.HasSubCommands() && !strings.Contains(cmd.Use, "FILE") && !strings.Contains(cmd.Use, "PATH") && cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	for _, sub := range cmd.Commands() {
		addCompletions(sub)
	}
}

func flagCompletion(cmd *cobra.Command, flag *pflag.Flag) cobra.CompletionFunc {
	// A flag's usage names what it takes.
	switch takes, _ := pflag.UnquoteUsage(flag); takes {
	case "folder":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	case "file", "path":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	}
	return cobra.FixedCompletions(flagValues(cmd, flag.Name), cobra.ShellCompDirectiveNoFileComp)
}

func flagValues(cmd *cobra.Command, name string) []string {
	formats := []string{string(layout.Table), string(layout.JSON), string(layout.CSV), string(layout.Markdown)}
	switch cmd.Name() {
	case "report":
		formats = append(formats, string(format.HTML))
	case "review":
		formats = reviewFormats
	}
	return map[string][]string{
		"format": formats, "kind": ingest.Kinds(), "dialect": dialect.Names(), "date-order": {"dmy", "mdy"},
		"fail-on": gates, "compatibility": registry.Modes, "log-format": config.LogFormats, "log-level": config.LogLevels,
		"scope": {string(auth.Read), string(auth.Ingest), string(auth.Admin)},
	}[name]
}
