//go:build unix

package faulttest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

func TestARepeatedDeltaCountsOnceWhateverHappensBetween(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, "--snapshot-entries=16", "--trailing-entries=16")
	ctx, ada := t.Context(), c.playerToken("ada")
	keyed := client.Report{Deltas: map[string]int64{"score": 5}}
	numbered := client.Report{Deltas: map[string]int64{"score": 70}, Client: "tab", N: 1}
	var first client.Ack
	repeat := func(after string) {
		t.Helper()
		for _, node := range c.nodes {
			player := c.at(node).WithToken(ada)
			ack, err := player.Report(ctx, keyed, client.IdempotencyKey("the one report"))
			must(t, err)
			must(t, failureOf(player.Report(ctx, numbered)))
			if first.Seq == 0 {
				first = ack
			}
			share, err := player.Player(ctx, "ada", client.Linearizable())
			if err != nil || ack != first || share.Stats["score"] != "75" {
				t.Fatalf("after %s, %s answers %v where the first answer was %v, and ada has %v (%v)", after, node.ID, ack, first, share.Stats, err)
			}
		}
	}
	repeat("nothing")

	killTogether(c.nodes...)
	launch(c.nodes...)
	c.awaitReady()
	repeat("a crash of every node")

	leader := c.leader()
	leader.Kill()
	c.leader(c.except(leader)...)
	launch(leader)
	c.awaitReady()
	repeat("a failover")

	// Each of these leaves a receipt, and they cut the log past the first report.
	const others, reportsEach = 50, 60
	together(t, others, func(i int) (err error) {
		other := c.client(client.Options{URLs: c.from(i)})
		for n := 0; n < reportsEach && err == nil; n++ {
			_, err = other.Report(ctx, client.Report{Player: fmt.Sprint("other-", i), Deltas: map[string]int64{"score": 1000}})
		}
		return err
	})
	repeat("heavy traffic")

	// In the end only a node that got all from a snapshot is left.
	harness.Until(t, "the logs are cut", func() bool {
		return !slices.ContainsFunc(c.nodes, func(node *harness.Node) bool { return c.metric(node, "cadastre_wal_first_index") <= 1 })
	})
	elders := c.nodes
	heir := c.add("--join", c.leader().URL())
	harness.AwaitVoters(t, c.nodes...)
	if !strings.Contains(heir.Log(), installed) {
		t.Fatal("the new node needed no snapshot")
	}
	for _, elder := range elders {
		c.remove(elder)
	}
	repeat("a snapshot")

	stats, err := c.at(heir).Stats(ctx, client.Linearizable())
	if want := client.Total(fmt.Sprint(75 + others*reportsEach*1000)); err != nil || stats.Totals["score"] != want {
		t.Errorf("the total is %v, want %s (%v)", stats.Totals, want, err)
	}
}
