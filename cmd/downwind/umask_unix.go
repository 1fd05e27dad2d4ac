//go:build unix

package main

import "syscall"

// keepFilesPrivate is for the files that DuckDB makes as it goes, whose modes nothing else can set.
func keepFilesPrivate() { syscall.Umask(0o077) }
