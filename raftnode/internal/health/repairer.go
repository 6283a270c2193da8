package health

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/consensus"
	"example.com/cadastre/raftnode/internal/datadir"
	"example.com/cadastre/raftnode/internal/findings"
	"example.com/cadastre/raftnode/internal/machine"
	"example.com/cadastre/raftnode/internal/members"
	"example.com/cadastre/raftnode/internal/storage"
	"example.com/cadastre/raftnode/internal/tasks"
	"example.com/cadastre/raftnode/internal/transport"
)

// A repair takes a whole copy from a peer and checks it, and only then sets the
// node's own state aside. So a repair that fails, at any point, loses nothing.
//
// A node whose log is sound stays in Raft meanwhile, for its votes rest on the log
// alone. Any other leaves Raft first, and comes back with a confirmed copy.

const (
	repairInterval = 100 * time.Millisecond
	// A repair that fails is tried again after a pause, which doubles if a copy was wasted.
	minRepairPause = time.Second
	maxRepairPause = 5 * time.Minute
	catchUpTimeout = 5 * time.Second
)

// A Repairer opens a node's data, and replaces it when it is damaged or has diverged.
type Repairer struct {
	local
	storeOptions projections.Options
	logOpenings  atomic.Uint64
	opened       chan struct{}

	calls *transport.Calls
	// These are nil while the data is closed.
	engine  *consensus.Engine
	members *members.Manager
	catchUp func()
}

// NewRepairer returns one for a storage whose directory alone is open.
func NewRepairer(stored *storage.Storage, storeOptions projections.Options, found *findings.Record, group *tasks.Group, options Options) *Repairer {
	return &Repairer{local: local{stored, found, group, options}, storeOptions: storeOptions, opened: make(chan struct{})}
}

// Keep repairs the running node whenever it needs that. After each repair it
// starts catchUp, which sets the engine's CaughtUp.
func (r *Repairer) Keep(engine *consensus.Engine, manager *members.Manager, calls *transport.Calls, catchUp func()) {
	r.engine, r.members, r.calls, r.catchUp = engine, manager, calls, catchUp
	r.tasks.Every(repairInterval, func() { r.untilRepaired(r.tasks.Alive, r.repair) })
}

// untilRepaired tries a repair for as long as one is needed.
func (r *Repairer) untilRepaired(ctx context.Context, repair func(context.Context) error) {
	for pause := minRepairPause; r.findings.Now().Cause() != "" && ctx.Err() == nil; {
		err := repair(ctx)
		if err == nil || ctx.Err() != nil {
			return
		}
		found := r.findings.Now()
		if found.Unrepaired != err.Error() {
			r.options.Logger.Error("cannot repair this node yet", "cause", found.Cause(), "reason", err)
		}
		if found.Repairing {
			pause = min(2*pause, maxRepairPause)
		}
		r.findings.Note(func(f *findings.Findings) {
			f.Claiming, f.Repairing, f.Unrepaired = false, false, err.Error()
			f.Withdrawn = f.Withdrawn && (f.Diverged != "" || f.LogLost)
		})
		select {
		case <-time.After(pause/2 + rand.N(pause/2)): // two that claim at once must not do so again
		case <-ctx.Done():
		}
	}
}

func (r *Repairer) repair(ctx context.Context) error {
	r.members.StepAside(ctx)
	found := r.findings.Now()
	if found.Diverged != "" {
		r.findings.Note((*findings.Findings).Withdraw)
	}
	request := copyRequest{Confirmed: found.NeedsMajority()}
	sources, err := r.claimRepair(ctx, r.engine.Others(r.engine.Servers()), request.Confirmed)
	if err != nil {
		return err
	}
	if request.Confirmed {
		r.findings.Note((*findings.Findings).Withdraw)
	} else {
		request.MinIndex = r.storage.Machine.Applied()
	}
	received, source, err := r.fetchCopy(ctx, sources, request)
	if err != nil {
		return err
	}
	next, err := r.storage.Machine.OpenCopy(received)
	if err != nil {
		return err
	}
	aside, err := r.switchToCopy(ctx, next, found)
	if err != nil {
		return errors.Join(err, next.Discard())
	}

	r.engine.CaughtUp.Store(false)
	r.tasks.Go(r.catchUp)
	catching, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	_ = consensus.WaitFor(catching, r.engine.CaughtUp.Load) // there may be no leader, and the copy is sound all the same
	r.finishRepair(found.Cause(), source, aside)
	return nil
}

