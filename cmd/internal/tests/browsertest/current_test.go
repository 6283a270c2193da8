package browsertest

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"example.com/cadastre/cmd/internal/tests/harness"
)

func TestALiveMapsCardsStayCurrent(t *testing.T) {
	t.Parallel()
	visitor, w := newBrowser(t), newWorld(t, `{}`)
	far := func(index int) string { return fmt.Sprintf("Map_0,0_0,0_%d,0", index) }
	for index := range 10 {
		w.place(far(index), "ada", fmt.Sprintf("Town %d", index))
	}
	w.written(w.admin.SetName(t.Context(), "bo", "Boris"))
	page := visitor.open(w.page(country))
	page.signIn(harness.Token(t, "--player", "ada"))
	page.sees("#holdings", "Town 9")
	page.sees("#holdings h2", "Your 10 cities")
	page.sees("#connection", "Live")
	w.transfer(far(3), "bo")
	w.rename(far(9), "Last Town")
	page.sees("#holdings h2", "Your 9 cities")
	page.sees("#holdings", "Last Town")
	page.seesNo("#holdings", "Town 3")

	w.place(spot, "bo", "Oakford")
	page.click(".activity a", "Oakford")
	page.sees("#city a[href='#/player/bo']", "Boris")
	page.focus(".activity a")
	w.place(country, "bo", "Elmford")
	page.sees(".activity li", "Elmford")
	page.until(`document.activeElement.textContent === "Oakford"`)
	page.sees(".activity a[href='#/player/bo']", "Boris")
	page.sees(".ranking a[href='#/player/bo']", "Boris")
	page.click(cell(spot), "")
	page.sees(".tooltip", "Held by Boris")

	w.node.Kill()
	page.sees("#outage", "") // It moves the buttons down.
	page.click(".toolbar button", "Zoom out")
	page.shows(country)
	page.click(".toolbar button", "Go east")
	page.shows("Map_2,2_5,3")
	page.sees(".place h1", "Country 5, 3")
	page.sees(".veil", "Loading the map")
	page.until(`![%s, %s, %s, %s].some(Boolean)`,
		find(".board", "Oakford"), find(".ranking", ""), find(".activity", "Oakford"), find("#connection", "Live"))
	w.node.Start()
	page.sees(".place", "Nobody has settled here yet")
	page.seesNo(".veil", "")
}

func TestAPlaceIsFoundAsPeopleWriteItOnAPhone(t *testing.T) {
	t.Parallel()
	visitor, w := newBrowser(t), newWorld(t, `{}`)
	page := visitor.open(w.url)
	page.do(chromedp.EmulateViewport(390, 844))
	page.shows("Map")
	page.until(`%s.getBoundingClientRect().bottom < %s.getBoundingClientRect().top`, find(".finder", ""), find(".board", ""))
	for _, text := range []string{
		"(488|469)", "[488, 469]", "x=488 y=469", "Oakford 002 (488|469) K44", "[coord]488|469[/coord]", "４８８，４６９",
		"map_2,2_4,3_8,9", w.page(spot),
	} {
		page.write("place", text)
		page.press(kb.Enter)
		page.shows(spot)
		page.click(".breadcrumb a", "Country")
		page.shows(country)
	}
	for _, text := range []string{"488469", "-488, 469", "488, 2000", "4.88, 469"} {
		page.write("place", text)
		page.press(kb.Enter)
		page.until(`document.activeElement.validationMessage.includes("to 1999, 1999")`)
		page.shows(country)
	}
}
