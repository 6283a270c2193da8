//go:build unix

package faulttest

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"example.com/cadastre/cmd/internal/harness"
)

var (
	seed = flag.Uint64("seed", 1, "chooses the faults, their victims and what clients do")
	long = flag.Bool("long", false, "run at least 200 faults and 1,000,000 operations")
)

// A plan is the size of one run.
type plan struct {
	nodes, clients int
	rest           time.Duration // of a client between turns
	faults         []fault
	// operations with a known outcome are spread evenly between the faults.
	operations      int64
	writesEachFault int64
	logEntries      int // that a cut of the write-ahead log leaves
}

// deal returns faults in a seeded order, each kind once before any kind again.
func deal(random *rand.Rand, count int) (dealt []fault) {
	for len(dealt) < count {
		for _, kind := range random.Perm(len(faults)) {
			dealt = append(dealt, faults[kind])
		}
	}
	return dealt[:count]
}

func plans(random *rand.Rand) []plan {
	if *long {
		return []plan{
			{nodes: 3, clients: 96, faults: deal(random, 7*len(faults)), operations: 750_000, writesEachFault: 300, logEntries: 256},
			{nodes: 5, clients: 96, faults: deal(random, 4*len(faults)), operations: 250_000, writesEachFault: 300, logEntries: 256},
		}
	}
	// The two clusters share one round of the faults.
	const onFive = 7
	round := deal(random, len(faults))
	return []plan{
		{nodes: 3, clients: 20, rest: 20 * time.Millisecond, faults: round[onFive:], operations: 1500, writesEachFault: 20, logEntries: 32},
		{nodes: 5, clients: 20, rest: 20 * time.Millisecond, faults: round[:onFive], operations: 1000, writesEachFault: 20, logEntries: 32},
	}
}

func TestFaultsLoseNothingAndDoubleNothing(t *testing.T) {
	if !*long {
		t.Parallel()
	}
	for _, p := range plans(rand.New(rand.NewPCG(*seed, 0))) {
		t.Run(fmt.Sprint(p.nodes, " nodes"), func(t *testing.T) {
			if !*long {
				t.Parallel()
			}
			p.run(t)
		})
	}
}

func (p plan) run(t *testing.T) {
	t.Logf("seed %d", *seed)
	c := newCluster(t, p.nodes, quickElections, fmt.Sprint("--snapshot-entries=", p.logEntries), fmt.Sprint("--trailing-entries=", p.logEntries))
	g := newGame(c)
	g.start(*seed, p.clients, p.rest)
	n := &nemesis{game: g, random: rand.New(rand.NewPCG(*seed, uint64(p.nodes))), writesEachFault: p.writesEachFault}
	for i, f := range p.faults {
		t.Logf("%6.1f s, %7d operations: %s", time.Since(g.began).Seconds(), g.answered.Load(), f.name)
		f.inject(n)
		c.awaitReady()
		due := p.operations * int64(i+1) / int64(len(p.faults))
		harness.Until(t, "clients have had their share of turns", func() bool { return g.answered.Load() >= due })
	}
	played := time.Since(g.began)

	end, found := g.judge()
	for check, err := range found {
		t.Errorf("%s: %v", check, err)
	}
	t.Logf("%d nodes: %d faults, %d leaders, %d snapshot installs", p.nodes, len(p.faults), c.logged("msg=leading"), c.logged(installed))
	t.Logf("%d operations answered, %d of them writes; %d attempts repeated in doubt, %d writes left in doubt; %d events",
		g.answered.Load(), g.written.Load(), g.repeated.Load(), g.unknown.Load(), end.seq)
	t.Logf("played for %.0f s, checked in %.0f s; %d checks failed", played.Seconds(), (time.Since(g.began) - played).Seconds(), len(found))
}
