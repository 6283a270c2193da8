package browsertest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

func nodeCard(node *harness.Node) string { return fmt.Sprintf(`.node[data-node=%q]`, node.ID) }

func TestTheClusterPageHelpsWithoutItsNodeAndWithoutAQuorum(t *testing.T) {
	t.Parallel()
	visitor := newBrowser(t)
	nodes := harness.Cluster(t, 3, "--archive", "file://"+t.TempDir())
	behind, own, other := nodes[2], nodes[0], nodes[1]
	page := visitor.open(own.URL() + "/#/cluster")
	page.sees("main", "The cluster is for admins")
	page.signIn(harness.AdminToken(t))
	page.sees(".verdict", "Healthy")
	page.sees(".overview", "Archive’s lag≈")
	page.sees(nodeCard(own), "serves this page")
	page.seesNo(nodeCard(other), "serves this page")

	behind.Kill()
	page.sees(".verdict", "Degraded")
	page.sees(nodeCard(behind)+" .node-state", "Does not answer")
	page.until(`!/dial|tcp|EOF/.test(document.querySelector("main").innerText)`)
	placed, err := own.Client().Place(t.Context(), "Map", client.Placement{Name: "Oakford", Owner: "ada"})
	if err != nil {
		t.Fatal(err)
	}
	page.sees(nodeCard(own), fmt.Sprint("Latest event", placed.Seq, "Behind"))

	// A node that hangs closes no connection, so only the page's own patience tells.
	own.Signal(syscall.SIGSTOP)
	page.sees(".verdict", "Unknown")
	page.seesNo("main", "Healthy")
	page.seesNo("#connection", "Live")
	page.sees(fmt.Sprintf(`a[href=%q]`, other.URL()+"/#/cluster"), "Open this page on n2")

	// The tab has seen an event that the one node which comes back at its address will never get.
	own.Kill()
	other.Kill()
	behind.HTTP = own.HTTP
	behind.Launch()
	page.sees(".verdict", "No quorum")
	page.until(`(location.hash = "#/nowhere", true)`)
	page.sees("main", "No such page")
	page.click(".masthead a", "Cluster")
	page.sees(".verdict", "No quorum")
	page.sees(".advice", "Start n1 and n2 again")
	page.sees(".advice", "which is n3")
	page.sees(nodeCard(behind), "serves this page")
	page.sees(nodeCard(behind), "reaches no leader")
}

func TestTheClusterPageGoesOnBehindNginxWhileItsNodeDies(t *testing.T) {
	t.Parallel()
	visitor := newBrowser(t)
	nodes := harness.Cluster(t, 3, "--trusted-proxies", "127.0.0.1")
	url, _ := harness.Nginx(t, nodes[0].HTTP, nodes[1].HTTP, nodes[2].HTTP)
	page := visitor.open(url + "/#/cluster")
	page.signIn(harness.AdminToken(t))
	page.sees(".verdict", "Healthy")

	id := await[string](page, `%s.dataset.node`, find(".node", "serves this page"))
	served := nodes[slices.IndexFunc(nodes, func(node *harness.Node) bool { return node.ID == id })]
	served.Kill()
	page.sees(nodeCard(served), "Does not answer")
	page.sees(".verdict", "Degraded")
	page.sees(".overview", "2 of 3")
	page.sees(".node:not([data-tone=bad])", "serves this page")
	page.sees("#connection", "Live")

	// This file is how a node remembers that it differs from its peers.
	if err := os.WriteFile(filepath.Join(served.Dir, "diverged"), []byte("the test says so\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	served.Launch()
	page.sees(nodeCard(served), "Repairs since it started1")
	page.sees(".verdict", "Healthy")

	// Now nginx itself answers, with 502.
	for _, node := range nodes {
		node.Kill()
	}
	page.sees(".verdict", "Unknown")
	page.seesNo("main", "Healthy")
	page.seesNo("#connection", "Live")
}
