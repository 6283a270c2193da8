package main

import (
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const ticksPerSecond = 100 // in /proc

// A usage says who had the processors during a run. The generator is one loop,
// so it holds a server back only if it nears a whole core.
type usage struct {
	GeneratorCores float64 `json:"generator_cores"`
	IdleCores      float64 `json:"idle_cores"`
}

// startUsage returns a function that gives the usage since this call.
func startUsage() func() usage {
	start, own, idle := time.Now(), ownSeconds(), idleSeconds()
	return func() usage {
		seconds := time.Since(start).Seconds()
		return usage{(ownSeconds() - own) / seconds, (idleSeconds() - idle) / seconds}
	}
}

// ownSeconds is the processor time of this process, in which no server runs.
func ownSeconds() float64 {
	var used unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &used) // Fails only for a wrong argument.
	return time.Duration(used.Utime.Nano() + used.Stime.Nano()).Seconds()
}

// idleSeconds is the time that all processors have spent idle or waiting for the disk.
func idleSeconds() float64 {
	const idle, waiting = 4, 5
	stat, _ := os.ReadFile("/proc/stat") // A missing file has no fields.
	return float64(sumFields(string(stat), idle, waiting)) / ticksPerSecond
}

func sumFields(text string, indexes ...int) (sum int) {
	fields := strings.Fields(text)
	for _, i := range indexes {
		if i < len(fields) {
			n, _ := strconv.Atoi(fields[i])
			sum += n
		}
	}
	return sum
}
