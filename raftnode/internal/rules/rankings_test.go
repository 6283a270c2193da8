package rules_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/rules"
)

const day = 24 * time.Hour

// A league is a game with a plain account of all that its leaderboards should rank.
type league struct {
	*game
	random  *rand.Rand
	players int
	gold    world.Stat
	values  map[world.PlayerID]int64
	gains   map[world.Period]map[world.PlayerID]*big.Int
	banned  map[world.PlayerID]bool
	clans   map[world.PlayerID]world.ClanID
	founded int
}

func (l *league) anyone() world.PlayerID {
	return world.PlayerID(fmt.Sprint("p", l.random.IntN(l.players)))
}

func (l *league) succeeds(by world.Actor, command world.Command) bool {
	return l.apply(by, command).Rejection == nil
}

func (l *league) report(player world.PlayerID) {
	delta := l.random.Int64N(7) - 2
	if l.random.IntN(8) == 0 {
		delta = []int64{math.MaxInt64 - 9, math.MinInt64 + 9}[l.random.IntN(2)]
	}
	if l.random.IntN(10) == 0 && l.succeeds(server, &world.Report{Player: player, Counters: world.Counters{{Stat: "wood", Value: 1}}}) {
		l.values[player] += 0
		return
	}
	if !l.succeeds(server, goldReport(player, delta)) {
		return
	}
	l.values[player] += delta
	for _, kind := range l.gold.Periods.Kinds() {
		if period := kind.At(l.now); delta != 0 {
			if l.gains[period] == nil {
				l.gains[period] = map[world.PlayerID]*big.Int{}
			}
			l.gains[period][player] = new(big.Int).Add(cmp.Or(l.gains[period][player], new(big.Int)), big.NewInt(delta))
		}
	}
}

func (l *league) changeClan(player world.PlayerID) {
	switch own, other := l.clans[player], l.clans[l.anyone()]; {
	case own != "":
		l.expect("", server, &world.SetMember{Membership: world.Membership{Clan: own, Player: player}})
		delete(l.clans, player)
	case other != "":
		l.expect("", server, &world.SetMember{Membership: world.Membership{Clan: other, Player: player}, In: true})
		l.clans[player] = other
	default:
		l.founded++
		l.clans[player] = world.ClanID(fmt.Sprint("c", l.founded))
		l.expect("", server, &world.FoundClan{Membership: world.Membership{Clan: l.clans[player], Player: player}})
	}
}

func (l *league) erase(player world.PlayerID) {
	l.expect("", admin, &world.Erase{Person: world.Person{Player: player}, Everything: true})
	for l.views().Erasing(player) {
		l.takeStep()
	}
	delete(l.values, player)
	delete(l.clans, player)
	for _, gains := range l.gains {
		delete(gains, player)
	}
}

func (l *league) configure() {
	mostly := func() bool { return l.random.IntN(4) > 0 }
	l.gold = world.Stat{Leaderboard: mostly(), Clans: mostly(), Periods: world.Periods{Day: mostly(), Week: mostly(), Month: mostly()}}
	periods, _ := l.gold.Periods.MarshalJSON()
	l.expect("", admin, &world.Configure{Patch: world.JSON(fmt.Sprintf(`{"stats":{"gold":{"leaderboard":%t,"clans":%t,"periods":%s}}}`, l.gold.Leaderboard, l.gold.Clans, periods))})
	maps.DeleteFunc(l.gains, func(period world.Period, _ map[world.PlayerID]*big.Int) bool { return !l.gold.Periods.Has(period.Kind) })
}

func (l *league) act() {
	switch player, choice := l.anyone(), l.random.IntN(200); {
	case choice < 110:
		l.report(player)
	case choice < 140:
		l.changeClan(player)
	case choice < 155:
		l.banned[player] = l.random.IntN(3) == 0
		l.expect("", admin, &world.SetBan{Person: world.Person{Player: player}, Banned: l.banned[player]})
	case choice < 160:
		l.erase(player)
	case choice < 163:
		l.configure()
	case choice < 178:
		l.wait([]time.Duration{time.Hour, day, day, 6 * day, 30 * day}[l.random.IntN(5)])
	case choice < 182: // A list that is refused leaves nothing on any board.
		l.apply(server, &world.Group{Atomic: true, Commands: []world.Command{goldReport(player, 3), &world.Report{Player: player, Counters: world.Counters{{Stat: "luck", Value: 1}}}}})
	case choice < 188:
		l.takeStep()
	case choice < 199:
		l.commit()
	default:
		l.reopen()
	}
}

