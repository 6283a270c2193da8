package browsertest

import (
	"testing"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

func (w *world) deploy(name, body string) {
	w.t.Helper()
	w.written(w.admin.PutBatch(w.t.Context(), name, "def run(ctx, args):\n    "+body+"\n", client.CallableByServer))
}

// schedule sets timers of a batch for a player.
func (w *world) schedule(count, seconds int, batch, player string) {
	w.t.Helper()
	w.deploy("plan", `for i in range(args["count"]): ctx.schedule(args["seconds"], args["batch"], {"march": i}, args["player"])`)
	args := map[string]any{"count": count, "seconds": seconds, "batch": batch, "player": player}
	if _, err := w.admin.CallBatch(w.t.Context(), client.BatchCall{Name: "plan", Args: args}); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) player(id string) client.Player {
	w.t.Helper()
	player, err := w.admin.Player(w.t.Context(), id)
	if err != nil {
		w.t.Fatal(err)
	}
	return player
}

// confirm presses the main button of a form, and waits until the form has closed.
func (p *tab) confirm(action string) {
	p.t.Helper()
	p.click("dialog button", action)
	p.seesNo("dialog", "")
}

func (p *tab) seesRows(list string, count int) {
	p.t.Helper()
	p.until(`document.querySelectorAll(%q).length === %d`, list+" .rows:not([aria-busy]) > li", count)
}

func TestAnAdminMendsTimersAndPausesTheWorld(t *testing.T) {
	t.Parallel()
	visitor, w := newBrowser(t), newWorld(t, `{}`)
	w.deploy("arrive", `fail("a slip")`)
	w.deploy("harvest", `return None`)
	w.schedule(1, 0, "arrive", "ada")
	w.schedule(11, 3600, "harvest", "bo")

	page := visitor.open(w.url + "/#/admin")
	page.sees("main", "This page is for admins")
	page.signIn(harness.AdminToken(t))
	page.sees("#failed-timers li", "arriveFailed: batch_failed")
	page.sees("#connection", "Live")
	page.click("#scripts summary", "Source")
	page.sees("#scripts pre", `fail("a slip")`)

	w.deploy("arrive", `ctx.add_stats({"score": 7}, "ada")`)
	page.click("#failed-timers button", "Retry")
	page.confirm("Retry it")
	page.sees("#failed-timers", "No timer has failed")
	harness.Until(t, "the timer has run", func() bool { return w.player("ada").Stats["score"] == "7" })

	// Cancelling the only timer of the last page leads back to the page before.
	page.seesNo("#pending-timers li", "arrive")
	page.seesRows("#pending-timers", 10)
	page.click("#pending-timers button", "Next")
	page.seesRows("#pending-timers", 1)
	page.click("#pending-timers button", "Cancel")
	page.confirm("Drop the timer")
	page.seesRows("#pending-timers", 10)
	page.seesNo("#pending-timers button", "Next")
	page.click("#scripts a", "Timers of arrive")
	page.sees("#pending-timers", "No timer is waiting")

	page.click("#pause button", "Pause the world")
	page.confirm("Pause the world")
	page.sees("#pause .verdict", "Paused")
	w.wantPaused(true)
	page.click("#pause button", "Resume the world")
	page.confirm("Resume the world")
	page.sees("#pause .verdict", "Not paused")
	w.wantPaused(false)

	w.node.Kill()
	page.sees("#connection", "Reconnecting")
}

func (w *world) wantPaused(want bool) {
	w.t.Helper()
	if settings, err := w.admin.Settings(w.t.Context()); err != nil || settings.Paused != want {
		w.t.Fatalf("paused is %t, want %t (%v)", settings.Paused, want, err)
	}
}
