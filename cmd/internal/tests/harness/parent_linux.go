package harness

import (
	"os/exec"
	"syscall"
)

// dieWithParent leaves no node behind when a test panics or times out.
func dieWithParent(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
