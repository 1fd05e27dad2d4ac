package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/downwind-data/downwind/internal/config/configfile"
	"github.com/downwind-data/downwind/internal/report/layout"
)

const (
	defaultStore  = ".downwind"
	defaultConfig = "downwind.yaml"
	defaultListen = "127.0.0.1:5000"
)

type app struct {
	store, configPath, server string
	format                    layout.Format
	tokenFile, caFile         string
	logging                   logFlags
	// config is set by configure.
	config *configfile.File
}

func newRoot() *cobra.Command {
	a := &app{format: layout.Table}
	root := &cobra.Command{
		Use:   "downwind",
		Short: "Find who is affected if a column changes",
		Long: `Downwind finds who is affected if a column changes. It joins declared lineage with the
warehouse's query logs, and says what it could not see. Try it with: downwind demo

Any flag can be set in the environment: --store is DOWNWIND_STORE.
Exit codes: 0 done, 1 a check failed, 2 wrong usage or an error, 3 could not tell or input partly rejected.`,
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return applyEnvironment(cmd.Flags()) },
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.store, "store", "", "the store's `folder` (default "+defaultStore+")")
	flags.StringVar(&a.configPath, "config", "", "the configuration `file` (default "+defaultConfig+", if there is one)")
	flags.StringVar(&a.server, "server", "", "go through the server at this `URL`")
	flags.Var(&a.format, "format", "table, json, csv or markdown")
	flags.StringVar(&a.tokenFile, "token-file", "", "the `file` with a token for --server (default the variable "+tokenVariable+")")
	flags.StringVar(&a.caFile, "ca-file", "", "a PEM `file` of authorities to trust for --server, besides the system's")
	a.logging.add(flags)
	root.SetFlagErrorFunc(usageError)
	root.AddCommand(
		a.demoCommand(), a.ingestCommand(), a.serveCommand(), a.statusCommand(), a.mcpCommand(), a.tokenCommand(), a.versionCommand(),
		a.consumersCommand(), a.unobservedCommand(), a.historyCommand(), a.reportCommand(), a.queryCommand(), a.analyzeCommand(),
		a.reviewCommand(), a.renderMigrationsCommand(), a.deprecateCommand(), a.deprecationsCommand(), a.restateCommand(), a.restatementsCommand(),
		a.declareCommand(), a.acknowledgeCommand(), a.coverCommand(), a.settleCommand(), a.journalCommand(),
		a.backupCommand(), a.restoreCommand(), a.compactCommand(), a.forgetCommand())
	addCompletions(root)
	return root
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nUsage: %s\nSee `%s --help`", err, cmd.UseLine(), cmd.CommandPath())
}

func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usageError(cmd, errors.New("an argument is missing"))
		case len(args) > most:
			return usageError(cmd, fmt.Errorf("unexpected argument %q", args[most]))
		}
		return nil
	}
}

func variableOf(flag string) string {
	return "DOWNWIND_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// applyEnvironment sets the flags that were not given from DOWNWIND_* variables. It leaves Changed unset.
func applyEnvironment(flags *pflag.FlagSet) error {
	var errs []error
	flags.VisitAll(func(flag *pflag.Flag) {
		variable := variableOf(flag.Name)
		if value := os.Getenv(variable); value != "" && !flag.Changed {
			if err := flag.Value.Set(value); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", variable, err))
			}
		}
	})
	return errors.Join(errs...)
}

// configure reads the configuration, and settles where the store is.
func (a *app) configure() (err error) {
	if _, missing := os.Stat(defaultConfig); a.configPath == "" && missing == nil {
		a.configPath = defaultConfig
	}
	a.config = &configfile.File{}
	if a.configPath != "" {
		if a.config, err = configfile.Load(a.configPath, liveSources...); err != nil {
			return err
		}
	}
	a.store = cmp.Or(a.store, a.config.Store, defaultStore)
	return nil
}

func (a *app) show(view layout.View) error {
	if a.format == layout.CSV {
		say(view.Caveats...)
	}
	return view.Write(os.Stdout, a.format)
}

// say writes messages, which are no part of a command's data.
func say(lines ...string) {
	for _, line := range lines {
		fmt.Fprintln(os.Stderr, layout.Plain(line))
	}
}
