//go:build unix

package browsertest

import (
	"syscall"
	"testing"
)

// A button that came before the figures above it would move from under the pointer.
func TestTheOfferToFoundWaitsForTheMap(t *testing.T) {
	visitor, w := newBrowser(t), newWorld(t, `{}`)
	page := visitor.open(w.page(spot))
	page.sees("#city #found", "")

	w.node.Signal(syscall.SIGSTOP)
	page.click(".breadcrumb a", "World")
	page.sees(".place h1", "World")
	offered := await[[1]bool](page, `[Boolean(%s)]`, find("#found", ""))
	w.node.Signal(syscall.SIGCONT)
	page.sees("#city-count", "0")
	if offered[0] {
		t.Error("the button is there before the map")
	}
	page.found("Oakford")
	page.sees("#city", "Oakford")
}
