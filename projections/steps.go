package projections

import (
	"iter"

	"example.com/cadastre/eventlog/world"
)

// The rows of work that is done in steps. A world that has had none has none of them.
const (
	erasingPrefix = "ze" // player
	fillingPrefix = "zf" // stat
	filledPrefix  = "zg" // stat: the event that ended its last filling
	backlogKey    = "zn"
)

// A Backlog counts the work that is waiting for steps.
type Backlog struct{ Erasures, Leaderboards int64 }

// Backlog returns how much work in steps has begun and not ended. It reads one row.
func (s *State) Backlog() Backlog {
	row := rowReader(s.get(backlogKey))
	return Backlog{row.signed(), row.signed()}
}

func (s *State) addToBacklog(change Backlog) {
	now := s.Backlog()
	s.put(backlogKey, string(newRow().signed(now.Erasures+change.Erasures).signed(now.Leaderboards+change.Leaderboards)))
}

func (s *State) foldStep(e *world.Event) {
	switch change := e.Change.(type) {
	case *world.ErasureBegan:
		if !s.Erasing(change.Player) {
			s.addToBacklog(Backlog{Erasures: +1})
		}
		s.putErasure(Erasure{Player: change.Player, By: e.Actor})
	case *world.LeaderboardFilled:
		s.foldFilling(change)
	}
}

func (s *State) digestSteps(d *digester) {
	for erasure := range s.Erasures() {
		d.fact("erasing", d.start().text(string(erasure.Player)).text(erasure.By.String()))
	}
	for filling := range s.Fillings() {
		d.fact("filling", d.start().text(filling.Stat).text(string(filling.Through)))
	}
}

// An Erasure is one that has begun and not ended.
type Erasure struct {
	Player world.PlayerID
	By     world.Actor
	// The last city and timer that it took. To seek from there skips the tombstones of all before.
	path  string
	timer world.TimerID
}

func parseErasure(player, text string) Erasure {
	row := rowReader(text)
	return Erasure{world.PlayerID(player), world.Actor{Role: world.Role(row.number()), Name: row.text()}, row.text(), world.TimerID(row.text())}
}

func (s *State) erasure(player world.PlayerID) Erasure {
	return parseErasure(string(player), s.get(erasingPrefix+string(player)))
}

func (s *State) putErasure(e Erasure) {
	s.put(erasingPrefix+string(e.Player), string(newRow().number(uint64(e.By.Role)).text(e.By.Name).text(e.path).text(string(e.timer))))
}

// Erasing reports whether a player's erasure has begun and not ended.
func (s *State) Erasing(player world.PlayerID) bool {
	return s.Backlog().Erasures > 0 && s.get(erasingPrefix+string(player)) != ""
}

// Erasures yields those that are under way, by player.
func (s *State) Erasures() iter.Seq[Erasure] { return scanAs(s, erasingPrefix, "", parseErasure) }

// CitiesToErase yields the cities that a player holds, in the order in which an erasure takes them.
func (s *State) CitiesToErase(player world.PlayerID) iter.Seq[world.City] {
	return scanAs(s, under(playerPrefix, player), s.erasure(player).path, func(path, _ string) world.City { return s.City(spotOfPath(path)) })
}

// TimersToErase is CitiesToErase for their timers, pending and failed.
func (s *State) TimersToErase(player world.PlayerID) iter.Seq[PendingTimer] {
	return scanAs(s, under(ownTimerPrefix, player), string(s.erasure(player).timer), func(id, _ string) PendingTimer { return s.KeptTimer(world.TimerID(id)) })
}

// advanceErasure notes that a player's city or timer has gone. While they are
// being erased only the steps take any, and they take them in order.
func (s *State) advanceErasure(player world.PlayerID, path string, timer world.TimerID) {
	if s.Erasing(player) {
		erasure := s.erasure(player)
		erasure.path, erasure.timer = max(erasure.path, path), max(erasure.timer, timer)
		s.putErasure(erasure)
	}
}

func (s *State) endErasure(player world.PlayerID) {
	if s.Erasing(player) {
		s.put(erasingPrefix+string(player), "")
		s.addToBacklog(Backlog{Erasures: -1})
	}
}

// ErasedAt returns a player's first PlayerErased from the given event on, or 0 if there is none.
func (s *State) ErasedAt(player world.PlayerID, from world.Seq) world.Seq {
	for seq, erased := range s.scan(erasurePrefix, ordered(uint64(max(from, 1)-1))) {
		if erased == string(player) {
			return world.Seq(unordered(seq))
		}
	}
	return 0
}

// OwnerOf returns who holds a spot. It does not read the city's data.
func (s *State) OwnerOf(spot world.Spot) world.PlayerID {
	return parseLabel(spot, s.get(mapKey(spot.Key()))).Owner
}

// A Filling is a leaderboard that has taken in the players up to and with Through.
// Reports and bans move the others on it too, so it is exact when the last step
// has added those who stood still.
type Filling struct {
	Stat    string
	Through world.PlayerID
}

func parseFilling(stat, text string) Filling {
	row := rowReader(text)
	return Filling{stat, world.PlayerID(row.text())}
}

// Fillings yields the leaderboards that are being filled, by stat.
func (s *State) Fillings() iter.Seq[Filling] { return scanAs(s, fillingPrefix, "", parseFilling) }

// Filling reports whether a stat's leaderboard has been started and is not yet whole.
func (s *State) Filling(stat string) bool {
	return s.Backlog().Leaderboards > 0 && s.get(fillingPrefix+stat) != ""
}

// FilledAt returns the event that completed or stopped the last filling of a
// stat's leaderboard, or 0 if there was none.
func (s *State) FilledAt(stat string) world.Seq {
	row := rowReader(s.get(filledPrefix + stat))
	return row.seq()
}

// Reporters yields in order the players who have reported stats, and whose ids come after the given one.
func (s *State) Reporters(after world.PlayerID) iter.Seq[world.PlayerID] {
	return scanAs(s, sharePrefix, string(after), func(id, _ string) world.PlayerID { return world.PlayerID(id) })
}

func (s *State) foldFilling(step *world.LeaderboardFilled) {
	switch {
	case !s.Filling(step.Stat):
		s.addToBacklog(Backlog{Leaderboards: +1})
	case s.settings.Stats[step.Stat].Leaderboard:
		after := parseFilling(step.Stat, s.get(fillingPrefix+step.Stat)).Through
		s.rankAll([]int{s.statNumbers[step.Stat]}, after, func(player world.PlayerID) bool { return player <= step.Through })
	}
	s.put(fillingPrefix+step.Stat, string(newRow().text(string(step.Through))))
	if step.Complete {
		s.endFilling(step.Stat)
	}
}

func (s *State) endFilling(stat string) {
	if s.Filling(stat) {
		s.put(fillingPrefix+stat, "")
		s.put(filledPrefix+stat, string(newRow().number(uint64(s.seq))))
		s.addToBacklog(Backlog{Leaderboards: -1})
	}
}
