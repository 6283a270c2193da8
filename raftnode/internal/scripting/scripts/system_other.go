//go:build !linux && !windows

package scripts

import (
	"io"
	"os"
)

func standardPipes() (io.Reader, io.Writer) { return os.Stdin, os.Stdout }

func ownProgram() (string, error) { return os.Executable() }

// limitMemory leaves it to the guard, as macOS enforces no such limit reliably.
func limitMemory(uint64) error { return nil }

func awaitBriefly(*os.File) {}
