package browsertest

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"

	"example.com/cadastre/cmd/internal/tests/harness"
)

// asAdmin makes a request beside the app's own.
func (p *tab) asAdmin(method, path, body string) {
	p.t.Helper()
	p.until(`fetch(%q, { method: %q, body: %q || undefined, headers: { Authorization: "Bearer " + %q } }).then(({ ok }) => ok)`,
		path, method, body, harness.AdminToken(p.t))
}

func TestEveryTabKnowsWhoIsPlaying(t *testing.T) {
	t.Parallel()
	visitor, w := newBrowser(t), newWorld(t, `{"writes_per_second":0}`)
	w.written(w.admin.SetName(t.Context(), "bo", "Bo"))
	other, page := visitor.open(w.page(spot)), visitor.open(w.page(spot))
	other.sees("#connection", "Live")
	page.found("Oakford")
	other.sees("#city", "(you)")

	page.click("#account", "Guest")
	page.write("display-name", "BO")
	page.click("dialog button", "Save the name")
	page.sees("dialog [role=alert]", "Another player has that name")
	page.write("display-name", "Ada")
	page.click("dialog button", "Save the name")
	page.sees("#account", "Ada")
	other.sees("#account", "Ada")

	other.signIn(w.token("moderator"))
	page.click("#account", "Ada")
	page.click("dialog button", "Sign out")
	page.click("dialog .primary", "Sign out")
	for _, tab := range []*tab{other, page} {
		tab.sees("#account", "Sign in")
		tab.do(chromedp.Reload())
		tab.sees("#account", "Sign in")
	}
	page.click("#account", "")
	page.click("dialog button", "Continue as this browser’s guest")
	other.sees("#account", "Ada")

	page.click("#account", "Ada")
	page.click("dialog button", "Sign out")
	page.click("dialog [name=forget]", "")
	page.click("dialog .primary", "Sign out")
	other.click("#account", "Sign in")
	other.sees("dialog [name=token]", "")
	other.seesNo("dialog button", "Continue")
}

func TestAGuestIsToldOfABanAndOfTheEndOfGuests(t *testing.T) {
	t.Parallel()
	visitor, w := newBrowser(t), newWorld(t, `{"writes_per_second":0}`)
	page := visitor.open(w.page(spot))
	page.found("Oakford")
	page.sees("#city", "(you)")
	guest := "/v1/players/" + await[string](page, `JSON.parse(%q).owner`, page.stored("/v1/maps/"+spot))

	page.click("#city button", "Abandon")
	page.asAdmin("PUT", guest+"/ban", `{"reason":"<b>Cheating</b>"}`)
	page.sees("#ban", "you cannot change anything. The reason given: <b>Cheating</b>")
	page.click("dialog button", "Abandon it")
	page.sees("dialog [role=alert]", "You are banned")
	page.click("dialog button", "Cancel")
	page.asAdmin("DELETE", guest+"/ban", "")
	page.seesNo("#ban", "banned")

	page.asAdmin("PATCH", "/v1/config", `{"guests":false}`)
	page.asAdmin("DELETE", guest+"/sessions", "")
	page.sees(".toast", "This world takes no guests")
	for range 2 {
		page.sees("#connection", "Live")
		page.sees("#account", "Sign in")
		page.sees(cell(spot), "Oakford")
		page.do(chromedp.Reload())
	}
}

func TestALinkSurvivesSigningIn(t *testing.T) {
	t.Parallel()
	visitor, w := newBrowser(t), newWorld(t, `{}`)
	founded := w.place(spot, "ada", "Oakford")
	w.rename(spot, "Elmford")
	page := visitor.open(w.page(spot) + fmt.Sprintf("?at=%d", founded))
	page.sees("#city h1", "Elmford")
	page.signIn(w.token("auditor"))
	page.sees("#city h1", "Oakford")
	page.sees("#connection", "History")

	page.click(".masthead a", "Cluster")
	page.click("main button", "token")
	for _, wrong := range [][2]string{
		{harness.Token(t, "--player", "ada"), "That is a player’s token"},
		{"cadastre token --role admin", "That is not a token"},
		{w.token("admin") + "x", "not one of this world’s"},
	} {
		page.write("token", wrong[0])
		page.click("dialog button", "Sign in")
		page.sees("dialog [role=alert]", wrong[1])
	}
	page.write("token", "Bearer "+w.token("admin"))
	page.click("dialog button", "Sign in")
	page.sees("main", "Healthy")

	got := await[string](page, `import("/app/router.js").then(({ currentRoute, pageLink }) => {
		const route = (hash) => (history.replaceState(null, "", hash), currentRoute());
		const moments = ["1,000", "2030-01-31T18:00+02:00", "2030-01-31 18:00z", "1,00", "0", "1e3", "2030-02-30", "2030-01-31T25:00Z"];
		const read = moments.map((text) => route("#/map/Map?at=" + text)).map(({ at, atTime, atProblem }) => at ?? atTime ?? (atProblem && "no"));
		return [...read, route(pageLink("player", "a/b?c#d%%")).id].join(" ");
	})`)
	if want := "1000 2030-01-31T18:00:00+02:00 2030-01-31T18:00:00Z no no no no no a/b?c#d%"; got != want {
		t.Errorf("the addresses are read as %q, want %q", got, want)
	}
}
