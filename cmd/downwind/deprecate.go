package main

import "github.com/spf13/cobra"

func (a *app) lifecycleCommands() []*cobra.Command { return nil }
