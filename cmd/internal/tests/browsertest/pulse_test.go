//go:build unix

package browsertest

import (
	"syscall"
	"testing"

	"example.com/cadastre/cmd/internal/tests/harness"
)

// In both cases the socket stays open, and its stream is only silent.
func TestAPageIsNotLiveOnANodeThatHangsOrHasNoQuorum(t *testing.T) {
	t.Parallel()
	visitor, nodes := newBrowser(t), harness.Cluster(t, 2)
	page := visitor.open(nodes[0].URL())
	page.sees("#connection", "Live")
	for _, node := range nodes {
		node.Signal(syscall.SIGSTOP)
		page.sees("#connection", "Reconnecting")
		page.sees("#outage", "may be out of date")
		node.Signal(syscall.SIGCONT)
		page.sees("#connection", "Live")
	}
}

func TestAPageThatOpensWithoutAQuorumIsNeverLive(t *testing.T) {
	t.Parallel()
	visitor, nodes := newBrowser(t), harness.Cluster(t, 2)
	page := visitor.open(nodes[0].URL())
	page.sees("#connection", "Live")
	nodes[1].Signal(syscall.SIGSTOP)
	defer nodes[1].Signal(syscall.SIGCONT)
	page.sees("#connection", "Reconnecting")
	page.until(`(() => {
		const label = document.querySelector("#connection");
		window.labels = [];
		new MutationObserver(() => labels.push(label.textContent)).observe(label, {childList: true, characterData: true, subtree: true});
		location.hash = "#/stats";
		return true;
	})()`)
	page.until(`labels.includes("Connecting") && labels.at(-1) === "Reconnecting"`)
	page.until(`!labels.includes("Live")`)
}
