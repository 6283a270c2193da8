package projections

import (
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/digest"
	"example.com/cadastre/projections/internal/rows"
)

// The view of the rotations of the secret. It holds no secret, and can open no sealed key.
const (
	rotationKey      = "zkn" // the newest rotation
	retiredKeyPrefix = "zkr" // key; the row is the event that retired it
)

// Rotated returns the event that last rotated the secret, or 0 if none has.
func (s *Store) Rotated() world.Seq { return s.committed.Load().rotated }

// Rotation returns the last rotation of the secret, and its event. Both are zero if there has been none.
func (s *State) Rotation() (world.Rotation, world.Seq) {
	if s.rotated == 0 {
		return world.Rotation{}, 0
	}
	row := rows.Reader(s.rows.Get(rotationKey))
	return world.Rotation{OldKey: row.Text(), NewKey: row.Text(), Endorsement: row.Text(), SealedKeys: row.Text()}, s.rotated
}

// KeyRetired returns the event that retired a key for checkpoints, or 0 if none has.
func (s *State) KeyRetired(key string) world.Seq {
	row := rows.Reader(s.rows.Get(retiredKeyPrefix + key))
	return row.Seq()
}

func (s *State) foldKeyring(e *world.Event) bool {
	change, is := e.Change.(*world.KeyRotated)
	if is {
		s.rotated = e.Seq
		s.rows.Put(rotationKey, string(withRotation(rows.New(), change.Rotation)))
		s.rows.Put(retiredKeyPrefix+change.OldKey, string(rows.New().Number(uint64(e.Seq))))
	}
	return is
}

func withRotation(fields rows.Writer, r world.Rotation) rows.Writer {
	return fields.Text(r.OldKey).Text(r.NewKey).Text(r.Endorsement).Text(r.SealedKeys)
}

func (s *State) digestKeyring(d *digest.Hasher) {
	if rotation, seq := s.Rotation(); seq != 0 {
		d.Fact("rotation", withRotation(d.Fields().Number(uint64(seq)), rotation))
	}
	for key, text := range s.rows.Scan(retiredKeyPrefix, "") {
		row := rows.Reader(text)
		d.Fact("retired key", d.Fields().Text(key).Number(row.Number()))
	}
}
