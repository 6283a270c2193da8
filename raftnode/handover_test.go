package raftnode

import (
	"context"
	"testing"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/consensus"
)

func TestALeaderShortOfDiskHandsOverToOneWithRoom(t *testing.T) {
	t.Parallel()
	full := newNode(t, "n1", func(c *Config) { c.MinFreeBytes, c.Dir, c.FS = 1<<62, t.TempDir(), nil }).launch(t)
	if _, err := full.Submit(t.Context(), placement()); !consensus.HasCode(err, world.DiskFull) {
		t.Fatalf("with nobody to hand over to: %v", err)
	}
	roomy := newNode(t, "n2", joining(full)).launch(t)
	until(t, "the node with room leads", func() bool { return roomy.engine.Leadership().Mine })
	full.place(t)
	full.awaitCondition(t, DiskLow, "nearly full")
}

func TestAHandoverThatCannotBeginEndsAndHoldsNothingBack(t *testing.T) {
	t.Parallel()
	leader, _ := splitLeader(t, startCluster(t, 2)...)
	// This stands in for an entry that never commits.
	if err := leader.engine.Entries.Enter(t.Context()); err != nil {
		t.Fatal(err)
	}
	if err := leader.StepDown(t.Context()); !consensus.HasCode(err, world.Unavailable) {
		t.Fatalf("got %v", err)
	}
	leader.place(t)
	leader.engine.Entries.Leave()
	if err := persistently(t, func(ctx context.Context) error { return leader.StepDown(ctx) }); err != nil || leader.engine.Leadership().Mine {
		t.Fatalf("got %v", err)
	}
}

func TestARemovedNodeStopsFollowing(t *testing.T) {
	t.Parallel()
	nodes := startCluster(t, 2, steady)
	following := nodes[1].Following()
	if err := nodes[0].Remove(t.Context(), "n2"); err != nil {
		t.Fatal(err)
	}
	until(t, "its streams end", func() bool { return following.Err() != nil })
	assertSays(t, context.Cause(nodes[1].Following()), "not a member")
}
