// Package storage opens a node's two databases, and sees that they fit together.
// It knows nothing of peers.
package storage

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/cockroachdb/pebble"
	"github.com/hashicorp/raft"

	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/datadir"
	"example.com/cadastre/raftnode/internal/machine"
	"example.com/cadastre/raftnode/internal/scrub"
	"example.com/cadastre/raftnode/internal/snapshots"
	"example.com/cadastre/raftnode/internal/wal"
)

// lastCut names, in the write-ahead log, the snapshot that it was last cut to.
var lastCut = []byte("LastCut")

// A Storage is all that a node keeps in its data directory.
type Storage struct {
	Dir     *datadir.Dir
	Log     *wal.Log
	Machine *machine.Machine
}

// Open locks the directory, and opens both databases.
func Open(path string, options projections.Options) (_ *Storage, err error) {
	s := new(Storage)
	if s.Dir, err = datadir.Open(options.FS, path); err != nil {
		return nil, err
	}
	if err := s.OpenBoth(projections.PebbleOptions(options), options); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// OpenBoth opens the log and then the state.
func (s *Storage) OpenBoth(forLog *pebble.Options, forState projections.Options) error {
	if err := s.OpenLog(forLog); err != nil {
		return err
	}
	return s.OpenState(forState)
}

// OpenLog opens the write-ahead log.
func (s *Storage) OpenLog(options *pebble.Options) error {
	path, err := s.Dir.Log()
	if err == nil {
		s.Log, err = wal.Open(path, options)
	}
	return s.explain(err)
}

// OpenState opens the state.
func (s *Storage) OpenState(options projections.Options) (err error) {
	s.Machine, err = machine.Open(s.Dir, options)
	return s.explain(err)
}

func (s *Storage) explain(err error) error {
	if pebble.IsCorruptionError(err) {
		return s.Dir.Damaged(err.Error())
	}
	return err
}

// CloseBoth closes the databases that are open, and keeps the directory locked.
func (s *Storage) CloseBoth() (err error) {
	if s.Machine != nil {
		err = s.Machine.Close()
	}
	if s.Log != nil {
		err = errors.Join(err, s.Log.Close())
	}
	s.Machine, s.Log = nil, nil
	return err
}

// Close closes what is open, and unlocks the directory. The databases stay in place, to refuse any late use.
func (s *Storage) Close() error {
	open := *s
	return errors.Join(open.CloseBoth(), s.Dir.Close())
}

// IsBlank reports whether the directory has never been part of a cluster.
func (s *Storage) IsBlank() (bool, error) {
	term, err := s.Log.Term()
	_, last := s.Log.Ends()
	return term == 0 && last == 0 && s.Machine.Applied() == 0, err
}

func soleVoter(self raft.Server) []byte {
	return raft.EncodeConfiguration(raft.Configuration{Servers: []raft.Server{self}})
}

// Bootstrap starts a blank log. raft.BootstrapCluster takes two writes, and a
// crash between them leaves a node that can neither start nor bootstrap.
func (s *Storage) Bootstrap(self raft.Server) error {
	return s.Log.StoreLog(&raft.Log{Index: 1, Term: 1, Type: raft.LogConfiguration, Data: soleVoter(self)})
}

// Found makes a new cluster around a restored or recovered state, by calling
// that state a snapshot. raft.RecoverCluster would replay the log into a state
// that already holds it.
func (s *Storage) Found(self raft.Server) error {
	term, err := s.Log.Term()
	if err != nil {
		return err
	}
	position := s.Machine.Position()
	index := position.Index + 1
	if err := s.Machine.Found(snapshots.RaftPosition{Index: index, Term: max(term, position.Term) + 1, MembersIndex: index, Members: soleVoter(self)}); err != nil {
		return err
	}
	if err := s.Log.SetUint64(lastCut, index); err != nil {
		return err
	}
	identity := s.Dir.Identity
	identity.Founding = false
	return s.Dir.Save(identity)
}

// LogStart returns the last entry that the log has dropped.
func (s *Storage) LogStart() (uint64, error) {
	first, _ := s.Log.Ends()
	cut, err := s.Log.GetUint64(lastCut)
	return max(cut+1, first) - 1, err
}

// CheckFit compares the two databases. Pebble reads damage at the end of its
// newest file as the end of that file, so each is the only witness to what the other has lost.
func (s *Storage) CheckFit() error {
	snapshot, applied := s.Machine.Recorded(), s.Machine.Applied()
	_, last := s.Log.Ends()
	switch start, err := s.LogStart(); {
	case err != nil:
		return err
	case start > snapshot.Index:
		return s.damaged(fmt.Sprintf("the state is safe up to entry %d, and the write-ahead log has dropped all before entry %d", snapshot.Index, start+1))
	case applied > max(last, snapshot.Index):
		return s.damaged(fmt.Sprintf("the state holds entry %d, and the write-ahead log ends at entry %d", applied, last))
	}
	return nil
}

// Reconcile readies the log for Raft, which trusts without looking that the
// log, the snapshot and the state fit together.
func (s *Storage) Reconcile() error {
	if err := s.CheckFit(); err != nil {
		return err
	}
	snapshot := s.Machine.Recorded()
	first, last := s.Log.Ends()
	// A crash in the middle of an install leaves the log from before it.
	if first != 0 && first <= snapshot.Index {
		fits, err := s.Log.Holds(snapshot.Index, snapshot.Term)
		if err == nil && !fits {
			err = s.Log.Clear()
		}
		if err != nil {
			return err
		}
	}
	return s.Log.RaiseTerm(max(snapshot.Term, min(last, 1)))
}

// damaged is for two databases that are sound, and do not fit together.
func (s *Storage) damaged(how string) error {
	return fmt.Errorf(`%w, or keep what is here with "cadastre cluster recover"`, s.Dir.Damaged(how))
}

// CheckFiles reads them in any order, so that a node which often restarts still gets to each.
func (s *Storage) CheckFiles(list func() ([]string, error), pace scrub.Pace) error {
	paths, err := list()
	if err != nil {
		return err
	}
	rand.Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
	for _, path := range paths {
		err := scrub.File(s.Dir.FS, path, pace)
		if scrub.IsDamage(err) {
			if inUse, listErr := list(); !slices.Contains(inUse, path) {
				err = listErr
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// DiskBytes returns the room that the two databases take.
func (s *Storage) DiskBytes() (state, log uint64) {
	// Holding the store keeps the log open too, which closes after it.
	store := s.Machine.Hold()
	if store == nil {
		return 0, 0
	}
	defer store.Release()
	return datadir.DiskBytes(store.DB()), s.Log.DiskBytes()
}

// NoteCut records that the log has been cut to the last snapshot.
func (s *Storage) NoteCut() error { return s.Log.SetUint64(lastCut, s.Machine.Recorded().Index) }
