// Package rules decides commands: state and a request in, events or a rejection out.
//
// Every node runs it on every request, in log order, and must reach the same
// end. So it uses no clock, randomness, map order, floating point or setting of
// its own node, and it runs no script.
package rules

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// A turn is one request being decided. A rule checks all before it emits
// anything, or runs inside atomically: a rejected command leaves no trace.
type turn struct {
	*projections.State
	stamp  Stamp
	now    world.Time // log time, which never goes back
	actor  world.Actor
	batch  *world.Call // while a script's commands are decided
	events []world.Event
	// divisible is the request's command, if that is a list which may end early.
	divisible *world.Group
	cost      int // so far, with that of work which was undone
}

// Apply decides a request at the leader's stamp, and folds its events into state.
// A costly list that is not atomic may end early, with fewer results than commands.
func Apply(state *projections.State, stamp Stamp, request world.Request) (world.Result, []world.Event) {
	t := turn{State: state, stamp: stamp, now: max(stamp.Time, state.Time()), actor: request.Actor}
	if result, repeated := Recall(state, stamp.Time, request); repeated {
		t.explain(request.Command, &result)
		result.Cost = t.cost
		return result, nil
	}
	if group, is := request.Command.(*world.Group); is && !group.Atomic {
		t.divisible = group
	}
	result := t.answer(request.Command)
	if request.Retry.ID != "" {
		t.settle(request.Retry, &result)
	}
	result.Cost = t.cost
	for i := range t.events {
		result.Logged += loggedBytes(&t.events[i])
	}
	return result, t.events
}

func (t *turn) answer(command world.Command) world.Result {
	before := t.cost
	result, err := t.decide(command)
	if err != nil {
		result = world.Result{Rejection: world.AsRejection(err)}
		t.cost += refusalCost
	}
	result.Seq, result.Cost = t.Seq(), t.cost-before
	return result
}

func (t *turn) decide(command world.Command) (world.Result, error) {
	var none world.Result
	if err := cmp.Or(t.awaitsSteps(command), t.checkNewNames(command)); err != nil {
		return none, err
	}
	switch c := command.(type) {
	case *world.Place:
		return t.place(c)
	case *world.Edit:
		return about(c.Spot), t.edit(c)
	case *world.Remove:
		return about(c.Spot), t.remove(c)
	case *world.Transfer:
		return about(c.Spot), t.transfer(c)
	case *world.SetACL:
		return about(c.Spot), t.setACL(c)
	case *world.Report:
		t.chargeShare()
		return none, t.report(c)
	case *world.SetBuddy:
		return none, t.setBuddy(c)
	case *world.FoundClan:
		return none, t.foundClan(c)
	case *world.SetMember:
		return none, t.setMember(c)
	case *world.SetBan:
		t.chargeShare()
		return none, t.setBan(c)
	case *world.Erase:
		return none, t.erase(c)
	case *world.Group:
		return t.group(c)
	case *world.Refuse:
		return none, &c.Rejection
	case *world.StoreBatch:
		return none, t.storeBatch(c)
	case *world.RunBatch:
		return world.Result{Value: c.Result}, t.runBatch(c)
	case *world.Schedule:
		return none, t.schedule(c)
	case *world.CancelTimer:
		return none, t.cancelTimer(c)
	case *world.FailTimer:
		return none, t.failTimer(c)
	case *world.RetryTimer:
		return none, t.retryTimer(c)
	case *world.Step:
		return none, t.step(c)
	case *world.Conditional:
		return t.conditional(c)
	case *world.Call:
		return none, world.Reject(world.Invalid, "a batch is called on its own, not among other commands")
	case *world.Configure:
		return none, t.configure(c)
	case *world.CreateWorld:
		return none, t.createWorld(c)
	case *world.StartEpoch:
		return none, t.startEpoch(c)
	}
	// To reject it would part this node from those that know the command.
	panic(fmt.Sprintf("rules: no rule for %T", command))
}

func about(spot world.Spot) world.Result { return world.Result{Key: spot.Key()} }

func (t *turn) emit(change world.Change, text world.Text) {
	event := world.Event{Seq: t.Seq() + 1, Time: t.now, Actor: t.actor, Change: change, Text: text}
	if t.stamp.Format > First {
		event.Format = uint8(t.stamp.Format)
	}
	if t.batch != nil {
		event.Batch = t.batch.Name
	}
	t.events = append(t.events, event)
	stored := &t.events[len(t.events)-1]
	t.Fold(stored)
	t.cost += t.costOf(stored)
}

// record emits an event that has no text.
func (t *turn) record(change world.Change) { t.emit(change, world.Text{}) }

// atomically keeps what steps did only if it returns no error.
func (t *turn) atomically(steps func() error) error {
	outer, emitted := t.State, len(t.events)
	t.State = outer.Fork()
	err := steps()
	if err == nil {
		t.Merge()
	} else {
		t.events = t.events[:emitted]
	}
	t.State = outer
	return err
}

func (t *turn) group(c *world.Group) (world.Result, error) {
	if !t.trusted() {
		return world.Result{}, world.Reject(world.Forbidden, "only a server or an admin may send a list of commands")
	}
	results := make([]world.Result, 0, len(c.Commands))
	t.events = slices.Grow(t.events, len(c.Commands))
	steps := func() error {
		for i, command := range c.Commands {
			result := world.Result{Seq: t.Seq(), Rejection: world.AsRejection(t.affords(command))}
			if result.Rejection == nil {
				result = t.answer(command)
			} else if c == t.divisible {
				return nil
			}
			if c.Atomic && result.Rejection != nil {
				return world.Reject(result.Rejection.Code, "commands[%d]: %s", i, result.Rejection.Detail)
			}
			results = append(results, result)
		}
		return nil
	}
	var err error
	if c.Atomic {
		err = t.atomically(steps)
	} else {
		err = steps()
	}
	return world.Result{Results: results}, err
}
