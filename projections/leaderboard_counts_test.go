package projections

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/ranks"
	"example.com/cadastre/projections/internal/rows"
)

// With these, a board of some hundred lines has many marks, and a reader can fall too far behind.
func init() { ranks.Spacing.Lines, ranks.Spacing.Walk, ranks.Spacing.RecentMoves = 4, 3, 200 }

func scoreReport(state *State, player int, delta int64) *world.StatsAdded {
	id := world.PlayerID(fmt.Sprint("p", player))
	return &world.StatsAdded{Player: id, Deltas: world.Counters{{Stat: "score", Value: delta}}, First: state.Share(id).Version == 0}
}

func (store *testStore) score(player int, delta int64) {
	store.stage(scoreReport(store.writer.State(), player, delta), world.Text{})
}

func (store *testStore) commit() { store.check(store.writer.Commit([]byte("position"))) }

// checkRanks holds some ranks against those of State.Leaderboard, which reads every line from the top.
func checkRanks(t *testing.T, state *State, random *rand.Rand) {
	t.Helper()
	all := slices.Collect(state.Leaderboard("score"))
	for range min(len(all), 5) {
		place := random.IntN(len(all))
		page, err := state.Rankings(RankingsQuery{Stat: "score", Around: string(all[place].Player), Limit: 2}, 0)
		var want []RankedLine
		for _, line := range all[max(min(place, len(all)-2), 0):min(place+2, len(all))] {
			want = append(want, RankedLine{Rank: line.Rank, Player: line.Player, Value: big.NewInt(line.Value)})
		}
		if err != nil || fmt.Sprint(page.Lines) != fmt.Sprint(want) {
			t.Errorf("at event %d the lines are %v, %v; want %v", state.Seq(), page.Lines, err, want)
		}
	}
}

func TestRanksAreExactForReadersOfEveryAge(t *testing.T) {
	store, random := newTestStore(t), rand.New(rand.NewPCG(1, 0))
	write := func(commits int) {
		for range commits {
			for range random.IntN(20) {
				store.score(random.IntN(300), random.Int64N(9)-3)
			}
			if random.IntN(100) == 0 {
				store.stage(&world.ConfigChanged{Settings: `{"stats":{"score":{}}}`}, world.Text{})
				store.stage(&world.ConfigChanged{Settings: `{"stats":{"score":{"leaderboard":true}}}`}, world.Text{})
			}
			store.commit()
		}
	}
	var others sync.WaitGroup
	for round := range uint64(150) {
		others.Go(func() {
			_ = store.Read(func(v *View) error { checkRanks(t, &v.State, rand.New(rand.NewPCG(2, round))); return nil })
		})
		store.check(store.Read(func(v *View) error {
			write(random.IntN(1 + int(round%4)*6))
			checkRanks(t, &v.State, random)
			// A script sees its own reports.
			fork := v.Fork()
			for range 5 {
				fork.Fold(&world.Event{Seq: fork.Seq() + 1, Actor: world.System, Change: scoreReport(fork, random.IntN(320), 4)})
			}
			checkRanks(t, fork, random)
			return fork.Err()
		}))
	}
	others.Wait()
}

// rowsReadFor counts the rows that a player's rank and neighbours take to find.
func (store *testStore) rowsReadFor(player world.PlayerID) (rank, read int) {
	store.check(store.Read(func(v *View) error {
		v.Pace(func() error { read++; return nil })
		page, err := v.Rankings(RankingsQuery{Stat: "score", Around: string(player), Limit: 3}, 0)
		rank = page.Lines[slices.IndexFunc(page.Lines, func(line RankedLine) bool { return line.Player == player })].Rank
		return err
	}))
	return rank, read
}

func TestARankReadsFewRowsWhateverTheTies(t *testing.T) {
	const players = 2000
	store := newTestStore(t)
	for round, delta := range []func(player int) int64{
		func(int) int64 { return 1 },
		func(int) int64 { return 1 << 40 },
		func(player int) int64 { return int64(player % 2) },
		func(player int) int64 { return -int64(player) << 50 },
	} {
		for player := range players {
			if store.score(player, delta(player)); player%50 == 49 {
				store.commit()
			}
		}
		// This is what the background does, if it has not ended yet.
		for again := true; again; {
			store.check(store.Read(func(v *View) error {
				running := store.splitting.Load()
				again = store.counts.Split(v.rows.Source(), v.seq) || running
				return nil
			}))
		}
		for player := 0; player < players; player += 37 {
			if _, read := store.rowsReadFor(world.PlayerID(fmt.Sprint("p", player))); read > 2*4*ranks.Spacing.Lines+6 {
				t.Fatalf("in round %d, the rank of player %d took %d rows", round, player, read)
			}
		}
	}
}

// The first release keeps the lines of a board and knows of nothing else. Between two
// runs of this one, it may have changed any of them.
func TestRanksFollowRowsThatTheFirstReleaseWrote(t *testing.T) {
	const players = 500
	store := newTestStore(t)
	for player := range players {
		store.score(player, int64(player))
	}
	store.commit()
	if rank, _ := store.rowsReadFor("p0"); rank != players {
		t.Fatalf("the last player has rank %d", rank)
	}
	for player := range 100 {
		key := "l" + rows.Ordered(0) + rows.Ordered(1<<63-1-uint64(1000+player)) + fmt.Sprint("old", player)
		store.check(store.db.Set([]byte(key), []byte("1"), pebble.NoSync))
	}
	store.reopen()
	first, slow := store.rowsReadFor("p0")
	again, quick := store.rowsReadFor("p0")
	if first != players+100 || again != first || quick > slow/10 {
		t.Errorf("the last player has rank %d by %d rows, and then rank %d by %d", first, slow, again, quick)
	}
}
