package raftnode

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble"
	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/clock"
	"example.com/cadastre/raftnode/internal/consensus"
	"example.com/cadastre/raftnode/internal/machine"
	"example.com/cadastre/raftnode/internal/storage"
)

func placing(name string) world.Request {
	return world.Request{Actor: testAdmin, Command: &world.Place{Name: name}}
}

// fork gives a stopped node a city that no other has, under an entry that they all share.
func (n *testNode) fork(t *testing.T, name string) {
	n.alter(t, func(s *storage.Storage) error {
		position := s.Machine.Position()
		request := placing(name)
		requests, _, _ := machine.AppendRequest(nil, &request)
		_, err := s.Machine.Replay([]*raft.Log{{Index: position.Index + 1, Term: position.Term, Data: machine.NewEntry(machine.Format, clock.Now(), requests)}})
		store := s.Machine.Hold()
		defer store.Release()
		return errors.Join(err, store.Writer().Commit(position.Append(nil)))
	})
}

func (n *testNode) assertKept(t *testing.T, names ...string) {
	t.Helper()
	files := n.files(t, "/data/set-aside/*/events.jsonl")
	if len(files) != 1 {
		t.Fatalf("set aside: %v", n.files(t, "/data/set-aside/*/*"))
	}
	lines := strings.Split(strings.TrimSpace(string(readAll(t, n.config.FS, files[0]))), "\n")
	for i, name := range names {
		if len(lines) != len(names) || !strings.Contains(lines[i], `"name":"`+name+`"`) {
			t.Fatalf("it kept %q, and should have %q", lines, names)
		}
	}
}

func (n *testNode) assertServesNothing(t *testing.T) {
	t.Helper()
	store, err := n.Store(t.Context(), Freshness{})
	if err == nil {
		store.Release()
	}
	if !consensus.HasCode(err, world.Unavailable) || n.Ready() == nil || n.Following().Err() == nil {
		t.Fatalf("%s still serves: %v, %v", n.ID(), err, n.Ready())
	}
}

func TestANodeThatDiffersFromTheMajorityIsRepaired(t *testing.T) {
	t.Parallel()
	// In a quiet cluster, only the count of events gives the fork away.
	for _, laterWrites := range []int{0, 2} {
		t.Run(fmt.Sprint(laterWrites, " later writes"), func(t *testing.T) {
			t.Parallel()
			nodes := startCluster(t, 3)
			assertAgree(t, nodes...)
			forked := nodes[2]
			forked.shut(t)
			forked.fork(t, "Ghost")
			kept := []string{"Ghost"}
			for range laterWrites {
				nodes[0].place(t)
			}
			forked.launch(t).awaitRepairs(t, 1)
			assertAgree(t, nodes...)
			// It may have applied the later writes before it knew.
			lines := strings.Count(string(readAll(t, forked.config.FS, forked.files(t, "/data/set-aside/*/events.jsonl")[0])), "\n")
			for range min(lines-1, laterWrites) {
				kept = append(kept, "Oakford")
			}
			forked.assertKept(t, kept...)
			assertSays(t, errors.New(forked.log.String()), "condition=diverged")
			nodes[0].assertNothingSetAside(t)
			nodes[1].assertNothingSetAside(t)
		})
	}
}

func TestViewsThatDifferUnderOneRootAreRepaired(t *testing.T) {
	t.Parallel()
	nodes := startCluster(t, 3, scrubbingOften)
	nodes[0].place(t)
	leader, others := splitLeader(t, nodes...)
	store := leader.storage.Machine.Hold()
	err := store.DB().Set([]byte("bada\x00bo"), []byte("1"), pebble.NoSync) // a buddy that no event added
	if store.Release(); err != nil {
		t.Fatal(err)
	}
	leader.awaitRepairs(t, 1)
	assertSays(t, errors.New(leader.log.String()), "the digest of the views")
	assertAgree(t, nodes...)
	others[0].assertNothingSetAside(t)
}

func TestAnEntryThatTheMajorityLostIsKeptForTheOperator(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"entries", "a snapshot"} {
		t.Run("it is sent "+way, func(t *testing.T) {
			t.Parallel()
			nodes := startCluster(t, 3)
			n1, n2, n3 := nodes[0], nodes[1], nodes[2]
			assertAgree(t, nodes...)
			n2.shut(t)
			older := image{}.read(t, n2.config.FS, "/data")
			n2.launch(t).await(t)
			n3.shut(t)
			if _, err := n1.await(t).Submit(t.Context(), placing("Ada's")); err != nil {
				t.Fatal(err)
			}
			n1.shut(t)
			n2.shut(t)
			n2.config.FS = older.with(t, "", nil)
			n2.launch(t)
			for n3.launch(t); n3.place(t) < 8; {
			}
			if way == "a snapshot" {
				n2.cut(t)
				n3.cut(t)
			}
			n1.launch(t).awaitRepairs(t, 1)
			assertAgree(t, nodes...)
			n1.assertKept(t, "Ada's")
		})
	}
}

