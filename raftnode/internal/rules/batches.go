package rules

import (
	"cmp"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

func init() {
	register(rule[*world.StoreBatch]{
		decide: noResult((*turn).storeBatch),
		checkNames: func(t *turn, c *world.StoreBatch) error {
			if isDots(c.Name) && t.Batch(c.Name).Version == 0 {
				return refuseDots("a batch's name", c.Name)
			}
			return t.checkNewSender()
		},
		subject: func(t *turn, c *world.StoreBatch) (string, world.Seq) { return "the script", t.Batch(c.Name).Version },
	})
	register(rule[*world.Call]{
		decide: noResult(func(*turn, *world.Call) error {
			return world.Reject(world.Invalid, "a batch is called on its own, not among other commands")
		}),
	})
	register(rule[*world.RunBatch]{
		decide: func(t *turn, c *world.RunBatch) (world.Result, error) {
			return world.Result{Value: c.Result}, t.runBatch(c)
		},
		writesFor: func(t *turn, c *world.RunBatch) []world.PlayerID {
			return players(cmp.Or(t.Timer(c.Timer).Player, c.Player))
		},
		checkNames: func(t *turn, c *world.RunBatch) error {
			if c.Timer != "" {
				return nil // the run that set the timer passed this check
			}
			return t.checkNewPlayerAndSender(c.Player)
		},
		holds: func(c *world.RunBatch) []world.Command { return c.Commands },
		// The leader bounds the lists of timers that it makes.
		traits: traits{runsScript: true, ignoresCostLimit: true},
	})
}

// Admit returns the batch that a call names and the player for whom it would
// run, or why the actor may not call it.
func Admit(state *projections.State, by world.Actor, call world.Call) (projections.Batch, world.PlayerID, error) {
	t := turn{State: state, actor: by}
	batch := t.Batch(call.Name)
	player, err := t.actingFor("player", call.Player)
	switch {
	case batch.Version == 0:
		err = world.Reject(world.NotFound, "there is no batch %.64q", call.Name)
	case !by.Trusted() && (by.Role != world.RolePlayer || !batch.ForPlayers):
		err = world.Reject(world.Forbidden, "the role %s may not call the batch %q", by.Role, call.Name)
	}
	return batch, player, cmp.Or(err, t.notBanned(player), t.notPaused())
}

// Draft decides one command of a running script and folds it into draft, so that
// the script sees its own writes. The call's Player is the one for whom it runs.
func Draft(draft *projections.State, stamp Stamp, call world.Call, command world.Command) world.Result {
	t := turn{State: draft, stamp: stamp, now: max(stamp.Time, draft.Time()), actor: world.System, batch: &call}
	return t.answer(command)
}

func (t *turn) storeBatch(c *world.StoreBatch) error {
	err := cmp.Or(t.require(world.RoleAdmin), world.CheckBatchName(c.Name))
	if err == nil && t.Batch(c.Name).Script != c.Script {
		t.record(&world.BatchStored{Script: c.Script})
		t.chargeLogged(len(c.Source))
	}
	return err
}

func (t *turn) runBatch(c *world.RunBatch) (err error) {
	call, batch := c.Call, t.Batch(c.Name)
	if c.Timer == "" {
		_, call.Player, err = Admit(t.State, t.actor, call)
	} else {
		defer t.actAs(t.actor)
		var timer projections.PendingTimer
		timer, err = t.dueTimer(c.Timer)
		t.actor, call.Player = timer.Actor, timer.Player
	}
	if err := cmp.Or(err, t.unchanged(batch, c.Version, c.Reads)); err != nil {
		return err
	}
	return t.atomically(func() error {
		before := t.Seq()
		if err := t.scripted(&call, c.Timer, c.Commands); err != nil {
			return err
		}
		t.emit(&world.BatchRan{Name: c.Name, Version: c.Version, Hash: batch.Hash, Player: call.Player,
			Timer: c.Timer, Effects: uint64(t.Seq() - before)}, world.Text{Args: c.Args, Result: c.Result})
		return nil
	})
}

// actAs undoes a timer's change of actor, as the next timer may be in the same Group.
func (t *turn) actAs(actor world.Actor) { t.actor = actor }

// scripted decides a script's commands. They all passed in its draft, so a
// rejection here means that the world has moved, unless it is the script's own.
func (t *turn) scripted(call *world.Call, firing world.TimerID, commands []world.Command) error {
	t.batch = call
	defer func() { t.batch = nil }()
	for _, command := range commands {
		var err error
		if _, sets := command.(*world.Schedule); sets {
			err = CheckTimerLimit(t.State, call.Player, firing)
		}
		if err == nil {
			_, err = t.decide(command)
		}
		if _, own := command.(*world.Refuse); own {
			return err
		}
		if err != nil {
			return world.Reject(world.Stale, "%v", err)
		}
	}
	return nil
}

func (t *turn) unchanged(batch projections.Batch, version world.Seq, reads []world.Read) error {
	if batch.Version != version {
		return world.Reject(world.Stale, "the script has changed")
	}
	for _, read := range reads {
		if t.Version(read) != read.Version {
			return world.Reject(world.Stale, "what the script read has changed")
		}
	}
	return nil
}
