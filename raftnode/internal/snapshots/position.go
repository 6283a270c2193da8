package snapshots

import (
	"encoding/binary"
	"errors"

	"github.com/hashicorp/raft"
)

// A Position is a place in Raft's log, with the membership in force there.
type Position struct {
	Index, Term  uint64
	MembersIndex uint64
	Members      []byte // as raft.EncodeConfiguration writes it
}

// Append encodes p as three numbers of eight bytes, and then the members.
func (p Position) Append(buffer []byte) []byte {
	buffer = binary.BigEndian.AppendUint64(buffer, p.Index)
	buffer = binary.BigEndian.AppendUint64(buffer, p.Term)
	buffer = binary.BigEndian.AppendUint64(buffer, p.MembersIndex)
	return append(buffer, p.Members...)
}

// ParsePosition decodes a position, and keeps nothing of encoded. No bytes at
// all are the position before the first entry.
func ParsePosition(encoded []byte) (Position, error) {
	if len(encoded) == 0 {
		return Position{}, nil
	}
	if len(encoded) < 24 {
		return Position{}, errors.New("the stored position in the Raft log is damaged")
	}
	return Position{
		Index:        binary.BigEndian.Uint64(encoded),
		Term:         binary.BigEndian.Uint64(encoded[8:]),
		MembersIndex: binary.BigEndian.Uint64(encoded[16:]),
		Members:      append([]byte(nil), encoded[24:]...),
	}, nil
}

// Later returns whichever of p and other is further on.
func (p Position) Later(other Position) Position {
	if other.Index > p.Index {
		return other
	}
	return p
}

func (p Position) meta(id string, size int64) *raft.SnapshotMeta {
	return &raft.SnapshotMeta{
		Version:            raft.SnapshotVersionMax,
		ID:                 id,
		Index:              p.Index,
		Term:               p.Term,
		Configuration:      raft.DecodeConfiguration(p.Members),
		ConfigurationIndex: p.MembersIndex,
		Size:               size,
	}
}
