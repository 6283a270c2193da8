package browsertest

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// A world is a real node, and the other people who play on it.
type world struct {
	t     *testing.T
	node  *harness.Node
	url   string
	admin *client.Client
}

// newWorld starts a node whose default settings are patched.
func newWorld(t *testing.T, settings string) *world {
	t.Helper()
	path := filepath.Join(t.TempDir(), "settings.json")
	if err := os.WriteFile(path, []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	node := harness.Serve(t, "--config", path)
	return &world{t: t, node: node, url: node.URL(), admin: node.Client()}
}

// avoidTheMonthsEnd waits for the next month if that is near, since its leaderboards start empty.
func avoidTheMonthsEnd() {
	year, month, _ := time.Now().UTC().Date()
	if left := time.Until(time.Date(year, month+1, 1, 0, 0, 0, 0, time.UTC)); left < patience {
		time.Sleep(left)
	}
}

func (w *world) page(key string) string { return w.url + "/#/map/" + key }

func (w *world) token(role string) string {
	w.t.Helper()
	return harness.Token(w.t, "--role", role)
}

func (w *world) place(key, owner, name string) (seq uint64) {
	w.t.Helper()
	return w.written(w.admin.Place(w.t.Context(), key, client.Placement{Name: name, Owner: owner}))
}

func (w *world) rename(key, name string) {
	w.t.Helper()
	w.written(w.admin.Edit(w.t.Context(), key, client.Patch{Name: name}))
}

func (w *world) transfer(key, owner string) {
	w.t.Helper()
	w.written(w.admin.Transfer(w.t.Context(), key, owner))
}

func (w *world) report(player, stat string, delta int64) {
	w.t.Helper()
	w.written(w.admin.Report(w.t.Context(), client.Report{Player: player, Deltas: map[string]int64{stat: delta}}))
}

func (w *world) written(ack client.Ack, err error) (seq uint64) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
	return ack.Seq
}
