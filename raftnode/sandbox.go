package raftnode

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/cockroachdb/pebble/vfs"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/rules"
	"example.com/cadastre/raftnode/internal/scripting/deploys"
	"example.com/cadastre/raftnode/internal/scripting/drafts"
	"example.com/cadastre/raftnode/internal/scripting/scripts"
)

// A Sandbox is a world in memory, for testing a game. It has a node's rules, views and
// script workers, but no Raft, network or disk, and its clock moves only in [Sandbox.FireTimer].
// The same calls give the same results, random ones included. It is for one goroutine.
type Sandbox struct {
	workers     *scripts.Pool
	stopWorkers func()
	start       world.Time
	deploy      *world.Group

	store *projections.Store
	now   world.Time
	runs  uint64 // seeds the next
	// fired is the last timer that has. A search from there skips the deleted rows of those before it.
	fired world.Timer
}

// NewSandbox returns a world in which a game is deployed, with its clock at start. It refuses a game as [Node.Deploy] does.
func NewSandbox(ctx context.Context, game Game, start world.Time) (_ *Sandbox, err error) {
	s := &Sandbox{workers: scripts.NewPool(drafts.Methods()), start: start}
	var tending sync.WaitGroup
	open, stop := context.WithCancel(context.Background())
	tending.Go(func() { s.workers.Tend(open) })
	s.stopWorkers = func() {
		stop()
		tending.Wait()
	}
	s.deploy, err = deploys.Compile(func(use func(*scripts.Worker) error) error { return s.workers.Lend(ctx, "", use) }, deploys.Game(game))
	if err == nil {
		var deployed world.Result
		if deployed, err = s.open(); err == nil {
			_, err = deploys.OutcomeOf(deploys.Game(game), deployed)
		}
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Reset replaces the world by one as NewSandbox made it. It is much quicker, as the scripts stay compiled.
func (s *Sandbox) Reset() error {
	if err := s.store.Close(); err != nil {
		return err
	}
	_, err := s.open()
	return err
}

// open makes a new world, and returns the result of its deploy.
func (s *Sandbox) open() (world.Result, error) {
	store, err := projections.Open("sandbox", projections.Options{FS: vfs.NewMem(), Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return world.Result{}, err
	}
	s.store, s.now, s.runs, s.fired = store, s.start, 0, world.Timer{}
	s.apply(world.Request{Actor: world.System, Command: &world.CreateWorld{ID: "sandbox"}})
	deployed, _ := s.apply(world.Request{Actor: world.System, Command: s.deploy})
	return deployed, s.commit()
}

// Close frees the world, and stops the workers.
func (s *Sandbox) Close() error {
	s.stopWorkers()
	if s.store == nil {
		return nil
	}
	return s.store.Close()
}

// Now returns the time by the sandbox's clock.
func (s *Sandbox) Now() world.Time { return s.now }

// Store returns the world's views and history, which are good until Reset or Close.
func (s *Sandbox) Store() *projections.Store { return s.store }

// Submit carries out a command, which may be the call of a batch, and all steps
// that it begins. Unlike a node's Trial, the one returned has been committed.
func (s *Sandbox) Submit(ctx context.Context, by world.Actor, command world.Command) (Trial, error) {
	call, isCall := command.(*world.Call)
	if !isCall {
		s.fired = world.Timer{} // it may free an earlier timer, which no script can
		return s.settle(world.Request{Actor: by, Command: rules.Screen(command)})
	}
	batch, player, err := rules.Admit(s.state(), by, *call)
	if err = cmp.Or(call.Check(), err); err != nil {
		return Trial{Seq: s.store.Seq(), Rejection: world.AsRejection(err)}, nil
	}
	return s.run(ctx, by, call.Player, drafts.Run{Batch: batch, Player: player, Args: cmp.Or(call.Args, "{}")})
}

// FireTimer moves the clock to the next timer that is due by the given time, and runs it. A timer
// that fails has a Rejection in its Trial. If none is left, FireTimer moves the clock to that time and
// returns a timer without an ID. As on a node, timers wait during a pause and while their player
// is banned, and bans end when their time is up.
func (s *Sandbox) FireTimer(ctx context.Context, until world.Time) (projections.PendingTimer, Trial, error) {
	timer, at := s.nextTimer(until)
	for player, end := range s.state().BanEnds() {
		if end > at {
			break
		}
		s.now = max(s.now, end)
		if ended, err := s.Submit(ctx, world.System, &world.EndBan{Person: world.Person{Player: player}}); err != nil || len(ended.Events) == 0 {
			return projections.PendingTimer{}, ended, cmp.Or(err, errors.New("a ban did not end at its time"))
		}
		return s.FireTimer(ctx, until)
	}
	if s.now = max(s.now, at); timer.ID == "" {
		return timer, Trial{}, s.state().Err()
	}
	s.fired = timer.Timer
	trial, err := s.run(ctx, world.System, "", drafts.Run{Batch: s.state().Batch(timer.Batch), Player: timer.Player, Timer: timer.ID, Args: timer.Args})
	return timer, trial, err
}

// nextTimer returns the first that can fire by the given time, and when it is due; or else no timer, and that time.
func (s *Sandbox) nextTimer(until world.Time) (projections.PendingTimer, world.Time) {
	state := s.state()
	for timer := range state.Timers(s.fired) {
		if timer.Due > until || state.Settings().Paused {
			break
		}
		if !state.Player(timer.Player).Banned {
			return timer, timer.Due
		}
	}
	return projections.PendingTimer{}, until
}

// run runs a script, for a caller who named the given player or none, and commits what it did.
func (s *Sandbox) run(ctx context.Context, by world.Actor, named world.PlayerID, run drafts.Run) (trial Trial, err error) {
	s.runs++
	run.Now, run.Format, run.Seed = s.now, EntryFormat, s.runs
	draft, err := s.draft(ctx, run)
	if err == nil && draft.Failure != nil && draft.Failure.Killed {
		draft, err = s.draft(ctx, run) // a stalled machine must not fail a good script
	}
	if err != nil {
		return trial, err
	}
	trial = Trial{Seq: s.store.Seq(), Result: draft.Result}
	if !run.Batch.ReadOnly || run.Timer != "" {
		trial, err = s.settle(world.Request{Actor: by, Command: draft.Command(named)})
	}
	trial.Printed = draft.Printed
	if draft.Failure != nil {
		trial.Rejection, trial.Traceback = new(draft.Refusal()), cmp.Or(draft.Failure.Traceback, draft.Failure.Summary)
	}
	return trial, err
}

func (s *Sandbox) draft(ctx context.Context, run drafts.Run) (draft *drafts.Draft, err error) {
	err = s.workers.Lend(ctx, "", func(worker *scripts.Worker) error {
		draft = drafts.Make(worker, s.state(), run)
		return nil
	})
	return draft, err
}

func (s *Sandbox) state() *projections.State { return s.store.Writer().State() }

func (s *Sandbox) settle(request world.Request) (Trial, error) {
	result, events := s.apply(request)
	return Trial{Seq: result.Seq, Result: result.Value, Events: events, Rejection: result.Rejection}, s.commit()
}

func (s *Sandbox) apply(request world.Request) (world.Result, []world.Event) {
	result, events := rules.Apply(s.state(), rules.Stamp{Format: EntryFormat, Time: s.now}, request)
	s.store.Writer().Append(events, [32]byte{})
	return result, events
}

// commit first takes the steps that a leader would, such as those of an erasure.
func (s *Sandbox) commit() error {
	for s.state().Backlog() != (projections.Backlog{}) {
		if _, events := s.apply(world.Request{Actor: world.System, Command: &world.Step{}}); len(events) == 0 {
			break
		}
	}
	return cmp.Or(s.state().Err(), s.store.Writer().Commit(nil))
}
