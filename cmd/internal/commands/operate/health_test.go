package operate

import (
	"crypto/rand"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

const contested = "/v1/maps/Map_1,1_1,1_1,1"

func claim(t *testing.T, node *harness.Node, want int) {
	t.Helper()
	if status, body := send(t, http.MethodPost, node.URL()+contested, `{"name":"Oakford"}`); status != want {
		t.Fatalf("%s answers %d: %s", node.ID, status, body)
	}
}

func wipe(t *testing.T, node *harness.Node) {
	node.Kill()
	check(t, os.RemoveAll(node.Dir))
}

func statusAt(url string) int {
	response, err := http.Get(url)
	if err != nil {
		return 0
	}
	response.Body.Close()
	return response.StatusCode
}

func TestAnEmptiedFounderRejoinsAndFoundsNoSecondWorld(t *testing.T) {
	t.Parallel()
	nodes := harness.Cluster(t, 3)
	claim(t, nodes[1], http.StatusCreated)
	wipe(t, nodes[0])
	// It learns even its id from the cluster.
	nodes[0].Args = append(nodes[0].Args, "--id", "")
	claim(t, nodes[0].Start(), http.StatusConflict)
	harness.AwaitVoters(t, nodes...)
	assertAgree(t, nodes...)
}

func TestNodesWithOneCommandLineFoundOneCluster(t *testing.T) {
	t.Parallel()
	nodes := []*harness.Node{harness.NewNode(t, "n1"), harness.NewNode(t, "n2"), harness.NewNode(t, "n3")}
	for _, node := range nodes {
		node.Args = []string{"--join", nodes[0].URL(), "--join", nodes[1].URL() + "," + nodes[2].URL()}
	}
	first := nodes[0]
	awaitWaiting := func() {
		first.AwaitLog("cannot join yet")
		harness.Until(t, "it lives", func() bool { return statusAt(first.URL()+"/healthz") == http.StatusOK })
		if status, body := send(t, http.MethodGet, first.URL()+"/readyz", ""); status != http.StatusServiceUnavailable || !strings.Contains(body, `"code":"unavailable"`) {
			t.Fatalf("while it waits, it answers %d: %s", status, body)
		}
	}
	first.Launch()
	awaitWaiting()
	nodes[1].Launch()
	nodes[2].Launch()
	harness.AwaitVoters(t, nodes...)
	claim(t, first, http.StatusCreated)

	// With the others down, nobody calls it. It must wait for them all the same.
	nodes[1].Kill()
	nodes[2].Kill()
	wipe(t, first)
	first.Launch()
	harness.Until(t, "it waits again", func() bool { return strings.Count(first.Log(), "cannot join yet") > 1 })
	awaitWaiting()
	first.Stop()
	first.Launch()
	nodes[1].Launch()
	nodes[2].Launch()
	harness.AwaitVoters(t, nodes...)
	claim(t, first, http.StatusConflict)
}

// damageTable flips a bit in the largest table of a node that is stopped, among the cities, which a start does not read.
func damageTable(t *testing.T, node *harness.Node) (name string) {
	tables, _ := filepath.Glob(filepath.Join(node.Dir, "state-*", "*.sst"))
	var content []byte
	for _, table := range tables {
		if other, _ := os.ReadFile(table); len(other) > len(content) {
			name, content = table, other
		}
	}
	content[len(content)*11/16] ^= 1
	check(t, os.WriteFile(name, content, 0o600))
	return filepath.Base(name)
}

func TestDamageIsNamedByCheckListAndMetricsUntilAPeerCuresIt(t *testing.T) {
	t.Parallel()
	nodes := harness.Cluster(t, 2)
	var noise strings.Builder
	for range 1000 {
		noise.WriteString(rand.Text())
	}
	for range 4 {
		_, err := nodes[1].Client().Place(t.Context(), client.WorldKey, client.Placement{Name: "Oakford", Data: map[string]string{"noise": noise.String()}})
		check(t, err)
	}
	assertAgree(t, nodes...)
	sound, damaged := nodes[0], nodes[1]
	harness.Run(t, "check", "--data", damaged.Dir).Fails(t, "in use")
	damaged.Stop()
	sound.Kill()
	if said := harness.Run(t, "check", "--data", damaged.Dir).OK(t); !strings.Contains(said, "is sound: checked 5 events") {
		t.Fatal(said)
	}
	table := damageTable(t, damaged)
	harness.Run(t, "check", "--data", damaged.Dir).Fails(t, "is damaged", "repairs itself", strings.TrimSuffix(table, ".sst"))

	damaged.Launch()
	damaged.AwaitLog("no sound peer")
	harness.Until(t, "the listing says why", func() bool {
		listed := damaged.Run("cluster", "list").Stdout
		return strings.Contains(listed, "damaged") && strings.Contains(listed, "restore a backup")
	})
	if metric(t, damaged, `condition{condition="damaged"}`) != 1 {
		t.Error("no metric shows the damage")
	}
	sound.Launch()
	damaged.AwaitLog("repaired this node")
	harness.AwaitVoters(t, nodes...)
	assertAgree(t, nodes...)
	cluster, err := sound.Client().Cluster(t.Context())
	check(t, err)
	if metric(t, damaged, "repairs_total") != 1 || slices.ContainsFunc(cluster.Nodes, func(m client.Member) bool { return m.Condition != "" }) {
		t.Errorf("after the repair: %+v", cluster)
	}
}
