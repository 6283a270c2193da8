package raftnode

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"

	"example.com/cadastre/eventlog/world"
)

// submitted returns the result of a request that must succeed. Its key makes it safe to repeat.
func (n *testNode) submitted(t *testing.T, command world.Command) (result world.Result) {
	request := world.Request{Actor: world.System, Retry: world.RetryKey{ID: randomName(16)}, Command: command}
	err := persistently(t, func(ctx context.Context) (err error) {
		result, err = n.Submit(ctx, request)
		return err
	})
	if err != nil || result.Rejection != nil {
		t.Errorf("a %T gave %v, %v", command, result.Rejection, err)
	}
	return result
}

func TestCostlyRequestsThroughAFollowerApplyOnceAndAreToldTheirCost(t *testing.T) {
	t.Parallel()
	nodes := startCluster(t, 2)
	_, followers := splitLeader(t, nodes...)
	data := world.JSON(`{"a":"` + strings.Repeat("x", 60_000) + `"}`)
	placed := followers[0].submitted(t, &world.Place{Name: "Oakford", Data: data, Private: data})

	const transfers = 40 // five entries' worth
	var senders sync.WaitGroup
	for range transfers {
		senders.Go(func() {
			result := followers[0].submitted(t, &world.Transfer{Target: world.Target{Spot: placed.Key.Spot()}, Owner: "bo"})
			if !result.Repeated && (result.Logged < 2*len(data) || result.Cost < 4*len(data)) {
				t.Errorf("a transfer costs %d, and logs %d", result.Cost, result.Logged)
			}
		})
	}
	senders.Wait()
	if seq := followers[0].seq(t, Freshness{Linearizable: true}); seq != placed.Seq+transfers {
		t.Errorf("%d transfers left %d events", transfers, seq-placed.Seq)
	}
	assertAgree(t, nodes...)
}

func TestACostlyListIsCarriedOutWholeAndOnce(t *testing.T) {
	t.Parallel()
	node := newNode(t, "n1").launch(t)
	data := world.JSON(`{"a":"` + strings.Repeat("x", 60_000) + `"}`)
	placed := node.submitted(t, &world.Place{Name: "Oakford", Data: data, Private: data})
	edit := &world.Edit{Target: world.Target{Spot: placed.Key.Spot()}, Data: `{"b":1}`}
	request := world.Request{Actor: world.System, Retry: world.RetryKey{ID: "k"}, Command: &world.Group{Commands: slices.Repeat([]world.Command{edit}, 200)}}

	// This is as far as a node got that then died.
	if part, _, err := node.writes.CommitEarly(t.Context(), &request); err != nil || len(part.Results) >= 100 {
		t.Fatalf("one entry took %d commands: %v", len(part.Results), err)
	}
	for _, repeated := range []bool{false, true} {
		var result world.Result
		err := persistently(t, func(ctx context.Context) (err error) {
			result, err = node.Submit(ctx, request)
			return err
		})
		if err != nil || len(result.Results) != 200 || result.Seq != placed.Seq+200 || repeated && !result.Repeated {
			t.Fatalf("%d commands left %d events: %v", len(result.Results), result.Seq-placed.Seq, err)
		}
		for i, each := range result.Results {
			if each.Rejection != nil || each.Seq != placed.Seq+world.Seq(i+1) {
				t.Fatalf("command %d gave %+v", i, each)
			}
		}
	}
}
