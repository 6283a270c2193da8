// Package rules decides commands: state and a request in, events or a rejection out.
//
// Every node runs it on every request, in log order, and must reach the same
// end. So it uses no clock, randomness, map order, floating point or setting of
// its own node, and it runs no script.
//
// Each type of command has one rule, which the file that decides it registers at
// its top. rule.go says what a rule states, and formats.go how the formats differ.
package rules

import (
	"cmp"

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
	logged    int // the part of the cost that the events keep for good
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
	if stamp.Format.MarksRequests() {
		for i := range len(t.events) - 1 {
			t.events[i].Continues = true
		}
	}
	result.Cost, result.Logged = t.cost, t.logged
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
	r := ruleFor(command)
	err := t.checkNotErasing(r, command)
	if err != nil && !t.trusted() && !t.Erasing(t.actor.Player()) {
		// That refusal names the owner of a city or a record, which may be hidden from this player.
		err = cmp.Or(t.denial(r, command), err)
	}
	if t.stamp.Format.RefusesDotNames() {
		// The check of names may add to the cost, so it runs after a refusal too.
		err = cmp.Or(err, r.checkNewNames(t, command))
	}
	if err != nil {
		return world.Result{}, err
	}
	return r.decideCommand(t, command)
}

// denial returns the refusal of a command whose actor has no right to make it, and changes nothing.
func (t *turn) denial(r anyRule, command world.Command) error {
	trial := *t
	trial.State = t.Fork()
	_, err := r.decideCommand(&trial, command)
	t.cost = trial.cost
	if refusal := world.AsRejection(err); refusal != nil && (refusal.Code == world.NotFound || refusal.Code == world.Forbidden) {
		return err
	}
	return nil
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
	t.Fold(&t.events[len(t.events)-1])
	t.cost += eventCost
	t.chargeSums(change)
	t.chargeLogged(textCost(text))
}

// record emits an event that has no text.
func (t *turn) record(change world.Change) { t.emit(change, world.Text{}) }

// atomically keeps what steps did only if it returns no error.
func (t *turn) atomically(steps func() error) error {
	outer, emitted, logged := t.State, len(t.events), t.logged
	t.State = outer.Fork()
	err := steps()
	if err == nil {
		t.Merge()
	} else {
		t.events, t.logged = t.events[:emitted], logged
	}
	t.State = outer
	return err
}
