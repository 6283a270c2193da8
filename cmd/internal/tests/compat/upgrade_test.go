package compat

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/cadastre/cmd/internal/tests/harness"
)

// With these a node that is down for a moment needs a snapshot, and a busy machine causes no election.
var shortLog = []string{"--snapshot-entries", "32", "--trailing-entries", "32", "--election-timeout", "2s"}

// An upgrade is a cluster of the released build, under load.
type upgrade struct {
	*load
	old string // the released program
}

const thisBuild = ""

func TestRollingUpgradeUnderLoad(t *testing.T) {
	t.Parallel()
	n1 := oldNode(t, "n1", shortLog...).Start()
	joining := append([]string{"--join", n1.URL()}, shortLog...)
	n2, n3 := oldNode(t, "n2", joining...).Start(), oldNode(t, "n3", joining...).Start()
	harness.AwaitVoters(t, n1, n2, n3)
	n2.Args, n3.Args = shortLog, shortLog
	u, watch := upgrade{startLoad(t, n1, n2, n3), released(t)}, startWatch(t, n1, n2, n3)

	u.stage("an old leader sends a snapshot to the first new node", func() {
		u.sendSnapshot(n1, n3, thisBuild)
		u.checkFormat2Waits(n3)
	})
	u.stage("the new node leads, and sends a snapshot to an old one", func() {
		u.sendSnapshot(n3, n2, u.old)
		u.checkFormat2Waits(n3)
		for _, outcome := range u.oldBuildReadsFilesOf(n3) {
			outcome.OK(t)
		}
	})
	u.stage("the new leader is killed, and goes back to the old build", func() {
		n3.Kill()
		u.start(n3, u.old)
	})
	u.stage("two new nodes follow an old leader", func() {
		for _, node := range []*harness.Node{n3, n2} {
			node.Stop()
			u.start(node, thisBuild)
		}
		u.makeLeader(n1)
	})
	u.stage("an old node follows a new leader", func() {
		u.makeLeader(n2)
		u.checkFormat2Waits(n2, n3)
		// The old node passes these on unread. It would stop at the one, and could not follow the other.
		for _, patch := range []string{unwritableSetting, `{"paused":true}`} {
			for _, node := range u.nodes {
				if got := (request{harness.AdminToken(t), "", "PATCH", "/v1/config", patch}).send(t.Context(), node); got.status < 400 {
					t.Errorf("at %s, %s gave %v", node.ID, patch, got)
				}
			}
		}
	})
	u.stage("the last node is upgraded", func() {
		n1.Stop()
		u.checkFormat2Waits(n2, n3) // a member that is down still counts
		u.start(n1, thisBuild)
		checkFormat2(t, n1)
	})
	u.stage("the old build is refused", func() {
		n3.Stop()
		n3.Program = u.old
		harness.Finish(t, n3.Command()).Fails(t, "run a newer cadastre")
		for _, id := range []string{"n3", "n4"} {
			harness.Finish(t, oldNode(t, id, joining...).Command()).Fails(t, "upgrade it")
		}
		for _, outcome := range u.oldBuildReadsFilesOf(n1) {
			outcome.Fails(t, "has format 2")
		}
		checkFormat2(t, n2)
		u.start(n3, thisBuild)
	})
	u.stage("all are killed, and a node that had the format from a snapshot leads", func() {
		u.sendSnapshot(n2, n3, thisBuild)
		for _, node := range u.nodes {
			node.Kill()
		}
		for _, node := range u.nodes {
			node.Launch()
		}
		harness.AwaitVoters(t, u.nodes...)
		u.makeLeader(n3)
		checkFormat2(t, n3)
	})

	u.pause(func() {
		harness.Until(t, "no timer is pending", func() bool { return strings.Contains(read(t, n1, "/v1/timers?state=pending"), `"timers":[]`) })
		before := stateOf(t, n1)
		if u.repeatAll(); stateOf(t, n1) != before {
			t.Error("repeating acknowledged requests changed the world")
		}
		rounds, kinds := u.rounds.Load(), watch.checkOneHistory(n1)
		if kinds["player_erased"] != rounds || kinds["player_banned"] != rounds || kinds["timer_failed"] < 2*rounds {
			t.Errorf("%d rounds left these events: %v", rounds, kinds)
		}
		t.Logf("%d rounds, with %d keyed requests that were all repeated", rounds, len(u.acknowledged))
	})
	for _, node := range u.nodes {
		if alarm := alarms.FindString(node.Log()); alarm != "" {
			t.Errorf("%s logged: %s", node.ID, alarm)
		}
		if repairs := metric(t, node, "repairs_total"); repairs != 0 {
			t.Errorf("%s repaired itself %v times", node.ID, repairs)
		}
	}
}

