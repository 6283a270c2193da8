package api

import (
	"net/http"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

var _ = addRoute(put, "/v1/players/:id/ban", moderators, keyedWrite, ban)

func ban(c *call) (answer, error) {
	var body struct {
		Reason string         `json:"reason"`
		Until  *world.Instant `json:"until"`
	}
	if err := c.decodeIfAny(&body); err != nil {
		return answer{}, err
	}
	command := &world.SetBan{Person: c.person(), Banned: true, Reason: body.Reason}
	if body.Until != nil {
		command.Until = max(world.TimeOf(body.Until.Time), 1) // 0 would be no end
	}
	return c.write(http.StatusOK, command)
}

var _ = addRoute(del, "/v1/players/:id/ban", moderators, keyedWrite, unban)

func unban(c *call) (answer, error) { return c.writeFromPath(&world.SetBan{Person: c.person()}) }

var _ = addRoute(post, "/v1/players/:id/erase", admins, keyedWrite.andRefusing(filters+" everything").advising("everything", "put it in the body"), erase).inSteps()

// A scriptOutcome tells the caller of an erasure what came of the batch that on_erase names.
type scriptOutcome struct {
	Batch  string     `json:"batch"`
	OK     bool       `json:"ok"`
	Code   world.Code `json:"code,omitzero"`
	Detail string     `json:"detail,omitzero"`
}

func erase(c *call) (answer, error) {
	var body struct {
		Everything bool `json:"everything"`
	}
	if err := c.decodeIfAny(&body); err != nil {
		return answer{}, err
	}
	command := &world.Erase{Person: c.person(), Everything: body.Everything}
	if err := command.Player.Check(); err != nil {
		return answer{}, err
	}
	retry, err := c.retryKey(command)
	if err != nil {
		return answer{}, err
	}
	outcome, err := c.runOnErase(command, retry)
	if err != nil {
		return answer{}, err
	}
	result, err := c.submitUnder(retry, command)
	if err != nil {
		return answer{}, err
	}
	return jsonAnswer(struct {
		Seq     world.Seq      `json:"seq"`
		OnErase *scriptOutcome `json:"on_erase,omitzero"`
	}{result.Seq, outcome})
}

// runOnErase calls the game's batch for the player, if it has one and the erasure has not begun.
// An error means that the cluster could not decide the call, so the caller should try again.
func (c *call) runOnErase(erasure *world.Erase, retry world.RetryKey) (*scriptOutcome, error) {
	call := &world.Call{Player: erasure.Player, Args: `{"everything":false}`}
	if erasure.Everything {
		call.Args = `{"everything":true}`
	}
	request := world.Request{Actor: c.actor, Command: call}
	if retry.ID != "" {
		request.Retry = world.RetryKey{ID: retry.ID + "+", Fingerprint: retry.Fingerprint}
	}
	var begun, repeated, ran, readOnly bool
	// The setting is read here too: an erasure cannot be undone, so a node that lags must not miss the batch.
	err := c.readFromLeader(func(v *projections.View) {
		now := max(v.Time(), world.TimeOf(time.Now()))
		call.Name = v.Settings().OnErase
		begun, readOnly = v.Erasing(erasure.Player), v.Batch(call.Name).ReadOnly
		if retry.ID != "" {
			_, repeated = v.Receipt(retry.ID, now)
			_, ran = v.Receipt(request.Retry.ID, now)
		}
	})
	switch {
	case err != nil, call.Name == "", begun && !repeated:
		return nil, err
	case repeated && ran:
		return &scriptOutcome{Batch: call.Name, OK: true}, nil
	case repeated && !readOnly: // To run it now could write for a player who is gone. A read-only batch leaves no receipt.
		return &scriptOutcome{call.Name, false, world.BatchFailed, "the batch failed, or was not called, when this request was first made"}, nil
	}
	result, err := c.server.node.Submit(c.ctx, request)
	switch refusal := result.Rejection; {
	case err != nil:
		return nil, err
	case refusal == nil:
		return &scriptOutcome{Batch: call.Name, OK: true}, nil
	case !refusal.ByBatch && (refusal.Code == world.KeyReused || refusal.Code == world.Unavailable):
		return nil, refusal
	default:
		return &scriptOutcome{call.Name, false, refusal.Code, refusal.Detail}, nil
	}
}
