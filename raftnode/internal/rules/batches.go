package rules

import (
	"cmp"
	"slices"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

func init() {
	register(rule[*world.StoreBatch]{
		decide: noResult((*turn).storeBatch),
		needs: func(c *world.StoreBatch, _ bool) Format {
			if c.ReadOnly || c.Modules != "" {
				return second
			}
			return First
		},
		checkNames: func(t *turn, c *world.StoreBatch) error {
			if isDots(c.Name) && t.Batch(c.Name).Version == 0 {
				return refuseDots("a batch's name", c.Name)
			}
			return t.checkNewSender()
		},
		subject: func(t *turn, c *world.StoreBatch) (string, world.Seq) { return "the script", t.Batch(c.Name).Version },
	})
	register(rule[*world.RemoveBatch]{
		decide:    noResult((*turn).removeBatch),
		needs:     since[*world.RemoveBatch](second),
		subject:   func(t *turn, c *world.RemoveBatch) (string, world.Seq) { return "the script", t.Batch(c.Name).Version },
		worstCost: maxTimersSearched * eventCost,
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
		needs: func(c *world.RunBatch, _ bool) Format {
			if slices.ContainsFunc(c.Reads, checksContent) {
				return second
			}
			return First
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
	// The script of an erasure runs for a banned player too.
	if by.Role != world.RoleAdmin || call.Name != t.Settings().OnErase {
		err = cmp.Or(err, t.notBanned(player))
	}
	if !batch.ReadOnly {
		err = cmp.Or(err, t.notPaused())
	}
	return batch, player, err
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
		t.chargeLogged(len(c.Source) + len(c.Modules))
	}
	return err
}

// maxTimersSearched bounds the search for a batch's timers among those of the first format, which have no index by batch.
const maxTimersSearched = 4096

func (t *turn) removeBatch(c *world.RemoveBatch) error {
	if err := cmp.Or(t.require(world.RoleAdmin), world.CheckBatchName(c.Name)); err != nil {
		return err
	}
	if t.Batch(c.Name).Version == 0 {
		return world.Reject(world.NotFound, "there is no batch %q", c.Name)
	}
	searched := 0
	for _, failed := range []bool{false, true} {
		for timer, needsIt := range t.ScanTimers(projections.TimerFilter{Failed: failed, Batch: c.Name}, world.Timer{}) {
			searched, t.cost = searched+1, t.cost+eventCost
			if needsIt {
				return world.Reject(world.BatchInUse, "the timer %q needs the batch %q; let its timers fire, or cancel them", timer.ID, c.Name)
			}
			if searched > maxTimersSearched {
				return world.Reject(world.BatchInUse, "more than %d timers from before the upgrade to format 2 are pending, and may need the batch %q; let them fire first", maxTimersSearched, c.Name)
			}
		}
	}
	t.record(&world.BatchRemoved{Name: c.Name})
	return nil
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
		if timer, sets := command.(*world.Schedule); sets {
			err = CheckTimerLimit(t.State, t.playerOf(timer), firing)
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
