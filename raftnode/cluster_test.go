package raftnode

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/consensus"
	"example.com/cadastre/raftnode/internal/storage"
	"example.com/cadastre/raftnode/internal/writes"
)

// steady rules out elections that only a busy machine would cause.
func steady(c *Config) { c.ElectionTimeout = 8 * time.Second }

func nonVoter(c *Config) { c.NonVoter = true }

func (n *testNode) await(t *testing.T) *testNode {
	t.Helper()
	until(t, n.ID()+" is ready", func() bool { return n.Ready() == nil })
	return n
}

func (n *testNode) member(t *testing.T, id string) Member {
	cluster, _ := n.Cluster(t.Context())
	for _, member := range cluster.Nodes {
		if member.ID == id {
			return member
		}
	}
	return Member{}
}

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
		written = node.place(t)
		for _, reader := range nodes {
			if seen := reader.seq(t, Freshness{MinSeq: written}); seen < written {
				t.Fatalf("asked for event %d, %s shows %d", written, reader.ID(), seen)
			}
		}
	}
	assertAgree(t, nodes...)
}

func TestFollowerShowsItsWriteBeforeItAnswers(t *testing.T) {
	t.Parallel()
	_, followers := splitLeader(t, startCluster(t, 2, steady)...)
	for range 20 {
		began := time.Now()
		written := followers[0].place(t)
		// It may give up waiting, on a machine that is very busy.
		if seen := followers[0].seq(t, Freshness{}); seen < written && time.Since(began) < writes.VisibleWithin {
			t.Fatalf("answered with event %d while it had %d", written, seen)
		}
	}
}

func TestLargestRequestIsForwarded(t *testing.T) {
	t.Parallel()
	nodes := startCluster(t, 2, steady)
	group := &world.Group{}
	for range 90 {
		group.Commands = append(group.Commands, &world.Place{Name: "Oakford", Data: world.JSON(`{"a":"` + strings.Repeat("x", 60_000) + `"}`)})
	}
	request := placement()
	request.Command = group
	err := persistently(t, func(ctx context.Context) error {
		_, err := nodes[1].Submit(ctx, request)
		return err
	})
	if seq := nodes[1].seq(t, Freshness{Linearizable: true}); err != nil || seq != 91 {
		t.Fatalf("at event %d: %v", seq, err)
	}
}

func TestWithoutAQuorumOnlyLocalReadsGoOn(t *testing.T) {
	t.Parallel()
	// With its long lease the leader still thinks that it leads, and the replica
	// still answers it: enough to pass Raft's VerifyLeader.
	nodes := startCluster(t, 2, steady)
	leader, replica := nodes[0], newNode(t, "replica", steady, nonVoter, joining(nodes[0])).launch(t).await(t)
	written := replica.place(t)
	replica.seq(t, Freshness{MinSeq: written})
	nodes[1].shut(t)

	var asking sync.WaitGroup
	for _, node := range []*testNode{leader, replica} {
		for _, freshness := range []Freshness{{Linearizable: true}, {MinSeq: written + 1}} {
			asking.Go(func() {
				if _, err := node.Store(t.Context(), freshness); !consensus.HasCode(err, world.Unavailable) {
					t.Errorf("a read of %+v at %s: %v", freshness, node.ID(), err)
				}
			})
		}
		asking.Go(func() {
			if _, err := node.Submit(t.Context(), placement()); !isPassing(err) {
				t.Errorf("a write at %s: %v", node.ID(), err)
			}
		})
		if seen := node.seq(t, Freshness{}); seen != written {
			t.Errorf("a local read at %s sees event %d", node.ID(), seen)
		}
	}
	asking.Wait()
}

