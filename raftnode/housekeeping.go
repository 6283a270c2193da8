package raftnode

import (
	"errors"
	"time"

	"github.com/hashicorp/raft"
)

const (
	housekeepingInterval = 100 * time.Millisecond
	// The log is cut after a number of entries, and also after so many bytes or
	// so long: entries vary in size, and they hold text that may since be erased.
	cutAfterBytes = 128 << 20
	cutAfter      = time.Hour
	// A follower who is catching up holds a cut back, but not for ever.
	maxHeldBytes = 4 << 30
)

// A cut is when the write-ahead log was last shortened.
type cut struct {
	time         time.Time
	index        uint64
	writtenBytes uint64
}

func (n *Node) keepHouse() {
	previous := cut{time: time.Now(), index: n.machine.Recorded().Index}
	n.every(housekeepingInterval, func() {
		n.checkDisk()
		previous = n.cutLog(previous)
	})
}

func (n *Node) checkDisk() {
	free, known := n.dir.FreeBytes()
	full := known && free < n.config.MinFreeBytes
	switch wasFull := n.diskFull.Swap(full); {
	case full && !wasFull:
		n.logger.Error("the disk is nearly full: writes are refused while this node leads", "free_bytes", free)
	case wasFull && !full:
		n.logger.Info("the disk has room again", "free_bytes", free)
	}
}

// cutLog takes a snapshot and shortens the log, if that is due.
func (n *Node) cutLog(previous cut) cut {
	now := cut{time.Now(), n.machine.Applied(), n.log.WrittenBytes()}
	entries, bytes := now.index-previous.index, now.writtenBytes-previous.writtenBytes
	trailing := n.config.TrailingEntries
	switch {
	case bytes >= cutAfterBytes || now.time.Sub(previous.time) >= cutAfter:
		trailing = min(trailing, entries)
	case entries < n.config.SnapshotEntries:
		return previous
	}
	if n.installing.Load() || bytes < maxHeldBytes && n.isNeeded(now.index-min(now.index, trailing)) {
		return previous
	}

	running := n.raft()
	settings := running.ReloadableConfig()
	settings.TrailingLogs = trailing
	err := running.ReloadConfig(settings)
	if err == nil {
		err = await(n.alive, func() raft.Future { return running.Snapshot() })
	}
	if err == nil {
		err = n.log.SetUint64(lastCut, n.machine.Recorded().Index)
	}
	if err != nil && !errors.Is(err, raft.ErrNothingNewToSnapshot) {
		return previous // Raft has logged why
	}
	first, _ := n.log.Ends()
	n.logger.Debug("cut the write-ahead log", "first_index", first)
	return now
}

// isNeeded reports whether a follower is on its way to the entry at index.
// Without it, that follower would start over with another snapshot.
func (n *Node) isNeeded(index uint64) bool {
	if n.snapshots.Sending() {
		return true
	}
	for _, server := range n.servers() {
		if matched, live := n.transport.Matched(server.ID, n.config.ElectionTimeout); live && matched < index {
			return true
		}
	}
	return false
}