// switchToCopy replaces the state, and the log if that is damaged. After an error nothing is replaced.
func (r *Repairer) switchToCopy(ctx context.Context, next *machine.Copy, found *findings.Findings) (aside datadir.Aside, err error) {
	// At its stop, Raft may never answer for an entry in flight.
	holding, cancel := context.WithTimeout(ctx, consensus.RequestTimeout)
	defer cancel()
	release, err := r.engine.Entries.Hold(holding)
	if err != nil {
		return aside, err
	}
	defer release()
	err = r.engine.WithoutRaft(func() error {
		shared, unread := r.storage.Machine.Shared(next)
		forked := unread == nil && shared < min(r.storage.Machine.Seq(), next.Seq())
		switch now := r.findings.Now(); {
		case now.NeedsMajority() != found.NeedsMajority() || now.LogDamaged != found.LogDamaged:
			return errors.New("more was found meanwhile")
		case !found.NeedsMajority() && forked:
			return errors.New("the copy has another history than this node")
		case !found.NeedsMajority() && next.Position.Index < r.storage.Machine.Recorded().Index:
			return errors.New("the write-ahead log was cut past the copy")
		}
		if aside, err = r.setAside(found.Cause(), next); err != nil {
			return err
		}
		if found.NeedsMajority() && unread == nil && shared < r.storage.Machine.Seq() {
			// The state stays too, so a failure here loses nothing.
			if err := aside.Write("events.jsonl", func(to io.Writer) error { return r.storage.Machine.WriteEvents(ctx, shared, to) }); err != nil {
				r.options.Logger.Error("cannot write out the events that only this node had", "error", err)
			}
			r.options.Logger.Error("this node had events that its cluster lacks", "after_seq", uint64(shared), "events", uint64(r.storage.Machine.Seq()-shared), "kept_in", aside.Path)
		}
		r.storage.Machine.Replace(next)
		if err := r.renewLog(aside, found); err != nil {
			r.options.Fatal(err)
		}
		r.findings.Note((*findings.Findings).ForgetCause)
		return nil
	})
	return aside, err
}

// renewLog leaves the log no entry that is not to be trusted. The term and the vote stay.
func (r *Repairer) renewLog(aside datadir.Aside, found *findings.Findings) error {
	if !found.NeedsMajority() {
		return nil
	}
	promises := r.storage.Log.Promises()
	if err := r.storage.Log.Replace(aside.TakeLog, r.logOptions()); err != nil {
		return fmt.Errorf("cannot replace the write-ahead log: %w", err)
	}
	return errors.Join(r.storage.Log.Keep(promises), r.storage.Dir.SaveDivergence(""))
}

func (r *Repairer) setAside(cause string, next *machine.Copy) (datadir.Aside, error) {
	aside, err := r.storage.Dir.NewAside("This node was repaired, because " + cause + ".\n" +
		"What it held before is kept here, with all that players typed, until you delete this folder.")
	if err == nil {
		err = aside.KeepState(next.Dir)
	}
	return aside, err
}

func (r *Repairer) finishRepair(cause, source string, aside datadir.Aside) {
	r.options.Logger.Warn("repaired this node", "cause", cause, "copy_from", source, "set_aside", aside.Path)
	r.findings.Note(func(f *findings.Findings) {
		f.Claiming, f.Repairing, f.Unrepaired, f.Repairs = false, false, "", f.Repairs+1
	})
}
