package raftnode

import "testing"

func TestEveryNodeTakesWritesAndShowsThem(t *testing.T) {
	t.Parallel()
	nodes := startCluster(t, 3)
	for _, node := range nodes {
		written := node.place(t)
		for _, reader := range nodes {
			if seen := reader.seq(t, Freshness{Linearizable: true}); seen < written {
				t.Fatalf("%s wrote event %d, and a linearizable read at %s sees %d", node.ID(), written, reader.ID(), seen)
			}
		}
	}
	assertAgree(t, nodes...)
}
