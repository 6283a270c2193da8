package projections

import (
	"context"
	"errors"
	"testing"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
)

// sprawl writes more events than a rebuild commits at once.
func (c *chronicle) sprawl() {
	for n := range refoldCommitEvents + 100 {
		c.stage(&world.StatsAdded{Deltas: world.Counters{{Stat: "score", Value: int64(n)}}}, world.Text{})
	}
	c.settle(nthPlot(0, "ada"), "town", 4)
}

func TestAnInterruptedRebuildIsFinishedAtOpen(t *testing.T) {
	c := newChronicle(t)
	c.sprawl()
	c.check(c.db.Set([]byte("Nnode"), []byte("the node's"), nil))
	digest, last := c.digest(), c.Seq()

	ctx, cancel := context.WithCancel(t.Context())
	if err := c.Rebuild(ctx, func(world.Seq) { cancel() }); !errors.Is(err, context.Canceled) || c.Seq() == 0 || c.Seq() >= last {
		t.Fatalf("the rebuild stopped at event %d of %d: %v", c.Seq(), last, err)
	}
	c.reopen()
	if c.digest() != digest || string(c.Position()) != "position" || (&source{reader: c.db}).read("Nnode") == "" {
		t.Errorf("the store is at event %d and position %q, with another digest or without the node's row", c.Seq(), c.Position())
	}
	c.settle(nthPlot(1, "bo"), "it goes on", 0)
}

func TestViewsOfAnotherLayoutAreRebuiltAtOpen(t *testing.T) {
	for _, stored := range []uint64{layout - 1, layout, layout + 1} {
		c := newChronicle(t)
		c.settle(nthPlot(0, "ada"), "town", 20)
		c.check(c.awaitHistory(t.Context()))
		digest := c.digest()
		c.check(errors.Join(
			c.db.Set([]byte(playerPrefix+"ghost"), []byte{1}, nil),
			c.db.DeleteRange([]byte(playerListPrefix), []byte(pastPrefix(playerListPrefix)), nil),
			c.db.Set([]byte(layoutKey), newRow().number(stored), nil),
		))
		c.reopen()
		c.check(c.awaitHistory(t.Context()))
		views, index := c.digest() == digest, len(c.collect(c.Events(t.Context(), Filter{Player: "ada"}, 0, never))) == 21
		if rebuilt := stored != layout; views != rebuilt || index != rebuilt {
			t.Errorf("from layout %d: views rebuilt %t, index rebuilt %t", stored, views, index)
		}
	}
}

func TestAReplayThatSpillsGivesTheSameDigest(t *testing.T) {
	c := newChronicle(t)
	for n := range 30 {
		if c.settle(nthPlot(n, "ada"), "town", 3); n%3 == 0 {
			c.record(&world.CityRemoved{Plot: nthPlot(n, "ada")}, world.Text{})
		}
	}
	replay, err := NewReplay("replay", c.options)
	c.check(err)
	defer replay.Close()
	for _, record := range c.collect(eventlog.Scan(c.db, 0)) {
		event, err := record.Open()
		if c.check(err); event.Seq%7 == 0 {
			replay.state.changedBytes = replayBytes
		}
		c.check(replay.Fold(&event))
	}
	if digest := replay.State().Digest(); digest != c.digest() {
		t.Errorf("the replay has the digest %s, and the store %s", digest, c.digest())
	}
}

// Each history differs from all others in one fact, and has as many events.
func TestTheDigestCoversEveryView(t *testing.T) {
	type step struct {
		change world.Change
		text   world.Text
	}
	plot, town := nthPlot(0, "ada"), world.Text{Name: "town"}
	score := func(player world.PlayerID, value int64, client string) step {
		return step{change: &world.StatsAdded{Player: player, Deltas: world.Counters{{Stat: "score", Value: value}}, Client: client}}
	}
	seen := map[string]int{}
	for i, last := range []step{
		{change: &world.BatchRan{}},
		{&world.CityPlaced{Plot: plot}, town},
		{&world.CityPlaced{Plot: nthPlot(1, "ada")}, town},
		{&world.CityPlaced{Plot: nthPlot(0, "bo")}, town},
		{&world.CityPlaced{Plot: plot, ACL: world.ACL{Read: []world.Principal{"*"}}}, town},
		{&world.CityPlaced{Plot: plot, ACL: world.ACL{Write: []world.Principal{"*"}}}, town},
		{&world.CityPlaced{Plot: plot}, world.Text{Name: "city"}},
		{&world.CityPlaced{Plot: plot}, world.Text{Name: "town", Data: `{"a":1}`}},
		{&world.CityPlaced{Plot: plot}, world.Text{Name: "town", Private: `{"a":1}`}},
		score("", 1, ""), score("", 2, ""), score("ada", 1, ""), score("bo", 1, ""), score("ada", 1, "tab"),
		{change: &world.BuddyAdded{Trust: world.Trust{Player: "ada", Buddy: "bo"}}},
		{change: &world.BuddyAdded{Trust: world.Trust{Player: "ada", Buddy: "cy"}}},
		{change: &world.ClanFounded{Membership: world.Membership{Clan: "oak", Player: "ada"}}},
		{change: &world.ClanInvited{Membership: world.Membership{Clan: "oak", Player: "ada"}}},
		{change: &world.PlayerBanned{Standing: world.Standing{Person: world.Person{Player: "ada"}}}},
		{change: &world.BatchStored{Script: world.Script{Name: "b", Source: "1"}}},
		{change: &world.BatchStored{Script: world.Script{Name: "b", Source: "2"}}},
		{change: &world.TimerSet{Timer: world.Timer{ID: "t"}}},
		{&world.TimerSet{Timer: world.Timer{ID: "t"}}, world.Text{Args: "1"}},
		{change: &world.ConfigChanged{Settings: `{"guests":false}`}},
		{change: &world.EpochStarted{Identity: world.Identity{ID: "w", Epoch: "f"}}},
	} {
		state := NewState()
		state.Fold(&world.Event{Seq: 1, Change: &world.WorldCreated{Identity: world.Identity{ID: "w"}, Settings: world.DefaultSettings().JSON()}})
		state.Fold(&world.Event{Seq: 2, Change: last.change, Text: last.text})
		digest := state.Digest()
		if other, taken := seen[digest]; taken || state.Err() != nil {
			t.Errorf("the histories %d and %d have one digest, or: %v", other, i, state.Err())
		}
		seen[digest] = i
	}
}
