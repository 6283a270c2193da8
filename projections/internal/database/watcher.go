package database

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

// A Watcher watches Pebble's flushes and compactions. Left alone, Pebble
// repeats one that fails for ever, and without a pause.
type Watcher struct {
	Options
	most             int // compactions at once
	damaged, closing atomic.Bool
	told             sync.Once
}

// NewWatcher returns the Watcher for a database of views.
func NewWatcher(o Options) *Watcher { return newWatcher(o, stateCompactions) }

func newWatcher(o Options, compactions int) *Watcher {
	return &Watcher{Options: o, most: compactions}
}

// failed runs under Pebble's lock, so it tells others from a new goroutine.
func (w *Watcher) failed(err error) {
	if errors.Is(err, pebble.ErrCancelledCompaction) {
		return
	}
	w.told.Do(func() { w.Logger.Error("background work failed", "from", "pebble", "error", err) })
	if !IsDamage(err) {
		go w.Fatal(fmt.Errorf("background work failed: %w", err))
	} else if !w.damaged.Swap(true) {
		go w.Damaged(err, false)
	}
	time.Sleep(retryPause)
}

// compactions returns how many may run at once: none after damage, until the database is closing.
func (w *Watcher) compactions() int {
	if w.damaged.Load() && !w.closing.Load() {
		return 0
	}
	return w.most
}

// PrepareToClose allows compactions again, so that a purge that waits for one can
// end. Pebble looks for work after each flush.
func (w *Watcher) PrepareToClose(db *pebble.DB) {
	w.closing.Store(true)
	if w.damaged.Load() {
		_, _ = db.AsyncFlush() // fails only for a read-only database, which has no purge
	}
}

// IsDamage reports a block that fails its checksum, or that the disk cannot read.
func IsDamage(err error) bool {
	failed, _ := errors.AsType[*fs.PathError](err)
	return pebble.IsCorruptionError(err) || failed != nil && failed.Op == "read" && errors.Is(failed, syscall.EIO)
}