var alarms = regexp.MustCompile(`(?i).*(condition=|diverge|damage|repair|panic).*`)

// stage makes a change under load, plays on, and compares the nodes.
func (u upgrade) stage(name string, change func()) {
	u.t.Helper()
	u.t.Log(name)
	change()
	u.flow()
	u.pause(u.checkExact)
}

// start returns once every node knows which build this one runs.
func (u upgrade) start(node *harness.Node, program string) {
	u.t.Helper()
	node.Program = program
	awaitRecord(u.t, node.Start(), u.nodes...)
}

func awaitRecord(t *testing.T, node *harness.Node, at ...*harness.Node) {
	t.Helper()
	for _, asked := range at {
		admin := asked.Client()
		harness.Until(t, asked.ID+" knows the build of "+node.ID, func() bool {
			cluster, _ := admin.Cluster(t.Context()) // a failure shows no member
			member, _ := cluster.Node(node.ID)
			return member.Healthy && (member.Format > 1) == (node.Program == thisBuild)
		})
	}
}

// makeLeader leaves a step-down no other choice: it takes the vote from the third node meanwhile.
func (u upgrade) makeLeader(wanted *harness.Node) {
	u.t.Helper()
	harness.Until(u.t, wanted.ID+" leads", func() bool {
		leader, followers := harness.Leader(u.t, u.nodes...)
		if leader == wanted {
			return true
		}
		third, admin := followers[1-slices.Index(followers, wanted)], leader.Client()
		if _, err := admin.DemoteNode(u.t.Context(), third.ID); err == nil {
			_, _ = admin.StepDown(u.t.Context()) // the next look tells
		}
		harness.Until(u.t, third.ID+" votes again", func() bool {
			_, err := admin.PromoteNode(u.t.Context(), third.ID)
			return err == nil
		})
		return false
	})
}

// sendSnapshot kills a follower, and starts it with a program once the leader's log has left it behind.
func (u upgrade) sendSnapshot(leader, follower *harness.Node, program string) {
	u.t.Helper()
	counts := func() (sent, installed int) {
		return strings.Count(leader.Log(), "sending a snapshot"), strings.Count(follower.Log(), "installed the snapshot")
	}
	harness.Until(u.t, fmt.Sprintf("%s installs a snapshot from %s", follower.ID, leader.ID), func() bool {
		u.makeLeader(leader)
		follower.Kill()
		sent, installed := counts()
		awaitCut(u.t, leader, u.flow)
		u.start(follower, program)
		sentNow, installedNow := counts()
		return sentNow > sent && installedNow > installed // unless there was an election
	})
}

// awaitCut writes until the node has dropped all the entries that it has now.
func awaitCut(t *testing.T, node *harness.Node, write func()) {
	t.Helper()
	last := metric(t, node, "wal_last_index")
	harness.Until(t, node.ID+" has cut its log", func() bool {
		write()
		return metric(t, node, "wal_first_index") > last+1
	})
}

func (u upgrade) oldBuildReadsFilesOf(node *harness.Node) (outcomes []harness.Outcome) {
	dir := u.t.TempDir()
	backup, history := filepath.Join(dir, backupFile), filepath.Join(dir, historyFile)
	node.Run("backup", backup).OK(u.t)
	node.Run("audit", "export", history).OK(u.t)
	for _, args := range [][]string{{"restore", backup, "--data", filepath.Join(dir, "data")}, {"audit", "verify", history}} {
		command := harness.Command(u.t, args...)
		command.Path = u.old
		outcomes = append(outcomes, harness.Finish(u.t, command))
	}
	return outcomes
}

