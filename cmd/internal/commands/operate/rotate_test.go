package operate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/cadastre/api"
	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode"
)

// These tests end on the harness's own secret, so that its helpers work from then on.
const (
	firstSecret  = "the first secret, which somebody has stolen"
	secondSecret = "the second secret, which does not last either"
	lastSecret   = harness.Secret
)

// holding has the node's next start get a secret, and perhaps an old one.
func holding(node *harness.Node, secret, old string) *harness.Node {
	node.Env = []string{"CADASTRE_SECRET=" + secret, "CADASTRE_OLD_SECRET=" + old}
	return node
}

func restart(node *harness.Node, secret, old string) {
	node.Stop()
	holding(node, secret, old).Start()
}

func refusesToStart(t *testing.T, node *harness.Node, secret, old string, phrases ...string) {
	t.Helper()
	harness.Finish(t, holding(node, secret, old).Command()).Fails(t, phrases...)
}

func tokenOf(t *testing.T, secret string) string {
	parsed, err := raftnode.ParseSecret(secret)
	check(t, err)
	token, err := api.MintToken(parsed, world.Actor{Role: world.RoleAdmin, Name: "cli"}, time.Hour)
	check(t, err)
	return token
}

func adminOf(t *testing.T, node *harness.Node, secret string) *client.Client {
	return node.Client().WithToken(tokenOf(t, secret))
}

func saved(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func rotate(t *testing.T, node *harness.Node, secret string) harness.Outcome {
	return node.Run("cluster", "rotate", "--secret-file", saved(t, secret))
}

func says(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Fatalf("%q is not in:\n%s", phrase, text)
		}
	}
}

// clusterUnder starts voters with the first secret, in a world that takes Candy Box's reports.
func clusterUnder(t *testing.T, size int, args ...string) (nodes []*harness.Node) {
	settings := saved(t, `{"candybox":true,"stats":{"candies":{"leaderboard":true}}}`)
	nodes = append(nodes, holding(harness.NewNode(t, "n1", append([]string{"--config", settings}, args...)...), firstSecret, "").Start())
	for len(nodes) < size {
		joiner := harness.NewNode(t, fmt.Sprint("n", len(nodes)+1), append([]string{"--join", nodes[0].URL()}, args...)...)
		nodes = append(nodes, holding(joiner, firstSecret, "").Start())
		joiner.Args = args
	}
	harness.Until(t, "all vote", func() bool {
		cluster, err := adminOf(t, nodes[0], firstSecret).Cluster(t.Context())
		return err == nil && !slices.ContainsFunc(cluster.Nodes, func(m client.Member) bool { return !m.Voter })
	})
	return nodes
}

// whoPlays returns what must outlast a secret: the ids of a guest and of all Candy Box players, and the answer to a keyed write.
func whoPlays(t *testing.T, node *harness.Node, secret string) string {
	t.Helper()
	admin := adminOf(t, node, secret)
	guest, err := admin.Guest(t.Context(), "a device of twenty-two characters")
	check(t, err)
	_, err = admin.WithToken(guest.Token).Stats(t.Context())
	check(t, err)
	ack, err := admin.Report(t.Context(), client.Report{Player: "ada", Deltas: map[string]int64{"candies": 1}}, client.IdempotencyKey("once"))
	check(t, err)
	harness.Until(t, "Candy Box reports", func() bool {
		status, _ := sendWith(t, tokenOf(t, secret), http.MethodPost, node.URL()+"/update", "code=lollipop&candies=1")
		return status == http.StatusOK
	})
	ranks, err := admin.Leaderboard(t.Context(), "candies", 10, client.Linearizable())
	check(t, err)
	who := fmt.Sprint(guest.Player, " ", ack.Seq)
	for _, rank := range ranks {
		if strings.HasPrefix(rank.Player, world.CandyBoxPrefix) {
			who += " " + rank.Player
		}
	}
	says(t, who, world.CandyBoxPrefix)
	return who
}

