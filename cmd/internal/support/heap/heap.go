// Package heap paces the garbage collector for a program whose heap is mostly caches.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// Go lets a heap double between two collections. A small one is then collected
// dozens of times a second under load, and a large one, which is mostly caches,
// wastes as much as it holds. This gives it a fixed headroom, within these bounds.
const (
	headroomBytes              = 160 << 20
	minGCPercent, maxGCPercent = 25, 800
)

// Go starts a collection so late that it ends just at the goal, and makes whoever allocates help if it might not.
// Thousands of open connections make marking slow, and all their requests would then wait for it. So once
// their stacks reach crowdBytes, the goal lies further off, and watch starts the collection long before it.
const (
	crowdBytes = 16 << 20
	// marginPerStackByte is how far the goal lies beyond the start of a collection.
	marginPerStackByte = 3
	watchInterval      = 50 * time.Millisecond
)

// Pace sets the headroom now and after each collection, unless GOGC is set.
func Pace() {
	if os.Getenv("GOGC") != "" {
		return
	}
	cycle, live, stacks := read(cycles), read("/gc/heap/live:bytes"), read("/gc/scan/stack:bytes")
	percent, startAt := plan(live, stacks)
	debug.SetGCPercent(percent)
	if startAt > 0 {
		go watch(cycle, startAt)
	}
	runtime.AddCleanup(new(*byte), func(struct{}) { Pace() }, struct{}{})
}

// plan returns the GOGC for a heap, and the size at which to start its collection, or 0 to leave that to Go.
func plan(live, stacks uint64) (percent int, startAt uint64) {
	usual := min(max(100*headroomBytes/(live+1), minGCPercent), maxGCPercent)
	if stacks < crowdBytes {
		return int(usual), 0
	}
	// Go takes the percentage of the live heap and the stacks together.
	return int(usual + 100*marginPerStackByte*stacks/(live+stacks)), live + (live+stacks)*usual/100
}

// watch collects once the heap has that size, unless another collection has followed that cycle.
func watch(cycle, startAt uint64) {
	for ; read(cycles) == cycle; time.Sleep(watchInterval) {
		if read(heapInUse) >= startAt {
			runtime.GC()
			return
		}
	}
}

const (
	cycles    = "/gc/cycles/total:gc-cycles"
	heapInUse = "/memory/classes/heap/objects:bytes"
)

func read(metric string) uint64 {
	sample := []metrics.Sample{{Name: metric}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
