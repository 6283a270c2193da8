package operate

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

func serveNotes(t *testing.T) *harness.Node {
	node := harness.Serve(t)
	_, err := node.Client().PatchSettings(t.Context(), json.RawMessage(`{"collections":{"notes":{}}}`))
	check(t, err)
	return node
}

// nginx decodes and tidies a path to choose a location, and must pass on the one that it got.
func TestEveryKeyOfARecordPassesThroughNginx(t *testing.T) {
	t.Parallel()
	node := serveNotes(t)
	proxy, _ := harness.Nginx(t, node.HTTP, node.HTTP, node.HTTP)
	for _, key := range []string{"a/b", "a%2Fb", "a%252Fb", "/", "a//b/", "a/../b", "../../b", "./a", "50%", "a?b#c", " a+b ", "a/stream", "城/🏰"} {
		target := proxy + "/v1/records/notes/" + url.PathEscape(key)
		for _, step := range [][2]string{{http.MethodPut, `{"data":{}}`}, {http.MethodPatch, `{"data":{"a":1}}`}, {http.MethodGet}, {http.MethodDelete}} {
			status, body := send(t, step[0], target, step[1])
			if status != http.StatusOK || step[0] == http.MethodGet && !strings.Contains(body, `"key":"`+key+`"`) {
				t.Errorf("%s %s gave %d %s", step[0], target, status, body)
			}
		}
	}
}

func TestRecordsThroughErasureExportRebuildAndRestore(t *testing.T) {
	t.Parallel()
	ctx, node, dir := t.Context(), serveNotes(t), t.TempDir()
	write := func(commands ...client.Command) (first uint64) {
		results, err := node.Client().Atomically(ctx, commands)
		check(t, err)
		return results[0].Seq
	}
	put := func(key, owner, text string) client.Command {
		return client.PutRecordCommand("notes", key, client.Put{Data: map[string]string{"text": text}, Owner: &owner})
	}
	// Each owner makes enough edits for two frames. All that ada's records hold says "ada's".
	const edits = 150
	putAt := map[string]uint64{}
	for _, owner := range []string{"ada", "bo"} {
		commands := []client.Command{put("a/diary", owner, owner+"'s")}
		for n := range edits {
			commands = append(commands, client.PatchRecordCommand("notes", "a/diary", map[string]int{"n": n + 1}))
		}
		putAt[owner] = write(commands...)
	}
	var many []client.Command // more than one step of an erasure takes
	for n := range client.MaxCommands {
		many = append(many, put(fmt.Sprint("many/", n), "ada", "ada's"))
	}
	write(many...)
	diaryAt := func(node *harness.Node, owner string, edit uint64) string {
		record, err := node.Client().Record(ctx, "notes", "a/diary", client.At(putAt[owner]+edit))
		check(t, err)
		return fmt.Sprint(record.Owner, " ", record.Erased, " ", string(record.Data))
	}
	if got := diaryAt(node, "ada", 70); got != `ada false {"n":70,"text":"ada's"}` {
		t.Fatalf("before the erasure the diary was %s", got)
	}
	_, err := node.Client().Erase(ctx, "ada")
	check(t, err)

	examine := func(node *harness.Node) {
		t.Helper()
		for _, edit := range []uint64{1, 63, 64, 65, 128, edits} {
			if got := diaryAt(node, "ada", edit) + ", " + diaryAt(node, "bo", edit); got != fmt.Sprintf(`ada true null, bo false {"n":%d,"text":"bo's"}`, edit) {
				t.Errorf("after %d edits the diary was %s", edit, got)
			}
		}
		if left := fresh(t, node, "/v1/records/notes?"); strings.Count(left, `"key"`) != 1 || !strings.Contains(left, "bo's") {
			t.Errorf("the records that are left are %.500s", left)
		}
		for filter, want := range map[client.EventFilter]int{
			{Type: "erasure_began"}:                                 1,
			{Collection: "notes", Type: "record_deleted"}:           len(many),
			{Collection: "notes", Record: "a/diary"}:                2 * (1 + edits),
			{Collection: "notes", Record: "a/diary", Player: "ada"}: 1 + edits + 1,
		} {
			found := 0
			for _, err := range node.Client().Events(ctx, filter) {
				check(t, err)
				found++
			}
			if found != want {
				t.Errorf("%+v picks %d events, want %d", filter, found, want)
			}
		}
	}
	examine(node)

	export, backup := filepath.Join(dir, "history.jsonl"), filepath.Join(dir, "world.backup")
	node.Run("audit", "export", export).OK(t)
	node.Run("backup", backup).OK(t)
	for _, file := range []string{export, backup} {
		content, err := os.ReadFile(file)
		if check(t, err); strings.Contains(string(content), "ada's") || !strings.Contains(string(content), "bo's") {
			t.Errorf("%s holds ada's text, or lacks bo's", file)
		}
	}
	harness.Run(t, "audit", "verify", export).OK(t)
	digest, before := fresh(t, node, "/v1/digest?"), fmt.Sprint(putAt["bo"]-1)
	if replayed := harness.Run(t, "audit", "replay", export).OK(t); replayed != digest+"\n" {
		t.Errorf("the replay has the digest %s, and the node %s", replayed, digest)
	}
	_, served := send(t, http.MethodGet, node.URL()+"/v1/records/notes/a/diary?at="+before, "")
	if shown := harness.Run(t, "audit", "replay", export, "--until", before, "--show", "records/notes/a/diary").OK(t); shown != served+"\n" {
		t.Errorf("the replay shows %s, and the node %s", shown, served)
	}
	harness.Run(t, "audit", "replay", export, "--show", "records/notes/many/0").Fails(t, "no record")

	node.Stop()
	harness.Run(t, "rebuild", "--data", node.Dir).OK(t)
	if rebuilt := fresh(t, node.Start(), "/v1/digest?"); rebuilt != digest {
		t.Errorf("the rebuilt digest is %s, and was %s", rebuilt, digest)
	}
	examine(node)
	restored := harness.NewNode(t, "restored")
	harness.Run(t, "restore", backup, "--data", restored.Dir).OK(t)
	examine(restored.Start())
}