func assertSamePlayers(t *testing.T, want, secret string, nodes ...*harness.Node) {
	t.Helper()
	for _, node := range nodes {
		if got := whoPlays(t, node, secret); got != want {
			t.Fatalf("%s has %s; before it was %s", node.ID, got, want)
		}
	}
}

func TestThreeNodesRotateTwiceUnderLoad(t *testing.T) {
	t.Parallel()
	nodes := clusterUnder(t, 3)
	players := whoPlays(t, nodes[0], firstSecret)
	load := startLoadWith(t, tokenOf(t, firstSecret), 4, nodes...)
	auditor := adminOf(t, nodes[1], firstSecret)
	checkpoint, err := auditor.Checkpoint(t.Context())
	check(t, err)
	firstKey, err := auditor.CheckpointKey(t.Context())
	check(t, err)
	keys := []string{"--key", firstKey}
	rotate(t, nodes[0], firstSecret).Fails(t, "no node has a new secret")

	for _, step := range [][2]string{{firstSecret, secondSecret}, {secondSecret, lastSecret}} {
		old, next := step[0], step[1]
		for i, node := range nodes {
			if i == 2 {
				rotate(t, nodes[0], next).Fails(t, "the node n3 has no new secret")
				rotate(t, node, next).Fails(t, "once the node at --url has been restarted")
			}
			restart(node, next, old)
			load.flow()
		}
		assertSamePlayers(t, players, old, nodes[2])
		load.useToken(tokenOf(t, next))
		var streams []io.Reader
		for _, node := range nodes {
			streams = append(streams, openStream(t, node, tokenOf(t, old)))
		}

		said := strings.Split(strings.TrimSpace(rotate(t, nodes[1], old).OK(t)), "\n")
		keys = append(keys, "--key", said[len(said)-1])
		says(t, rotate(t, nodes[2], next).OK(t), "Nothing changed")
		for i, node := range nodes {
			_, err := io.Copy(io.Discard, streams[i])
			check(t, err)
			if _, err := adminOf(t, node, old).Stats(t.Context()); !errors.Is(err, client.ErrUnauthenticated) {
				t.Errorf("%s answers an old token with %v", node.ID, err)
			}
		}
		load.flow()
		assertSamePlayers(t, players, next, nodes...)
	}
	restart(nodes[0], lastSecret, "")
	assertSamePlayers(t, players, lastSecret, nodes[0])
	load.assertExact(nodes...)

	export := filepath.Join(t.TempDir(), "history.jsonl")
	nodes[0].Run("audit", "export", export).OK(t)
	verify := []string{"audit", "verify", export, "--checkpoint", saved(t, checkpoint)}
	says(t, harness.Run(t, append(verify, keys...)...).OK(t), "They extend the saved checkpoint", "the old key endorses the new")
	harness.Run(t, append(verify, keys[:2]...)...).Fails(t, "give --key for each key")
	replay := harness.Command(t, "audit", "replay", export)
	replay.Env = append(replay.Env, noSecret...)
	says(t, harness.Finish(t, replay).OK(t), strings.TrimSpace(fresh(t, nodes[2], "/v1/digest?")))
	for _, node := range nodes {
		if log := node.Log(); strings.Contains(log, firstSecret) || strings.Contains(log, lastSecret) {
			t.Errorf("%s has logged a secret", node.ID)
		}
	}
}

// openStream watches a map where nothing happens. Reading it fails unless it ends.
func openStream(t *testing.T, node *harness.Node, token string) io.Reader {
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	t.Cleanup(cancel)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, node.URL()+"/v1/maps/Map_0,0_0,0/stream", nil)
	check(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	t.Cleanup(func() { response.Body.Close() })
	if response.StatusCode != http.StatusOK {
		t.Fatalf("%s answers %d to a stream", node.ID, response.StatusCode)
	}
	return response.Body
}

