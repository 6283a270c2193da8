//go:build unix

package browsertest

import (
	"syscall"
	"testing"

	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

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
	const noteLabels = `
		window.labels = [];
		new MutationObserver(() => labels.push(document.querySelector("#connection")?.textContent))
			.observe(document, {childList: true, characterData: true, subtree: true});`
	neverLive := func() {
		t.Helper()
		page.until(`labels.includes("Connecting") && labels.at(-1) === "Reconnecting"`)
		page.until(`!labels.includes("Live")`)
	}
	page.until(`(() => { %s location.hash = "#/stats"; return true; })()`, noteLabels)
	neverLive()

	if _, err := chromedp.Call(page.ctx, cdppage.AddScriptToEvaluateOnNewDocument, cdppage.AddScriptToEvaluateOnNewDocumentParams{Source: noteLabels}); err != nil {
		t.Fatal(err)
	}
	page.do(chromedp.Reload())
	neverLive()
}
