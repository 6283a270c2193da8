package browsertest

import "testing"

func TestTheAppWorksWhereCitiesAndStatsAreHidden(t *testing.T) {
	t.Parallel()
	visitor, w := newBrowser(t), newWorld(t, `{"stats":{"gems":{"private":true,"leaderboard":true},"fame":{"leaderboard":true}}}`)
	const rivals = "Map_2,2_4,3_1,1"
	w.place(rivals, "bo", "Rivalton")
	w.report("bo", "gems", 5)
	page := visitor.open(w.page(country))
	page.sees(cell(rivals), "Rivalton")

	w.written(w.admin.PatchSettings(t.Context(), map[string]any{"map_reads": "owners"}))
	page.sees(cell(rivals), "Out of sight")
	page.click(cell(spot), "Out of sight")
	page.sees("#city", "there may be one here")
	page.found("Oakford")
	page.sees("#city", "(you)")
	page.sees(cell(spot), "Oakford")
	visitor.open(w.page("Map")).sees(cell(region), "2 cities")

	stats := visitor.open(w.url + "/#/stats")
	stats.sees(".leaderboard", "fame")
	stats.seesNo(".page", "gems")
}
