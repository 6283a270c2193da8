package writes

import (
	"cmp"
	"context"
	"errors"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/consensus"
	"example.com/cadastre/raftnode/internal/queue"
	"example.com/cadastre/raftnode/internal/rules"
	"example.com/cadastre/raftnode/internal/scripting/runner"
)

// call runs a batch, on the leader, in the goroutine of its caller. The
// request's command is a *world.Call. Its error is as that of Submit.
func (p *Path) call(ctx context.Context, request world.Request) (world.Result, error) {
	result, err := p.Scripts.Call(ctx, request)
	if err != nil || !result.Repeated {
		return result, err
	}
	if result.Value, err = p.firstResult(ctx, result.Seq); err != nil {
		return world.Result{}, consensus.OutcomeUnknown(errors.New("its first result cannot be read"))
	}
	return result, nil
}

// firstResult returns what the call that ended with the given event returned, or
// nothing if that has been erased. A receipt cannot hold it, for it is text.
func (p *Path) firstResult(ctx context.Context, seq world.Seq) (world.JSON, error) {
	if !p.AwaitSeq(ctx, seq, consensus.RequestTimeout) {
		return "", eventlog.ErrNoEvent
	}
	store, err := p.Store()
	if err != nil {
		return "", err
	}
	defer store.Release()
	for record, err := range store.Events(ctx, projections.Filter{}, seq-1, seq) {
		event, openErr := record.Open()
		return event.Text.Result, cmp.Or(err, openErr)
	}
	return "", eventlog.ErrNoEvent
}

// Lead runs while this node leads, once its state holds all that was committed
// before. The context ends with the lead, and Close waits for Lead to return.
func (p *Path) Lead(ctx context.Context) {
	p.tasks.Go(func() { p.takeSteps(ctx) })
	p.tasks.Go(func() { p.endBans(ctx) })
	p.Scripts.FireTimers(ctx)
}

// A replica is a Path as its runner sees it.
type replica struct{ *Path }

func (r replica) Read(read func(*projections.View) error) error {
	store, err := r.Store()
	if err != nil {
		return err
	}
	defer store.Release()
	return store.Read(read)
}

func (r replica) Changed() <-chan struct{} { return r.machine.Changed() }

func (r replica) Format() rules.Format { return rules.Format(r.engine.Format()) }

func (r replica) Propose(ctx context.Context, request world.Request) (world.Result, error) {
	return r.propose(ctx, request)
}

// Alone calls do once no write is in flight, and lets none follow but those that do proposes.
func (p *Path) Alone(ctx context.Context, do func(runner.Propose) error) error {
	release, err := p.others.Hold(ctx)
	if err != nil {
		return err
	}
	defer release()
	return do(p.proposeAlone)
}

// proposeAlone goes past the queue, whose senders wait at the gate that the caller holds.
// A sender of its own waits for the entry: a Raft future can hang for good at shutdown (hashicorp/raft#498).
func (p *Path) proposeAlone(ctx context.Context, request world.Request) (world.Result, error) {
	if !p.engine.Leadership().Mine {
		return world.Result{}, consensus.ErrNotLeader
	}
	return packed(request, func(parcel queue.Parcel) ([]world.Result, error) {
		sender := queue.New(aloneLimits, p.commit)
		defer sender.Close()
		results, _, err := sender.Send(ctx, parcel)
		return results, err
	})
}

var aloneLimits = queue.Limits{Senders: 1, Bytes: MaxRequestBytes, Callers: 1, Wait: consensus.LeaderPatience, Answer: consensus.RequestTimeout}
