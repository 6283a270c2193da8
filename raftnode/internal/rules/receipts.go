package rules

import (
	"fmt"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// Recall returns the answer that an earlier request with the same retry key settled.
func Recall(state *projections.State, stamp world.Time, request world.Request) (world.Result, bool) {
	if request.Retry.ID == "" {
		return world.Result{}, false
	}
	receipt, found := state.Receipt(request.Retry.ID, max(stamp, state.Time()))
	if !found {
		receipt, found = state.ReceiptByClock(request.Retry.ID, stamp)
	}
	if found && receipt.Retry.Fingerprint != request.Retry.Fingerprint {
		err := world.Reject(world.KeyReused, "this Idempotency-Key was used for a different request, at event %d", receipt.Answer.Seq)
		return world.Result{Seq: state.Seq(), Rejection: world.AsRejection(err)}, true
	}
	receipt.Answer.Repeated = found
	return receipt.Answer, found
}

// settle puts the answer to a request that has a retry key on its last event.
func (t *turn) settle(retry world.RetryKey, result *world.Result) {
	// A repeat must end where this list did, or it would apply some of the rest again.
	endedEarly := t.divisible != nil && result.Rejection == nil && len(result.Results) < len(t.divisible.Commands)
	if len(t.events) == 0 && t.stamp.Format.SettlesEverySuccess() && (succeeded(result) || endedEarly) && t.Seq() > 0 {
		t.record(&world.NothingChanged{})
		result.Seq = t.Seq()
	}
	if len(t.events) == 0 {
		return
	}
	answer := *result
	answer.Value = ""
	if !t.stamp.Format.HashesDetails() {
		answer = withoutText(answer)
	}
	last := &t.events[len(t.events)-1]
	last.Receipt = &world.Receipt{Retry: retry, Answer: answer}
	if clock := t.clock(); clock != t.now {
		last.Receipt.Clock = clock
	}
	t.FoldReceipt(last)
}

// succeeded is false for a list of which every command was refused, as for any refusal.
func succeeded(result *world.Result) bool {
	for i := range result.Results {
		if succeeded(&result.Results[i]) {
			return true
		}
	}
	return result.Rejection == nil && len(result.Results) == 0
}

// withoutText keeps the codes of a result. A detail is worded by one build and may
// quote a player, and a leaf can be neither reworded nor erased.
func withoutText(result world.Result) world.Result {
	bare := world.Result{Seq: result.Seq, Key: result.Key}
	if refusal := result.Rejection; refusal != nil {
		bare.Rejection = &world.Rejection{Code: refusal.Code, ByBatch: refusal.ByBatch}
	}
	if len(result.Results) > 0 {
		bare.Results = make([]world.Result, len(result.Results))
		for i := range result.Results {
			bare.Results[i] = withoutText(result.Results[i])
		}
	}
	return bare
}

// explain words the refusals in the stored answer to a command that is repeated.
func (t *turn) explain(command world.Command, answer *world.Result) {
	switch c := command.(type) {
	case *world.Conditional:
		t.explain(c.Command, answer)
	case *world.Group:
		for i := range min(len(c.Commands), len(answer.Results)) {
			t.explain(c.Commands[i], &answer.Results[i])
		}
	}
	refusal := answer.Rejection
	if refusal == nil || refusal.Detail != "" {
		return
	}
	if again := t.tryAgain(command); again != nil && again.Code == refusal.Code {
		refusal.Detail = again.Detail
	} else {
		refusal.Detail = fmt.Sprintf("this command was refused with %s when the request was first applied, after event %d", refusal.Code, answer.Seq)
	}
}

// tryAgain returns the refusal that a command would get now, if that is cheap to learn. It changes nothing.
func (t *turn) tryAgain(command world.Command) *world.Rejection {
	if !ruleFor(command).is().cheapToRepeat || t.cost >= MaxRequestCost {
		return nil
	}
	return t.try(command)
}

// try returns the refusal that a command would get now, and changes nothing.
func (t *turn) try(command world.Command) *world.Rejection {
	trial := *t
	trial.State = t.Fork()
	result := trial.answer(command)
	t.cost = trial.cost
	return result.Rejection
}
