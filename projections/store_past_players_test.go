package projections_test

import (
	"fmt"
	"slices"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// The area crosses the borders of countries and regions, and leaves a column out.
var areaCorner, areaSize = world.Position{X: 1, Y: -1}, world.Size{4, 5}

// A servedMoment is the players, that area and the records, after one event.
type servedMoment struct {
	seq     world.Seq
	players map[world.PlayerID]string
	area    []projections.Label
	records []world.GameRecord
}

func describePlayer(s *projections.State, id world.PlayerID) string {
	player, share := s.Player(id), s.Share(id)
	return fmt.Sprint(player.Clan, player.Banned, slices.Collect(s.Holdings(id, world.Key{})), share.Values(), len(s.Settings().Stats))
}

func (o *observer) lookAtPlayersAndArea(store *projections.Store) {
	o.check(store.Read(func(v *projections.View) error {
		moment := servedMoment{v.Seq(), map[world.PlayerID]string{}, v.Area(areaCorner, areaSize), o.lookAtRecords(v)}
		for _, id := range testPlayers {
			moment.players[id] = describePlayer(&v.State, id)
		}
		o.moments = append(o.moments, moment)
		return nil
	}))
}

func (o *observer) checkPlayersAndAreas(store *projections.Store) {
	for i, moment := range o.moments {
		id := testPlayers[i%len(testPlayers)]
		past, err := store.PlayerAt(o.t.Context(), id, moment.seq)
		o.check(err)
		if got := describePlayer(past, id); got != moment.players[id] {
			o.t.Fatalf("at %d %s is\n%s; want\n%s", moment.seq, id, got, moment.players[id])
		}

		erased := erasedSince(o.events, moment.seq)
		for i, label := range moment.area {
			if slices.Contains(erased, string(label.Owner)) {
				moment.area[i].Name = ""
			}
		}
		past, err = store.AreaAt(o.t.Context(), areaCorner, areaSize, moment.seq)
		o.check(err)
		if got := past.Area(areaCorner, areaSize); !slices.Equal(got, moment.area) {
			o.t.Fatalf("at %d the area is\n%v; want\n%v", moment.seq, got, moment.area)
		}
	}
}
