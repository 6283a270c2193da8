package snapshots

import (
	"encoding/binary"
	"errors"

	"github.com/hashicorp/raft"
)

// A RaftPosition is a place in Raft's log, with the membership in force there.
type RaftPosition struct {
	Index, Term  uint64
	MembersIndex uint64
	Members      []byte // as raft.EncodeConfiguration writes it
}

// Append encodes p as three numbers of eight bytes, and then the members.
func (p RaftPosition) Append(buffer []byte) []byte {
	buffer = binary.BigEndian.AppendUint64(buffer, p.Index)
	buffer = binary.BigEndian.AppendUint64(buffer, p.Term)
	buffer = binary.BigEndian.AppendUint64(buffer, p.MembersIndex)
	return append(buffer, p.Members...)
}

// ParseRaftPosition decodes a position, and keeps nothing of encoded. No bytes at
// all are the position before the first entry.
func ParseRaftPosition(encoded []byte) (RaftPosition, error) {
	if len(encoded) == 0 {
		return RaftPosition{}, nil
	}
	if len(encoded) < 24 {
		return RaftPosition{}, errors.New("the stored position in the Raft log is damaged")
	}
	return RaftPosition{
		Index:        binary.BigEndian.Uint64(encoded),
		Term:         binary.BigEndian.Uint64(encoded[8:]),
		MembersIndex: binary.BigEndian.Uint64(encoded[16:]),
		Members:      append([]byte(nil), encoded[24:]...),
	}, nil
}

// Later returns whichever of p and other is further on.
func (p RaftPosition) Later(other RaftPosition) RaftPosition {
	if other.Index > p.Index {
		return other
	}
	return p
}

func (p RaftPosition) meta(id string, size int64) *raft.SnapshotMeta {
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
