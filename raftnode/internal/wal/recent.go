package wal

import "github.com/hashicorp/raft"

const (
	recentEntries = 256
	recentBytes   = 16 << 20
)

// recent keeps the newest entries, which replication and followers read back
// at once. Unlike raft.LogCache it is bounded in bytes.
type recent struct {
	slots [recentEntries]raft.Log
	bytes int
}

func (r *recent) put(entry *raft.Log) {
	r.drop(entry.Index)
	r.slots[entry.Index%recentEntries] = raft.Log{Index: entry.Index, Term: entry.Term, Type: entry.Type, Data: entry.Data}
	r.bytes += len(entry.Data)
	for oldest := entry.Index + 1; r.bytes > recentBytes; oldest++ {
		r.drop(oldest)
	}
}

// drop empties the slot that index falls in.
func (r *recent) drop(index uint64) {
	slot := &r.slots[index%recentEntries]
	r.bytes -= len(slot.Data)
	*slot = raft.Log{}
}

// get may find a deleted entry, so the caller checks the log's ends first.
func (r *recent) get(index uint64, entry *raft.Log) bool {
	*entry = r.slots[index%recentEntries]
	return entry.Index == index
}
