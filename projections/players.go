package projections

import (
	"iter"
	"strings"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/digest"
	"example.com/cadastre/projections/internal/rows"
)

// The view of the players. A player's row is followed by one for each of their
// cities, so that a placement writes to one part of the keys.
const playerPrefix = "p" // player; and player / path

// A Player is what the world knows of one, apart from their stats. Players are
// not registered: one who has done nothing is the zero Player.
type Player struct {
	Version world.Seq // the last event that changed any of this, or their buddies
	Cities  int64
	Banned  bool
	Clan    world.ClanID
	joined  world.Seq
}

func parsePlayer(text string) Player {
	row := rows.Reader(text)
	return Player{row.Seq(), row.Signed(), row.Flag(), world.ClanID(row.Text()), row.Seq()}
}

// Player returns one player.
func (s *State) Player(id world.PlayerID) Player {
	return parsePlayer(s.rows.Get(playerPrefix + string(id)))
}

func (s *State) putPlayer(id world.PlayerID, p Player) {
	row := rows.New().Number(uint64(s.seq)).Signed(p.Cities).Flag(p.Banned).Text(string(p.Clan)).Number(uint64(p.joined))
	s.rows.Put(playerPrefix+string(id), string(row))
}

// Holdings yields the spots of a player's cities that come after the given key.
func (s *State) Holdings(id world.PlayerID, after world.Key) iter.Seq[world.Spot] {
	return rows.ScanAs(&s.rows, rows.Under(playerPrefix, id), rows.PathOf(after), func(path, _ string) world.Spot { return rows.SpotOfPath(path) })
}

// changeHolding gives a player a city, or with a change of -1 takes it away.
func (s *State) changeHolding(owner world.PlayerID, spot world.Spot, change int64) {
	if owner == "" {
		return
	}
	path, row := rows.PathOf(spot.Key()), rows.Marked
	if change < 0 {
		row = ""
		s.advanceErasure(owner, func(e *Erasure) { e.path = max(e.path, path) })
	}
	s.rows.Put(rows.Under(playerPrefix, owner)+path, row)
	player := s.Player(owner)
	player.Cities += change
	s.putPlayer(owner, player)
}

func (s *State) foldPlayers(e *world.Event) bool {
	switch change := e.Change.(type) {
	case *world.PlayerBanned:
		s.setBanned(change.Player, true)
	case *world.PlayerUnbanned:
		s.setBanned(change.Player, false)
	default:
		return false
	}
	return true
}

func (s *State) setBanned(id world.PlayerID, banned bool) {
	player := s.Player(id)
	player.Banned = banned
	s.putPlayer(id, player)
}

// foldPlayerAlone is the part of Fold that Store.PlayerAt needs for one player.
func (s *State) foldPlayerAlone(id world.PlayerID, e *world.Event) {
	s.seq, s.time = e.Seq, e.Time
	if transfer, is := e.Change.(*world.CityTransferred); is && transfer.From == id {
		s.changeHolding(id, transfer.Spot, -1)
	}
	about := e.Change.About()
	if about.Player != id {
		return
	}
	s.foldAccounts(e)
	player := s.Player(id)
	switch change := e.Change.(type) {
	case *world.StatsCleared:
		s.rows.Put(sharePrefix+string(id), "")
		return
	case *world.CityPlaced, *world.CityTransferred:
		s.changeHolding(id, about.City.Spot(), +1)
		return
	case *world.CityRemoved:
		s.changeHolding(id, change.Spot, -1)
		return
	case *world.StatsAdded:
		// As if withheld, it changes their Share and no leaderboard.
		unranked := *change
		unranked.Withheld = true
		s.addToShare(e, &unranked)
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

func (s *State) digestPlayers(d *digest.Hasher) {
	for key, row := range s.rows.Scan(playerPrefix, "") {
		if id, path, isHolding := strings.Cut(key, "\x00"); isHolding {
			d.Fact("holding", d.Fields().Text(id).Text(path))
		} else {
			p := parsePlayer(row)
			d.Fact("player", d.Fields().Text(id).Signed(p.Cities).Flag(p.Banned).Text(string(p.Clan)))
		}
	}
}
