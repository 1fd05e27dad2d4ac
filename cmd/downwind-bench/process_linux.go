package main

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

// endWithParent ends a child even if this program is killed.
func endWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

// residentMemory gives zeros for a process that has ended.
func residentMemory(pid int) (now, peak int64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	field := func(name string) (kilobytes int64) {
		_, rest, _ := strings.Cut(string(status), "\n"+name+":")
		_, _ = fmt.Sscan(rest, &kilobytes)
		return kilobytes << 10
	}
	return field("VmRSS"), field("VmHWM")
}