func TestADivergedNodeWaitsForAMajorityAlsoAcrossARestart(t *testing.T) {
	t.Parallel()
	nodes := startCluster(t, 3)
	assertAgree(t, nodes...)
	nodes[1].shut(t)
	nodes[2].findings.NoteDiverged("the test says so")
	nodes[2].shut(t)
	nodes[2].launch(t).assertServesNothing(t)
	nodes[2].awaitCondition(t, Diverged, "the test says so", "majority")
	if _, err := nodes[0].Submit(t.Context(), placement()); err == nil {
		t.Fatal("a node that has diverged made up the quorum")
	}
	nodes[2].assertNothingSetAside(t)
	nodes[1].launch(t)
	nodes[2].awaitRepairs(t, 1)
	assertAgree(t, nodes...)
}

func TestOfTwoThatDifferNeitherServesOrIsOverwritten(t *testing.T) {
	t.Parallel()
	nodes := startCluster(t, 2)
	assertAgree(t, nodes...)
	nodes[1].shut(t)
	nodes[1].fork(t, "Ghost")
	nodes[1].launch(t)
	for _, node := range nodes {
		node.awaitCondition(t, Diverged, "cluster remove")
		node.assertServesNothing(t)
	}
	if err := persistently(t, func(ctx context.Context) error { return nodes[0].Remove(ctx, "n2") }); err != nil {
		t.Fatal(err)
	}
	nodes[0].assertNothingSetAside(t)
	if seq := nodes[0].await(t).place(t); seq != 2 {
		t.Fatalf("the node that the operator chose goes on at event %d", seq)
	}
}

func TestARepairSurvivesPowerLossAtEverySync(t *testing.T) {
	t.Parallel()
	disk := newTapedDisk()
	leader := newNode(t, "n1").launch(t)
	forked := newNode(t, "n2", onDisk(disk), nonVoter, joining(leader)).launch(t).await(t)
	forked.seq(t, Freshness{MinSeq: leader.place(t)})
	forked.shut(t)
	forked.fork(t, "Ghost")
	forked.alter(t, func(s *storage.Storage) error { return s.Machine.Record(s.Machine.Position()) }) // which syncs the fork
	from := disk.length()
	forked.launch(t).awaitRepairs(t, 1)
	forked.shut(t)

	want, crashes := leader.localFingerprint(t), 0
	eachCrash(t, disk, from, []string{"diverged", "events.jsonl", "SET-ASIDE", "current.new"}, func(t *testing.T, crash crash) {
		if crashes++; crashes%3 != 0 && !testing.Short() {
			return // each takes a round of checks
		}
		revived := newNode(t, "n2", onDisk(crash.disk), func(c *Config) { c.Raft = forked.RaftAddress() }).launch(t)
		until(t, "it has the leader's state, and its own is set aside", func() bool {
			got, _ := fingerprintOf(revived.Node)
			return got == want && revived.Ready() == nil && len(revived.files(t, "/data/set-aside/*/state-first")) == 1
		})
		if len(revived.files(t, "/data/set-aside/*/events.jsonl")) == 0 {
			t.Error("the event that only it had is in no file")
		}
	})
}

func TestTheOperatorIsToldOfLogTimeInTheFuture(t *testing.T) {
	t.Parallel()
	node := newNode(t, "n1").launch(t)
	request := placing("Oakford")
	requests, _, _ := machine.AppendRequest(nil, &request)
	if err := node.engine.Raft().Apply(machine.NewEntry(machine.Format, clock.Now().Add(24*time.Hour), requests), testPatience).Error(); err != nil {
		t.Fatal(err)
	}
	node.awaitCondition(t, Clock, "log time is ahead")
	node.view(t, Freshness{}, func(*projections.View) {})
	if ahead := node.checker.LogTimeAhead(); ahead < 23*time.Hour || node.Ready() != nil {
		t.Fatalf("%s ahead, and ready says %v", ahead, node.Ready())
	}
	until(t, "the log names the condition", func() bool { return strings.Contains(node.log.String(), "condition=clock") })
}

func TestRaftGoesOnFromTheCopyWithNoInstallAndNoOldMembership(t *testing.T) {
	t.Parallel()
	first := newNode(t, "n1", steady).launch(t)
	for range 100 { // the log starts with a long time in which n1 was alone
		first.place(t)
	}
	nodes := []*testNode{first, newNode(t, "n2", steady, joining(first)).launch(t), newNode(t, "n3", steady, joining(first)).launch(t)}
	awaitVoters(t, 3, nodes...)
	for first.findings.NoteDiverged("the test says so"); first.findings.Now().Repairs == 0; {
		nodes[1].place(t)
	}
	copied := first.storage.Machine.Recorded().Index
	first.seq(t, Freshness{MinSeq: nodes[1].place(t)})
	if start, _ := first.storage.Log.Ends(); start != copied+1 || len(first.engine.Servers()) != 3 || strings.Contains(first.log.String(), "receiving a snapshot") {
		t.Fatalf("after a copy up to entry %d, its log starts at %d, and it knows %d members", copied, start, len(first.engine.Servers()))
	}
}
