package projections

import "example.com/cadastre/projections/internal/rows"

// The view of how much work in steps is under way. The views of the erasures and
// the leaderboards keep it. A world that has had no such work lacks the row.
const backlogKey = "zn"

// A Backlog counts the work that is waiting for steps.
//
// Deprecated: It is only for the node. Use [State.Erasing] or [State.Filling].
type Backlog struct{ Erasures, Leaderboards int64 }

// Backlog returns how much work in steps has begun and not ended. It reads one row.
//
// Deprecated: It is only for the node. Use [State.Erasing] or [State.Filling].
func (s *State) Backlog() Backlog {
	row := rows.Reader(s.rows.Get(backlogKey))
	return Backlog{row.Signed(), row.Signed()}
}

func (s *State) addToBacklog(change Backlog) {
	now := s.Backlog()
	s.rows.Put(backlogKey, string(rows.New().Signed(now.Erasures+change.Erasures).Signed(now.Leaderboards+change.Leaderboards)))
}
