package runner

import (
	"cmp"
	"context"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/rules"
	"example.com/cadastre/raftnode/internal/scripting/deploys"
	"example.com/cadastre/raftnode/internal/scripting/drafts"
	"example.com/cadastre/raftnode/internal/scripting/scripts"
)

// TrialOptions are those that raftnode.TrialOptions describes.
type TrialOptions struct {
	Source   string
	Modules  map[string]string
	ReadOnly bool
	Timer    world.TimerID
	Now      world.Time
}

// A Trial is what a call would do.
type Trial struct {
	Seq                world.Seq
	Result             world.Result
	Events             []world.Event
	Printed, Traceback string
}

// Try runs a call on this node's state, and commits nothing.
func (r *Runner) Try(ctx context.Context, by world.Actor, call world.Call, options TrialOptions) (trial Trial, err error) {
	standIn, err := options.script(call.Name)
	if err := cmp.Or(call.Check(), err); err != nil {
		return trial, err
	}
	err = r.lendToAdmin(ctx, func(worker *scripts.Worker) error {
		return r.node.Read(func(view *projections.View) error {
			t := rehearsal{state: view.Fork(), stamp: r.stamp(), by: by}
			t.stamp.Time = cmp.Or(options.Now, t.stamp.Time)
			if standIn.Source != "" {
				t.apply(&world.StoreBatch{Script: standIn}) // so that it can schedule itself
			}
			run, err := t.prepare(call, options)
			if err == nil {
				trial = t.conclude(drafts.Make(worker, t.state, run))
				trial.Seq = view.Seq()
			}
			return err
		})
	})
	return trial, err
}

func (o TrialOptions) script(name string) (world.Script, error) {
	script := world.Script{Name: name, Source: o.Source, ReadOnly: o.ReadOnly}
	if o.Source == "" && (len(o.Modules) > 0 || o.ReadOnly) {
		return script, world.Reject(world.Invalid, "modules and read_only go with a source; a stored batch is tried as it is")
	}
	modules, err := deploys.Clean(o.Modules)
	if err == nil {
		script.Modules, err = deploys.Encode(modules)
	}
	return script, err
}

// A rehearsal is a copy of the world in which a trial takes place.
type rehearsal struct {
	state *projections.State
	stamp rules.Stamp
	by    world.Actor
}

func (t *rehearsal) apply(command world.Command) (world.Result, []world.Event) {
	return rules.Apply(t.state, t.stamp, world.Request{Actor: t.by, Command: command})
}

func (t *rehearsal) prepare(call world.Call, options TrialOptions) (drafts.Run, error) {
	if options.Timer != "" {
		kept := t.state.KeptTimer(options.Timer)
		call.Player, call.Args = cmp.Or(call.Player, kept.Player), cmp.Or(call.Args, kept.Args)
		if options.Now == 0 {
			t.stamp.Time = max(t.stamp.Time, kept.Due)
		}
	}
	batch, player, err := rules.Admit(t.state, t.by, call)
	run := drafts.Run{Batch: batch, Player: player, Timer: options.Timer, Args: argsOf(&call),
		Now: cmp.Or(options.Now, rules.Clock(t.state, t.stamp)), Format: t.stamp.Format}
	if err == nil && run.Timer != "" {
		err = t.makeDue(run)
	}
	return run, err
}

// makeDue sets the run's timer, in the place of any with its id, and lets it fire.
func (t *rehearsal) makeDue(run drafts.Run) error {
	setter, cancel := world.Call{Name: run.Batch.Name, Player: run.Player}, &world.CancelTimer{ID: run.Timer}
	if t.state.KeptTimer(run.Timer).Failed() {
		t.apply(cancel)
	} else {
		rules.Draft(t.state, t.stamp, setter, cancel)
	}
	if t.state.Settings().Paused { // a script is often mended during a pause
		t.apply(&world.Configure{Patch: `{"paused":false}`})
	}
	if set := rules.Draft(t.state, t.stamp, setter, &world.Schedule{ID: run.Timer, Batch: run.Batch.Name, Args: run.Args}); set.Rejection != nil {
		return set.Rejection
	}
	t.by, t.stamp.Time = world.System, max(t.stamp.Time, t.state.Timer(run.Timer).Due)
	return nil
}

func (t *rehearsal) conclude(draft *drafts.Draft) Trial {
	trial := Trial{Printed: draft.Printed, Result: answerOf(draft, t.state.Seq())}
	if draft.Failure != nil {
		trial.Traceback = traceback(draft.Failure)
	} else if !draft.Batch.ReadOnly {
		trial.Result, trial.Events = t.apply(draft.Command(draft.Player))
	}
	return trial
}
