package scripts

import (
	"errors"
	"fmt"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

const (
	guardInterval = 5 * time.Millisecond
	// A worker that holds more than this after a job takes no other, so that one
	// script's garbage is never counted against the next.
	retireBytes = MaxMemoryBytes / 4
	// The system's own limit stops one huge allocation, which the guard would see
	// too late. It leaves the runtime room for its stacks and tables.
	systemLimitBytes = 4 * MaxMemoryBytes
)

var errMemory = fmt.Errorf("the script ran out of memory: it may use %d MiB", MaxMemoryBytes>>20)

// A guard ends the worker when a job takes too much memory, or outlives a parent
// that died before its kill timer fired.
type guard struct {
	began atomic.Pointer[time.Time] // nil between jobs
	wake  chan struct{}
}

func startGuard() (*guard, error) {
	debug.SetGCPercent(200)
	debug.SetMemoryLimit(MaxMemoryBytes * 3 / 4) // collect garbage before it counts as use
	debug.SetMaxStack(MaxMemoryBytes / 2)
	g := &guard{wake: make(chan struct{}, 1)}
	go g.watch()
	return g, limitMemory(systemLimitBytes)
}

func (g *guard) begin() {
	g.began.Store(new(time.Now()))
	select {
	case g.wake <- struct{}{}:
	default:
	}
}

// end reports whether the worker should retire.
func (g *guard) end() bool {
	g.began.Store(nil)
	return checkMemory() > retireBytes
}

func (g *guard) watch() {
	for range g.wake {
		for {
			time.Sleep(guardInterval)
			began := g.began.Load()
			if began == nil {
				break
			}
			checkMemory()
			if time.Since(*began) > 3*MaxDuration {
				quit(errors.New("the parent has gone"))
			}
		}
	}
}

// checkMemory returns the bytes in use, unless they are too many to go on.
func checkMemory() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	used := samples[0].Value.Uint64() + samples[1].Value.Uint64()
	if used > MaxMemoryBytes {
		quit(errMemory)
	}
	return used
}
