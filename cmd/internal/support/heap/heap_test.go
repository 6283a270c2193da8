package heap

import (
	"runtime"
	"runtime/debug"
	"testing"
)

func TestThePlanForAHeap(t *testing.T) {
	const mib = 1 << 20
	for _, c := range []struct {
		live, stacks uint64
		percent      int
		startAt      uint64
	}{
		{1 * mib, mib, 800, 0},
		{300 * mib, 15 * mib, 53, 0},
		{4000 * mib, mib, 25, 0},
		{300 * mib, 100 * mib, 53 + 75, (300 + 212) * mib},
	} {
		if percent, startAt := plan(c.live, c.stacks); percent != c.percent || startAt != c.startAt {
			t.Errorf("%+v: got %d%% and a start at %d", c, percent, startAt)
		}
	}
}

func TestAWatchCollectsOnceTheHeapHasGrown(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	runtime.GC()
	cycle, ended := read(cycles), make(chan struct{})
	startAt := read(heapInUse) + 8<<20
	go func() {
		defer close(ended)
		watch(cycle, startAt)
	}()
	grown := make([]byte, 16<<20)
	<-ended
	watch(cycle, 0) // a watch that is out of date does nothing
	if got := read(cycles); got != cycle+1 {
		t.Errorf("there were %d collections, want 1", got-cycle)
	}
	runtime.KeepAlive(grown)
}
