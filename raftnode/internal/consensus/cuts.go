package consensus

import (
	"errors"
	"time"

	"github.com/hashicorp/raft"
)

const (
	cutInterval = 100 * time.Millisecond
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

// KeepCutting shortens the write-ahead log whenever that is due.
func (e *Engine) KeepCutting() {
	previous := e.lastCuts()
	e.tasks.Every(cutInterval, func() { previous = e.cutLog(previous, time.Now()) })
}

func (e *Engine) lastCuts() cuts {
	start := cut{index: e.storage.Machine.Recorded().Index}
	// If these cannot be read, a cut by age is due at once.
	since, _ := e.storage.Log.GetUint64(agedSince)
	index, _ := e.storage.Log.GetUint64(agedIndex)
	return cuts{start, start, cut{time: time.Unix(int64(since), 0), index: index}}
}

// cutLog takes a snapshot and shortens the log, if that is due.
func (e *Engine) cutLog(previous cuts, at time.Time) cuts {
	now := cut{at, e.storage.Machine.Applied(), e.storage.Log.WrittenBytes()}
	since := func(c cut) uint64 { return now.index - min(now.index, c.index) }
	next, trailing := previous, e.options.TrailingEntries
	due := since(previous.last) >= e.options.SnapshotEntries
	if now.writtenBytes-previous.byBytes.writtenBytes >= cutAfterBytes {
		due, trailing, next.byBytes = true, min(trailing, since(previous.byBytes)), now
	}
	// A clock that has been set back must not put the cut off.
	if now.time.Sub(previous.byAge.time).Abs() >= cutAfter {
		due, trailing, next.byAge = due || previous.byAge.index > 0, min(trailing, since(previous.byAge)), now
	}
	if found := e.findings.Now(); e.installing.Load() || found.Claiming || found.Standstill() != nil && !found.Removed {
		return previous
	}
	if due {
		if now.writtenBytes-previous.last.writtenBytes < maxHeldBytes && e.isNeeded(now.index-min(now.index, trailing)) || !e.CutTo(trailing) {
			return previous
		}
		next.last = now
	}
	if next.byAge != previous.byAge && errors.Join(e.storage.Log.SetUint64(agedIndex, now.index), e.storage.Log.SetUint64(agedSince, uint64(now.time.Unix()))) != nil {
		return previous
	}
	return next
}

// CutTo reports whether the log now holds no more than so many applied entries. Raft logs why not.
func (e *Engine) CutTo(trailing uint64) bool {
	running := e.Raft()
	settings := running.ReloadableConfig()
	settings.TrailingLogs = trailing
	err := running.ReloadConfig(settings)
	if err == nil {
		err = await(e.tasks.Alive, func() raft.Future { return running.Snapshot() })
	}
	if err == nil {
		err = e.storage.NoteCut()
	}
	first, _ := e.storage.Log.Ends()
	e.options.Logger.Debug("cut the write-ahead log", "first_index", first, "error", err)
	return err == nil || errors.Is(err, raft.ErrNothingNewToSnapshot)
}

// isNeeded reports whether a follower is on its way to the entry at index.
// Without it, that follower would start over with another snapshot.
func (e *Engine) isNeeded(index uint64) bool {
	if e.Snapshots.Sending() {
		return true
	}
	for _, server := range e.Servers() {
		if matched, live := e.Matched(server.ID); live && matched < index {
			return true
		}
	}
	return false
}
