package wal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble"
)

const stablePrefix = "s"

// currentTerm is the name under which Raft keeps its term.
var currentTerm = []byte("CurrentTerm")

// Set implements raft.StableStore.
func (l *Log) Set(name, value []byte) error {
	return l.db.Set(append([]byte(stablePrefix), name...), value, pebble.Sync)
}

// Get implements raft.StableStore. A missing name is nil, and no error: Raft
// gives up on any error but one that it recognises by its text.
func (l *Log) Get(name []byte) ([]byte, error) {
	value, closer, err := l.db.Get(append([]byte(stablePrefix), name...))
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

// RaiseTerm makes Raft's stored term at least term. Raft must not be running.
func (l *Log) RaiseTerm(term uint64) error {
	stored, err := l.Term()
	if err != nil || stored >= term {
		return err
	}
	return l.SetUint64(currentTerm, term)
}
