package raftnode

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/clock"
	"example.com/cadastre/raftnode/internal/datadir"
	"example.com/cadastre/raftnode/internal/machine"
	"example.com/cadastre/raftnode/internal/storage"
)

// The functions here work on the directory of a node that is not running. Of
// the Config they use Dir, Archive, FS, Logger and Fatal.

// Contents is what a data directory holds.
type Contents struct {
	Data bool // a node's, or a restored world
	// Node is the id of the node that has run here, if one has.
	Node string
}

// Inspect tells what the directory holds. It fails if that is in use, or of a
// newer format, or if the Config has an archive that no node could start with.
func Inspect(config Config) (Contents, error) {
	config = config.withDefaults()
	if err := config.checkArchive(); err != nil {
		return Contents{}, err
	}
	if !datadir.HoldsData(config.FS, config.Dir) {
		return Contents{}, nil
	}
	dir, err := datadir.Open(config.FS, config.Dir)
	if err != nil {
		return Contents{}, err
	}
	return Contents{Data: true, Node: dir.Identity.ID}, dir.Close()
}

// WithStore locks the directory, and lends use its store. Whatever use commits
// must keep the store's Position.
func WithStore(config Config, use func(*projections.Store) error) error {
	return withStorage(config, func(s *storage.Storage) error {
		store := s.Machine.Hold()
		defer store.Release()
		return use(store)
	})
}

func withStorage(config Config, use func(*storage.Storage) error) error {
	config = config.withDefaults()
	if !datadir.HoldsData(config.FS, config.Dir) {
		return fmt.Errorf("%s is not a node's data directory: name one with --data", config.Dir)
	}
	if err := config.openArchive(); err != nil {
		return err
	}
	s, err := storage.Open(config.Dir, config.storeOptions())
	if err != nil {
		return err
	}
	return errors.Join(use(s), s.Close())
}

// Recover makes a survivor into a new cluster of one, when its quorum is gone
// for good, and returns its newest event. The node keeps every entry that it
// holds. Writes that never reached it are lost and their numbers are used again,
// so a new epoch starts. The former members can no longer connect to it.
func Recover(config Config) (seq world.Seq, err error) { return RecoverSkipping(config) }

// RecoverSkipping is Recover for a world that is stuck on entries of the write-ahead
// log which cannot be applied. It passes over those with the given indexes: their
// requests are lost, and the later ones are decided without them.
func RecoverSkipping(config Config, entries ...uint64) (seq world.Seq, err error) {
	err = withStorage(config, func(s *storage.Storage) error {
		identity := s.Dir.Identity
		_, last := s.Log.Ends()
		if identity.Unfinished == restoreCommand || s.Machine.Seq() == 0 && last == 0 {
			return fmt.Errorf("%s holds no world to recover", s.Dir.Path)
		}
		for _, index := range entries {
			if err := checkSkippable(s, index); err != nil {
				return err
			}
		}
		// From here the state holds entries that the old cluster may never commit.
		identity.Unfinished = recoverCommand
		if err := s.Dir.Save(identity); err != nil {
			return err
		}
		if err := applyWholeLog(s, entries); err != nil {
			return err
		}
		seq, err = startEpoch(s)
		return err
	})
	return seq, err
}

// The commands that may leave a directory half changed.
const (
	recoverCommand = "cluster recover"
	restoreCommand = "restore"
)

// checkSkippable refuses an index that must be a mistake, before anything is changed.
func checkSkippable(s *storage.Storage, index uint64) error {
	_, last := s.Log.Ends()
	switch applied := s.Machine.Applied(); {
	case index <= applied && s.Dir.Identity.Unfinished == recoverCommand:
		return nil // an earlier try may have skipped it
	case index <= applied:
		return fmt.Errorf("entry %d cannot be skipped, as this node has applied all up to entry %d", index, applied)
	case index > last:
		return fmt.Errorf("entry %d cannot be skipped, as the write-ahead log ends at entry %d", index, last)
	}
	return nil
}

// applyWholeLog stops at a gap, for what follows one means nothing.
func applyWholeLog(s *storage.Storage, skipped []uint64) error {
	for {
		// One that is skipped is not even read, as that may be what fails.
		entry := raft.Log{Index: s.Machine.Applied() + 1, Term: s.Machine.Position().Term, Type: raft.LogNoop}
		var err error
		if !slices.Contains(skipped, entry.Index) {
			err = s.Log.GetLog(entry.Index, &entry)
		}
		if errors.Is(err, raft.ErrLogNotFound) {
			return s.Log.Clear()
		}
		if err == nil {
			_, err = s.Machine.Replay([]*raft.Log{&entry})
		}
		if err != nil {
			return err
		}
	}
}

// startEpoch ends a recovery.
func startEpoch(s *storage.Storage) (world.Seq, error) {
	if s.Machine.Seq() == 0 {
		return 0, fmt.Errorf("%s holds no world", s.Dir.Path)
	}
	if err := applyUnsynced(s, newEpoch()); err != nil {
		return 0, err
	}
	return s.Machine.Seq(), markFinished(s)
}

func newEpoch() world.Command { return &world.StartEpoch{Nonce: randomName(16)} }

// markFinished syncs the state, and leaves the next start to found a cluster.
func markFinished(s *storage.Storage) error {
	if err := s.Machine.Record(s.Machine.Position()); err != nil {
		return err
	}
	identity := s.Dir.Identity
	identity.Unfinished, identity.Founding = "", true
	return s.Dir.Save(identity)
}

// applyAlone carries out a command with no cluster, and durably.
func applyAlone(s *storage.Storage, command world.Command) error {
	if err := applyUnsynced(s, command); err != nil {
		return err
	}
	return s.Machine.Record(s.Machine.Position())
}

// applyUnsynced is applyAlone for one of several commands, which are synced together.
func applyUnsynced(s *storage.Storage, command world.Command) error {
	request, format, err := machine.AppendRequest(nil, &world.Request{Actor: world.System, Command: command})
	if err != nil {
		return err
	}
	// A world of the first format stays one that the build before can open.
	store := s.Machine.Hold()
	format = max(format, store.Format())
	store.Release()
	entry := machine.NewEntry(format, clock.Now(), request)
	outcomes, err := s.Machine.Replay([]*raft.Log{{Index: s.Machine.Applied() + 1, Term: s.Machine.Position().Term, Data: entry}})
	if err != nil {
		return err
	}
	if refusal := outcomes[0].(machine.Outcome).Results[0].Rejection; refusal != nil {
		return refusal
	}
	return nil
}
