package raftnode

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/cockroachdb/pebble"
	"github.com/hashicorp/raft"

	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/datadir"
	"example.com/cadastre/raftnode/internal/machine"
	"example.com/cadastre/raftnode/internal/raftlog"
	"example.com/cadastre/raftnode/internal/scrub"
	"example.com/cadastre/raftnode/internal/transport"
	"example.com/cadastre/raftnode/internal/wal"
)

func (n *Node) stateOptions() projections.Options {
	options := n.config.storeOptions()
	options.Damaged = n.stateDamaged
	return options
}

// logOptions are for one opening of the log. What an earlier one reports no longer counts.
func (n *Node) logOptions() *pebble.Options {
	options, opening := n.config.storeOptions(), n.logOpenings.Add(1)
	options.Damaged = func(err error, _ bool) {
		select {
		case <-n.started: // only then is there a Raft to take the node out of
			if n.logOpenings.Load() == opening {
				n.logUnreadable(err)
			}
		case <-n.alive.Done():
		}
	}
	return projections.PebbleOptions(options)
}

// open opens the two databases. If they are too damaged for that, and the node
// has peers, it first waits for a copy from one.
func (n *Node) open(ctx context.Context) error {
	if len(n.dir.Peers()) == 0 {
		return n.openBoth(n.logOptions(), n.stateOptions())
	}
	left, err := n.openWhole()
	if err == nil || !meansDamage(err) {
		return err
	}
	if damage, is := errors.AsType[*datadir.Damage](err); is {
		err = errors.New(damage.How)
	}
	n.noteDamage(err, func(f *findings) { f.logDamaged = !left.logSound })
	if err := errors.Join(n.closeBoth(), n.recallDivergence()); err != nil {
		return err
	}
	if err := n.repairClosed(ctx, left); err != nil {
		return err
	}
	return errors.Join(n.openBoth(n.logOptions(), n.stateOptions()), n.keepPromises(left))
}

func (n *Node) recallDivergence() error {
	how, err := n.dir.Divergence()
	n.health.note(func(f *findings) { f.diverged, f.withdrawn = how, how != "" })
	return err
}

// meansDamage tells what the files hold from what the machine refuses. Pebble
// marks only some of the former as corruption.
func meansDamage(err error) bool {
	errno, fromSystem := errors.AsType[syscall.Errno](err)
	return scrub.IsDamage(err) || !fromSystem || errors.Is(errno, fs.ErrNotExist)
}

// remains are what could be read of a damaged directory.
type remains struct {
	logSound bool
	logStart uint64 // the entry that a state must hold for the log to go on from it
	promises wal.Promises
}

// openWhole also reads all of the log, before Raft meets any damage in it.
func (n *Node) openWhole() (left remains, err error) {
	if err := n.openLog(n.logOptions()); err != nil {
		return left, err
	}
	left.promises = n.log.Promises()
	if err := n.checkFiles(n.log.Files, scrub.Unpaced); err != nil {
		return left, err
	}
	if left.logStart, err = n.logStart(); err != nil {
		return left, err
	}
	if err := n.openState(n.stateOptions()); err != nil {
		left.logSound = true
		return left, err
	}
	left.logSound = n.machine.Recorded().Index < left.logStart
	return left, n.checkFit()
}

// repairClosed repairs a node whose databases are closed. It shows its peers
// how it is, and takes no other part in the cluster.
func (n *Node) repairClosed(ctx context.Context, left remains) error {
	listener, err := n.listen()
	if err != nil {
		return err
	}
	if err := n.openPort(listener, n.dir.Identity); err != nil {
		return err
	}
	n.port.Raft(raftHost{n}, raftlog.New(n.logger)) // which refuses every message, as no Raft runs
	n.calls = n.port.Calls(map[string]transport.Handler{statusCall: func(context.Context, []byte) []byte {
		own := n.health.now().status()
		own.Problem = own.Detail
		return mustJSON(own)
	}}, nil)
	var peers []raft.Server
	for _, address := range n.dir.Peers() {
		peers = append(peers, raft.Server{ID: raft.ServerID(transport.MemberAt(raft.ServerAddress(address)).ID), Address: raft.ServerAddress(address)})
	}
	n.untilRepaired(ctx, func(ctx context.Context) error { return n.replaceClosed(ctx, peers, left) })

	n.calls.Close(ctx)
	err = n.port.Close()
	n.calls, n.port = nil, nil
	if _, problem := n.health.now().condition(); problem != "" {
		return fmt.Errorf("%w: %s", ctx.Err(), problem)
	}
	return err
}

func (n *Node) replaceClosed(ctx context.Context, peers []raft.Server, left remains) error {
	found := n.health.now()
	request := copyRequest{MinIndex: left.logStart, Confirmed: found.needsMajority()}
	sources, err := n.claimRepair(ctx, peers, request.Confirmed)
	if err != nil {
		return err
	}
	received, source, err := n.fetchCopy(ctx, sources, request)
	if err != nil {
		return err
	}
	next, err := machine.OpenCopy(n.dir, received, n.config.storeOptions())
	if err != nil {
		return err
	}
	aside, err := n.setAside(found.cause(), next)
	if err != nil {
		return errors.Join(err, next.Discard())
	}
	if err := next.Leave(); err != nil {
		return err
	}
	if request.Confirmed {
		if err := errors.Join(aside.TakeLog(), n.dir.SaveDivergence("")); err != nil {
			return err
		}
	}
	n.health.note((*findings).forgetCause)
	n.finishRepair(found.cause(), source, aside)
	return nil
}

func (n *Node) keepPromises(left remains) error {
	if n.log == nil {
		return nil
	}
	return n.log.Keep(left.promises)
}
