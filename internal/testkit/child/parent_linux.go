package child

import "syscall"

// EndWithParent has a signal sent to the child when this program ends, even if it is killed or times out.
func EndWithParent(signal syscall.Signal) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: signal}
}
