//go:build unix

package faulttest

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/cadastre/cmd/internal/tests/harness"
)

var (
	seed = flag.Uint64("seed", 1, "chooses the faults, their victims and what clients do")
	long = flag.Bool("long", false, "run 1,000 faults and at least 5,000,000 operations, in rounds; -parallel says how many run side by side")
	only = flag.String("faults", "", "inject only the faults whose names match this regular expression")
)

// A round is one cluster's life, from its founding to the checks.
type round struct {
	number         int
	nodes, clients int
	rest           time.Duration // of a client between turns
	faults         []fault
	// operations with a known outcome are spread evenly between the faults.
	operations      int64
	writesEachFault int64
	logEntries      int // that a cut of the write-ahead log leaves
	scrubInterval   time.Duration
	segmentEvents   string // if set, the nodes have an archive whose store is unreliable
}

// deal returns faults in a seeded order, each kind once before any kind again.
func deal(random *rand.Rand, kinds []fault, count int) (dealt []fault) {
	for len(dealt) < count {
		for _, kind := range random.Perm(len(kinds)) {
			dealt = append(dealt, kinds[kind])
		}
	}
	return dealt[:count]
}

// longRounds are each small enough to check in little memory, and to repeat alone.
func longRounds(random *rand.Rand, kinds []fault) (rounds []round) {
	const count, faultsEach = 20, 50
	for dealt := range slices.Chunk(deal(random, kinds, count*faultsEach), faultsEach) {
		r := round{number: len(rounds) + 1, nodes: 3, clients: 192, faults: dealt, operations: 275_000, writesEachFault: 300, logEntries: 128, scrubInterval: 15 * time.Second}
		if r.number%5 == 0 {
			r.nodes, r.operations = 5, 150_000
		}
		if r.number%2 == 1 {
			r.segmentEvents = "4096"
		}
		rounds = append(rounds, r)
	}
	return rounds
}

// shortRounds share one fault of each kind.
func shortRounds(random *rand.Rand, kinds []fault) []round {
	dealt := deal(random, kinds, max(len(kinds), 4))
	r := round{clients: 20, rest: 40 * time.Millisecond, operations: 1000, writesEachFault: 20, logEntries: 32, scrubInterval: time.Second}
	three, five := r, r
	three.number, three.nodes, three.faults = 1, 3, dealt[len(dealt)/3:]
	three.segmentEvents = "64"
	five.number, five.nodes, five.faults = 2, 5, dealt[:len(dealt)/3]
	return []round{three, five}
}

func TestFaultsLoseNothingAndDoubleNothing(t *testing.T) {
	chosen, err := regexp.Compile(*only)
	must(t, err)
	kinds := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return !chosen.MatchString(f.name) })
	if len(kinds) == 0 {
		t.Fatalf("no fault matches %q", *only)
	}
	plan := longRounds
	if *long {
		debug.SetGCPercent(300) // the clients share the processors with the nodes
	} else {
		t.Parallel()
		plan = shortRounds
	}
	var mutex sync.Mutex
	var total counts
	began := time.Now()
	t.Cleanup(func() { t.Logf("seed %d, in all, after %.0f s: %v", *seed, time.Since(began).Seconds(), total) })
	for _, r := range plan(rand.New(rand.NewPCG(*seed, 0)), kinds) {
		t.Run(fmt.Sprintf("round %02d", r.number), func(t *testing.T) {
			t.Parallel()
			counted := r.run(t)
			mutex.Lock()
			defer mutex.Unlock()
			total.add(counted)
		})
	}
}

func (r round) run(t *testing.T) counts {
	flags := []string{quickElections, fmt.Sprint("--scrub-interval=", r.scrubInterval), fmt.Sprint("--snapshot-entries=", r.logEntries), fmt.Sprint("--trailing-entries=", r.logEntries)}
	archive := new(harness.Archive)
	if r.segmentEvents != "" {
		archive = harness.NewArchive(t)
		flags = append(flags, archive.Flags(r.segmentEvents)...)
	}
	c := newClusterWithSwitches(t, r.nodes, archive.Env, flags...)
	archive.Fail(failingPercent)
	defer c.keepLogsOfFailure(r.number)
	g, ownSeed := newGame(c), *seed<<8+uint64(r.number)
	g.start(ownSeed, r.clients, r.rest)
	n := newNemesis(g, ownSeed, r.writesEachFault)
	for i, f := range r.faults {
		t.Logf("%6.1f s, %7d operations: %s", time.Since(g.began).Seconds(), g.answered.Load(), f.name)
		f.inject(n)
		c.awaitReady()
		g.awaitAnswers(r.operations * int64(i+1) / int64(len(r.faults)))
	}
	played := time.Since(g.began)
	archive.Fail(0)

	end, found := g.judge()
	if err := n.checkRepairs(); err != nil {
		found["repairs"] = err
	}
	if r.segmentEvents != "" {
		if err := c.checkArchive(archive, end); err != nil {
			found["archive"] = err
		}
	}
	for check, err := range found {
		t.Errorf("%s: %v", check, err)
	}
	counted := counts{
		{"rounds checked", 1}, {"checks failed", int64(len(found))}, {"faults", int64(len(r.faults))},
		{"leaders", int64(c.logged("msg=leading"))}, {"snapshot installs", int64(c.logged(installed))},
		{"faults that damage", n.damages}, {"repairs", int64(c.logged(repaired))}, {"exits on damage", n.exits}, {"faults of the store", archive.Faults.Load()},
		{"operations answered", g.answered.Load()}, {"of them writes", g.written.Load()},
		{"attempts repeated in doubt", g.repeated.Load()}, {"writes left in doubt", g.unknown.Load()}, {"events", int64(end.seq)},
		{"answers over sockets", c.sockets.answers.Load()}, {"messages over sockets", c.sockets.messages.Load()},
	}
	if c.sockets.answers.Load() == 0 {
		t.Error("no request was answered over a socket")
	}
	t.Logf("%d nodes, played for %.0f s and checked in %.0f s: %v", r.nodes, played.Seconds(), (time.Since(g.began) - played).Seconds(), counted)
	return counted
}

// counts are what a round reports, always in the same order.
type counts []struct {
	name  string
	value int64
}

func (c *counts) add(more counts) {
	for i := range *c {
		more[i].value += (*c)[i].value
	}
	*c = more
}

func (c counts) String() string {
	var parts []string
	for _, count := range c {
		parts = append(parts, fmt.Sprint(count.value, " ", count.name))
	}
	return strings.Join(parts, ", ")
}

// keepLogsOfFailure saves the whole logs, of which a failed test shows only the ends.
func (c *cluster) keepLogsOfFailure(round int) {
	if !c.t.Failed() {
		return
	}
	dir, err := os.MkdirTemp("", fmt.Sprintf("cadastre-seed-%d-round-%02d-", *seed, round))
	must(c.t, err)
	for _, node := range c.ever {
		must(c.t, os.WriteFile(filepath.Join(dir, node.ID+".log"), []byte(node.Log()), 0o600))
	}
	c.t.Logf("round %02d of seed %d failed, and its logs are in %s", round, *seed, dir)
}
