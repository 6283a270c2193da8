package browsertest

import (
	"math"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

func measure(id string) string { return `[data-measure="` + id + `"]` }

// reads waits until an element's whole text is this, so that a mark of rounding cannot go unnoticed.
func (p *tab) reads(selector, text string) {
	p.t.Helper()
	p.until(`document.querySelector(%q).textContent === %q`, selector, text)
}

func TestEveryFigureIsExactOrMarkedAsRounded(t *testing.T) {
	t.Parallel()
	visitor := newBrowser(t)
	w := newWorld(t, `{"update_interval": 0.05, "stats": {"wins": {}, "games": {}},
		"derived": {"share won": {"of": "wins", "per": "games"}, "win rate": {"of": "wins", "per": "games"}}}`)
	page := visitor.open(w.url + "/#/stats")
	page.sees("main", "No player has reported yet")
	page.sees(".leaderboard", "Nobody has scored yet")
	page.reads(measure("derived:win rate")+" .value", "–")

	w.report("ada", "score", math.MaxInt64)
	page.reads(measure("derived:average score")+" .value", "9,223,372,036,854,775,807")
	page.sees(".leaderboard tbody tr", "9,223,372,036,854,775,807")
	w.report("bo", "score", 1200)
	page.reads(measure("total:score")+" .value", "9,223,372,036,854,777,007")
	page.reads(measure("derived:average score")+" .value", "4,611,686,018,427,388,503.5")

	w.report("bo", "wins", 100)
	w.report("bo", "games", 1000)
	page.click(measure("derived:share won"), "10%")
	w.report("bo", "wins", 200)
	page.reads(".feature .watched", "+20 points while you watched")
	w.report("bo", "wins", 696)
	page.reads(measure("derived:win rate")+" .value", "0.996")
	w.report("bo", "games", 99_000)
	w.report("bo", "wins", 99_003)
	page.reads(measure("derived:win rate")+" .value", "≈1.00")
	page.reads(measure("derived:share won")+" .value", "≈99.9%")

	// Both are declared while the page is open.
	long := strings.Repeat("W", 64)
	w.written(w.admin.PatchSettings(t.Context(), map[string]any{
		"stats":   map[string]any{long: map[string]any{"leaderboard": true}},
		"derived": map[string]any{"effort": map[string]any{"of": long, "per": "wins"}},
	}))
	w.report(long, long, math.MinInt64)
	page.click(measure("derived:effort"), "")
	page.sees(".feature", long+" per wins")
	page.do(chromedp.EmulateViewport(390, 844))
	const fits = `document.documentElement.scrollWidth <= 390`
	page.until(fits)
	page.followLink("#/stats?chart=total:" + long + "&board=" + long)
	page.reads(".feature .value", "-9,223,372,036,854,775,808")
	page.sees(".leaderboard tbody tr", long)
	page.until(fits)
}
