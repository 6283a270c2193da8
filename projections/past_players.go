package projections

import (
	"context"

	"example.com/cadastre/eventlog/world"
)

// PlayerAt returns a State in memory in which Settings, and Holdings, Share and
// the clan and ban of that one Player, are as they were after the given event.
// It holds nothing else. The cost follows the player's events up to then.
func (s *Store) PlayerAt(ctx context.Context, id world.PlayerID, at world.Seq) (*State, error) {
	var past *State
	err := s.readPast(ctx, at, func(a archive) {
		past = a.settingsAt(at)
		for p := range a.postings(under(playerListPrefix, id), 0, at) {
			if a.fail(ctx.Err()); a.err != nil {
				return
			}
			if event, ok := a.outline(a.record(p.seq)); ok {
				past.foldPlayerAlone(id, &event)
			}
		}
		past.seq = at
		a.fail(past.Err())
	})
	return past, err
}

// foldPlayerAlone is as much of Fold as bears on the view of one player.
func (s *State) foldPlayerAlone(id world.PlayerID, e *world.Event) {
	s.seq, s.time = e.Seq, e.Time
	if transfer, is := e.Change.(*world.CityTransferred); is && transfer.From == id {
		s.foldHolding(id, transfer.Spot, -1)
	}
	about := e.Change.About()
	if about.Player != id {
		return
	}
	player := s.Player(id)
	switch change := e.Change.(type) {
	case *world.CityPlaced, *world.CityTransferred:
		s.foldHolding(id, about.City.Spot(), +1)
		return
	case *world.CityRemoved:
		s.foldHolding(id, change.Spot, -1)
		return
	case *world.StatsAdded:
		// As if withheld, it changes the share and no leaderboard.
		unranked := *change
		unranked.Withheld = true
		s.foldShare(e, &unranked)
		return
	case *world.PlayerBanned:
		player.Banned = true
	case *world.PlayerUnbanned:
		player.Banned = false
	case *world.ClanFounded:
		player.Clan = change.Clan
	case *world.ClanJoined:
		player.Clan = change.Clan
	case *world.ClanLeft:
		player.Clan = ""
	}
	s.putPlayer(id, player)
}