// sorted is the plain version of a board: everyone's number, sorted.
func (l *league) sorted(period world.Period, ofClans bool) (lines []projections.RankedLine) {
	sums := map[projections.RankedLine]*big.Int{}
	for player, value := range l.values {
		number, line := big.NewInt(value), projections.RankedLine{Player: player}
		if period.Kind != 0 {
			number = l.gains[period][player]
		}
		if ofClans {
			line = projections.RankedLine{Clan: l.clans[player]}
		}
		if number != nil && !l.banned[player] && memberOf(line) != "" {
			sums[line] = new(big.Int).Add(cmp.Or(sums[line], new(big.Int)), number)
		}
	}
	for line, sum := range sums {
		line.Value = sum
		lines = append(lines, line)
	}
	slices.SortFunc(lines, func(a, b projections.RankedLine) int {
		return cmp.Or(b.Value.Cmp(a.Value), cmp.Compare(memberOf(a), memberOf(b)))
	})
	for i := range lines {
		lines[i].Rank = 1 + slices.IndexFunc(lines, func(line projections.RankedLine) bool { return line.Value.Cmp(lines[i].Value) == 0 })
	}
	return lines
}

func memberOf(line projections.RankedLine) string { return string(line.Player) + string(line.Clan) }

func (l *league) checkBoards(state *projections.State) {
	periods := []world.Period{{}}
	for _, kind := range []world.PeriodKind{world.Day, world.Week, world.Month} {
		for back := range kind.Kept() + 2 {
			periods = append(periods, world.Period{Kind: kind, Number: kind.At(l.now).Number - int64(back)})
		}
	}
	for _, period := range periods {
		for _, ofClans := range []bool{false, true} {
			l.checkBoard(state, projections.RankingsQuery{Stat: "gold", Period: period, Clans: ofClans, Limit: 1 + l.random.IntN(l.players/3)})
		}
	}
}

func (l *league) refusalOf(state *projections.State, q projections.RankingsQuery) world.Code {
	kind := q.Period.Kind
	switch plain := kind == 0 && !q.Clans; {
	case plain && !l.gold.Leaderboard, q.Clans && !l.gold.Clans:
		return world.NotFound
	case kind != 0 && (!l.gold.Periods.Has(kind) || kind.At(l.now).Number-q.Period.Number > int64(kind.Kept())):
		return world.NotFound
	case plain && state.Filling("gold"), q.Clans && state.FillingClans("gold"):
		return world.Unavailable
	}
	return ""
}

func (l *league) checkBoard(state *projections.State, q projections.RankingsQuery) {
	what := fmt.Sprintf("at event %d, %+v", state.Seq(), q)
	if code := l.refusalOf(state, q); code != "" {
		_, err := state.Rankings(q, l.now)
		same(l.t, what, codeOf(world.Result{Rejection: world.AsRejection(err)}), code)
		return
	}
	want := l.sorted(q.Period, q.Clans)
	var got []projections.RankedLine
	for paged := q; ; {
		page, err := state.Rankings(paged, l.now)
		must(l.t, err)
		got = append(got, page.Lines...)
		same(l.t, what+": there is a next page", page.Next != "", len(got) < len(want))
		if paged.After = page.Next; page.Next == "" {
			break
		}
	}
	same(l.t, what, fmt.Sprint(got), fmt.Sprint(want))
	for range 3 {
		player := l.anyone()
		if q.Around = string(player); q.Clans {
			q.Around = string(cmp.Or(l.clans[player], "none"))
		}
		var near []projections.RankedLine
		if place := slices.IndexFunc(want, func(line projections.RankedLine) bool { return memberOf(line) == q.Around }); place >= 0 {
			first := max(min(place-(q.Limit-1)/2, len(want)-q.Limit), 0)
			near = want[first:min(first+q.Limit, len(want))]
		}
		page, err := state.Rankings(q, l.now)
		must(l.t, err)
		same(l.t, what+" around "+q.Around, fmt.Sprint(page.Lines), fmt.Sprint(near))
	}
}

func TestEveryBoardAgreesWithASortedList(t *testing.T) {
	// The larger leagues start their boards in several steps, between which all else goes on.
	for seed, players := range []int{6, 12, 30, 30, 120, 400} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			l := &league{game: newGame(t, `{"stats":{"gold":{},"wood":{"clans":true,"periods":["week"]}}}`), random: rand.New(rand.NewPCG(uint64(seed), 0)), players: players,
				values: map[world.PlayerID]int64{}, gains: map[world.Period]map[world.PlayerID]*big.Int{}, banned: map[world.PlayerID]bool{}, clans: map[world.PlayerID]world.ClanID{}}
			for range 2 * players {
				l.report(l.anyone())
				l.changeClan(l.anyone())
			}
			l.configure()
			for round := range 30 {
				for range 40 {
					l.act()
				}
				if round%3 == 0 {
					l.finishSteps()
				}
				l.commit()
				must(t, l.store.Read(func(v *projections.View) error { l.checkBoards(&v.State); return nil }))
			}
			l.assertRebuildAgrees()
		})
	}
}

