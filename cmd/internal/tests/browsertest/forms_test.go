package browsertest

import (
	"testing"
)

// stored returns a view as the node writes it.
func (p *tab) stored(path string) string {
	p.t.Helper()
	return await[string](p, `fetch(%q).then((answer) => answer.text())`, path)
}

func TestAFormsWriteHappensOnceAndItsOutcomeIsShown(t *testing.T) {
	t.Parallel()
	visitor, w := newBrowser(t), newWorld(t, `{"max_cities_per_player":5,"writes_per_second":0}`)
	for _, key := range []string{"Map_1,1", "Map_3,3", "Map_5,5", "Map_7,7"} { // "Anywhere" has a choice.
		w.place(key, "bo", "Other")
	}
	page := visitor.open(w.page("Map"))
	page.tapWire()
	const doubt = "may or may not have happened"

	page.losingAnswers(func() {
		page.found("Oakford")
		page.sees("dialog [role=alert]", doubt)
	})
	page.click("dialog button", "Found it")
	page.sees("#city h1", "Oakford")
	page.until(`JSON.parse(%q).cities === 5`, page.stored("/v1/maps/Map"))
	key := await[string](page, `location.hash.slice("#/map/".length)`)

	page.click("#city button", "Edit")
	page.write("name", "Elmford")
	page.losingAnswers(func() {
		page.click("dialog button", "Save")
		page.click("dialog button", "Close")
		page.sees(".toast", doubt)
	})
	page.click(".toast button", "Back to the form")
	page.write("name", "Ashford")
	page.click("dialog button", "Save")
	page.sees(".toast", "earlier try had gone through")
	page.click(".toast button", "Dismiss")
	page.sees("#city h1", "Elmford")

	page.click("#city button", "Abandon")
	page.holding(false, func() {
		page.click("dialog button", "Abandon it")
		page.click("dialog button", "Close")
		w.transfer(key, "bo")
	})
	page.sees(".toast", "did not work. The city has changed hands")

	page.click("#account", "")
	page.click("dialog button", "Use a token")
	page.write("token", w.token("auditor"))
	page.until(`window.fetch = ((send) => (...request) => new Promise((go) => (window.letGo = go)).then(() => send(...request)))(fetch)`)
	page.click("dialog button", "Sign in")
	page.click("dialog button", "Close")
	page.until(`(letGo(), true)`)
	page.sees(".toast", "You signed in with an auditor’s token")
}

func TestAFormKeepsWhatWasTypedOrSaysWhyNot(t *testing.T) {
	t.Parallel()
	visitor, w := newBrowser(t), newWorld(t, `{"writes_per_second":0}`)
	page := visitor.open(w.page(spot))
	page.click("#found", "")
	page.write("name", "Slowbury")
	for _, taken := range []string{spot, "Map_2,2_4,3_8,8", "Map_2,2_4,3_7,9", "Map_2,2_4,3_9,9"} {
		w.place(taken, "bo", "Quickton")
	}
	page.click("dialog button", "Found it")
	page.click("dialog button", "Take a spot nearby")
	const neighbor = "Map_2,2_4,3_8,10"
	page.shows(neighbor)
	page.sees("#city h1", "Slowbury")

	const fraction = "0.12345678901234567890123"
	page.click("#city button", "Edit")
	page.write("data", `{"line": {"heir": null}}`)
	page.click("dialog button", "Save")
	page.sees("dialog [role=alert]", "“heir” cannot be saved as null")
	page.write("data", `{"odds": [`+fraction+`, null, 1]}`)
	page.click("dialog button", "Save")
	page.seesNo("dialog", "")
	page.sees("#city", "odds")
	page.click("#city button", "Edit")
	page.write("data", await[string](page, `document.querySelector("[name=data]").value.replace("null", "2")`))
	page.click("dialog button", "Save")
	page.seesNo("dialog", "")
	page.until(`%q.includes("[%s,2,1]")`, page.stored("/v1/maps/"+neighbor), fraction)

	page.click(".breadcrumb a", "World")
	page.click("#found", "")
	page.sees("dialog [role=alert]", "A player may hold 1 city")
	page.click("dialog button", "Cancel")

	page.until(`location.hash = %q`, "#/map/"+neighbor)
	page.click("#city button", "Edit")
	page.write("name", "Mine")
	w.written(w.admin.PatchSettings(t.Context(), map[string]any{"paused": true}))
	page.click("dialog button", "Save")
	page.sees("dialog [role=alert]", "paused for maintenance, and nothing was changed")
	w.written(w.admin.PatchSettings(t.Context(), map[string]any{"paused": false}))
	w.transfer(neighbor, "bo")
	page.click("dialog button", "Save")
	page.sees("dialog [role=alert]", "no longer yours to change")
}
