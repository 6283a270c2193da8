// Package heap paces the garbage collector for a program whose heap is mostly caches.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Go lets a heap double between two collections. A small one is then collected
// dozens of times a second under load, and a large one, which is mostly caches,
// wastes as much as it holds. This gives it a fixed headroom, within these bounds.
const (
	headroomBytes              = 160 << 20
	minGCPercent, maxGCPercent = 25, 800
)

// Pace sets the headroom now and after each collection, unless GOGC is set.
func Pace() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(min(max(100*headroomBytes/(live[0].Value.Uint64()+1), minGCPercent), maxGCPercent)))
	runtime.AddCleanup(new(*byte), func(struct{}) { Pace() }, struct{}{})
}
