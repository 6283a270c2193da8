//go:build unix

package browsertest

import (
	"syscall"
	"testing"
)

// A button that came before the figures above it would move from under the pointer.
func TestTheOfferToFoundWaitsForTheMap(t *testing.T) {
	t.Parallel()
	visitor, w := newBrowser(t), newWorld(t, `{}`)
	page := visitor.open(w.page(spot))
	page.sees("#city #found", "")

	w.node.Signal(syscall.SIGSTOP)
	page.click(".breadcrumb a", "World")
	page.until(`%s && !%s`, find(".place h1", "World"), find("#found", ""))
	w.node.Signal(syscall.SIGCONT)
	page.sees("#city-count", "0")
	page.found("Oakford")
	page.sees("#city", "Oakford")
}