func TestNodesThatMissARotation(t *testing.T) {
	t.Parallel()
	nodes := clusterUnder(t, 3, shortLog...)
	first, second, third := nodes[0], nodes[1], nodes[2]
	players := whoPlays(t, third, firstSecret)
	restart(first, lastSecret, firstSecret)
	restart(second, lastSecret, firstSecret)

	restart(third, secondSecret, firstSecret)
	rotate(t, first, lastSecret).Fails(t, "n3 and n1 have different new secrets")
	says(t, first.Run("cluster", "list").OK(t), "n3 has a new secret")
	third.Stop()
	holding(third, lastSecret, "").Launch()
	third.AwaitLog("sign with different secrets")
	harness.Until(t, "n3 declines to guess who a code is", func() bool {
		_, refusal := send(t, http.MethodPost, third.URL()+"/update", "code=lollipop&candies=1")
		return strings.Contains(refusal, "has yet to learn")
	})
	rotate(t, first, lastSecret).Fails(t, "the node n3 does not answer", "sign with different secrets")
	third.Stop()
	administer(t, first, "remove", "n3")
	says(t, rotate(t, second, lastSecret).OK(t), "Retired the old secret")

	// With only the old secret it cannot tell that anything has happened, and is shut out.
	before := third.LogSize()
	holding(third, firstSecret, "").Launch()
	harness.Until(t, "n3 is refused", func() bool { return strings.Contains(third.LogSince(before), "it holds a different secret") })
	third.Stop()
	third.Args = append(third.Args, "--join", first.URL())
	refusesToStart(t, third, firstSecret, "", "does not accept this node's secret")
	holding(third, lastSecret, "").Start()
	assertSamePlayers(t, players, lastSecret, third)

	// A newcomer gets a snapshot, and needs only the newest secret.
	harness.Until(t, "the log is cut", func() bool {
		whoPlays(t, first, lastSecret)
		return metric(t, first, "wal_first_index") > 2 && metric(t, second, "wal_first_index") > 2
	})
	late := first.Join("late", "--non-voter")
	assertSamePlayers(t, players, lastSecret, late)

	// So does a node that cannot open its state, though it was left with both.
	harness.AwaitVoters(t, nodes...)
	second.Stop()
	check(t, os.WriteFile(filepath.Join(second.Dir, "current"), []byte("state-gone"), 0o600))
	second.Start().AwaitLog("repaired this node")
	assertSamePlayers(t, players, lastSecret, second)
	if _, err := adminOf(t, second, firstSecret).Stats(t.Context()); !errors.Is(err, client.ErrUnauthenticated) {
		t.Errorf("the repaired node answers an old token with %v", err)
	}
	assertAgree(t, first, second, third, late)
}

func TestANodeJoinsWhileARotationIsPrepared(t *testing.T) {
	t.Parallel()
	first := clusterUnder(t, 1)[0]
	players := whoPlays(t, first, firstSecret)
	second := holding(harness.NewNode(t, "n2", "--join", first.URL(), "--non-voter"), lastSecret, firstSecret).Start()
	rotate(t, second, lastSecret).Fails(t, "the node n1 has no new secret")
	restart(first, lastSecret, firstSecret)
	refusesToStart(t, harness.NewNode(t, "n3", "--join", first.URL()), secondSecret, "", "does not accept this node's secret")
	early := holding(harness.NewNode(t, "n3", "--join", first.URL(), "--non-voter"), lastSecret, "")
	early.Launch()
	early.AwaitLog("--old-secret-file")
	second.AwaitReady()
	rotate(t, second, lastSecret).OK(t)
	early.AwaitReady()
	assertSamePlayers(t, players, lastSecret, first, second, early)
}

