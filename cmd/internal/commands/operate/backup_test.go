package operate

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/cadastre/cmd/internal/tests/harness"
)

func TestBackupUnderLoadRestoresToACluster(t *testing.T) {
	t.Parallel()
	nodes := harness.Cluster(t, 2)
	const players = 4
	load, file := startLoad(t, players, nodes...), filepath.Join(t.TempDir(), "world.backup")
	acknowledged := load.points.Load()
	nodes[1].Run("backup", file).OK(t)
	load.flow()
	load.stop()
	content, err := os.ReadFile(file)
	if check(t, err); bytes.Contains(content, []byte(harness.Secret)) {
		t.Fatal("the backup holds the secret")
	}

	restored := harness.NewNode(t, "restored")
	outcome := harness.Run(t, "restore", file, "--data", restored.Dir)
	if outcome.OK(t); !strings.Contains(outcome.Stderr, "bans and erasures") {
		t.Errorf("no warning in %q", outcome.Stderr)
	}
	// Each player founds a city and then scores, so one moment has the two nearly level.
	cities, points := count(t, restored.Start())
	if points < acknowledged || points >= load.points.Load() || cities < points || cities > points+players {
		t.Fatalf("restored %d cities and %d points; %d points came before the backup", cities, points, acknowledged)
	}
	joined := restored.Join("n2")
	harness.AwaitVoters(t, restored, joined)
	assertAgree(t, restored, joined)

	nodes[0].Stop()
	harness.Run(t, "restore", file, "--data", nodes[0].Dir).Fails(t, "already holds data")
	flipped := bytes.Clone(content)
	flipped[len(flipped)-60] ^= 1
	for cause, bad := range map[string][]byte{"cut short": content[:len(content)/2], "damaged": flipped, "not a backup": nil} {
		dir := filepath.Join(t.TempDir(), "data")
		check(t, os.WriteFile(file, bad, 0o600))
		harness.Run(t, "restore", file, "--data", dir).Fails(t, cause)
		if _, err := os.Stat(dir); err == nil {
			t.Errorf("a backup that is %s left a directory", cause)
		}
	}
}

func TestFailedBackupKeepsTheFormerOne(t *testing.T) {
	t.Parallel()
	node, dir := harness.Serve(t), t.TempDir()
	file := filepath.Join(dir, "world.backup")
	former := node.Run("backup", "-").OK(t)
	check(t, os.WriteFile(file, []byte(former), 0o600))
	node.Run("backup", file, "--token", harness.Token(t, "--player", "ada")).Fails(t, "forbidden")
	node.Run("backup", dir).Fails(t, "not a regular file")
	kept, _ := os.ReadFile(file)
	if entries, _ := os.ReadDir(dir); len(entries) != 1 || string(kept) != former {
		t.Fatalf("the directory holds %v", entries)
	}
	harness.Run(t, "restore", file, "--data", filepath.Join(dir, "data")).OK(t)
}
