package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"time"
)

const (
	// ErrTimerLimit means that a batch set more timers than max_timers_per_player allows.
	ErrTimerLimit Code = "timer_limit"
	// ErrPaused means that the world takes no writes from players just now. The call had no effect.
	ErrPaused Code = "paused"
)

// A TimerState says what a timer waits for.
type TimerState string

// The states of a timer.
const (
	TimerPending TimerState = "pending" // it waits for its time
	TimerFailed  TimerState = "failed"  // it waits to be retried or cancelled
)

// A Timer is a call of a batch that a script has scheduled.
type Timer struct {
	ID     string          `json:"id"`
	Batch  string          `json:"batch"`
	Player string          `json:"player"` // empty for none
	Due    time.Time       `json:"due"`
	Args   json.RawMessage `json:"args"`
	State  TimerState      `json:"state"`
	Code   Code            `json:"code,omitzero"` // why it failed
}

// A TimerFilter chooses timers. A field that is empty takes any.
type TimerFilter struct {
	State  TimerState
	Batch  string
	Player string
}

// Timers yields the pending timers and then those that have failed, each by due
// time. It needs the role server, auditor, moderator or admin.
func (c *Client) Timers(ctx context.Context, filter TimerFilter, options ...CallOption) iter.Seq2[Timer, error] {
	query := queryOf(map[string]string{"state": string(filter.State), "batch": filter.Batch, "player": filter.Player})
	return itemsOf[timersPage](ctx, c, listing{path: "/v1/timers", query: query, options: options})
}

type timersPage struct {
	Timers []Timer
	Next   string
}

func (p timersPage) Contents() ([]Timer, string, error) { return p.Timers, p.Next, nil }

// RetryTimer makes a failed timer due at once. It needs the role admin, and gives
// [ErrNotFound] unless the timer has failed.
func (c *Client) RetryTimer(ctx context.Context, id string, options ...CallOption) (Ack, error) {
	return call[Ack](ctx, c, newWrite(http.MethodPost, route("/v1/timers/%s/retry", id), nil, options...))
}

// CancelTimer drops a timer that is pending or has failed. It needs the role admin,
// and gives [ErrNotFound] if there is no such timer.
func (c *Client) CancelTimer(ctx context.Context, id string, options ...CallOption) (Ack, error) {
	return call[Ack](ctx, c, newWrite(http.MethodDelete, route("/v1/timers/%s", id), nil, options...))
}
