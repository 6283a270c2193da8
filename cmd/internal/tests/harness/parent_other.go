//go:build !linux

package harness

import "os/exec"

// dieWithParent is something that only Linux offers.
func dieWithParent(*exec.Cmd) {}
