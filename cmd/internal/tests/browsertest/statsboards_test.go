package browsertest

import (
	"fmt"
	"testing"
)

// choose picks an option of a list.
func (p *tab) choose(name, value string) {
	p.t.Helper()
	p.until(`(() => {
		const list = document.querySelector("select[name=%s]");
		list.value = %q;
		return list.value === %[2]q && list.dispatchEvent(new Event("change"));
	})()`, name, value)
}

// ranks waits until a table has just these lines, each as "rank name value".
func (p *tab) ranks(table string, lines string) {
	p.t.Helper()
	p.until(`[...document.querySelectorAll(%q)].map((row) => row.innerText.trim().replace(/\s+/g, " ")).join(", ") === %q`, table+" tbody tr", lines)
}

const (
	boardPage  = ".standings > table"
	neighbours = ".standings .own table"
)

func TestBoardsByPeriodAndClanShowTheVisitorsRank(t *testing.T) {
	t.Parallel()
	visitor, w, ctx := newBrowser(t), newWorld(t, `{"stats": {"score": {"clans": true}, "fame": {"leaderboard": true}}}`), t.Context()
	for n := 1; n <= 16; n++ {
		w.report(fmt.Sprintf("p%d", n), "score", int64(1000-n))
	}
	w.written(w.admin.PatchSettings(ctx, map[string]any{"stats": map[string]any{"score": map[string]any{"periods": []string{"month"}}}}))
	avoidTheMonthsEnd()
	w.report("p1", "score", 5)
	w.written(w.admin.SetName(ctx, "p1", "<b>Ada</b>"))
	var token string
	for _, founder := range []struct{ player, clan string }{{"p1", "oaks"}, {"p13", "elms"}} {
		login, err := w.admin.PlayerToken(ctx, founder.player)
		if err != nil {
			t.Fatal(err)
		}
		token = login.Token
		w.written(w.admin.WithToken(token).FoundClan(ctx, founder.clan))
	}
	w.written(w.admin.AddClanMember(ctx, "elms", "p2"))

	page := visitor.open(w.url + "/#/stats?board=score&period=month")
	page.ranks(boardPage, "1 <b>Ada</b> 5")
	page.sees(`.standings a[href="#/player/p1"]`, "Ada")
	page.signIn(token)
	page.sees(".standings .own", "You are not on this board")
	page.choose("period", "last_month")
	page.sees(".standings", "Nobody has scored in it")

	page.choose("period", "")
	page.sees(".standings .own", "Your rank is 13.")
	page.ranks(neighbours, "11 p11 989, 12 p12 988, 13 p13 (you) 987, 14 p14 986, 15 p15 985")
	page.click(".leaderboard button", "Next")
	page.ranks(boardPage, "11 p11 989, 12 p12 988, 13 p13 (you) 987, 14 p14 986, 15 p15 985, 16 p16 984")
	page.seesNo(neighbours, "")

	page.click(".switcher button", "Clans")
	page.ranks(boardPage, "1 elms (yours) 1,985, 2 oaks 1,004")
	page.sees(".standings .own", "Your clan’s rank is 1.")
	page.choose("period", "month")
	page.ranks(boardPage, "1 oaks 5")
	page.until(`location.hash === "#/stats?board=score&of=clans&period=month"`)
	page.choose("board", "fame")
	page.until(`location.hash === "#/stats?board=fame"`)

	page.followLink("#/stats?board=score&around=p16")
	page.sees(".standings .sought", "p16")
	for _, wrong := range []struct{ query, words string }{
		{"board=score&around=nobody", "“nobody” is not on this board"},
		{"board=score&period=2001-01", "2001-01"},
		{"board=luck", "There is no public leaderboard of “luck”"},
		{"board=fame&period=week", "“fame” is not ranked by the week"},
	} {
		page.followLink("#/stats?" + wrong.query)
		page.sees(".leaderboard :is(.problem, .quiet)", wrong.words)
	}
	page.click(".leaderboard button", "Show the nearest board")
	page.sees(".standings .own", "Your rank is 1.")
}

func TestABoardIsNeverStaleUnderLive(t *testing.T) {
	t.Parallel()
	visitor, w := newBrowser(t), newWorld(t, `{}`)
	w.report("cheater", "score", 9000)
	w.report("ada", "score", 10)
	page := visitor.open(w.url + "/#/stats")
	page.ranks(boardPage, "1 cheater 9,000, 2 ada 10")

	page.tapStats()
	page.until(`statsTap.failing = "/leaderboards/"`)
	w.written(w.admin.Ban(t.Context(), "cheater"))
	w.written(w.admin.SetName(t.Context(), "ada", "Ada"))
	page.sees(".standings.stale", "could not be refreshed")
	page.seesNo("#connection", "Live")

	page.until(`delete statsTap.failing`)
	page.ranks(boardPage, "1 Ada 10")
	page.sees("#connection", "Live")
}