// checkFormat2Waits holds that new nodes refuse what an old member could not apply, and say why.
func (u upgrade) checkFormat2Waits(at ...*harness.Node) {
	u.t.Helper()
	admin := harness.AdminToken(u.t)
	for _, r := range []request{
		{admin, "", "POST", "/v1/timers/t1/retry", ""},
		{admin, "", "DELETE", "/v1/timers/t1", ""},
		{admin, "", "PATCH", "/v1/config", `{"paused":true}`},
		{admin, "", "PATCH", "/v1/config", `{"max_timers_per_player":1000}`},
	} {
		for _, node := range at {
			var got answer
			harness.Until(u.t, fmt.Sprintf("%s says that %v needs an upgrade", node.ID, r), func() bool {
				got = r.send(u.t.Context(), node)
				return got.isSettled() || strings.Contains(got.body, "upgrade")
			})
			if got.status != http.StatusServiceUnavailable || !strings.Contains(got.body, `"code":"unavailable"`) {
				u.t.Errorf("at %s, %v gave %v while a member runs the old build", node.ID, r, got)
			}
		}
	}
}

// checkFormat2 holds that its commands work, and that even an entry which format 1
// could carry is decided by its rules: only those keep a timer that fails.
func checkFormat2(t *testing.T, node *harness.Node) {
	t.Helper()
	admin, name := harness.AdminToken(t), "probe"+strings.ToLower(rand.Text()[:8])
	ask(t, node, admin, "PUT", "/v1/batches/"+name, "def run(ctx, args):\n    return 1 // 0 if ctx.timer else ctx.schedule(0, '"+name+"', {})\n")
	timer := decode[struct{ Result string }](t, ask(t, node, admin, "POST", "/v1/batches/"+name, "")).Result
	harness.Until(t, "the timer that failed is kept", func() bool {
		return strings.Contains(read(t, node, "/v1/timers?state=failed&batch="+name), timer)
	})
	ask(t, node, admin, "POST", "/v1/timers/"+timer+"/retry", "")
	ask(t, node, admin, "DELETE", "/v1/timers/"+timer, "")
	ask(t, node, admin, "PATCH", "/v1/config", `{"max_timers_per_player":1000000}`)
}

// The old build opens a copy from before the upgrade, so only what the leader sends can stop it.
func TestOldBuildOnAnOlderDirectoryCannotLowerTheFormat(t *testing.T) {
	t.Parallel()
	for name, args := range map[string][]string{"entries": nil, "snapshot": shortLog} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			replica := oldNode(t, "n2")
			leader := oldNode(t, "n1", args...).Start()
			replica.Args = []string{"--join", leader.URL(), "--non-voter"}
			replica.Start().Stop()
			putBack := keepCopy(t, replica.Dir)
			leader.Stop()
			leader.Program, replica.Program, replica.Args = thisBuild, thisBuild, nil
			awaitRecord(t, leader.Start(), leader)
			awaitRecord(t, replica.Start(), leader)
			replica.Stop()
			checkFormat2(t, leader)
			if args != nil {
				awaitCut(t, leader, func() { ask(t, leader, harness.AdminToken(t), "POST", "/v1/maps/Map", `{"name":"Oakford"}`) })
			}

			putBack()
			replica.Program = released(t)
			replica.Launch()
			refusal := regexp.MustCompile(`run a newer cadastre|upgrade it`)
			harness.Until(t, "the old build says why it cannot follow", func() bool { return refusal.MatchString(replica.Log()) })
			checkFormat2(t, leader)
			leader.Kill()
			checkFormat2(t, leader.Start())

			replica.Kill()
			replica.Program = thisBuild
			if got, want := stateOf(t, replica.Start()), stateOf(t, leader); got != want {
				t.Errorf("the replica has\n%s\nand the leader\n%s", got, want)
			}
		})
	}
}
