package projections

import (
	"iter"

	"example.com/cadastre/eventlog/world"
)

// A Batch is the current version of a script.
type Batch struct {
	world.Script
	Version world.Seq // 0 if there is none of that name
	Hash    string
}

// A PendingTimer is a timer that has not yet fired, failed or been cancelled.
type PendingTimer struct {
	world.Timer
	Version world.Seq // the event that set it; 0 if it is not pending
	Actor   world.Actor
	Args    world.JSON
}

func parseBatch(name, text string) Batch {
	row := rowReader(text)
	version, hash := row.seq(), row.text()
	return Batch{world.Script{Name: name, ForPlayers: row.flag(), Source: row.text()}, version, hash}
}

// Batch returns the batch of the given name.
func (s *State) Batch(name string) Batch { return parseBatch(name, s.get(scriptPrefix+name)) }

// Batches yields all batches, by name.
func (s *State) Batches() iter.Seq[Batch] { return scanAs(s, scriptPrefix, "", parseBatch) }

// Timer returns one timer.
func (s *State) Timer(id world.TimerID) PendingTimer {
	row := rowReader(s.get(timerPrefix + string(id)))
	timer := world.Timer{ID: id, Due: world.Time(row.signed()), Batch: row.text(), Player: world.PlayerID(row.text())}
	return PendingTimer{timer, row.seq(), world.Actor{Role: world.Role(row.number()), Name: row.text()}, world.JSON(row.text())}
}

func dueOrder(t world.Timer) string { return ordered(uint64(t.Due)) + string(t.ID) }

// Timers yields the pending timers that come after the given one, by due time and then id.
func (s *State) Timers(after world.Timer) iter.Seq[PendingTimer] {
	return scanAs(s, duePrefix, dueOrder(after), func(key, _ string) PendingTimer { return s.Timer(world.TimerID(key[8:])) })
}

// TimersOf yields a player's pending timers, by id.
func (s *State) TimersOf(player world.PlayerID) iter.Seq[PendingTimer] {
	return scanAs(s, under(ownTimerPrefix, player), "", func(id, _ string) PendingTimer { return s.Timer(world.TimerID(id)) })
}

// Version returns the version that the thing which a script read has now.
func (s *State) Version(read world.Read) world.Seq {
	switch read.Kind {
	case world.ReadCity:
		return s.City(read.City.Spot()).Version
	case world.ReadPlayer:
		return s.Player(world.PlayerID(read.ID)).Version
	case world.ReadShare:
		return s.Share(world.PlayerID(read.ID)).Version
	case world.ReadClan:
		return s.Clan(world.ClanID(read.ID)).Version
	case world.ReadTimer:
		return s.Timer(world.TimerID(read.ID)).Version
	default:
		return s.version
	}
}

func (s *State) foldBatch(e *world.Event) {
	switch change := e.Change.(type) {
	case *world.BatchStored:
		row := newRow().number(uint64(s.seq)).text(change.Hash()).flag(change.ForPlayers).text(change.Source)
		s.put(scriptPrefix+change.Name, string(row))
	case *world.BatchRan:
		if change.Timer != "" {
			s.putTimer(s.Timer(change.Timer).Timer, "", "")
		}
	case *world.TimerSet:
		row := newRow().signed(int64(change.Due)).text(change.Batch).text(string(change.Player)).
			number(uint64(s.seq)).number(uint64(e.Actor.Role)).text(e.Actor.Name).text(string(e.Text.Args))
		s.putTimer(change.Timer, string(row), marked)
	case *world.TimerCancelled:
		s.putTimer(change.Timer, "", "")
	case *world.TimerFailed:
		s.putTimer(change.Timer, "", "")
	}
}

// putTimer writes a timer's row and its entries in the two indexes.
func (s *State) putTimer(t world.Timer, row, entry string) {
	s.put(timerPrefix+string(t.ID), row)
	s.put(duePrefix+dueOrder(t), entry)
	if t.Player != "" {
		s.put(under(ownTimerPrefix, t.Player)+string(t.ID), entry)
	}
}

func (s *State) digestTimers(d *digester) {
	for t := range s.Timers(world.Timer{}) {
		d.fact("timer", d.start().text(string(t.ID)).signed(int64(t.Due)).text(t.Batch).
			text(string(t.Player)).text(t.Actor.String()).text(string(t.Args)))
	}
}