func TestOneNodeRotatesTheSecretInItsDirectory(t *testing.T) {
	t.Parallel()
	node := harness.NewNode(t, "n1")
	holding(node, "", "").Start().Stop()
	own, old := filepath.Join(node.Dir, "secret"), filepath.Join(t.TempDir(), "old.secret")
	check(t, os.Rename(own, old))
	made, err := os.ReadFile(old)
	check(t, err)
	stolen := string(made)

	refusesToStart(t, node, "", stolen, "an old secret needs a new one")
	refusesToStart(t, node, stolen, stolen, "are the same")
	refusesToStart(t, node, stolen, lastSecret, "swap them")
	refusesToStart(t, node, lastSecret, secondSecret, "not one that this node has run with")
	refusesToStart(t, node, lastSecret, "short", "CADASTRE_OLD_SECRET: the secret has 5 characters")
	holding(node, lastSecret, "").Start().AwaitLog("has run with another secret")
	node.Stop()

	check(t, os.WriteFile(own, []byte("\uFEFF"+lastSecret+"\r\n"), 0o600))
	node.Args = []string{"--old-secret-file", old}
	holding(node, "", "").Start()
	command := harness.Command(t, "cluster", "rotate", "--url", node.URL(), "--data", node.Dir)
	command.Env = append(command.Env, noSecret...)
	says(t, harness.Finish(t, command).OK(t), "Retired the old secret, at event 2")
	node.Kill()
	node.Start().AwaitLog("the old secret is retired")
	node.Stop()

	node.Args = nil
	refusesToStart(t, node, stolen, "", "the secret was retired at event 2")
	refusesToStart(t, node, stolen, lastSecret, "retired at event 2", "swap them")
	refusesToStart(t, node, lastSecret, secondSecret, "swap them")
	refusesToStart(t, node, secondSecret, "", "lacks the secret that has been in use since event 2")
	refusesToStart(t, node, secondSecret, stolen, "lacks the secret")
	claim(t, holding(node, "", "").Start(), http.StatusCreated)
}

func TestBackupsAndOfflineCommandsOnEachSideOfARotation(t *testing.T) {
	t.Parallel()
	node := clusterUnder(t, 1)[0]
	players := whoPlays(t, node, firstSecret)
	older, newer := filepath.Join(t.TempDir(), "older"), filepath.Join(t.TempDir(), "newer")
	restart(node, lastSecret, firstSecret)
	node.Run("backup", older).OK(t)
	rotate(t, node, lastSecret).OK(t)
	node.Run("backup", newer).OK(t)
	digest := strings.TrimSpace(fresh(t, node, "/v1/digest?"))
	node.Stop()
	offline := func(dir string, args ...string) string {
		command := harness.Command(t, append(args, "--data", dir)...)
		command.Env = append(command.Env, noSecret...)
		return harness.Finish(t, command).OK(t)
	}
	says(t, offline(node.Dir, "rebuild"), digest)
	says(t, offline(node.Dir, "check"), "is sound")
	offline(node.Dir, "cluster", "recover")
	refusesToStart(t, node, firstSecret, "", "was retired")
	assertSamePlayers(t, players, lastSecret, holding(node, lastSecret, "").Start())

	before := harness.NewNode(t, "before")
	says(t, offline(before.Dir, "restore", older), "the secret that was in use at the backup")
	says(t, rotate(t, holding(before, lastSecret, firstSecret).Start(), lastSecret).OK(t), "Retired")
	assertSamePlayers(t, players, lastSecret, before)

	after := harness.NewNode(t, "after")
	says(t, offline(after.Dir, "restore", newer), "put in use, whose key for checkpoints is cadastre/")
	refusesToStart(t, after, firstSecret, "", "was retired")
	refusesToStart(t, after, secondSecret, "", "lacks the secret")
	assertSamePlayers(t, players, lastSecret, holding(after, lastSecret, "").Start())

	lost := harness.NewNode(t, "lost")
	offline(lost.Dir, "restore", newer)
	harness.Run(t, "cluster", "recover", "--data", lost.Dir, "--new-secret-file", saved(t, firstSecret)).Fails(t, "cannot be used again")
	says(t, offline(lost.Dir, "cluster", "recover", "--new-secret-file", saved(t, secondSecret)), "now needs the new secret")
	export := filepath.Join(t.TempDir(), "history.jsonl")
	holding(lost, secondSecret, "").Start().Run("audit", "export", export, "--secret-file", saved(t, secondSecret)).OK(t)
	says(t, harness.Run(t, "audit", "verify", export).OK(t), "was said to be lost")
}
