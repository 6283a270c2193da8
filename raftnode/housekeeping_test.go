package raftnode

import (
	"testing"
	"time"
)

func TestAnEntryLeavesTheLogWithinTwoHoursWhateverElseHappens(t *testing.T) {
	t.Parallel()
	node := newNode(t, "n1").launch(t)
	node.place(t)
	entry, began := node.machine.Applied(), time.Now()
	until(t, "the first hour has begun", func() bool { return node.lastCuts().byAge.time.Unix() > 0 })
	// Every twenty minutes there is a cut by count, which leaves all entries, and a restart.
	for at := began; at.Sub(began) <= 2*time.Hour; at = at.Add(20 * time.Minute) {
		if first, _ := node.Node.log.Ends(); first > entry && at.Sub(began) <= time.Hour {
			t.Fatalf("it was cut after %s", at.Sub(began))
		}
		node.place(t)
		previous := node.lastCuts()
		previous.last.index = 0
		counting := &Node{config: node.Node.config, logger: node.logger, storage: node.storage, health: node.health,
			snapshots: node.snapshots, transport: node.transport, alive: node.alive}
		counting.config.SnapshotEntries = 1
		counting.running.Store(node.raft())
		if next := counting.cutLog(previous, at); next.last.index == 0 {
			t.Fatal("there was no cut by count")
		}
	}
	if first, _ := node.Node.log.Ends(); first <= entry {
		t.Fatalf("the log still starts at entry %d", first)
	}
}