func TestWriteWaitsOutAnElection(t *testing.T) {
	t.Parallel()
	leader, followers := splitLeader(t, startCluster(t, 3)...)
	leader.shut(t)
	until(t, "the leader is missed", func() bool { return followers[0].engine.Leadership().Leader.ID != leader.ID() })
	began := time.Now()
	if _, err := followers[0].Submit(t.Context(), placement()); consensus.HasCode(err, world.Unavailable) && time.Since(began) < consensus.LeaderPatience {
		t.Fatalf("gave up early: %v", err)
	}
	followers[1].place(t)
	assertAgree(t, leader.launch(t), followers[0], followers[1])
}

func TestSteppingDownFailsNoWrite(t *testing.T) {
	t.Parallel()
	nodes := startCluster(t, 3, steady)
	ctx, stop := context.WithCancel(t.Context())
	var writing sync.WaitGroup
	defer writing.Wait()
	defer stop()
	for _, node := range append(nodes, nodes...) {
		writing.Go(func() {
			for ctx.Err() == nil {
				if _, err := node.Submit(t.Context(), placement()); err != nil {
					t.Errorf("through %s: %v", node.ID(), err)
				}
			}
		})
	}
	for _, asked := range nodes {
		awaitVoters(t, 3, asked)
		before, _ := splitLeader(t, nodes...)
		if err := asked.StepDown(t.Context()); err != nil {
			t.Fatal(err)
		}
		if after, _ := splitLeader(t, nodes...); after == before {
			t.Fatalf("%s still leads", before.ID())
		}
	}
}

func TestChangesThatWouldLoseTheQuorumAreRefused(t *testing.T) {
	t.Parallel()
	nodes := startCluster(t, 3, steady)
	replica := newNode(t, "replica", steady, nonVoter, joining(nodes[0])).launch(t).await(t)
	replica.shut(t)
	nodes[2].shut(t)
	asked, ctx := nodes[1], t.Context()

	assertSays(t, asked.Remove(ctx, "n2"), "quorum would be lost")
	assertSays(t, asked.Demote(ctx, "n1"), "quorum would be lost")
	assertSays(t, asked.Promote(ctx, "replica"), "not fit to vote")
	assertSays(t, asked.Remove(ctx, "n9"), `no node "n9"`)
	for _, err := range []error{asked.Remove(ctx, "n3"), asked.Demote(ctx, "n1")} {
		if err != nil {
			t.Fatal(err)
		}
	}
	assertSays(t, asked.Remove(ctx, "n2"), "the only voter")
	assertSays(t, asked.StepDown(ctx), "no other voter")

	nodes[0].shut(t)
	nodes[0].launch(t).await(t).place(t)
	if member := asked.member(t, "n1"); member.Voter || member.Joining {
		t.Fatalf("the demotion did not last: %+v", member)
	}
	if err := asked.Promote(ctx, "n1"); err != nil || !asked.member(t, "n1").Voter {
		t.Fatalf("not promoted: %v", err)
	}
}

func TestJoinIsRefusedWithTheReason(t *testing.T) {
	t.Parallel()
	nodes := startCluster(t, 2)
	assertSays(t, newNode(t, "n2", joining(nodes[0])).tryLaunch(t), "the id n2 belongs to a live member")
	assertSays(t, newNode(t, "n1", joining(nodes[1])).tryLaunch(t), "the id n1 belongs to a live member")

	stranger := newNode(t, "stranger").launch(t)
	stranger.shut(t)
	joining(nodes[0])(&stranger.config)
	assertSays(t, stranger.tryLaunch(t), "another cluster")

	hidden := newNode(t, "hidden", joining(nodes[0]), func(c *Config) { c.AdvertiseRaft = stranger.RaftAddress() })
	assertSays(t, hidden.tryLaunch(t), "--advertise-raft")

	if cluster, _ := nodes[0].Cluster(t.Context()); len(cluster.Nodes) != 2 {
		t.Fatalf("the cluster has become %+v", cluster)
	}
	nodes[1].place(t)
}

