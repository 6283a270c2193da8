package raftnode

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/vfs"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/consensus"
)

const testPatience = time.Minute

var (
	testSecret, _ = ParseSecret("a secret that only these tests know")
	testAdmin     = world.Actor{Role: world.RoleAdmin, Name: "test"}
)

// A testNode is a real node on loopback, whose disk is in memory.
type testNode struct {
	*Node
	config Config
	log    *lockedBuffer
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(text []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(text)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

var portsTried atomic.Int32

// steadyAddress returns an address that stays free while its node is down: the
// port is below those that the kernel and the tests of the commands hand out.
// Their harness.FreeAddress cannot be imported here. Trying a port by listening
// is safe only while no parallel test of this package starts a script's worker.
func steadyAddress(t testing.TB) string {
	const first, count = 8000, 2000
	for range count {
		// The process id keeps two runs at once apart, most of the time.
		address := fmt.Sprint("127.0.0.1:", first+(os.Getpid()*500+int(portsTried.Add(1)))%count)
		if listener, err := net.Listen("tcp", address); err == nil && listener.Close() == nil {
			return address
		}
	}
	t.Fatal("found no free port")
	return ""
}

// newNode prepares a node, which is closed when the test ends.
func newNode(t testing.TB, id string, adjust ...func(*Config)) *testNode {
	n := &testNode{log: new(lockedBuffer)}
	n.config = Config{Dir: "/data", ID: id, Raft: steadyAddress(t), Secret: testSecret, FS: vfs.NewStrictMem(), Logger: slog.New(slog.NewTextHandler(n.log, nil))}
	n.config.Fatal = func(err error) { panic(err) }
	for _, change := range adjust {
		change(&n.config)
	}
	t.Cleanup(func() {
		n.shut(t)
		if t.Failed() {
			t.Logf("the log of %s:\n%s", id, n.log)
		}
	})
	return n
}

func joining(member *testNode) func(*Config) {
	return func(c *Config) { c.Join = member.Cluster }
}

// launch starts the node, on the address that it had before.
func (n *testNode) launch(t testing.TB) *testNode {
	t.Helper()
	if err := n.tryLaunch(t); err != nil {
		t.Fatal(err)
	}
	return n
}

func (n *testNode) tryLaunch(t testing.TB) error {
	node, err := Start(t.Context(), n.config)
	if err == nil {
		n.Node, n.config.Raft, n.config.Join = node, node.RaftAddress(), nil
	}
	return err
}

func (n *testNode) shut(t testing.TB) {
	if n.Node != nil {
		if err := n.Close(); err != nil {
			t.Error(err)
		}
	}
}

// cutPower stops the node, and drops all that it had not synced. The network goes
// first, or peers could hear of a commit that rests on a sync which the disk only feigned.
func (n *testNode) cutPower(t testing.TB) {
	disk := n.config.FS.(*vfs.MemFS)
	if n.Node != nil {
		_ = n.port.Close() // fails if the node has been shut
	}
	disk.SetIgnoreSyncs(true)
	if n.Node != nil {
		if err := n.Close(); err != nil && !errors.Is(err, net.ErrClosed) {
			t.Error(err)
		}
	}
	disk.ResetToSyncedState()
	disk.SetIgnoreSyncs(false)
}

// startCluster returns once all nodes are healthy voters.
func startCluster(t testing.TB, size int, adjust ...func(*Config)) []*testNode {
	t.Helper()
	nodes := []*testNode{newNode(t, "n1", adjust...).launch(t)}
	for len(nodes) < size {
		nodes = append(nodes, newNode(t, fmt.Sprint("n", len(nodes)+1), append(adjust, joining(nodes[0]))...).launch(t))
	}
	awaitVoters(t, size, nodes...)
	return nodes
}

func awaitVoters(t testing.TB, count int, seenBy ...*testNode) {
	t.Helper()
	for _, node := range seenBy {
		until(t, fmt.Sprintf("%s sees %d healthy voters", node.ID(), count), func() bool {
			cluster, _ := node.Cluster(t.Context())
			voters := 0
			for _, member := range cluster.Nodes {
				if member.Voter && member.Healthy {
					voters++
				}
			}
			return voters == count
		})
	}
}

func until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(testPatience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// splitLeader waits for one of the nodes to lead.
func splitLeader(t testing.TB, nodes ...*testNode) (leader *testNode, others []*testNode) {
	t.Helper()
	until(t, "a node leads", func() bool {
		leader, others = nil, nil
		for _, node := range nodes {
			if leader == nil && node.engine.Leadership().Mine {
				leader = node
			} else {
				others = append(others, node)
			}
		}
		return leader != nil
	})
	return leader, others
}

func placement() world.Request {
	key := randomName(16)
	return world.Request{Actor: testAdmin, Retry: world.RetryKey{ID: key, Fingerprint: key}, Command: &world.Place{Name: "Oakford"}}
}

// isPassing reports a failure that an election on a busy machine can cause.
func isPassing(err error) bool {
	return consensus.HasCode(err, world.Unavailable) || consensus.HasCode(err, world.OutcomeUnknown)
}

// persistently repeats call past such failures.
func persistently(t testing.TB, call func(context.Context) error) (err error) {
	t.Helper()
	until(t, "a call is decided", func() bool {
		err = call(t.Context())
		return !isPassing(err)
	})
	return err
}

// place founds one city, anywhere.
func (n *testNode) place(t testing.TB) world.Seq {
	t.Helper()
	request := placement()
	var result world.Result
	err := persistently(t, func(ctx context.Context) (err error) {
		result, err = n.Submit(ctx, request)
		return err
	})
	if err != nil || result.Rejection != nil {
		t.Fatalf("placing a city through %s: %v, %v", n.ID(), err, result.Rejection)
	}
	return result.Seq
}

func (n *testNode) view(t testing.TB, freshness Freshness, read func(*projections.View)) {
	t.Helper()
	err := persistently(t, func(ctx context.Context) error {
		store, err := n.Store(ctx, freshness)
		if err != nil {
			return err
		}
		defer store.Release()
		return store.Read(func(view *projections.View) error {
			read(view)
			return nil
		})
	})
	if err != nil {
		t.Fatal(err)
	}
}

func (n *testNode) seq(t testing.TB, freshness Freshness) (seq world.Seq) {
	t.Helper()
	n.view(t, freshness, func(view *projections.View) { seq = view.Seq() })
	return seq
}

// fingerprint covers the views, and every event from the first.
func (n *testNode) fingerprint(t testing.TB) string {
	t.Helper()
	n.seq(t, Freshness{Linearizable: true})
	return n.localFingerprint(t)
}

func (n *testNode) localFingerprint(t testing.TB) string {
	t.Helper()
	fingerprint, err := fingerprintOf(n.Node)
	if err != nil {
		t.Fatal(err)
	}
	return fingerprint
}

func fingerprintOf(node *Node) (fingerprint string, err error) {
	store := node.storage.Machine.Hold()
	defer store.Release()
	err = store.Read(func(view *projections.View) error {
		var tree eventlog.Tree
		texts := sha256.New()
		for record, err := range view.EventLog().Scan(0) {
			if err != nil {
				return err
			}
			tree.Add(record.Leaf)
			texts.Write([]byte(record.Text))
		}
		fingerprint = fmt.Sprintf("%d events, root %x, texts %x, digest %s", tree.Size(), tree.Root(), texts.Sum(nil), view.Digest())
		return nil
	})
	return fingerprint, err
}

func assertAgree(t testing.TB, nodes ...*testNode) {
	t.Helper()
	want := nodes[0].fingerprint(t)
	for _, node := range nodes[1:] {
		if got := node.fingerprint(t); got != want {
			t.Fatalf("%s has %s\nand %s has %s", nodes[0].ID(), want, node.ID(), got)
		}
	}
}
