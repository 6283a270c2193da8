package wal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble"
)

const stablePrefix = "s"

// The names under which Raft keeps its term and its vote.
var (
	currentTerm  = []byte("CurrentTerm")
	lastVoteTerm = []byte("LastVoteTerm")
	lastVoteFor  = []byte("LastVoteCand")
)

func stableKey(name []byte) []byte { return append([]byte(stablePrefix), name...) }

// Set implements raft.StableStore. Raft sets the term of a vote and then its
// candidate. A crash between the two would give the former candidate a vote in
// the new term, whatever its log (hashicorp/raft#661), so they are one write here.
func (l *Log) Set(name, value []byte) error {
	if bytes.Equal(name, lastVoteTerm) {
		l.voteTerm = value
		return nil
	}
	l.replacing.RLock()
	defer l.replacing.RUnlock()
	write := l.db.NewBatch()
	defer write.Close()
	err := write.Set(stableKey(name), value, nil)
	if bytes.Equal(name, lastVoteFor) {
		err = errors.Join(err, write.Set(stableKey(lastVoteTerm), l.voteTerm, nil))
	}
	return errors.Join(err, write.Commit(pebble.Sync))
}

// Get implements raft.StableStore. A missing name is nil, and no error: Raft
// gives up on any error but one that it recognises by its text.
func (l *Log) Get(name []byte) ([]byte, error) {
	value, err := l.get(name)
	if err != nil {
		l.Unreadable(fmt.Errorf("cannot read %s in the write-ahead log: %w", name, err))
	}
	return value, err
}

func (l *Log) get(name []byte) ([]byte, error) {
	l.replacing.RLock()
	defer l.replacing.RUnlock()
	value, closer, err := l.db.Get(stableKey(name))
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer closer.Close()
	return bytes.Clone(value), nil
}

// SetUint64 implements raft.StableStore.
func (l *Log) SetUint64(name []byte, value uint64) error {
	return l.Set(name, binary.BigEndian.AppendUint64(nil, value))
}

// GetUint64 implements raft.StableStore. A missing name is 0.
func (l *Log) GetUint64(name []byte) (uint64, error) {
	value, err := l.Get(name)
	if err != nil || value == nil {
		return 0, err
	}
	if len(value) != 8 {
		return 0, fmt.Errorf("%s in the write-ahead log is damaged", name)
	}
	return binary.BigEndian.Uint64(value), nil
}

// Term returns Raft's stored term.
func (l *Log) Term() (uint64, error) { return l.GetUint64(currentTerm) }

// RaiseTerm makes Raft's stored term at least term. The node may have voted in
// that term and forgotten, so it gives no vote in it. Raft must not be running.
func (l *Log) RaiseTerm(term uint64) error {
	stored, err := l.Term()
	if err != nil || stored >= term {
		return err
	}
	return errors.Join(l.SetUint64(lastVoteTerm, term), l.Set(lastVoteFor, []byte("unknown")), l.SetUint64(currentTerm, term))
}

// Promises are the term that a node has reached, and its last vote.
type Promises struct {
	Term, VoteTerm uint64
	VotedFor       []byte
}

// Promises returns as much of them as can be read.
func (l *Log) Promises() Promises {
	var p Promises
	if term, _ := l.get(currentTerm); len(term) == 8 {
		p.Term = binary.BigEndian.Uint64(term)
	}
	if voteTerm, _ := l.get(lastVoteTerm); len(voteTerm) == 8 {
		p.VoteTerm = binary.BigEndian.Uint64(voteTerm)
		p.VotedFor, _ = l.get(lastVoteFor)
	}
	return p
}

// Keep carries promises over from a log that was replaced. Raft must not be running.
func (l *Log) Keep(p Promises) error {
	err := l.RaiseTerm(max(p.Term, p.VoteTerm))
	if err == nil && p.VotedFor != nil {
		err = errors.Join(l.SetUint64(lastVoteTerm, p.VoteTerm), l.Set(lastVoteFor, p.VotedFor))
	}
	return err
}
