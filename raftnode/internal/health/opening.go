package health

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/cockroachdb/pebble"
	"github.com/hashicorp/raft"

	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/consensus"
	"example.com/cadastre/raftnode/internal/datadir"
	"example.com/cadastre/raftnode/internal/findings"
	"example.com/cadastre/raftnode/internal/machine"
	"example.com/cadastre/raftnode/internal/members"
	"example.com/cadastre/raftnode/internal/scrub"
	"example.com/cadastre/raftnode/internal/transport"
	"example.com/cadastre/raftnode/internal/wal"
)

func (r *Repairer) stateOptions() projections.Options {
	options := r.storeOptions
	options.Damaged = r.stateDamaged
	return options
}

// stateDamaged is the state's projections.Options.Damaged.
func (r *Repairer) stateDamaged(err error, writable bool) {
	r.noteDamage(err, func(f *findings.Findings) { f.Halted = f.Halted || !writable })
}

// logOptions are for one opening of the log. What an earlier one reports no longer counts.
func (r *Repairer) logOptions() *pebble.Options {
	options, opening := r.storeOptions, r.logOpenings.Add(1)
	options.Damaged = func(err error, _ bool) {
		select {
		case <-r.opened:
			if r.logOpenings.Load() == opening {
				r.logUnreadable(err)
			}
		case <-r.tasks.Alive.Done():
		}
	}
	return projections.PebbleOptions(options)
}

// logUnreadable takes the node out of Raft, which has met damage in its log. With no peer, that is the end.
func (r *Repairer) logUnreadable(err error) {
	if !scrub.IsDamage(err) || len(r.storage.Dir.Peers()) == 0 {
		r.options.Fatal(err)
	}
	r.storage.Machine.Halt()
	r.noteDamage(err, func(f *findings.Findings) { f.Halted, f.LogDamaged, f.LogLost, f.Withdrawn = true, true, true, true })
}

// Open opens the two databases. If they are too damaged for that, and the node
// has peers, it first waits for a copy from one, at a port that it closes again.
func (r *Repairer) Open(ctx context.Context, openPort func() (*transport.Port, error)) error {
	if err := r.open(ctx, openPort); err != nil {
		return err
	}
	r.storage.Log.Unreadable = r.logUnreadable
	close(r.opened)
	return nil
}

func (r *Repairer) open(ctx context.Context, openPort func() (*transport.Port, error)) error {
	if len(r.storage.Dir.Peers()) == 0 {
		return r.storage.OpenBoth(r.logOptions(), r.stateOptions())
	}
	left, err := r.openWhole()
	if err == nil || !meansDamage(err) {
		return err
	}
	if damage, is := errors.AsType[*datadir.Damage](err); is {
		err = errors.New(damage.How)
	}
	r.noteDamage(err, func(f *findings.Findings) { f.LogDamaged = !left.logSound })
	if err := errors.Join(r.storage.CloseBoth(), r.findings.RecallDivergence()); err != nil {
		return err
	}
	if err := r.repairClosed(ctx, openPort, left); err != nil {
		return err
	}
	return errors.Join(r.storage.OpenBoth(r.logOptions(), r.stateOptions()), r.keepPromises(left))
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
func (r *Repairer) openWhole() (left remains, err error) {
	if err := r.storage.OpenLog(r.logOptions()); err != nil {
		return left, err
	}
	left.promises = r.storage.Log.Promises()
	if err := r.storage.CheckFiles(r.storage.Log.Files, scrub.Unpaced); err != nil {
		return left, err
	}
	if left.logStart, err = r.storage.LogStart(); err != nil {
		return left, err
	}
	if err := r.storage.OpenState(r.stateOptions()); err != nil {
		left.logSound = true
		return left, err
	}
	left.logSound = r.storage.Machine.Recorded().Index < left.logStart
	return left, r.storage.CheckFit()
}

// repairClosed repairs a node whose databases are closed. It shows its peers
// how it is, and takes no other part in the cluster.
func (r *Repairer) repairClosed(ctx context.Context, openPort func() (*transport.Port, error), left remains) error {
	port, err := openPort()
	if err != nil {
		return err
	}
	consensus.Refuse(port, r.options.Logger)
	r.calls = port.Calls()
	r.calls.Serve(members.AnswerStatus(func() members.Status {
		own := members.StatusOf(r.findings.Now())
		own.Problem = own.Detail
		return own
	}), nil)
	var peers []raft.Server
	for _, address := range r.storage.Dir.Peers() {
		peers = append(peers, raft.Server{ID: raft.ServerID(transport.MemberAt(raft.ServerAddress(address)).ID), Address: raft.ServerAddress(address)})
	}
	r.untilRepaired(ctx, func(ctx context.Context) error { return r.replaceClosed(ctx, peers, left) })

	r.calls.Close(ctx)
	err = port.Close()
	if _, problem := r.findings.Now().Condition(); problem != "" {
		return fmt.Errorf("%w: %s", ctx.Err(), problem)
	}
	return err
}

func (r *Repairer) replaceClosed(ctx context.Context, peers []raft.Server, left remains) error {
	found := r.findings.Now()
	request := copyRequest{MinIndex: left.logStart, Confirmed: found.NeedsMajority()}
	sources, err := r.claimRepair(ctx, peers, request.Confirmed)
	if err != nil {
		return err
	}
	received, source, err := r.fetchCopy(ctx, sources, request)
	if err != nil {
		return err
	}
	next, err := machine.OpenCopy(r.storage.Dir, received, r.storeOptions)
	if err != nil {
		return err
	}
	aside, err := r.setAside(found.Cause(), next)
	if err != nil {
		return errors.Join(err, next.Discard())
	}
	if err := next.Leave(); err != nil {
		return err
	}
	if request.Confirmed {
		if err := errors.Join(aside.TakeLog(), r.storage.Dir.SaveDivergence("")); err != nil {
			return err
		}
	}
	r.findings.Note((*findings.Findings).ForgetCause)
	r.finishRepair(found.Cause(), source, aside)
	return nil
}

func (r *Repairer) keepPromises(left remains) error {
	if r.storage.Log == nil {
		return nil
	}
	return r.storage.Log.Keep(left.promises)
}
