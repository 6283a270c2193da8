package main

import (
	"context"
	"math/rand/v2"
)

// reportsEach is how often each player reports in the row growth.
const reportsEach = 15

// randomDeltas are for rows that measure sizes, as the other rows' would compress far better than a game's.
func randomDeltas() string { return deltasOf(func(int) int { return 1 + rand.IntN(1000) }) }

func (l *lab) growthRow(ctx context.Context) error {
	c, err := l.startCadastre(ctx, 1)
	if err != nil {
		return err
	}
	defer c.stop()
	// One connection, so that no player's reports overtake each other.
	if _, err := l.generate(ctx, c, load{
		request: func(n int) request { return l.relay(n, randomDeltas) }, connections: 1,
		limit: max(1, reportsEach*l.Players/l.Reports), duration: startTimeout,
	}); err != nil {
		return err
	}
	if err := c.rest(ctx); err != nil {
		return err
	}
	events, err := c.events(ctx)
	if err != nil {
		return err
	}
	disk, err := c.gauge(ctx, c.nodes[0], "cadastre_disk_state_bytes")
	l.judge("Disk for a report of 20 random deltas, with its history", new(float64(disk)/float64(events)), "bytes", goal{})
	return err
}