// board returns the whole of a board of gold, or the code of its refusal.
func (g *game) board(period, of string) string {
	g.commit()
	q := projections.RankingsQuery{Stat: "gold", Limit: 1000}
	must(g.t, q.Choose(period, of, g.now))
	page, err := g.views().Rankings(q, g.now)
	if err != nil {
		return string(world.AsRejection(err).Code)
	}
	var lines []string
	for _, line := range page.Lines {
		lines = append(lines, fmt.Sprintf("%d %s %s", line.Rank, memberOf(line), line.Value))
	}
	return strings.Join(lines, ", ")
}

func TestAClockThatRanAheadCostsNoPeriod(t *testing.T) {
	g := newGame(t, `{"stats":{"gold":{"periods":["day"]}}}`)
	for range 20 {
		g.wait(day)
		g.expect("", server, goldReport("ada", 1))
	}
	g.wait(400 * day)
	g.expect("", server, goldReport("ada", 100))
	g.wait(-400 * day)
	g.expect("", server, goldReport("ada", 2))
	g.expect("", world.PlayerID("bo").Actor(), goldReport("", 5))
	same(t, "today", g.board("day", ""), "1 bo 5, 2 ada 3")
	for range 12 {
		oldest := world.Day.At(g.now.Add(-7 * day)).String()
		if board := g.board(oldest, ""); !strings.Contains(board, "ada") {
			t.Fatalf("the board of %s is %q", oldest, board)
		}
		g.wait(day)
		same(t, "a day with no report yet", g.board("day", ""), "")
		g.expect("", server, goldReport("ada", 1))
		same(t, "the new day", g.board("day", ""), "1 ada 1")
	}
	g.assertRebuildAgrees()
}

func TestTheBoardsOfClansStartInBoundedSteps(t *testing.T) {
	g := newGame(t, `{"stats":{"gold":{"periods":["day","week","month"]}}}`)
	g.giveGold(300)
	for _, m := range []world.Membership{{Clan: "owls", Player: "p1"}, {Clan: "elks", Player: "p99"}} {
		g.expect("", server, &world.FoundClan{Membership: m})
	}
	g.expect("", admin, &world.Configure{Patch: `{"stats":{"gold":{"clans":true}}}`})
	steps := 0
	for ; g.views().FillingClans("gold"); steps++ {
		same(t, "the board meanwhile", g.board("week", "clans"), "unavailable")
		if cost := g.apply(world.System, &world.Step{}).Cost; cost > rules.MaxEntryCost {
			t.Fatalf("a step cost %d", cost)
		}
	}
	same(t, "the steps after the first, of 28 players each", steps, 10)
	same(t, "the board", g.board("week", "clans"), "1 elks 49, 2 owls 1")
}

func TestBoardsOfSumsAreChargedAndLimited(t *testing.T) {
	settings := func(stats int, each string) string {
		var all []string
		for i := range stats {
			all = append(all, fmt.Sprintf(`"s%d":%s`, i, each))
		}
		return `{"stats":{` + strings.Join(all, ",") + `}}`
	}
	const everything = `{"clans":true,"periods":["day","week","month"]}`
	plain, summed := newGame(t, settings(32, "{}")), newGame(t, settings(32, everything))
	summed.expect(world.Invalid, admin, &world.Configure{Patch: `{"stats":{"more":{"clans":true}}}`})
	const allBoards = 32 * (1 + 2*(9+10+14))
	for _, c := range []struct {
		command world.Command
		boards  int
	}{
		{&world.Report{Player: "ada", Counters: world.Counters{{Stat: "s0", Value: 1}}}, 32 + 7},
		{&world.Report{Player: "ada", Counters: world.Counters{{Stat: "s0", Value: 1}}}, 7},
		{&world.FoundClan{Membership: world.Membership{Clan: "owls", Player: "ada"}}, allBoards},
		{&world.SetBan{Person: world.Person{Player: "ada"}, Banned: true}, allBoards},
	} {
		same(t, fmt.Sprintf("the added cost of %T", c.command), summed.apply(admin, c.command).Cost-plain.apply(admin, c.command).Cost, 256*c.boards)
	}
	for _, patch := range []world.JSON{`{"stats":{"s0":{"clans":true}}}`, `{"stats":{"s0":{"periods":["day"]}}}`} {
		needed, err := rules.Needs(&world.Configure{Patch: patch})
		must(t, err)
		same(t, "the first format can carry "+string(patch), needed == rules.First, false)
	}
}
