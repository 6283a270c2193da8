package projections

import (
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble"
)

// retryPause slows down the background work that cannot be switched off.
const retryPause = 20 * time.Millisecond

// background watches Pebble's flushes and compactions. Left alone, Pebble
// repeats one that fails for ever, and without a pause.
type background struct {
	Options
	most             int // compactions at once
	damaged, closing atomic.Bool
	told             sync.Once
}

func newBackground(o Options, compactions int) *background {
	return &background{Options: o, most: compactions}
}

// failed runs under Pebble's lock, so it tells others from a new goroutine.
func (b *background) failed(err error) {
	if errors.Is(err, pebble.ErrCancelledCompaction) {
		return
	}
	b.told.Do(func() { b.Logger.Error("background work failed", "from", "pebble", "error", err) })
	if !isDamage(err) {
		go b.Fatal(fmt.Errorf("background work failed: %w", err))
	} else if !b.damaged.Swap(true) {
		go b.Damaged(err, false)
	}
	time.Sleep(retryPause)
}

// compactions stop at damage. They go on for closing, as a purge may wait for one.
func (b *background) compactions() int {
	if b.damaged.Load() && !b.closing.Load() {
		return 0
	}
	return b.most
}

// resume lets a purge come to its end. Pebble looks for work after each flush.
func (b *background) resume(db *pebble.DB) {
	if b.closing.Store(true); b.damaged.Load() {
		_, _ = db.AsyncFlush() // fails only for a read-only database, which has no purge
	}
}

// isDamage reports a block that fails its checksum, or that the disk cannot read.
func isDamage(err error) bool {
	failed, _ := errors.AsType[*fs.PathError](err)
	return pebble.IsCorruptionError(err) || failed != nil && failed.Op == "read" && errors.Is(failed, syscall.EIO)
}
