package projections

import (
	"iter"
	"strings"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/digest"
	"example.com/cadastre/projections/internal/rows"
)

// The view of the buddies that each player lists.
const buddyPrefix = "b" // player / buddy

func buddyKey(t world.Trust) string { return rows.Under(buddyPrefix, t.Player) + string(t.Buddy) }

// Trusts reports whether a player lists another as a buddy.
func (s *State) Trusts(t world.Trust) bool { return s.rows.Get(buddyKey(t)) != "" }

// Buddies yields, in order, those whom a player lists and whose ids come after the given one.
func (s *State) Buddies(id, after world.PlayerID) iter.Seq[world.PlayerID] {
	return rows.ScanAs(&s.rows, rows.Under(buddyPrefix, id), string(after), func(buddy, _ string) world.PlayerID { return world.PlayerID(buddy) })
}

func (s *State) foldBuddies(e *world.Event) bool {
	switch change := e.Change.(type) {
	case *world.BuddyAdded:
		s.putBuddy(change.Trust, rows.Marked)
	case *world.BuddyRemoved:
		s.putBuddy(change.Trust, "")
		s.advanceErasure(change.Player, func(e *Erasure) { e.LastBuddy = change.Buddy })
	default:
		return false
	}
	return true
}

func (s *State) putBuddy(t world.Trust, row string) {
	s.rows.Put(buddyKey(t), row)
	s.putPlayer(t.Player, s.Player(t.Player)) // gives the player a new version
}

func (s *State) digestBuddies(d *digest.Hasher) {
	for key := range s.rows.Scan(buddyPrefix, "") {
		player, buddy, _ := strings.Cut(key, "\x00")
		d.Fact("buddy", d.Fields().Text(player).Text(buddy))
	}
}
