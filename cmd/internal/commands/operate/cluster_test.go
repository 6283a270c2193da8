package operate

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

var shortLog = []string{"--snapshot-entries", "16", "--trailing-entries", "16"}

func TestKilledUnderLoadLosesAndDoublesNothing(t *testing.T) {
	t.Parallel()
	node := harness.Serve(t, shortLog...)
	load := startLoad(t, 16, node)
	for range 3 {
		node.Kill()
		node.Start()
		load.flow()
	}
	load.assertExact(node)
}

func TestGrowsToFiveAndShrinksUnderLoad(t *testing.T) {
	t.Parallel()
	nodes := []*harness.Node{harness.Serve(t)}
	for i := range 4 {
		nodes = append(nodes, harness.NewNode(t, fmt.Sprint("n", i+2), "--join", nodes[i].URL()))
	}
	load := startLoad(t, 4, nodes...)
	for _, size := range []int{3, 5} {
		nodes[size-2].Launch() // together: the second joins through a node that is itself joining
		nodes[size-1].Start()
		harness.AwaitVoters(t, nodes[:size]...)
		load.flow()
	}
	for _, leaving := range nodes[:3] {
		administer(t, nodes[4], "remove", leaving.ID)
		leaving.Stop()
		load.flow()
	}
	load.assertExact(nodes[3:]...)

	table := nodes[3].Run("cluster", "list").OK(t)
	if !regexp.MustCompile(`^ID +ROLE.*\nn4 +(leader|voter) +` + nodes[3].URL() + ` +` + nodes[3].Raft + ` +\d+ +0 .*\nn5 .*\n$`).MatchString(table) {
		t.Fatalf("the members are:\n%s", table)
	}
}

func TestRollingRestartAndALeadersDeathLoseAndDoubleNothing(t *testing.T) {
	t.Parallel()
	nodes := harness.Cluster(t, 3)
	load := startLoad(t, 8, nodes...)
	for _, node := range nodes {
		node.Stop()
		load.flow()
		node.Start()
		harness.AwaitVoters(t, nodes...)
	}
	leader, _ := harness.Leader(t, nodes...)
	leader.Kill()
	load.flow()
	leader.Start()
	load.assertExact(nodes...)
	if !strings.Contains(nodes[0].Log()+nodes[1].Log()+nodes[2].Log(), "handed over the lead") {
		t.Error("no leader handed over on SIGTERM")
	}
}

// stallingProxy passes connections on, but while stall is set lets only the
// first 200 KB of each through.
func stallingProxy(t *testing.T, to string, stall *atomic.Bool) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	relay := func(near net.Conn) {
		defer near.Close()
		far, err := net.Dial("tcp", to)
		if err != nil {
			return
		}
		defer far.Close()
		go func() {
			if stall.Load() {
				_, _ = io.CopyN(far, near, 200_000)
			} else {
				_, _ = io.Copy(far, near)
				far.Close()
			}
		}()
		_, _ = io.Copy(near, far)
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go relay(near)
		}
	}()
	return listener.Addr().String()
}

func TestJoinAfterTruncationSurvivesAKillMidInstall(t *testing.T) {
	t.Parallel()
	first := harness.Serve(t, shortLog...)
	admin := first.Client()
	harness.Until(t, "the log is cut", func() bool {
		var noise strings.Builder
		for range 1000 {
			noise.WriteString(rand.Text())
		}
		_, err := admin.Place(t.Context(), client.WorldKey, client.Placement{Name: "Oakford", Data: map[string]string{"noise": noise.String()}})
		check(t, err)
		return metric(t, first, "wal_first_index") > 16
	})

	var stall atomic.Bool
	stall.Store(true)
	late := harness.NewNode(t, "late", "--join", first.URL())
	late.Args = append(late.Args, "--advertise-raft", stallingProxy(t, late.Raft, &stall))
	late.Launch()
	halfDone := func() []string {
		files, _ := filepath.Glob(filepath.Join(late.Dir, "state-????????????", "*"))
		return files
	}
	harness.Until(t, "part of the snapshot is on disk", func() bool { return len(halfDone()) > 0 })
	late.AwaitLog("receiving a snapshot")
	if status, body := send(t, http.MethodGet, late.URL()+"/readyz", ""); status == http.StatusOK || strings.Contains(late.Log(), "installed") {
		t.Fatalf("the install was not held up: %s", body)
	}
	late.Kill()
	stall.Store(false)

	harness.AwaitVoters(t, first, late.Start())
	assertAgree(t, first, late)
	const history = "/v1/events?after=0&limit=1000&"
	if got := fresh(t, late, history); got != fresh(t, first, history) || !strings.Contains(got, "world_created") {
		t.Fatalf("its history differs, and starts %.300s", got)
	}
	harness.Until(t, "one state is left", func() bool {
		states, _ := filepath.Glob(filepath.Join(late.Dir, "state-*"))
		return len(states) == 1
	})
}

