package compat

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/cadastre/cmd/internal/tests/harness"
)

// fillUntil adds events that leave every total as it is, until all of the fixture's have left the node and done says so.
func (want expected) fillUntil(t *testing.T, node *harness.Node, done func() bool) {
	filler := `{"commands":[` + strings.Repeat(`{"op":"stats","player":"filler","deltas":{"score":1}},`, 9) + `{"op":"stats","player":"filler","deltas":{"score":-9}}]}`
	harness.Until(t, "the fixture's events have left the node", func() bool {
		ask(t, node, want.Token, "POST", "/v1/commands", filler)
		time.Sleep(20 * time.Millisecond)
		return metric(t, node, "oldest_local_seq") > float64(want.Digest.Seq) && done()
	})
}

// archivingNode returns a node whose data directory and archive lie in one folder.
func archivingNode(t *testing.T, folder string) (*harness.Node, *harness.Archive) {
	archive := &harness.Archive{URL: "file://" + filepath.ToSlash(filepath.Join(folder, "objects"))}
	node := harness.NewNode(t, "n1", archive.Flags("64")...)
	node.Dir = filepath.Join(folder, "data")
	return node, archive
}

// recordArchive lets the fixture's world go on with an archive, until that has segments, a tail and saved views.
func (want expected) recordArchive(t *testing.T, dir string) {
	folder := t.TempDir()
	node, _ := archivingNode(t, folder)
	unzip(t, filepath.Join(dir, dataFile), node.Dir)
	want.fillUntil(t, node.Start(), func() bool {
		views, _ := filepath.Glob(filepath.Join(folder, "objects/*/views/*/*")) // the pattern is sound
		return len(views) > 0
	})
	harness.AwaitArchived(t, node)
	node.Stop()
	pack(t, folder, filepath.Join(dir, archivedFile))
}

func (want expected) tryNewArchive(t *testing.T, dir string) {
	archive, node := harness.NewArchive(t), unpack(t, dir)
	node.Args, node.Env = archive.Flags("64"), archive.Env
	want.checkViews(t, node.Start())
	before := pastAnswers(t, node, want.Digest.Seq)
	want.fillUntil(t, node, func() bool { return true })
	node.Stop() // so that nothing is in its cache
	want.checkPast(t, node.Start(), before)
	want.checkLifeGoesOn(t, node, filepath.Join(dir, historyFile))
}

// tryItsArchive reads the archive that the fixture's build wrote: beside its node, and with nothing else.
func (want expected) tryItsArchive(t *testing.T, dir string) {
	plain := unpack(t, dir).Start()
	want.checkViews(t, plain)
	before, folder := pastAnswers(t, plain, want.Digest.Seq), t.TempDir()
	unzip(t, filepath.Join(dir, archivedFile), folder)
	node, archive := archivingNode(t, folder)
	want.checkPast(t, node.Start(), before)
	node.Stop()

	early := harness.NewNode(t, "n1")
	archive.Restore(early, "--until", fmt.Sprint(want.Digest.Seq)).OK(t)
	want.checkViews(t, early.Start())

	restored, export := harness.NewNode(t, "n1", archive.Flags("64")...), filepath.Join(t.TempDir(), historyFile)
	archive.Restore(restored).OK(t)
	want.checkPast(t, restored.Start(), before)
	restored.Run("audit", "export", export).OK(t)
	if replayed, live := harness.Run(t, "audit", "replay", export).OK(t), read(t, restored, "/v1/digest"); decode[digest](t, replayed) != decode[digest](t, live) {
		t.Errorf("the saved views lead to the digest %s, and a replay to %s", live, replayed)
	}
	want.checkLifeGoesOn(t, restored, filepath.Join(dir, historyFile))
}

func (want expected) checkPast(t *testing.T, node *harness.Node, before map[string]string) {
	t.Helper()
	for path, after := range pastAnswers(t, node, want.Digest.Seq) {
		if after != before[path] {
			t.Fatalf("for %s the archive gives\n%s\nand the node gave\n%s", path, after, before[path])
		}
	}
}

// pastAnswers returns, by path, views, events and proofs from before the given event.
func pastAnswers(t *testing.T, node *harness.Node, end int) map[string]string {
	answers := map[string]string{}
	for at := 1; at < end; at += 3 {
		for _, path := range []string{"/v1/maps/Map_0,0_0,0?at=%d", "/v1/stats?at=%d", "/v1/events?limit=1&after=%d", "/v1/proofs/inclusion?seq=1&size=%d"} {
			path = fmt.Sprintf(path, at)
			members := decode[map[string]any](t, read(t, node, path))
			if strings.HasPrefix(path, "/v1/events") {
				delete(members, "seq") // the newest event
			}
			answers[path] = fmt.Sprint(members)
		}
	}
	return answers
}
