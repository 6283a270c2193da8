package browsertest

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"example.com/cadastre/cmd/internal/tests/harness"
)

const (
	region  = "Map_2,2"
	country = "Map_2,2_4,3"
	spot    = "Map_2,2_4,3_8,9"
)

func TestZoomByClickWheelKeysAndBreadcrumb(t *testing.T) {
	t.Parallel()
	visitor, w := startBrowser(t), newWorld(t, `{}`)
	w.place(spot, "ada", "Oakford")
	page := visitor.open(w.url)

	page.sees(cell(region), "1 city (0.0025%), 39,999 free")
	page.sees(cell(region)+`[data-shade="1"] path`, "")
	page.sees(cell("Map_0,0")+`[data-shade="0"]`, "40,000")
	for _, key := range []string{region, country, spot} {
		page.click(cell(key), "")
		page.shows(key)
	}
	page.sees("#city", "Oakford")
	page.sees("#city", "488, 469")
	page.until(`(history.back(), true)`)
	page.shows(country)
	page.click(".breadcrumb a", "World")
	page.shows("Map")

	page.scroll(cell(region), -120)
	page.shows(region)
	page.until(`new Promise((resolve) => setTimeout(resolve, 500, true))`) // Sooner, it would be the same gesture.
	page.scroll(cell(country), 120)
	page.shows("Map")

	page.focus(`.layer:not([inert]) [tabindex="0"]`) // The cursor is where the visitor came from.
	page.press(kb.ArrowRight + kb.ArrowUp + kb.Enter)
	page.shows("Map_3,1")
	for range 6 {
		page.press(kb.ArrowLeft)
	}
	page.shows("Map_2,1")
	page.until(`document.activeElement.dataset.key === "Map_2,1_9,5"`)
	page.press(kb.Escape)
	page.shows("Map")

	page.write("place", "488, 469")
	page.press(kb.Enter)
	page.shows(spot)
	page.do(chromedp.Navigate(w.url + "/?again#/map/Map_10,0"))
	page.sees("h1", "That is off the map")
}

func TestAGuestsCityAppearsInASecondTab(t *testing.T) {
	t.Parallel()
	visitor, w := newBrowser(t), newWorld(t, `{}`)
	near, far := visitor.open(w.page(country)), visitor.open(w.page("Map"))
	near.sees("#connection", "Live")
	far.sees("#connection", "Live")
	far.sees(".place", "Nobody has settled here yet")

	player := visitor.open(w.page(country))
	player.click(cell(spot), "Free")
	player.sees("#city", "A free spot")
	player.found("Oakford")
	player.sees("#city", "(you)")
	player.sees(".holdings", "Oakford")
	near.sees(cell(spot), "Oakford")
	far.sees(cell(region), "39,999 free")
	far.sees("#account", "Guest") // Its page starts afresh then.
	far.sees("#connection", "Live")

	player.click("#city button", "Edit")
	player.write("name", "Elmford")
	player.write("data", `{"gold": 12345678901234567890123}`)
	player.click("dialog button", "Save")
	player.sees("#city", "12345678901234567890123")
	near.sees(cell(spot), "Elmford")
	far.sees(".activity", "Elmford")

	player.do(chromedp.Reload())
	player.click("#city button", "Abandon")
	player.click("dialog button", "Abandon it")
	near.sees(cell(spot), "Free")
	far.sees(cell(region), "No cities")
}

func TestAGuestIsToldWhenSomeoneWasFaster(t *testing.T) {
	t.Parallel()
	visitor, w := newBrowser(t), newWorld(t, `{}`)
	page := visitor.open(w.page(spot))
	page.click("#found", "")
	page.write("name", "Slowbury")
	w.place(spot, "bo", "Quickton")
	page.click("dialog button", "Found it")
	page.sees("dialog [role=alert]", "Someone was faster")
	page.click("dialog button", "Take a spot nearby")
	page.sees("#city", "Slowbury")

	key := await[string](page, `location.hash.slice("#/map/".length)`)
	page.click("#city button", "Edit")
	page.write("data", `{"walls": 2}`)
	w.rename(key, "Renamed")
	page.click("dialog button", "Save")
	page.sees("dialog [role=alert]", "Someone was faster")
	page.click("dialog button", "Save anyway")
	page.sees("#city", "walls")
	page.sees("#city h1", "Renamed")

	page.click(".breadcrumb a", "World")
	page.found("One too many")
	page.sees("dialog [role=alert]", "A player may hold 1 city")
}

func TestTheMapSurvivesARestart(t *testing.T) {
	t.Parallel()
	visitor, w := newBrowser(t), newWorld(t, `{}`)
	w.place(country, "ada", "Before")
	page := visitor.open(w.page(country))
	page.sees("#connection", "Live")

	w.node.Stop()
	page.sees("#connection", "Reconnecting")
	page.sees("#outage", "")
	page.sees(".cell", "Before")
	w.node.Start()
	w.place(country, "bo", "After")
	page.sees(".cell", "After")
	page.until(`document.getElementById("city-count").textContent === "2"`)
	page.seesNo("#outage", "")

	w.node.Kill()
	page.click(".masthead a", "Stats")
	page.sees("main", "The server does not answer")
	w.node.Start()
	page.sees("main", "No player has reported yet")
}

