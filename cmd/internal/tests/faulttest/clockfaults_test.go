//go:build unix

package faulttest

import (
	"time"

	"example.com/cadastre/api/client"
)

// farSkews stay well under a day, for a clock that is so far ahead may rightly expire receipts.
var farSkews = []time.Duration{20 * time.Second, 10 * time.Minute, 6 * time.Hour}

// skewMinority gives wrong clocks to a minority with the leader, which must hand over.
func (n *nemesis) skewMinority(direction time.Duration) {
	skewed := n.minority(n.leader())
	for _, node := range skewed {
		skew := pick(n.random, farSkews)
		if now := time.Now(); direction < 0 && skew > time.Hour { // Receipts are kept by the day, so go back into yesterday.
			skew = min(now.Sub(now.Truncate(24*time.Hour))+10*time.Minute, 23*time.Hour)
		}
		n.order(node, orders{Skew: direction * skew})
	}
	n.outlive(skewed...)
	for _, node := range skewed {
		n.order(node, orders{})
	}
	n.awaitTimer()
}

// skewAll parts the clocks by too little for a handover, and has the lead pass between them.
func (n *nemesis) skewAll() {
	for _, node := range n.nodes {
		n.order(node, orders{Skew: pick(n.random, []time.Duration{-2, -1, 1, 2}) * time.Second})
	}
	n.awaitProgress()
	n.stepDown()
	for _, node := range n.nodes {
		n.order(node, orders{})
	}
	n.awaitTimer()
}

// awaitTimer shows that a new timer does not wait for the clock to reach a time that was stamped before.
func (n *nemesis) awaitTimer() {
	ctx, admin, mark := n.t.Context(), n.at(n.nodes...), n.marks.Add(1)
	must(n.t, failureOf(admin.CallBatch(ctx, client.BatchCall{Name: "remind", Args: map[string]any{"key": bankKeys[0], "mark": mark}})))
	defer func() {
		if n.t.Failed() {
			timers, err := n.get(n.nodes[0], "/v1/timers")
			n.t.Logf("the timers at %v: %s (%v)", time.Now().UTC(), timers, err)
		}
	}()
	n.await("a new timer fires", func() bool {
		view, err := admin.City(ctx, bankKeys[0])
		must(n.t, err)
		held, err := holdingsOf(view)
		must(n.t, err)
		return held.Mark == mark
	})
}
