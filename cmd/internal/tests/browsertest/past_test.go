package browsertest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

// placeMany founds ownerless cities in a map, and returns the last event.
func (w *world) placeMany(key string, count int) (seq uint64) {
	w.t.Helper()
	commands := slices.Repeat([]client.Command{client.PlaceCommand(key, client.Placement{Name: "Hamlet"})}, count)
	results, err := w.admin.Atomically(w.t.Context(), commands)
	if err != nil {
		w.t.Fatal(err)
	}
	return results[count-1].Seq
}

func (p *tab) goTo(key string, at any) {
	p.t.Helper()
	p.until(`location.hash = %q`, fmt.Sprintf("#/map/%s?at=%v", key, at))
}

func TestThePastIsShownUnderItsOwnLabel(t *testing.T) {
	t.Parallel()
	visitor, w := newBrowser(t), newWorld(t, `{}`)
	founded := w.place(spot, "ada", "Oakford")
	w.rename(spot, "Elmford")
	page := visitor.open(w.page(spot))
	page.signIn(w.token("auditor"))
	page.sees("#connection", "Live")

	// The timeline waits a second to hear of the newest event, and then steps from the last that it knows.
	var latest uint64
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		latest = w.placeMany("Map_0,0", 100)
		began := time.Now()
		page.click(".timeline button", "One event earlier")
		if await[uint64](page, `Number(location.hash.split("?at=")[1])`) == latest-1 || time.Since(began) < time.Second {
			break
		}
		page.followLink("#/map/" + spot)
		page.sees("#connection", "Live")
	}
	page.sees(".timeline strong", fmt.Sprintf("Event %d of %d", latest-1, latest))

	page.goTo(spot, founded)
	page.sees("#city h1", "Oakford")
	page.tapWire()
	page.holding(true, func() {
		page.focus(".timeline input")
		page.press(kb.ArrowRight)
		page.sees(".veil", fmt.Sprintf("Loading event %d", founded+1))
		page.sees(".timeline strong", fmt.Sprintf("Event %d of", founded))
		page.sees("#city h1", "Oakford")
	})
	page.sees(".timeline strong", fmt.Sprintf("Event %d of", founded+1))
	page.until(`%s && %s && !%s`, find("#city h1", "Elmford"), find(cell(spot), "Elmford"), find(".veil", ""))

	page.goTo(spot, time.Now().Add(time.Hour).Format(time.RFC3339))
	page.sees(".timeline strong", fmt.Sprintf("Event %d of %d", latest, latest))
	page.until(`location.hash.endsWith("?at=%d")`, latest)

	page.goTo(spot, "yesterday")
	page.sees(".map-notice", "“yesterday” is neither")
	page.sees("#connection", "Live")
	page.goTo(spot, "1999-01-01")
	page.sees(".toast", "does not reach that moment")
}

func TestAPastThatTheArchiveWithholdsCanBeAskedForAgain(t *testing.T) {
	t.Parallel()
	visitor, archive := newBrowser(t), filepath.Join(t.TempDir(), "archive")
	node := harness.Serve(t, "--archive", "file://"+filepath.ToSlash(archive), "--segment-events", "64", "--keep-events", "64")
	w := &world{t: t, node: node, url: node.URL(), admin: node.Client()}
	founded := w.place(spot, "ada", "Oakford")
	w.rename(spot, "Elmford")
	w.placeMany("Map_0,0", 300)
	harness.Until(t, "the first events have left the node", func() bool {
		cluster, err := w.admin.Cluster(t.Context())
		return err == nil && cluster.Nodes[0].Archive.OldestLocalSeq > 64
	})
	node.Stop() // which empties its cache
	if err := os.Rename(archive, archive+".away"); err != nil {
		t.Fatal(err)
	}
	node.Start()

	page := visitor.open(w.page(spot) + fmt.Sprintf("?at=%d", founded))
	page.signIn(w.token("auditor"))
	page.sees(".veil", fmt.Sprintf("The map at event %d could not be read", founded))
	page.sees("#history", "archive")
	page.until(`!%s && !%s`, find(".map-page", "Elmford"), find("#connection", "Live"))

	node.Stop()
	if err := os.RemoveAll(archive); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(archive+".away", archive); err != nil {
		t.Fatal(err)
	}
	node.Start()
	page.click(".veil button", "Try again")
	page.sees("#city h1", "Oakford")
	page.click("#history button", "Try again")
	page.sees("#history li", "Renamed to Elmford")
}
