// Package archiver runs a node's part in archiving: the leader writes the archive, and
// every node drops the events that it holds. It does not know the archive's format.
package archiver

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/clock"
	"example.com/cadastre/raftnode/internal/consensus"
	"example.com/cadastre/raftnode/internal/findings"
	"example.com/cadastre/raftnode/internal/machine"
	"example.com/cadastre/raftnode/internal/tasks"
	"example.com/cadastre/raftnode/internal/transport"
)

// Options are what an Archiver is told of its node.
type Options struct {
	ID                        string // of the archive; empty if the node has none
	SegmentEvents, KeepEvents world.Seq
	Interval                  time.Duration // between two writes of the tail
	Logger                    *slog.Logger
	// Key returns the key that signs, which changes with the secret.
	Key func() []byte
}

// An Archiver is safe for concurrent use.
type Archiver struct {
	options  Options
	engine   *consensus.Engine
	machine  *machine.Machine
	findings *findings.Record
	tasks    *tasks.Group

	mu       sync.Mutex
	problems map[string]string // by job
	saved    time.Time         // zero unless this node leads
}

// New returns an Archiver that does nothing yet.
func New(engine *consensus.Engine, state *machine.Machine, found *findings.Record, group *tasks.Group, options Options) *Archiver {
	return &Archiver{options: options, engine: engine, machine: state, findings: found, tasks: group, problems: map[string]string{}}
}

// Lead writes the archive until the context ends with the lead.
func (a *Archiver) Lead(ctx context.Context) {
	if a.options.ID == "" {
		return
	}
	store := a.machine.Hold()
	if store == nil {
		return
	}
	defer store.Release()
	lead := leadership{a, a.engine.Leadership().Term}
	a.setSaved(time.Now().Add(-a.options.Interval)) // the leader before may have left that much
	defer a.setSaved(time.Time{})
	store.Archive().Lead(ctx, lead, lead.term, a.options.SegmentEvents, a.options.Interval)
}

// Keep drops old events, until the node stops. Without an archive it only says if the node needs one.
func (a *Archiver) Keep() {
	a.tasks.Every(a.options.Interval/5, func() {
		store := a.machine.Hold()
		if store == nil {
			return
		}
		defer store.Release()
		var err error
		if a.options.ID != "" {
			err = store.Archive().DropOld(a.tasks.Alive, a.options.KeepEvents, func() bool { return a.agreed() == nil })
		} else if dropped := store.Archive().Dropped(); dropped > 0 {
			err = fmt.Errorf("the events up to %d are only in the archive: start this node with --archive", dropped)
		}
		if a.tasks.Alive.Err() == nil {
			a.report("dropping old events", err)
		}
	})
}

// agreed says why the node may neither write the archive nor drop events, if it may not.
func (a *Archiver) agreed() error {
	if found := a.findings.Now(); !found.IsSound() {
		return errors.New("the node's own state is in doubt")
	}
	for _, server := range a.engine.Servers() {
		if transport.MemberAt(server.Address).Archive != a.options.ID {
			return fmt.Errorf("the node %s does not name this archive: start every node with the same --archive", server.ID)
		}
	}
	return consensus.CheckFormat(a.engine.Servers(), machine.FirstFormatWithArchive)
}

// report logs when a job begins to fail, and when it works again.
func (a *Archiver) report(job string, err error) {
	if err != nil {
		a.machine.Notice(err)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	_, failed := a.problems[job]
	switch {
	case err != nil && !failed:
		a.options.Logger.Error("archiving cannot go on, so events stay on this node", "job", job, "error", err)
	case err == nil && failed:
		a.options.Logger.Info("archiving is no longer held up", "job", job)
	}
	if delete(a.problems, job); err != nil {
		a.problems[job] = err.Error()
	}
}

// A Status is raftnode.ArchiveStatus, which documents it.
type Status struct {
	ArchivedSeq, OldestLocalSeq world.Seq
	LagSeconds                  float64
	Problem                     string
}

// Status tells how archiving goes at this node.
func (a *Archiver) Status() (s Status) {
	if store := a.machine.Hold(); store != nil {
		s.ArchivedSeq, s.OldestLocalSeq = store.Archive().Sealed(), store.Archive().Dropped()+1
		store.Release()
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.saved.IsZero() {
		s.LagSeconds = time.Since(a.saved).Round(time.Millisecond).Seconds()
	}
	s.Problem = strings.Join(slices.Compact(slices.Sorted(maps.Values(a.problems))), "; ")
	return s
}

func (a *Archiver) setSaved(through time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.saved = through
}

// A leadership is the cluster as the writer of the archive sees it, in one term.
type leadership struct {
	*Archiver
	term uint64
}

func (l leadership) Agreed() error                { return l.agreed() }
func (l leadership) Key() []byte                  { return l.options.Key() }
func (l leadership) Report(job string, err error) { l.report(job, err) }
func (l leadership) Saved(through time.Time)      { l.setSaved(through) }

func (l leadership) Record(ctx context.Context, segment []byte) error {
	return l.commit(ctx, machine.NewSegmentEntry(l.engine.Format(), clock.Now(), segment))
}

func (l leadership) Confirm(ctx context.Context) error {
	return l.commit(ctx, machine.NewEntry(l.engine.Format(), clock.Now(), nil))
}

// commit fails if the node has lost the lead, even if it has won it back.
func (l leadership) commit(ctx context.Context, entry []byte) error {
	ctx, cancel := context.WithTimeout(ctx, consensus.RequestTimeout)
	defer cancel()
	err := l.engine.Await(ctx, func(running *raft.Raft) raft.Future { return running.Apply(entry, consensus.LeaderPatience) })
	switch {
	case err != nil:
		return err
	case l.engine.Raft().CurrentTerm() != l.term:
		return consensus.ErrNotLeader
	}
	return l.agreed() // A state that is damaged has not applied the entry.
}
