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

func openStorage(config Config) (s storage, err error) {
	if s.dir, err = datadir.Open(config.FS, config.Dir); err != nil {
		return storage{}, err
	}
	if err := s.openBoth(projections.PebbleOptions(config.storeOptions()), config.storeOptions()); err != nil {
		return storage{}, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *storage) openBoth(forLog *pebble.Options, forState projections.Options) error {
	if err := s.openLog(forLog); err != nil {
		return err
	}
	return s.openState(forState)
}

func (s *storage) openLog(options *pebble.Options) error {
	path, err := s.dir.Log()
	if err == nil {
		s.log, err = wal.Open(path, options)
	}
	return s.explain(err)
}

func (s *storage) openState(options projections.Options) (err error) {
	s.machine, err = machine.Open(s.dir, options)
	return s.explain(err)
}

func (s storage) explain(err error) error {
	if pebble.IsCorruptionError(err) {
		return s.dir.Damaged(err.Error())
	}
	return err
}

func (s *storage) closeBoth() (err error) {
	if s.machine != nil {
		err = s.machine.Close()
	}
	if s.log != nil {
		err = errors.Join(err, s.log.Close())
	}
	s.machine, s.log = nil, nil
	return err
}

func (s storage) close() error { return errors.Join(s.closeBoth(), s.dir.Close()) }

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

// logStart returns the last entry that the log has dropped.
func (s storage) logStart() (uint64, error) {
	first, _ := s.log.Ends()
	cut, err := s.log.GetUint64(lastCut)
	return max(cut+1, first) - 1, err
}

// checkFit compares the two databases. Pebble reads damage at the end of its
// newest file as the end of that file, so each is the only witness to what the other has lost.
func (s storage) checkFit() error {
	snapshot, applied := s.machine.Recorded(), s.machine.Applied()
	_, last := s.log.Ends()
	switch start, err := s.logStart(); {
	case err != nil:
		return err
	case start > snapshot.Index:
		return s.damaged(fmt.Sprintf("the state is safe up to entry %d, and the write-ahead log has dropped all before entry %d", snapshot.Index, start+1))
	case applied > max(last, snapshot.Index):
		return s.damaged(fmt.Sprintf("the state holds entry %d, and the write-ahead log ends at entry %d", applied, last))
	}
	return nil
}

// reconcile readies the log for Raft, which trusts without looking that the
// log, the snapshot and the state fit together.
func (s storage) reconcile() error {
	if err := s.checkFit(); err != nil {
		return err
	}
	snapshot := s.machine.Recorded()
	first, last := s.log.Ends()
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
