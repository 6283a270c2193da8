package main

import (
	"context"
	"errors"
	"time"
)

const (
	soakPoll = 100 * time.Millisecond
	// flatEnough is how much memory may grow from the second quarter of the soak,
	// when the caches have filled, to the last.
	flatEnough = 1.1
)

// mixedWrites are half stat reports, 45% edits and 5% placements.
func (l *lab) mixedWrites(cities int) func(n int) request {
	edit := l.edit(cities)
	return func(n int) request {
		switch round, turn := n/20, n%20; {
		case turn == 0 && cities+round < spots:
			return l.place(cities + round)
		case turn < 10:
			return edit(n)
		default:
			return l.report(round*10 + turn - 10)
		}
	}
}

func (l *lab) soakRow(ctx context.Context) error {
	c, err := l.startWorld(ctx, l.nearlyEmpty())
	if err != nil {
		return err
	}
	defer c.stop()
	logf("%s: %s of steady load", l.row.Name, l.Soak)

	watching, stopWatching := context.WithCancel(ctx)
	watched := make(chan vitals)
	go func() { watched <- watch(watching, c, l.Soak) }()
	result, _, err := l.write(ctx, c, load{request: l.mixedWrites(l.nearlyEmpty()), duration: l.Soak}, c.events, 1)
	stopWatching()
	v := <-watched
	if err != nil {
		return err
	}
	l.record("Mixed writes for "+l.Soak.String(), "Cadastre", perSecond, result)

	quarter := len(v.resident) / 4
	if quarter == 0 {
		return errors.New("the node answered too seldom to be watched")
	}
	early, late := median(v.resident[quarter:2*quarter]), median(v.resident[len(v.resident)-quarter:])
	l.judge("Resident memory in the last quarter", &late, "MiB", goal{})
	l.judge("Memory in the last quarter against the second", new(late/early), "×", atMost(flatEnough))
	l.judge("Longest time without a commit, to 0.1 s", new(v.longestStall.Seconds()), "s", atMost(1))
	return nil
}

type vitals struct {
	resident     []float64 // MiB, at each poll
	longestStall time.Duration
}

// watch polls a node for that long from its first new event. A poll that is slow
// to be answered counts as a stall, as it hides whether there was one.
func watch(ctx context.Context, c *cluster, length time.Duration) (v vitals) {
	newest, _ := c.events(ctx) // At worst the watch starts one poll early.
	var begun, advanced time.Time
	for range time.Tick(soakPoll) {
		events, err := c.events(ctx)
		now := time.Now()
		if ctx.Err() != nil {
			return v
		}
		if !begun.IsZero() {
			v.longestStall = max(v.longestStall, now.Sub(advanced))
			if resident, err := c.nodes[0].mebibytes("VmRSS"); err == nil {
				v.resident = append(v.resident, resident)
			}
			if now.Sub(begun) > length-2*soakPoll {
				return v
			}
		}
		if err == nil && events > newest {
			newest, advanced = events, now
			if begun.IsZero() {
				begun = now
			}
		}
	}
	return v
}
