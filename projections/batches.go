package projections

import (
	"iter"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/digest"
	"example.com/cadastre/projections/internal/rows"
)

// The view of the batches: the current version of each script.
const scriptPrefix = "x" // name

// A Batch is the current version of a script.
type Batch struct {
	world.Script
	Version world.Seq // 0 if there is none of that name
	Hash    string
}

func parseBatch(name, text string) Batch {
	row := rows.Reader(text)
	version, hash := row.Seq(), row.Text()
	return Batch{world.Script{Name: name, ForPlayers: row.Flag(), Source: row.Text(), ReadOnly: row.Flag(), Modules: world.JSON(row.Text())}, version, hash}
}

// Batch returns the batch of the given name.
func (s *State) Batch(name string) Batch { return parseBatch(name, s.rows.Get(scriptPrefix+name)) }

// Batches yields all batches, by name.
func (s *State) Batches() iter.Seq[Batch] { return rows.ScanAs(&s.rows, scriptPrefix, "", parseBatch) }

// Version returns the version that the thing which a script read has now.
//
// Deprecated: It is only for the node's rules. Read the Version field of the city, player or other thing.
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

func (s *State) foldBatches(e *world.Event) bool {
	switch change := e.Change.(type) {
	case *world.BatchStored:
		row := rows.New().Number(uint64(s.seq)).Text(change.Hash()).Flag(change.ForPlayers).Text(change.Source)
		s.rows.Put(scriptPrefix+change.Name, string(withSecondFormat(row, &change.Script)))
	case *world.BatchRemoved:
		s.rows.Put(scriptPrefix+change.Name, "")
	default:
		return false
	}
	return true
}

func (s *State) digestBatches(d *digest.Hasher) {
	for batch := range s.Batches() {
		fields := d.Fields().Text(batch.Name).Number(uint64(batch.Version)).Flag(batch.ForPlayers).Text(batch.Source)
		d.Fact("batch", withSecondFormat(fields, &batch.Script))
	}
}

// withSecondFormat adds what only a script of format 2 can have. Any other keeps the row and the fact that the first format gave it.
func withSecondFormat(fields rows.Writer, script *world.Script) rows.Writer {
	if !script.ReadOnly && script.Modules == "" {
		return fields
	}
	return fields.Flag(script.ReadOnly).Text(string(script.Modules))
}
