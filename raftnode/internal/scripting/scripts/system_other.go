//go:build !linux && !windows

package scripts

import (
	"os"
)

func ownProgram() (string, error) { return os.Executable() }

// limitMemory leaves it to the guard, as macOS enforces no such limit reliably.
func limitMemory(uint64) error { return nil }
