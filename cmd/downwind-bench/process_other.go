//go:build !linux

package main

import "syscall"

// endWithParent does nothing, since only Linux can signal a child when its parent dies.
func endWithParent() *syscall.SysProcAttr { return nil }

// residentMemory is read from /proc, which only Linux has.
func residentMemory(int) (now, peak int64) { return 0, 0 }