// The page has seen events that the restored world never reaches, and must not wait for them.
func TestTheMapFollowsARestore(t *testing.T) {
	t.Parallel()
	visitor, w := newBrowser(t), newWorld(t, `{}`)
	w.place(country, "ada", "Kept")
	backup := filepath.Join(t.TempDir(), "backup")
	w.node.Run("backup", backup).OK(t)
	for range 5 {
		w.place(country, "bo", "Lost")
	}
	page := visitor.open(w.page(country))
	page.sees(".cell", "Lost")

	w.node.Kill()
	w.node.Dir = filepath.Join(t.TempDir(), "restored")
	harness.Run(t, "restore", backup, "--data", w.node.Dir).OK(t)
	w.node.Start()
	page.seesNo(".cell", "Lost")
	w.place(country, "cy", "New")
	page.sees(".cell", "New")
	page.sees(".cell", "Kept")
}

func TestPlayersTextStaysText(t *testing.T) {
	t.Parallel()
	const markup = `<img src=x onerror=alert(1)>`
	visitor, w := newBrowser(t), newWorld(t, `{}`)
	page := visitor.open(w.page(spot))
	showsAsText := func(selectors ...string) {
		t.Helper()
		for _, selector := range selectors {
			page.sees(selector, markup)
		}
		page.until(`document.images.length === 1`) // The logo.
	}
	page.sees("#connection", "Live")
	page.found(markup)
	showsAsText(".toast", "#city h1", cell(spot)+" .name", ".activity", ".holdings")
	page.click("#city button", "Edit")
	page.write("data", fmt.Sprintf(`{%q: %q}`, markup, markup))
	page.click("dialog button", "Save")
	showsAsText("#city dt", "#city dd")
	page.seesNo("dialog", "")
	page.click(cell(spot), "")
	showsAsText(".tooltip")

	page.signIn(w.token("moderator"))
	showsAsText("#history strong", "#history dd")
	w.report(markup, "score", 1)
	page.click(".masthead a", "Stats")
	showsAsText(".leaderboard")
	w.written(w.admin.SetName(t.Context(), "named", "<b>Ada</b>"))
	w.report("named", "score", 1)
	page.sees(".leaderboard", "<b>Ada</b>")
}

func TestAnotherGridOnAPhone(t *testing.T) {
	t.Parallel()
	visitor := newBrowser(t)
	w := newWorld(t, `{"grid": {"regions": [1, 1], "countries": [7, 3], "cities": [2, 1]}, "anonymous_reads": false}`)
	w.place("Map_0,0_6,2", "ada", "West End")
	page := visitor.open(w.url)
	page.do(chromedp.EmulateViewport(320, 640))
	page.click("main button", "Enter as a guest")
	page.shows("Map_0,0")
	page.until(`document.querySelectorAll(".cell").length === 21`)
	page.click(cell("Map_0,0_6,2"), "1 free")
	page.shows("Map_0,0_6,2")
	page.found("East End")
	page.sees("#city", "East End")
	page.fitsItsWidth()
	page.click(".breadcrumb a", "World")
	page.sees(cell("Map_0,0_6,2")+`[data-shade="7"]`, "0 free")
	page.click(".masthead a", "Stats")
	page.sees(".measure", "Players")
	page.fitsItsWidth()
}

func (p *tab) fitsItsWidth() {
	p.t.Helper()
	p.until(`document.documentElement.scrollWidth <= innerWidth`)
}

func TestAnAuditorReadsAndPlaysBackTheHistory(t *testing.T) {
	t.Parallel()
	visitor, w := newBrowser(t), newWorld(t, `{}`)
	founded := w.place(spot, "ada", "Oakford")
	w.rename(spot, "Elmford")
	w.transfer(spot, "bo")
	page := visitor.open(w.page(spot) + fmt.Sprintf("?at=%d", founded))
	page.sees(".map-notice", "needs an auditor")
	page.sees("#city h1", "Elmford")
	page.seesNo(".timeline", "")

	page.signIn(w.token("auditor"))
	for _, line := range []string{"Oakford founded for ada", "Renamed to Elmford", "Passed from ada to bo"} {
		page.sees("#history li", line)
	}
	page.click("#history a", fmt.Sprintf("#%d", founded))
	page.sees(cell(spot), "Oakford. Held by ada")
	page.sees("#city h1", "Oakford")
	page.sees("#connection", "History")
	page.sees(".activity", "Handed to bo")

	page.focus(".timeline input")
	page.press(kb.ArrowRight)
	page.sees(cell(spot), "Elmford. Held by ada")
	page.press(kb.Home)
	page.sees("#city h1", "A free spot")
	page.until(`location.hash.endsWith("?at=1")`)

	page.until(`(window.frames_ = [], new MutationObserver(([{ target }]) => frames_.push(target.ariaLabel))
		.observe(document.querySelector(%q), { attributeFilter: ["aria-label"] }), true)`, cell(spot))
	page.click(".timeline button", "Play")
	page.sees("#connection", "Live")
	page.until(`frames_.join() === "Oakford. Held by ada,Elmford. Held by ada,Elmford. Held by bo"`)
	w.rename(spot, "Ashford")
	page.sees("#history li", "Renamed to Ashford")

	page.do(chromedp.Navigate(w.url + fmt.Sprintf("/?again#/map/Map?at=%d", founded)))
	page.sees(".timeline", fmt.Sprintf("Event %d of %d", founded, founded+3))
	page.until(`location.hash = "#/map/Map"`)

	page.until(`location.hash += "?at=999"`)
	page.sees(".toast", "does not reach that moment")
	page.sees("#connection", "Live")
}
