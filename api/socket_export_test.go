package api

import (
	"cmp"
	"time"
)

// WithSocketLimits lowers those that are not 0, for the servers that start makes. Call it before t.Parallel.
func WithSocketLimits(sockets int64, ping, write time.Duration, start func()) {
	usual := defaultSocketLimits
	defer func() { defaultSocketLimits = usual }()
	defaultSocketLimits = socketLimits{cmp.Or(sockets, usual.sockets), cmp.Or(ping, usual.ping), cmp.Or(write, usual.write), usual.drain}
	start()
}
