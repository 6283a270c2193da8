package runner

import (
	"context"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/scripting/deploys"
	"example.com/cadastre/raftnode/internal/scripting/drafts"
	"example.com/cadastre/raftnode/internal/scripting/scripts"
)

// Check returns a rejection unless a script compiles. Any node can tell.
func (r *Runner) Check(ctx context.Context, script world.Script) error {
	if err := world.CheckBatchName(script.Name); err != nil {
		return err
	}
	if script.Modules != "" {
		var modules map[string]string
		if parsed, _ := world.ParseJSON([]byte(script.Modules)); parsed != script.Modules || world.Unmarshal([]byte(parsed), &modules) != nil {
			return world.Reject(world.Invalid, "a script's modules must be an object of sources, as world.ParseJSON spells it")
		}
	}
	return r.lendToAdmin(ctx, func(worker *scripts.Worker) error {
		if failure := worker.Check(drafts.ScriptOf(script, "")); failure != nil {
			return world.Reject(world.Invalid, "the script does not compile: %s", failure.Summary)
		}
		return nil
	})
}

// Compile returns the commands that deploy a game, as deploys.Compile does. Any node can tell.
func (r *Runner) Compile(ctx context.Context, game deploys.Game) (*world.Group, error) {
	return deploys.Compile(func(use func(*scripts.Worker) error) error { return r.lendToAdmin(ctx, use) }, game)
}

// lendToAdmin lends a worker for a check or a trial. Those have their own quota of
// workers, so that a flood of calls to a bad script cannot keep an admin from replacing it.
func (r *Runner) lendToAdmin(ctx context.Context, use func(*scripts.Worker) error) error {
	waiting, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	return r.asRejection(r.reserve.Lend(waiting, "", use))
}
