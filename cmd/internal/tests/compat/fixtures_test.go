package compat

import (
	"archive/zip"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/cadastre/cmd/internal/tests/harness"
	"example.com/cadastre/eventlog/world"
)

// fixtures returns their directories, the oldest first.
func fixtures(t *testing.T) []string {
	dirs, _ := filepath.Glob("testdata/fixtures/*") // the pattern is sound
	if len(dirs) == 0 {
		t.Fatal("there is no fixture")
	}
	return dirs
}

func TestFilesOfEarlierVersionsStillWork(t *testing.T) {
	t.Parallel()
	for _, dir := range fixtures(t) {
		t.Run(filepath.Base(dir), func(t *testing.T) { tryFixture(t, dir) })
	}
}

func TestNewestFixtureHasEveryFormatAndKindOfEvent(t *testing.T) {
	t.Parallel()
	dirs := fixtures(t)
	newest := dirs[len(dirs)-1]
	advice := fmt.Sprintf("go test ./cmd/internal/tests/compat -run TestRecord -record %d", len(dirs)+1)
	if missing := kindsMissing(t, newest); len(missing) > 0 {
		t.Errorf("%s has no %v; cause each in story_test.go, and run\n\t%s", newest, missing, advice)
	}
	if was, is := decode[expected](t, readFile(t, filepath.Join(newest, expectedFile))).Formats, formats(t); !maps.Equal(was, is) {
		t.Errorf("%s has the formats %v, and this build writes %v; run\n\t%s", newest, was, is, advice)
	}
}

// kindsMissing returns the kinds of event that a fixture's history lacks.
func kindsMissing(t *testing.T, dir string) []string {
	held := map[string]bool{}
	for line := range strings.Lines(readFile(t, filepath.Join(dir, historyFile))) {
		held[decode[struct{ Type string }](t, line).Type] = true
	}
	return slices.DeleteFunc(slices.Clone(world.EventTypes()), func(kind string) bool { return held[kind] })
}

func tryFixture(t *testing.T, dir string) {
	dir, err := filepath.Abs(dir)
	must(t, err)
	want, history := decode[expected](t, readFile(t, filepath.Join(dir, expectedFile))), filepath.Join(dir, historyFile)

	t.Run("data directory", func(t *testing.T) {
		node := unpack(t, dir).Start()
		want.checkViews(t, node)
		want.checkDigest(t, ask(t, node, want.Token, "GET", "/v1/digest", ""))
		if got := ask(t, node, want.Token, "GET", "/v1/checkpoint", ""); got != want.Checkpoint {
			t.Errorf("the checkpoint is\n%s\nand was\n%s", got, want.Checkpoint)
		}
		want.checkLifeGoesOn(t, node, history)
	})
	t.Run("rebuild", func(t *testing.T) {
		node := unpack(t, dir).Start()
		want.checkViews(t, node)
		node.Stop()
		want.checkDigest(t, harness.Run(t, "rebuild", "--data", node.Dir).OK(t))
	})
	t.Run("new archive", func(t *testing.T) { want.tryNewArchive(t, dir) })
	if _, err := os.Stat(filepath.Join(dir, archivedFile)); err == nil { // The first format had no archive.
		t.Run("its archive", func(t *testing.T) { want.tryItsArchive(t, dir) })
	}
	t.Run("backup", func(t *testing.T) {
		node := harness.NewNode(t, "n1")
		harness.Run(t, "restore", filepath.Join(dir, backupFile), "--data", node.Dir).OK(t)
		want.checkViews(t, node.Start())
		want.checkLifeGoesOn(t, node, history)
	})
	t.Run("audit export", func(t *testing.T) {
		harness.Run(t, "audit", "verify", history, "--key", want.Key).OK(t)
		want.checkDigest(t, harness.Run(t, "audit", "replay", history).OK(t))
		for shown, path := range map[string]string{"stats": "/v1/stats", "Map": "/v1/maps/Map", "Map_0,0_0,0_1,1": "/v1/maps/Map_0,0_0,0_1,1"} {
			want.checkView(t, path, harness.Run(t, "audit", "replay", history, "--show", shown).OK(t))
		}
	})
}

// unpack prepares a node on a copy of a fixture's data directory.
func unpack(t *testing.T, dir string) *harness.Node {
	node := harness.NewNode(t, "n1")
	unzip(t, filepath.Join(dir, dataFile), node.Dir)
	return node
}

func unzip(t *testing.T, file, dir string) {
	packed, err := zip.OpenReader(file)
	must(t, err)
	defer packed.Close()
	must(t, os.CopyFS(dir, packed))
}

func (want expected) checkViews(t *testing.T, node *harness.Node) {
	t.Helper()
	ask(t, node, want.Token, "GET", "/v1/stats?consistency=linearizable", "")
	for path := range want.Views {
		want.checkView(t, path, ask(t, node, want.Token, "GET", path, ""))
	}
}

func (want expected) checkView(t *testing.T, path, got string) {
	t.Helper()
	was := decode[any](t, string(want.Views[path]))
	// A restore adds an event, which moves the end of a page and the version of the stats.
	if members := was.(map[string]any); strings.HasPrefix(path, "/v1/events") {
		delete(members, "next")
	} else if path == "/v1/stats" {
		delete(members, "seq")
	}
	if !includes(decode[any](t, got), was) {
		t.Errorf("%s is %s\nand was %s", path, got, want.Views[path])
	}
}

// includes is equality, except that a later version may add members to an object.
func includes(got, was any) bool {
	switch was := was.(type) {
	case map[string]any:
		members, holds := got.(map[string]any)
		for name, member := range was {
			now, present := members[name]
			holds = holds && present && includes(now, member)
		}
		return holds
	case []any:
		items, isList := got.([]any)
		return isList && slices.EqualFunc(items, was, includes)
	}
	return got == was
}

// checkDigest compares digests of the same version. A digest starts with its version and a colon.
func (want expected) checkDigest(t *testing.T, answer string) {
	t.Helper()
	got := decode[digest](t, answer)
	version, _, _ := strings.Cut(want.Digest.Digest, ":")
	if got.Seq != want.Digest.Seq || strings.HasPrefix(got.Digest, version+":") && got != want.Digest {
		t.Errorf("the digest is %v, and was %v", got, want.Digest)
	}
}

// checkLifeGoesOn runs the stored script on the stored timer, and holds the longer history to the old one.
func (want expected) checkLifeGoesOn(t *testing.T, node *harness.Node, history string) {
	t.Helper()
	if got := ask(t, node, want.Token, "POST", "/v1/batches/march", fmt.Sprintf(`{"cancel":%q}`, want.Timer)); !decode[struct{ Result bool }](t, got).Result {
		t.Errorf("the timer is no longer pending: %s", got)
	}
	longer := filepath.Join(t.TempDir(), historyFile)
	node.Run("audit", "export", longer).OK(t)
	harness.Run(t, "audit", "verify", longer, "--key", want.Key, "--checkpoint", history).OK(t)
}
