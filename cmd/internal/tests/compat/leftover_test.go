package compat

import (
	"crypto/rand"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"example.com/cadastre/cmd/internal/tests/harness"
)

var heavy = flag.Bool("heavy", false, "also run the tests that take minutes, and gigabytes of memory and disk")

func TestDirectoryOfAKilledOldNodeOpensWithTheSameRoot(t *testing.T) {
	t.Parallel()
	node := oldNode(t, "n1").Start()
	node.Stop()
	state := filepath.Join(node.Dir, strings.TrimSpace(readFile(t, filepath.Join(node.Dir, "current"))))
	loseState := keepCopy(t, state)
	l := startLoad(t, node.Start())
	l.flow()
	l.pause(func() {
		want := stateOf(t, node)
		node.Kill()
		asKilled := keepCopy(t, node.Dir)
		// The state is not synced, so a power cut can take all of it: every entry is then decided again.
		for _, loss := range []func(){func() {}, loseState} {
			node.Kill()
			asKilled()
			loss()
			node.Program = thisBuild
			if got := stateOf(t, node.Start()); got != want {
				t.Errorf("this build has\n%s\nand the old one had\n%s", got, want)
			}
			l.repeatAll()
			l.checkExact()
		}
	})
	l.flow()
	l.pause(l.checkExact)
}

// The released build reads this time, and cannot write it back.
const unwritableSetting = `{"tokens_not_before":"2020-01-01T00:00:00+24:00"}`

func TestDirectoryStuckOnASettingOpens(t *testing.T) {
	t.Parallel()
	node, admin := oldNode(t, "n1").Start(), harness.AdminToken(t)
	ask(t, node, admin, "PATCH", "/v1/config", storySettings)
	tell(t, node, "0")
	before := takeStock(t, node)
	got := request{admin, "", "PATCH", "/v1/config", unwritableSetting}.send(t.Context(), node)
	if got.isOK() {
		t.Fatalf("the old build acknowledged the setting: %v", got)
	}
	checkStuck(t, node)

	node.Program = thisBuild
	before.checkKept(t, node.Start())
}

func TestDirectoryStuckOnTransfersOpens(t *testing.T) {
	if !*heavy {
		t.Skip("it writes 1.5 GB; run it with -heavy")
	}
	const spot = "Map_1,1_1,1_1,1"
	node, admin := oldNode(t, "n1"), harness.AdminToken(t)
	node.Program = withMemoryLimit(t, node.Program)
	var noise strings.Builder
	for noise.Len() < 64000 {
		noise.WriteString(rand.Text())
	}
	ask(t, node.Start(), admin, "POST", "/v1/maps/"+spot, fmt.Sprintf(`{"name":"A","owner":"ada","data":{"b":%q},"private":{"b":%[1]q}}`, &noise))
	before := takeStock(t, node)

	// The first two keep the queue's lanes busy, so that the rest share one entry.
	pair := fmt.Sprintf(`{"op":"transfer","key":%q,"owner":"bo"},{"op":"transfer","key":%[1]q,"owner":"ada"},`, spot)
	exchanges := make([]exchange, 14)
	var sending sync.WaitGroup
	for i := range exchanges {
		pairs := 500
		if i < 2 {
			pairs = 50
		} else if i == 2 {
			harness.Until(t, "the first transfers are proposed", func() bool { return metric(t, node, "wal_last_index") >= before.lastIndex+2 })
		}
		e := &exchanges[i]
		e.request = request{admin, rand.Text(), "POST", "/v1/commands", `{"commands":[` + strings.TrimSuffix(strings.Repeat(pair, pairs), ",") + `]}`}
		sending.Go(func() { e.answer = e.send(t.Context(), node) })
	}
	sending.Wait()
	checkStuck(t, node)

	node.Program = withMemoryLimit(t, harness.Binary(t))
	node.Start()
	for _, e := range exchanges {
		if !e.isOK() {
			continue
		}
		if got := e.send(t.Context(), node); got != e.answer {
			t.Errorf("acknowledged transfers gave %v, and their repeat %v", e.answer, got)
		}
	}
	before.checkKept(t, node)
}

// withMemoryLimit returns a program that runs another within 2 GiB.
func withMemoryLimit(t *testing.T, program string) string {
	path := filepath.Join(t.TempDir(), "cadastre")
	must(t, os.WriteFile(path, fmt.Appendf(nil, "#!/bin/sh\nulimit -d %d\nexec '%s' \"$@\"\n", 2<<20, program), 0o700))
	return path
}

// checkStuck holds that the node has failed, and fails again at the next start.
func checkStuck(t *testing.T, node *harness.Node) {
	t.Helper()
	first := node.Wait()
	if node.Launch(); first == 0 || node.Wait() == 0 {
		t.Fatal("the old build is not stuck")
	}
}

// A stock is what a node had acknowledged at one moment.
type stock struct {
	history   string // the path of an export
	settings  string
	lastIndex float64
}

func takeStock(t *testing.T, node *harness.Node) stock {
	s := stock{filepath.Join(t.TempDir(), historyFile), read(t, node, "/v1/config"), metric(t, node, "wal_last_index")}
	node.Run("audit", "export", s.history).OK(t)
	return s
}

// checkKept holds that the node's history extends the stock's, that its settings
// are as they were, and that the node takes writes, restarts and replays.
func (s stock) checkKept(t *testing.T, node *harness.Node) {
	t.Helper()
	if got := read(t, node, "/v1/config"); !includes(decode[any](t, got), decode[any](t, s.settings)) {
		t.Errorf("the settings are %s\nand were %s", got, s.settings)
	}
	ask(t, node, harness.AdminToken(t), "POST", "/v1/maps/Map", `{"name":"Afterwards"}`)
	want := decode[digest](t, read(t, node, "/v1/digest"))
	node.Kill()
	longer := filepath.Join(t.TempDir(), historyFile)
	read(t, node.Start(), "/v1/stats")
	node.Run("audit", "export", longer).OK(t)
	harness.Run(t, "audit", "verify", longer, "--checkpoint", s.history).OK(t)
	if got := decode[digest](t, harness.Run(t, "audit", "replay", longer).OK(t)); got != want {
		t.Errorf("the history replays to %v, and the node had %v", got, want)
	}
}