func TestEmptyNodeTakesOverTheIDOfADeadOne(t *testing.T) {
	t.Parallel()
	leader, followers := splitLeader(t, startCluster(t, 3)...)
	leader.place(t)
	dead := followers[0]
	dead.shut(t)
	heir := newNode(t, dead.ID(), joining(leader), func(c *Config) { c.Raft = dead.RaftAddress() }).launch(t)
	awaitVoters(t, 3, leader, heir)
	assertAgree(t, leader, heir)
	if !strings.Contains(leader.log.String()+followers[1].log.String(), `"removed a node"`) {
		t.Fatal("the heir was handed a vote that stood for entries it never had")
	}
}

func TestRemovedNodeReturnsOnlyByJoining(t *testing.T) {
	t.Parallel()
	nodes := startCluster(t, 2, steady)
	if err := nodes[0].Remove(t.Context(), "n1"); err != nil {
		t.Fatal(err)
	}
	until(t, "it knows", func() bool { return strings.Contains(nodes[0].log.String(), "outside its cluster") })
	assertSays(t, nodes[0].Ready(), "not a member")
	nodes[0].shut(t)
	nodes[1].place(t)
	joining(nodes[1])(&nodes[0].config)
	awaitVoters(t, 2, nodes[0].launch(t), nodes[1])
	assertAgree(t, nodes...)
}

func TestANodeThatMissedItsRemovalLearnsOfIt(t *testing.T) {
	t.Parallel()
	nodes := startCluster(t, 3, steady)
	nodes[2].shut(t)
	if err := nodes[0].Remove(t.Context(), "n3"); err != nil {
		t.Fatal(err)
	}
	nodes[2].launch(t)
	until(t, "it knows", func() bool { return strings.Contains(nodes[2].log.String(), "outside its cluster") })
	assertSays(t, nodes[2].Ready(), "not a member")
}

func TestNodesKeepTheirIdentityWhenAllMove(t *testing.T) {
	t.Parallel()
	nodes := startCluster(t, 2)
	nodes[1].place(t)
	for _, node := range nodes {
		node.shut(t)
		node.config.Raft, node.config.ID, node.config.AdvertiseHTTP = "", "", "http://moved"
	}
	joining(nodes[0].launch(t))(&nodes[1].config)
	nodes[1].launch(t)
	until(t, "the moves are recorded", func() bool { return nodes[0].members.IsRecorded() && nodes[1].members.IsRecorded() })
	awaitVoters(t, 2, nodes...)
	if member := nodes[0].member(t, "n2"); member.Raft != nodes[1].RaftAddress() || member.HTTP != "http://moved" {
		t.Fatalf("n2 is listed as %+v", member)
	}
	assertAgree(t, nodes...)
}

func TestFormerLeaderWithALongTailInstallsOnce(t *testing.T) {
	t.Parallel()
	former, others := splitLeader(t, startCluster(t, 3, shortLog)...)
	former.shut(t)
	former.alter(t, func(s *storage.Storage) error {
		var last raft.Log
		_, end := s.Log.Ends()
		if err := s.Log.GetLog(end, &last); err != nil {
			return err
		}
		var tail []*raft.Log
		for index := range uint64(20_000) {
			tail = append(tail, &raft.Log{Index: end + 1 + index, Term: last.Term, Type: raft.LogNoop})
		}
		return s.Log.StoreLogs(tail)
	})
	for _, node := range others {
		node.placeUntilCut(t)
	}
	former.launch(t)
	until(t, "it has installed", func() bool { return strings.Contains(former.log.String(), "installed the snapshot") })
	others[0].place(t)
	assertAgree(t, others[0], former)
	if first, _ := former.storage.Log.Ends(); first == 0 {
		t.Fatalf("it takes no entries, and has installed %d times", strings.Count(former.log.String(), "installed the snapshot"))
	}
}

func TestLeaderProposesNoFormatThatAMemberLacks(t *testing.T) {
	t.Parallel()
	node := newNode(t, "n1").launch(t)
	answer := node.writes.Handlers()["parcel"](t.Context(), []byte{EntryFormat + 1, 0, 0, 0, 0})
	assertSays(t, errors.New(string(answer)), "upgrade or remove it")
}
