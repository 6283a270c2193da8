package browsertest

import (
	"testing"

	"github.com/chromedp/chromedp/kb"
)

func (p *tab) followLink(fragment string) {
	p.t.Helper()
	p.until(`location.hash = %q`, fragment)
}

// tapStats comes between the page and its socket. A read whose path holds `statsTap.failing` is answered 503,
// and the world seems three days old.
func (p *tab) tapStats() {
	p.t.Helper()
	p.until(`(() => {
		const send = WebSocket.prototype.send;
		const tap = (window.statsTap = { spans: new Set() });
		WebSocket.prototype.send = function (text) {
			const request = JSON.parse(text), path = request.path ?? "", query = new URLSearchParams(path.split("?")[1]);
			const answer = (message) => this.dispatchEvent(new MessageEvent("message", { data: JSON.stringify({ id: request.id, ...message }) }));
			if (path.includes(tap.failing)) return answer({ status: 503, retry_after: 3600, body: { code: "unavailable", detail: "busy" } });
			if (path.startsWith("/v1/stats/stream")) tap.push = (data) => answer({ event: "stats", data });
			if (query.has("to")) tap.spans.add(Math.round((Date.parse(query.get("to")) - Date.parse(query.get("from"))) / 3600e3));
			send.call(this, text.replace("from=1&", "from=" + new Date(Date.now() - 72 * 3600e3).toISOString() + "&"));
		};
		return true;
	})()`)
}

func TestChartsReachBackAndCountEveryPush(t *testing.T) {
	t.Parallel()
	visitor, w := newBrowser(t), newWorld(t, `{"update_interval": 0.05}`)
	w.report("ada", "score", 700)
	page := visitor.open(w.url + "/#/stats?chart=total:score&range=all")
	page.sees(".detailed-chart", "lowest 0, highest 700")
	page.sees(".feature .badge", "+700 since")
	page.seesNo(".feature", "while you watched")
	page.focus(".detailed-chart")
	page.press(kb.Home)
	page.until(`document.querySelector(".marker").textContent.startsWith("0\n")`)

	page.click(".masthead a", "Map")
	page.shows("Map")
	page.tapStats()
	page.until(`statsTap.failing = "/series"`)
	page.click(".masthead a", "Stats")
	page.sees(".feature .problem", "could not be loaded")
	page.seesNo("#connection", "Live")
	page.until(`delete statsTap.failing`)
	page.sees(".detailed-chart", "lowest 0, highest 700")
	page.sees("#connection", "Live")
	page.until(`[...statsTap.spans].join() === "1"`)
	page.click(".switcher button", "Day")
	page.until(`location.hash === "#/stats?range=day" && statsTap.spans.has(24)`)
	page.click(".switcher button", "All time")
	page.until(`statsTap.spans.has(72)`)
	page.until(`(history.back(), true)`)
	page.sees(`.switcher [aria-pressed="true"]`, "Day")

	page.followLink("#/stats?chart=total:luck&range=year")
	page.sees(".problem", "There is no chart “total:luck”, so “score” is shown. “year” is not hour, day or all")

	// A node would take 11 seconds for as many.
	page.until(`Array.from({ length: 1100 }, (_, n) => statsTap.push({ seq: 1, players: 1, totals: { score: String(701 + n) }, derived: {} }))`)
	page.reads(".feature .watched", "+1,100 while you watched")
}
