package browsertest

import (
	"math"
	"testing"

	"github.com/chromedp/chromedp"

	"example.com/cadastre/cmd/internal/tests/harness"
)

func TestAStatMoves(t *testing.T) {
	visitor := newBrowser(t)
	w := newWorld(t, `{"update_interval": 0.1, "stats": {"wins": {}, "games": {}}, "derived": {"share won": {"of": "wins", "per": "games"}}}`)
	page := visitor.open(w.url + "/#/stats")
	page.sees("main", "No player has reported yet")
	page.sees(".leaderboard", "Nobody has scored yet")

	w.report("ada", "score", 1200)
	w.report("bo", "games", 4)
	w.report("bo", "wins", 1)
	page.sees(`[data-measure="total:score"]`, "1,200")
	page.sees(`[data-measure="derived:average score"]`, "600")
	page.click(`[data-measure="derived:share won"]`, "25%")
	page.sees(".detailed-chart", "lowest 0%, highest 25%")
	page.until(`document.querySelector('[data-measure="total:score"] .line').getBBox().height > 50`)
	page.sees("#updated", "Last update at")

	w.report("bo", "score", math.MaxInt64)
	page.sees(`[data-measure="total:score"]`, "9,223,372,036,854,777,007")
	page.sees(".leaderboard tbody tr:first-child", "bo9,223,372,036,854,775,807")
}

func TestTheThemeIsRemembered(t *testing.T) {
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
	visitor := newBrowser(t)
	page := visitor.open(harness.Serve(t, "--demo").URL())
	page.sees(".activity", "Founded by")
	page.sees(".cell .land", "")
	page.sees(".ranking a", "Region")
	page.click(".masthead a", "Stats")
	page.sees(".leaderboard tbody tr:nth-child(10)", "")
	page.sees(".feature", "while you watched")
}
