package raftnode

import (
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble"
	"github.com/hashicorp/raft"

	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/datadir"
	"example.com/cadastre/raftnode/internal/machine"
	"example.com/cadastre/raftnode/internal/snapshots"
	"example.com/cadastre/raftnode/internal/wal"
)

// lastCut names, in the write-ahead log, the snapshot that it was last cut to.
var lastCut = []byte("LastCut")

// storage is all that a node keeps in its data directory.
type storage struct {
	dir     *datadir.Dir
	log     *wal.Log
	machine *machine.Machine
}

func openStorage(config Config) (_ storage, err error) {
	var s storage
	if s.dir, err = datadir.Open(config.FS, config.Dir); err != nil {
		return storage{}, err
	}
	defer func() {
		if pebble.IsCorruptionError(err) {
			err = s.dir.Damaged(err.Error())
		}
		if err != nil {
			err = errors.Join(err, s.close())
		}
	}()
	logPath, err := s.dir.Log()
	if err != nil {
		return storage{}, err
	}
	if s.log, err = wal.Open(logPath, projections.PebbleOptions(config.storeOptions())); err != nil {
		return storage{}, err
	}
	if s.machine, err = machine.Open(s.dir, config.storeOptions()); err != nil {
		return storage{}, err
	}
	return s, nil
}

func (s storage) close() error {
	var err error
	if s.machine != nil {
		err = s.machine.Close()
	}
	if s.log != nil {
		err = errors.Join(err, s.log.Close())
	}
	return errors.Join(err, s.dir.Close())
}

// isBlank reports whether the directory has never been part of a cluster.
func (s storage) isBlank() (bool, error) {
	term, err := s.log.Term()
	_, last := s.log.Ends()
	return term == 0 && last == 0 && s.machine.Applied() == 0, err
}

func soleVoter(id string, address raft.ServerAddress) []byte {
	return raft.EncodeConfiguration(raft.Configuration{Servers: []raft.Server{{ID: raft.ServerID(id), Address: address}}})
}

// bootstrap starts a blank log. raft.BootstrapCluster takes two writes, and a
// crash between them leaves a node that can neither start nor bootstrap.
func (s storage) bootstrap(members []byte) error {
	return s.log.StoreLog(&raft.Log{Index: 1, Term: 1, Type: raft.LogConfiguration, Data: members})
}

// found makes a new cluster around a restored or recovered state, by calling
// that state a snapshot. raft.RecoverCluster would replay the log into a state
// that already holds it.
func (s storage) found(members []byte) error {
	term, err := s.log.Term()
	if err != nil {
		return err
	}
	position := s.machine.Position()
	index := position.Index + 1
	if err := s.machine.Found(snapshots.Position{Index: index, Term: max(term, position.Term) + 1, MembersIndex: index, Members: members}); err != nil {
		return err
	}
	if err := s.log.SetUint64(lastCut, index); err != nil {
		return err
	}
	identity := s.dir.Identity
	identity.Founding = false
	return s.dir.Save(identity)
}

// reconcile readies the log for Raft, which trusts without looking that the
// log, the snapshot and the state fit together.
func (s storage) reconcile() error {
	snapshot, applied := s.machine.Recorded(), s.machine.Applied()
	first, last := s.log.Ends()
	cut, err := s.log.GetUint64(lastCut)
	if err != nil {
		return err
	}
	// Pebble reads damage in its newest file as the end of that file, so each
	// of the two databases is the only witness to what the other has lost.
	if needed := max(cut+1, first); needed > snapshot.Index+1 {
		return s.damaged(fmt.Sprintf("the state is safe up to entry %d, and the write-ahead log has dropped all before entry %d", snapshot.Index, needed))
	}
	if applied > max(last, snapshot.Index) {
		return s.damaged(fmt.Sprintf("the state holds entry %d, and the write-ahead log ends at entry %d", applied, last))
	}

	// A crash in the middle of an install leaves the log from before it.
	if first != 0 && first <= snapshot.Index {
		fits, err := s.log.Holds(snapshot.Index, snapshot.Term)
		if err == nil && !fits {
			err = s.log.Clear()
		}
		if err != nil {
			return err
		}
	}
	return s.log.RaiseTerm(max(snapshot.Term, min(last, 1)))
}

// damaged is for two databases that are sound, and do not fit together.
func (s storage) damaged(how string) error {
	return fmt.Errorf(`%w, or keep what is here with "cadastre cluster recover"`, s.dir.Damaged(how))
}
