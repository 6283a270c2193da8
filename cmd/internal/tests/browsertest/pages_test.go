package browsertest

import (
	"testing"

	"github.com/chromedp/chromedp"

	"example.com/cadastre/cmd/internal/tests/harness"
)

func TestTheThemeIsRemembered(t *testing.T) {
	t.Parallel()
	visitor, w := newBrowser(t), newWorld(t, `{}`)
	page := visitor.open(w.url)
	const background = `getComputedStyle(document.documentElement).backgroundColor`
	first := await[string](page, background)
	page.click("button", "Switch between light and dark")
	page.do(chromedp.Reload())
	page.shows("Map")
	page.until(`%s !== %q`, background, first)
}

func TestTheDemoIsAlive(t *testing.T) {
	t.Parallel()
	visitor := newBrowser(t)
	page := visitor.open(harness.Serve(t, "--demo").URL())
	page.sees(".activity", "Founded")
	page.sees(".cell .land", "")
	page.sees(".ranking a", "Region")
	page.click(".masthead a", "Stats")
	page.sees(".leaderboard tbody tr:nth-child(10)", " of ")
	page.sees(".feature", "while you watched")
	page.followLink("#/stats?of=clans&period=week")
	page.sees(`table[aria-label="Leaderboard of score"] th`, "Clan")
}
