package machine

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// digestSeed marks a barrier at which every node takes the digest of its views.
// A barrier's seed has no other use, so a build that knows nothing of this passes over it.
const digestSeed = "take the digest of the views"

const (
	keptDigests = 4
	// A digest works for a slice of time and then rests for so many.
	workSlice     = 5 * time.Millisecond
	restsPerSlice = 19
	rowsPerLook   = 64
)

// NewDigestEntry returns such a barrier.
func NewDigestEntry(format byte, now world.Time) []byte {
	entry := NewEntry(format, now, nil)
	copy(entry[headerBytes-len(digestSeed):], digestSeed)
	return entry
}

func isDigestEntry(data []byte) bool {
	return len(data) == headerBytes && bytes.HasSuffix(data, []byte(digestSeed))
}

// A Digest is that of the views just after an entry.
type Digest struct {
	Index uint64
	Value string
}

// digests takes one at a time, in the background.
type digests struct {
	mu      sync.Mutex
	taken   []Digest // the newest last
	cancel  context.CancelFunc
	running sync.WaitGroup
	busy    bool
}

// Digests returns the last few that were taken of the state in use, and whether another is under way.
func (m *Machine) Digests() (taken []Digest, busy bool) {
	m.digests.mu.Lock()
	defer m.digests.mu.Unlock()
	return slices.Clone(m.digests.taken), m.digests.busy
}

// start gives up any digest that is under way, and returns once the next has its view of the store.
func (d *digests) start(store *projections.Store, index uint64) {
	d.stop()
	ctx, cancel := context.WithCancel(context.Background())
	d.mu.Lock()
	d.cancel, d.busy = cancel, true
	d.mu.Unlock()
	viewing := make(chan struct{})
	d.running.Go(func() {
		var value string
		// The store reports any damage itself.
		err := store.Read(func(view *projections.View) error {
			close(viewing)
			view.Pace(gently(ctx))
			value = view.Digest()
			return nil
		})
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.busy = false; err == nil {
			d.taken = append(d.taken[max(0, len(d.taken)-keptDigests+1):], Digest{index, value})
		}
	})
	<-viewing
}

func (d *digests) stop() {
	if d.cancel != nil {
		d.cancel()
	}
	d.running.Wait()
}

// forget is for a state that has been replaced.
func (d *digests) forget() {
	d.stop()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.taken = nil
}

func gently(ctx context.Context) func() error {
	rows, began := 0, time.Now()
	return func() error {
		if rows++; rows%rowsPerLook == 0 && time.Since(began) >= workSlice {
			select {
			case <-time.After(restsPerSlice * workSlice):
			case <-ctx.Done():
			}
			began = time.Now()
		}
		return ctx.Err()
	}
}
