package raftnode

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"example.com/cadastre/raftnode/internal/datadir"
	"example.com/cadastre/raftnode/internal/machine"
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

func (n *Node) keepRepairing() {
	n.every(repairInterval, func() {
		n.untilRepaired(n.alive, n.repair)
	})
}

// untilRepaired tries a repair for as long as one is needed.
func (n *Node) untilRepaired(ctx context.Context, repair func(context.Context) error) {
	for pause := minRepairPause; n.health.now().cause() != "" && ctx.Err() == nil; {
		err := repair(ctx)
		if err == nil || ctx.Err() != nil {
			return
		}
		found := n.health.now()
		if found.unrepaired != err.Error() {
			n.logger.Error("cannot repair this node yet", "cause", found.cause(), "reason", err)
		}
		if found.repairing {
			pause = min(2*pause, maxRepairPause)
		}
		n.health.note(func(f *findings) {
			f.claiming, f.repairing, f.unrepaired = false, false, err.Error()
			f.withdrawn = f.withdrawn && (f.diverged != "" || f.logLost)
		})
		select {
		case <-time.After(pause/2 + rand.N(pause/2)): // two that claim at once must not do so again
		case <-ctx.Done():
		}
	}
}

func (n *Node) repair(ctx context.Context) error {
	n.stepAside(ctx)
	found := n.health.now()
	if found.diverged != "" {
		n.health.note(withdraw)
	}
	request := copyRequest{Confirmed: found.needsMajority()}
	sources, err := n.claimRepair(ctx, n.others(n.servers()), request.Confirmed)
	if err != nil {
		return err
	}
	if request.Confirmed {
		n.health.note(withdraw)
	} else {
		request.MinIndex = n.machine.Applied()
	}
	received, source, err := n.fetchCopy(ctx, sources, request)
	if err != nil {
		return err
	}
	next, err := n.machine.OpenCopy(received)
	if err != nil {
		return err
	}
	aside, err := n.switchToCopy(ctx, next, found)
	if err != nil {
		return errors.Join(err, next.Discard())
	}

	n.caughtUp.Store(false)
	n.workers.Go(n.catchUp)
	catching, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	_ = waitFor(catching, n.caughtUp.Load) // there may be no leader, and the copy is sound all the same
	n.finishRepair(found.cause(), source, aside)
	return nil
}

func withdraw(f *findings) { f.withdrawn = true }

// switchToCopy replaces the state, and the log if that is damaged. After an error nothing is replaced.
func (n *Node) switchToCopy(ctx context.Context, next *machine.Copy, found *findings) (aside datadir.Aside, err error) {
	// At its stop, Raft may never answer for an entry in flight.
	holding, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	release, err := n.entries.hold(holding)
	if err != nil {
		return aside, err
	}
	defer release()
	err = n.withoutRaft(func() error {
		shared, unread := n.machine.Shared(next)
		forked := unread == nil && shared < min(n.machine.Seq(), next.Seq())
		switch now := n.health.now(); {
		case now.needsMajority() != found.needsMajority() || now.logDamaged != found.logDamaged:
			return errors.New("more was found meanwhile")
		case !found.needsMajority() && forked:
			return errors.New("the copy has another history than this node")
		case !found.needsMajority() && next.Position.Index < n.machine.Recorded().Index:
			return errors.New("the write-ahead log was cut past the copy")
		}
		if aside, err = n.setAside(found.cause(), next); err != nil {
			return err
		}
		if found.needsMajority() && unread == nil && shared < n.machine.Seq() {
			// The state stays too, so a failure here loses nothing.
			if err := aside.Write("events.jsonl", func(to io.Writer) error { return n.machine.WriteEvents(ctx, shared, to) }); err != nil {
				n.logger.Error("cannot write out the events that only this node had", "error", err)
			}
			n.logger.Error("this node had events that its cluster lacks", "after_seq", uint64(shared), "events", uint64(n.machine.Seq()-shared), "kept_in", aside.Path)
		}
		n.machine.Replace(next)
		if err := n.renewLog(aside, found); err != nil {
			n.config.Fatal(err)
		}
		n.health.note((*findings).forgetCause)
		return nil
	})
	return aside, err
}

// renewLog leaves the log no entry that is not to be trusted. The term and the vote stay.
func (n *Node) renewLog(aside datadir.Aside, found *findings) error {
	if !found.needsMajority() {
		return nil
	}
	promises := n.log.Promises()
	if err := n.log.Replace(aside.TakeLog, n.logOptions()); err != nil {
		return fmt.Errorf("cannot replace the write-ahead log: %w", err)
	}
	return errors.Join(n.log.Keep(promises), n.dir.SaveDivergence(""))
}

func (n *Node) setAside(cause string, next *machine.Copy) (datadir.Aside, error) {
	aside, err := n.dir.NewAside("This node was repaired, because " + cause + ".\n" +
		"What it held before is kept here, with all that players typed, until you delete this folder.")
	if err == nil {
		err = aside.KeepState(next.Dir)
	}
	return aside, err
}

func (n *Node) finishRepair(cause, source string, aside datadir.Aside) {
	n.repairs.Add(1)
	n.logger.Warn("repaired this node", "cause", cause, "copy_from", source, "set_aside", aside.Path)
	n.health.note(func(f *findings) { f.claiming, f.repairing, f.unrepaired = false, false, "" })
}
