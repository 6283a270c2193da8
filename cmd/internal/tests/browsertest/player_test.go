package browsertest

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

// suspect is an id that needs escaping in a path, a query and a fragment.
const suspect = "mal #1?%"

func newWorldWithSuspect(t *testing.T) *world {
	t.Helper()
	w := newWorld(t, `{"collections": {"inbox": {}}, "stats": {"score": {"leaderboard": true, "periods": ["month"]}, "gems": {"private": true}}}`)
	w.place("Map_0,0_0,0_1,1", suspect, "Oakford")
	w.written(w.admin.SetName(t.Context(), suspect, "<b>Mallory</b>"))
	w.written(w.admin.SetName(t.Context(), "ada", "Ada"))
	own, err := client.New(client.Options{URLs: []string{w.url}, Token: harness.Token(t, "--player", suspect)})
	if err != nil {
		t.Fatal(err)
	}
	w.written(own.FoundClan(t.Context(), "oaks"))
	w.written(w.admin.PutRecord(t.Context(), "inbox", "letter", client.Put{Owner: new(suspect), Data: map[string]any{"text": "at dawn"}}))
	w.report("ada", "score", 9000)
	w.report(suspect, "gems", 3)
	for range 13 {
		w.report(suspect, "score", 100)
	}
	w.deploy("harvest", `return None`)
	w.schedule(2, 3600, "harvest", suspect)
	return w
}

func (w *world) suspectsPage() string { return w.url + "/#/player/" + url.PathEscape(suspect) }

func (p *tab) offers(actions string) {
	p.t.Helper()
	p.until(`[...document.querySelectorAll(".profile button")].filter((b) => b.checkVisibility()).map((b) => b.textContent).join() === %q`, actions)
}

func TestAPlayerIsFoundAndModerated(t *testing.T) {
	t.Parallel()
	avoidTheMonthsEnd()
	visitor, w := newBrowser(t), newWorldWithSuspect(t)
	page := visitor.open(w.url + "/#/player")
	page.write("q", "nobody")
	page.sees("#matches", "It has no name, clan, city or stats")
	page.write("q", suspect)
	page.sees("#matches a", "<b>Mallory</b>")
	page.write("q", "<B>mal")
	page.click("#matches a", "<b>Mallory</b>")

	page.sees(".profile", "oaks · 1 member")
	page.sees("#cities a", "Oakford")
	page.sees("#stats li", "scoreRank 2 of all time · Rank 2 this month1,300")
	page.seesNo("#stats", "gems")
	page.seesNo("#records, #timers, #events", "")
	page.offers("")
	page.sees("#connection", "Live")

	page.signIn(w.token("moderator"))
	page.offers("Rename,Revoke tokens,Ban")
	page.sees("#stats", "gems")
	page.click("#records summary", "Data")
	page.sees("#records pre", "at dawn")
	page.seesRows("#timers", 2)
	page.seesNo("#timers button", "")
	page.sees("#events li", "Stats: score +100")
	page.click("#events button", "Next")
	page.sees("#events li:last-child", "Oakford founded for")
	page.click("#events button", "Previous")

	page.click(".profile button", "Ban")
	page.write("reason", "Sold gold")
	page.focus(`[name="until"]`)
	page.press(kb.End)
	page.confirm("Ban the player")
	page.sees(".notice.ban", "Sold gold")
	page.sees("#events li:first-child", "Banned until")
	page.seesNo("#stats", "Rank")
	if got := w.player(suspect); !got.Banned || got.BanReason != "Sold gold" || got.BannedUntil.IsZero() {
		t.Errorf("after the ban the player is %+v", got)
	}
	page.click(".profile button", "Lift the ban")
	page.confirm("Lift the ban")
	page.sees("#stats", "Rank 2")

	page.click(".profile button", "Rename")
	page.write("name", "ADA")
	page.click("dialog button", "Save the name")
	page.sees("dialog .problem", "Another player has that name")
	page.write("name", "Mal")
	page.confirm("Save the name")
	page.until(`document.querySelector("h1").textContent === "Mal"`)

	own := visitor.open(w.suspectsPage())
	own.signIn(harness.Token(t, "--player", suspect))
	own.offers("Rename")
	own.sees("#records", "letter")
	own.seesNo("#timers, #events", "")
	page.click(".profile button", "Revoke tokens")
	page.confirm("Revoke them")
	page.sees("#events li:first-child", "Tokens revoked")
	own.sees("main", "revoked")
}

func TestAnAdminExportsAndErasesAPlayer(t *testing.T) {
	t.Parallel()
	visitor, w := newBrowser(t), newWorldWithSuspect(t)
	w.deploy("farewell", `fail("no refund")`)
	w.written(w.admin.PatchSettings(t.Context(), map[string]any{"on_erase": "farewell"}))
	page := visitor.open(w.suspectsPage())
	page.signIn(harness.AdminToken(t))
	page.offers("Rename,Revoke tokens,Ban,Export,Erase")

	downloads := t.TempDir()
	allow := cdpbrowser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: downloads}
	if _, err := chromedp.Call(page.ctx, cdpbrowser.SetDownloadBehavior, allow); err != nil {
		t.Fatal(err)
	}
	page.click(".profile button", "Export")
	harness.Until(t, "the export is saved", func() bool {
		saved, _ := filepath.Glob(filepath.Join(downloads, "player-mal*.jsonl")) // the pattern is sound
		if len(saved) == 0 {
			return false
		}
		export, _ := os.ReadFile(saved[0]) // a failure shows no text
		return strings.HasPrefix(string(export), `{"player":`) && strings.Contains(string(export), "at dawn")
	})

	page.click("#events button", "Next")
	page.sees("#events", "Oakford")
	page.click(".profile button", "Erase")
	page.sees("dialog .losses", "Name<b>Mallory</b>Cities1Records1Timers2The script farewell runs")
	page.write("confirmation", "yes")
	page.click("dialog button", "Erase for good")
	page.sees("dialog .problem", "Nothing was erased")
	page.click("dialog label", "Erase everything")
	page.write("confirmation", "erase")
	page.confirm("Erase for good")
	page.sees(".toast.lasting", "the script farewell failed")
	page.sees(".profile", "This id has no name, clan, city or stats")
	page.sees("#events", "text erased")
	page.until(`!/Mallory|Oakford|letter|harvest/.test(["cities", "records", "timers"].map((id) => document.getElementById(id).textContent))`)
	page.until(`!/Mallory|Oakford|at dawn/.test(document.querySelector("main").textContent + document.title)`)
}
