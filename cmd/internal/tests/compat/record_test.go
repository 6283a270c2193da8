package compat

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/cadastre/cmd/internal/tests/harness"
)

var record = flag.Int("record", 0, "write the fixture of this `number` with the present build")

// The files of a fixture. All are of one moment of one world, but for the last.
const (
	dataFile     = "data.zip"
	backupFile   = "world.backup"
	historyFile  = "history.jsonl"
	expectedFile = "expected.json"
	archivedFile = "archived.zip" // a data directory and its archive, some events later
)

// expected is what the build that wrote a fixture said of it.
type expected struct {
	Formats    map[string]any             `json:"formats"`
	Token      string                     `json:"token"` // an admin's, under harness.Secret
	Timer      string                     `json:"timer"` // pending
	Key        string                     `json:"key"`
	Checkpoint string                     `json:"checkpoint"`
	Digest     digest                     `json:"digest"`
	Views      map[string]json.RawMessage `json:"views"`
}

type digest struct {
	Seq    int    `json:"seq"`
	Digest string `json:"digest"`
}

func formats(t *testing.T) map[string]any {
	versions := decode[map[string]any](t, harness.Run(t, "version", "--json").OK(t))
	for name := range versions {
		if !strings.HasSuffix(name, "_format") {
			delete(versions, name)
		}
	}
	return versions
}

// TestRecord writes a fixture and tries it. Without -record the fixture is thrown away.
//
// The story is told before a restore, which puts it in the tables, and again
// before a kill, which leaves it in the write-ahead log to be applied anew.
func TestRecord(t *testing.T) {
	dir, scratch := t.TempDir(), t.TempDir()
	settings, earlier := filepath.Join(scratch, "settings.json"), filepath.Join(scratch, backupFile)
	must(t, os.WriteFile(settings, []byte(storySettings), 0o600))
	first := serveAfterARotation(t, "--config", settings)
	tell(t, first, "0")
	tellOfPlayers(t, first, "0")
	tellSequel(t, first, "0")
	first.Run("backup", earlier).OK(t)
	first.Kill()

	node := harness.NewNode(t, "n1")
	harness.Run(t, "restore", earlier, "--data", node.Dir).OK(t)
	play(t, node.Start(), `admin PATCH /v1/config {"paused":false}`, "1")
	want := expected{Formats: formats(t), Timer: tell(t, node, "1"), Views: map[string]json.RawMessage{}}
	tellOfPlayers(t, node, "1")
	tellSequel(t, node, "1")
	want.Token = harness.Token(t, "--role", "admin", "--ttl", "876000h")
	get := func(path string) string { return ask(t, node, want.Token, "GET", path, "") }
	want.Key, want.Checkpoint, want.Digest = get("/v1/checkpoint/key"), get("/v1/checkpoint"), decode[digest](t, get("/v1/digest"))
	const views = storyViews + playersViews
	for path := range strings.FieldsSeq(strings.ReplaceAll(views, "#", "0") + " " + strings.ReplaceAll(views, "#", "1")) {
		want.Views[path] = json.RawMessage(get(path))
	}
	node.Run("backup", filepath.Join(dir, backupFile)).OK(t)
	node.Run("audit", "export", filepath.Join(dir, historyFile)).OK(t)
	node.Kill()

	pack(t, node.Dir, filepath.Join(dir, dataFile))
	want.recordArchive(t, dir)
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	must(t, encoder.Encode(want))
	must(t, os.WriteFile(filepath.Join(dir, expectedFile), text.Bytes(), 0o644))

	if missing := kindsMissing(t, dir); len(missing) > 0 {
		t.Errorf("story_test.go causes no %v", missing)
	}
	if tryFixture(t, dir); *record > 0 && !t.Failed() {
		kept := fmt.Sprintf("testdata/fixtures/%03d", *record)
		must(t, errors.Join(os.RemoveAll(kept), os.CopyFS(kept, os.DirFS(dir))))
	}
}

func pack(t *testing.T, dir, file string) {
	var packed bytes.Buffer
	writer := zip.NewWriter(&packed)
	must(t, errors.Join(writer.AddFS(os.DirFS(dir)), writer.Close()))
	must(t, os.WriteFile(file, packed.Bytes(), 0o644))
}

// serveAfterARotation starts a world that was founded under another secret than harness.Secret.
func serveAfterARotation(t *testing.T, args ...string) *harness.Node {
	const former = "the secret under which the fixture's world began"
	node := harness.NewNode(t, "n1", args...)
	node.Env = []string{"CADASTRE_SECRET=" + former}
	node.Start().Stop()
	node.Env = []string{"CADASTRE_OLD_SECRET=" + former}
	node.Start()
	harness.Until(t, "the secret is rotated", func() bool { return node.Run("cluster", "rotate").Exit == 0 })
	return node
}