func TestReplicaServesAnyoneAndChangesRoleByCommand(t *testing.T) {
	t.Parallel()
	first := harness.Serve(t)
	replica := first.Join("replica", "--non-voter")
	replica.Args = nil
	_, err := replica.Client().PatchSettings(t.Context(), map[string]int{"max_cities_per_player": 7})
	check(t, err)
	if settings := fresh(t, first, "/v1/config?"); !strings.Contains(settings, `"max_cities_per_player":7`) {
		t.Fatalf("the leader's settings are %s", settings)
	}
	votes := func() bool {
		var cluster client.Cluster
		check(t, json.Unmarshal([]byte(first.Run("cluster", "list", "--json").OK(t)), &cluster))
		member, _ := cluster.Node("replica")
		return member.Voter || member.Joining
	}
	if votes() {
		t.Fatal("the replica was given a vote")
	}
	first.Run("cluster", "remove", "n1").Fails(t, "only voter")
	first.Run("cluster", "promote", "nobody").Fails(t, `no node "nobody"`)
	replica.Run("cluster", "list", "--token", harness.Token(t, "--role", "server")).Fails(t, "forbidden")
	if administer(t, replica, "promote", "replica"); !votes() {
		t.Fatal("not promoted")
	}
	administer(t, first, "step-down")
	if administer(t, first, "demote", "replica"); votes() {
		t.Fatal("not demoted")
	}

	replica.Stop()
	replica.HTTP, replica.Raft = harness.FreeAddress(t), harness.FreeAddress(t)
	replica.Start()
	harness.Until(t, "its move is listed", func() bool { return strings.Contains(first.Run("cluster", "list").OK(t), replica.URL()) })
}

func TestStrangersAreRefusedAndHarmNobody(t *testing.T) {
	t.Parallel()
	first := harness.Serve(t)
	before := fresh(t, first, "/v1/digest?")
	refused := func(node *harness.Node, reason string) {
		t.Helper()
		node.Args = []string{"--join", first.URL()}
		harness.Finish(t, node.Command()).Fails(t, reason)
	}
	for secret, reason := range map[string]string{strings.Repeat("x", 32): "does not accept this node's secret", "": "needs the cluster's secret"} {
		node := harness.NewNode(t, "n2")
		node.Env = []string{"CADASTRE_SECRET=" + secret}
		refused(node, reason)
	}
	refused(harness.NewNode(t, "n1"), "belongs to a live member")
	foreign := harness.NewNode(t, "foreign").Start()
	foreign.Stop()
	refused(foreign, "another cluster")

	if members := first.Run("cluster", "list").OK(t); strings.Count(members, "\n") != 2 || fresh(t, first, "/v1/digest?") != before {
		t.Fatalf("the cluster has changed:\n%s", members)
	}
}

func TestLostQuorumAndRecovery(t *testing.T) {
	t.Parallel()
	nodes := harness.Cluster(t, 2)
	lost, followers := harness.Leader(t, nodes...)
	survivor := followers[0]
	load := startLoad(t, 2, nodes...)
	load.assertExact(nodes...)
	lost.Kill()

	harness.Until(t, "it is not ready", func() bool { return metric(t, survivor, "ready") == 0 })
	var asking sync.WaitGroup
	for method, path := range map[string]string{http.MethodPost: "/v1/maps/Map", http.MethodGet: "/v1/maps/Map?consistency=linearizable"} {
		asking.Go(func() {
			if status, body := send(t, method, survivor.URL()+path, `{"name":"Late"}`); status != http.StatusServiceUnavailable {
				t.Errorf("%s %s: %d %s", method, path, status, body)
			}
		})
	}
	asking.Wait()
	if status, body := send(t, http.MethodGet, survivor.URL()+"/v1/maps/Map", ""); status != http.StatusOK {
		t.Errorf("a local read: %d %s", status, body)
	}
	if table := survivor.Run("cluster", "list").OK(t); !strings.Contains(table, "cannot reach "+lost.Raft) {
		t.Errorf("the members are:\n%s", table)
	}
	survivor.Run("backup", "--local", filepath.Join(t.TempDir(), "last")).OK(t)

	harness.Run(t, "cluster", "recover", "--data", survivor.Dir).Fails(t, "in use")
	survivor.Stop()
	harness.Run(t, "cluster", "recover", "--data", survivor.Dir).OK(t)
	joined := survivor.Start().Join("n3")
	harness.AwaitVoters(t, survivor, joined)
	load.assertExact(survivor, joined)
}
