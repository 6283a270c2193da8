package runner

import (
	"context"
	"sync"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/scripting/drafts"
	"example.com/cadastre/raftnode/internal/scripting/scripts"
)

// maxTripCalls is how many calls may share a round trip to a worker.
const maxTripCalls = 16

// A trip is calls of one batch that waited for a worker at the same time, and share a round trip to it.
// To wake a process, whose caches are cold, costs more than a small script does. A trip never waits to fill.
type trip struct {
	calls []*tripCall
	ended chan struct{}
}

type tripCall struct {
	request world.Request
	on      footing
	plan    *plan // nil if the call must run by itself
}

// trips holds, by batch, the trip that further calls may join.
type trips struct {
	mu   sync.Mutex
	open map[string]*trip
}

// join reports whether the call is the trip's first, which must make it.
func (t *trips) join(batch string, call *tripCall) (joined *trip, first bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.open == nil {
		t.open = map[string]*trip{}
	}
	joined = t.open[batch]
	if first = joined == nil || len(joined.calls) == maxTripCalls; first {
		joined = &trip{ended: make(chan struct{})}
		t.open[batch] = joined
	}
	joined.calls = append(joined.calls, call)
	return joined, first
}

func (t *trips) close(batch string, leaving *trip) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.open[batch] == leaving {
		delete(t.open, batch)
	}
}

// planOnTrip returns nil if the call must run by itself. It meets any error of the trip's again there.
func (r *Runner) planOnTrip(waiting context.Context, batch string, request world.Request, on footing) *plan {
	call := &tripCall{request: request, on: on}
	joined, first := r.trips.join(batch, call)
	if first {
		r.makeTrip(waiting, batch, joined)
		return call.plan
	}
	select {
	case <-joined.ended:
		return call.plan
	case <-waiting.Done():
		return nil
	}
}

func (r *Runner) makeTrip(waiting context.Context, batch string, t *trip) {
	defer close(t.ended)
	err := r.workers.Lend(waiting, batch, func(worker *scripts.Worker) error {
		r.trips.close(batch, t) // first, so that each call sees a state from after it got its claim
		return r.node.Read(func(view *projections.View) error {
			r.planTrip(worker, &view.State, t.calls)
			return nil
		})
	})
	if err != nil {
		r.trips.close(batch, t)
		for _, call := range t.calls {
			call.plan = nil
		}
	}
}

func (r *Runner) planTrip(worker *scripts.Worker, state *projections.State, calls []*tripCall) {
	if len(calls) == 1 {
		calls[0].plan = new(r.planCall(worker, state, calls[0].request, calls[0].on))
		return
	}
	running, runs := make([]*tripCall, 0, len(calls)), make([]drafts.Run, 0, len(calls))
	for _, call := range calls {
		if r.isQuery(state, call.request) {
			continue
		}
		var run drafts.Run
		if run, call.plan = r.prepareCall(state, call.request, call.on); call.plan == nil {
			running, runs = append(running, call), append(runs, run)
		}
	}
	if len(runs) == 0 {
		return
	}
	for i, draft := range drafts.MakeSeveral(worker, state, runs) {
		if draft != nil {
			running[i].plan = new(planOf(running[i].request, draft))
		}
	}
}
