package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/spf13/cobra"

	"github.com/downwind-data/downwind/internal/client"
	"github.com/downwind-data/downwind/internal/server"
	"github.com/downwind-data/downwind/internal/service"
)

// listenFlags say where to serve.
type listenFlags struct {
	address              string
	allowUnauthenticated bool
}

func (l *listenFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&l.address, "listen", "", "the `HOST:PORT` to serve on (default "+defaultListen+")")
	cmd.Flags().BoolVar(&l.allowUnauthenticated, "allow-unauthenticated", false,
		"listen beyond loopback, although anyone who can connect may then read and write")
}

func (a *app) serveCommand() *cobra.Command {
	var listen listenFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve GraphQL, take OpenLineage events, and pull the configured sources",
		Long: `Serve GraphQL at /graphql, take OpenLineage events at /api/v1/lineage, and pull the configured sources.
Other commands on the same store go through the server while it runs.`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := a.configure(); err != nil {
				return err
			}
			listener, err := server.Listen(cmp.Or(listen.address, a.config.Listen, defaultListen), listen.allowUnauthenticated)
			if err != nil {
				return err
			}
			defer listener.Close()
			a.server = ""
			conn, err := a.connect(cmd.Context())
			if err != nil {
				return err
			}
			local, ok := conn.(*client.Local)
			if !ok {
				return fmt.Errorf("the store in %s is locked by the server at %s: stop that one, or name another store with --store", a.store, conn)
			}
			return errors.Join(a.serve(cmd.Context(), local.Service, listener), local.Close())
		},
	}
	listen.add(cmd)
	return cmd
}

// serve runs until ctx ends.
func (a *app) serve(ctx context.Context, s *service.Service, listener *server.Listener) error {
	sendReports, err := a.reportSchedule(s)
	if err != nil {
		return err
	}
	withdraw, err := server.Announce(a.store, listener.URL)
	if err != nil {
		return err
	}
	log := a.log()
	log.Info("serving", "url", listener.URL, "store", a.store, "sources", len(a.config.Sources))
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	var withdrawn, failed error
	running.Go(func() { s.Run(ctx) })
	running.Go(func() {
		defer stop()
		failed = s.Watch(ctx)
	})
	running.Go(func() { sendReports(ctx) })
	running.Go(func() {
		// Commands that start during the drain then wait for the store, and do not call a closed port.
		<-ctx.Done()
		withdrawn = withdraw()
	})
	access := server.Access{AllowedHosts: a.config.AllowedHosts, AllowedOrigins: a.config.AllowedOrigins, Exposed: listener.Exposed}
	err = server.Serve(ctx, listener, server.NewHandler(s, access, log), log)
	stop()
	running.Wait()
	return errors.Join(failed, err, withdrawn)
}
