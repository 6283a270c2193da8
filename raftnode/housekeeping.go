package raftnode

import (
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/raft"
	"golang.org/x/time/rate"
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

// agedSince and agedIndex name, in the write-ahead log, the entry that was the
// newest at the last cut by age, and when that was. They outlast a restart.
var agedSince, agedIndex = []byte("AgedSince"), []byte("AgedIndex")

// cuts is where the write-ahead log stood at the last cut of each kind. A cut of
// one kind may leave what another would drop, so it does not put that one off.
type cuts struct {
	last, byBytes cut
	byAge         cut
}

type cut struct {
	time         time.Time
	index        uint64
	writtenBytes uint64
}

func (n *Node) keepHouse() {
	previous := n.lastCuts()
	n.every(housekeepingInterval, func() { previous = n.cutLog(previous, time.Now()) })
}

func (n *Node) lastCuts() cuts {
	start := cut{index: n.machine.Recorded().Index}
	// If these cannot be read, a cut by age is due at once.
	since, _ := n.log.GetUint64(agedSince)
	index, _ := n.log.GetUint64(agedIndex)
	return cuts{start, start, cut{time: time.Unix(int64(since), 0), index: index}}
}

// keepWatch notes what changes around the node.
func (n *Node) keepWatch() {
	complaints := rate.Sometimes{Interval: time.Minute}
	n.every(housekeepingInterval, func() {
		n.checkDisk()
		removed := n.isRemoved()
		n.health.note(func(f *findings) { f.removed = removed })
		if err := n.savePeers(); err != nil {
			complaints.Do(func() { n.logger.Warn("cannot note the other members on disk", "error", err) })
		}
	})
}

func (n *Node) savePeers() error {
	servers := n.servers()
	if len(servers) == 0 {
		return nil // it has yet to hear of them
	}
	var others []string
	for _, server := range n.others(servers) {
		others = append(others, string(server.Address))
	}
	return n.dir.SavePeers(others)
}

func (n *Node) checkDisk() {
	free, known := n.dir.FreeBytes()
	full := known && free < n.config.MinFreeBytes
	if n.diskFull.Swap(full) == full {
		return
	}
	n.health.note(func(f *findings) {
		if f.diskLow = ""; full {
			f.diskLow = fmt.Sprintf("the disk is nearly full, with under %d MiB free: writes are refused while this node leads", n.config.MinFreeBytes>>20)
		}
	})
}

// cutLog takes a snapshot and shortens the log, if that is due.
func (n *Node) cutLog(previous cuts, at time.Time) cuts {
	now := cut{at, n.machine.Applied(), n.log.WrittenBytes()}
	since := func(c cut) uint64 { return now.index - min(now.index, c.index) }
	next, trailing := previous, n.config.TrailingEntries
	due := since(previous.last) >= n.config.SnapshotEntries
	if now.writtenBytes-previous.byBytes.writtenBytes >= cutAfterBytes {
		due, trailing, next.byBytes = true, min(trailing, since(previous.byBytes)), now
	}
	// A clock that has been set back must not put the cut off.
	if now.time.Sub(previous.byAge.time).Abs() >= cutAfter {
		due, trailing, next.byAge = due || previous.byAge.index > 0, min(trailing, since(previous.byAge)), now
	}
	if found := n.health.now(); n.installing.Load() || found.claiming || found.standstill() != nil && !found.removed {
		return previous
	}
	if due {
		if now.writtenBytes-previous.last.writtenBytes < maxHeldBytes && n.isNeeded(now.index-min(now.index, trailing)) || !n.cutTo(trailing) {
			return previous
		}
		next.last = now
	}
	if next.byAge != previous.byAge && errors.Join(n.log.SetUint64(agedIndex, now.index), n.log.SetUint64(agedSince, uint64(now.time.Unix()))) != nil {
		return previous
	}
	return next
}

// cutTo reports whether the log now holds no more than so many applied entries. Raft logs why not.
func (n *Node) cutTo(trailing uint64) bool {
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
	first, _ := n.log.Ends()
	n.logger.Debug("cut the write-ahead log", "first_index", first, "error", err)
	return err == nil || errors.Is(err, raft.ErrNothingNewToSnapshot)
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
