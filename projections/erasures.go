package projections

import (
	"iter"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/digest"
	"example.com/cadastre/projections/internal/rows"
)

// The view of the erasures of players: those that are done, and those under way.
const (
	erasedPrefix  = "e"  // seq; the row is the player
	erasingPrefix = "ze" // player
)

// An Erasure is one that has begun and not ended.
//
// Deprecated: It is only for the node. To tell whether a player is being erased, use [State.Erasing].
type Erasure struct {
	Player     world.PlayerID
	By         world.Actor
	Everything bool
	// The last record, buddy, city and timer that it took. To seek from there skips the tombstones of all before.
	LastRecord world.RecordID
	LastBuddy  world.PlayerID
	path       string
	timer      world.TimerID
}

func parseErasure(player, text string) Erasure {
	row := rows.Reader(text)
	return Erasure{world.PlayerID(player), world.Actor{Role: world.Role(row.Number()), Name: row.Text()}, row.Flag(),
		recordOfPath(row.Text()), world.PlayerID(row.Text()), row.Text(), world.TimerID(row.Text())}
}

func (s *State) erasure(player world.PlayerID) Erasure {
	return parseErasure(string(player), s.rows.Get(erasingPrefix+string(player)))
}

func (s *State) putErasure(e Erasure) {
	row := rows.New().Number(uint64(e.By.Role)).Text(e.By.Name).Flag(e.Everything).
		Text(recordPath(e.LastRecord)).Text(string(e.LastBuddy)).Text(e.path).Text(string(e.timer))
	s.rows.Put(erasingPrefix+string(e.Player), string(row))
}

// Erasing reports whether a player's erasure has begun and not ended.
func (s *State) Erasing(player world.PlayerID) bool {
	return s.Backlog().Erasures > 0 && s.rows.Get(erasingPrefix+string(player)) != ""
}

// Erasures yields those that are under way, by player.
//
// Deprecated: It is only for the node. To tell whether a player is being erased, use [State.Erasing].
func (s *State) Erasures() iter.Seq[Erasure] {
	return rows.ScanAs(&s.rows, erasingPrefix, "", parseErasure)
}

// CitiesToErase yields the cities that a player holds, in the order in which an erasure takes them.
//
// Deprecated: It is only for the node's rules. Use [State.Holdings].
func (s *State) CitiesToErase(player world.PlayerID) iter.Seq[world.City] {
	return rows.ScanAs(&s.rows, rows.Under(playerPrefix, player), s.erasure(player).path, func(path, _ string) world.City { return s.City(rows.SpotOfPath(path)) })
}

// TimersToErase is CitiesToErase for their timers, pending and failed.
//
// Deprecated: It is only for the node's rules. Use [State.TimersOf].
func (s *State) TimersToErase(player world.PlayerID) iter.Seq[PendingTimer] {
	return rows.ScanAs(&s.rows, rows.Under(ownTimerPrefix, player), string(s.erasure(player).timer), func(id, _ string) PendingTimer { return s.KeptTimer(world.TimerID(id)) })
}

// ErasedAt returns a player's first PlayerErased from the given event on, or 0 if there is none.
//
// Deprecated: It is only for the node. To tell whether a player is being erased, use [State.Erasing].
func (s *State) ErasedAt(player world.PlayerID, from world.Seq) world.Seq {
	for seq, erased := range s.rows.Scan(erasedPrefix, rows.Ordered(uint64(max(from, 1)-1))) {
		if erased == string(player) {
			return world.Seq(rows.Unordered(seq))
		}
	}
	return 0
}

func (s *State) foldErasures(e *world.Event) bool {
	switch change := e.Change.(type) {
	case *world.ErasureBegan:
		if !s.Erasing(change.Player) {
			s.addToBacklog(Backlog{Erasures: +1})
		}
		s.putErasure(Erasure{Player: change.Player, By: e.Actor, Everything: change.Everything})
	case *world.PlayerErased: // The events before it have emptied the other views.
		s.rows.Put(rows.SeqKey(erasedPrefix, s.seq), string(change.Player))
		s.endErasure(change.Player)
	default:
		return false
	}
	return true
}

// advanceErasure notes that a player's city, record, buddy or timer has gone. While they are
// being erased only the steps take any, and they take them in order.
func (s *State) advanceErasure(player world.PlayerID, advance func(*Erasure)) {
	if s.Erasing(player) {
		erasure := s.erasure(player)
		advance(&erasure)
		s.putErasure(erasure)
	}
}

func (s *State) endErasure(player world.PlayerID) {
	if s.Erasing(player) {
		s.rows.Put(erasingPrefix+string(player), "")
		s.addToBacklog(Backlog{Erasures: -1})
	}
}

func (s *State) digestErasures(d *digest.Hasher) {
	for erasure := range s.Erasures() {
		d.Fact("erasing", d.Fields().Text(string(erasure.Player)).Text(erasure.By.String()).Flag(erasure.Everything))
	}
}
