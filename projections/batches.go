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

func parseBatch(name, text string) Batch {
	row := rowReader(text)
	version, hash := row.seq(), row.text()
	return Batch{world.Script{Name: name, ForPlayers: row.flag(), Source: row.text()}, version, hash}
}

// Batch returns the batch of the given name.
func (s *State) Batch(name string) Batch { return parseBatch(name, s.get(scriptPrefix+name)) }

// Batches yields all batches, by name.
func (s *State) Batches() iter.Seq[Batch] { return scanAs(s, scriptPrefix, "", parseBatch) }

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
	stored, is := e.Change.(*world.BatchStored)
	if !is {
		s.foldTimer(e)
		return
	}
	row := newRow().number(uint64(s.seq)).text(stored.Hash()).flag(stored.ForPlayers).text(stored.Source)
	s.put(scriptPrefix+stored.Name, string(row))
}
