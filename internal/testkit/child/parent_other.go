//go:build !linux

package child

import "syscall"

// EndWithParent sets nothing, since only Linux can signal a child when its parent dies.
func EndWithParent(syscall.Signal) *syscall.SysProcAttr { return &syscall.SysProcAttr{} }
