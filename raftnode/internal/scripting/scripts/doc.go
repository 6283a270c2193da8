// Package scripts runs Starlark in worker processes.
//
// A limit on steps bounds neither memory nor built-in functions, so a script can
// be contained only by a process that can be killed. A worker is this same
// program, started again with an empty environment; importing the package is
// enough to make a program, or a test, able to serve as one.
//
// The package knows nothing of the world. A pool is given a [Method] for each
// method of ctx, and each call of one goes to a [Host] in the parent.
package scripts

import "time"

// What one run may use.
const (
	MaxDuration    = time.Second
	MaxSteps       = 20_000_000
	MaxMemoryBytes = 128 << 20
	// MaxValueBytes and MaxValueDepth bound, as JSON, a result and the arguments of each call of ctx.
	MaxValueBytes = 256 << 10
	MaxValueDepth = 64
	// MaxPrintBytes is how much of what a script prints is kept, and of a traceback.
	MaxPrintBytes = 8 << 10
)
