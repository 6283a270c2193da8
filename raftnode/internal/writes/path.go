// Package writes is the path of a write: from any node to the leader, through its
// queue into an entry, and back with the result. It holds no rule of the game.
package writes

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/consensus"
	"example.com/cadastre/raftnode/internal/findings"
	"example.com/cadastre/raftnode/internal/machine"
	"example.com/cadastre/raftnode/internal/queue"
	"example.com/cadastre/raftnode/internal/rules"
	"example.com/cadastre/raftnode/internal/scripting/runner"
	"example.com/cadastre/raftnode/internal/tasks"
	"example.com/cadastre/raftnode/internal/transport"
)

const (
	// MaxRequestBytes is the most that one request takes in the log.
	MaxRequestBytes = 8 << 20
	// A follower learns of a commit some milliseconds after the leader. One that
	// is far behind answers all the same: the caller has the seq to wait for.
	VisibleWithin = 500 * time.Millisecond
)

var proposalLimits = queue.Limits{
	Senders:     2, // one entry is synced while the one before is applied
	ParcelBytes: 256 << 10,
	Bytes:       32 << 20,
	Callers:     32_768,
	Wait:        consensus.LeaderPatience,
	Answer:      consensus.RequestTimeout,
}

// A Path takes requests to the leader's log. It is safe for concurrent use.
type Path struct {
	// Scripts runs the batches that are called, and the timers that are due.
	Scripts *runner.Runner

	engine       *consensus.Engine
	calls        *transport.Calls
	machine      *machine.Machine
	findings     *findings.Record
	tasks        *tasks.Group
	minFreeBytes uint64

	proposals, forwards *queue.Queue
	// others is held by a batch that runs alone.
	others        consensus.Gate
	commitSeconds prometheus.Histogram
}

// New starts the queues, which Close ends.
func New(engine *consensus.Engine, calls *transport.Calls, state *machine.Machine, found *findings.Record, group *tasks.Group, minFreeBytes uint64, logger *slog.Logger) *Path {
	p := &Path{engine: engine, calls: calls, machine: state, findings: found, tasks: group, minFreeBytes: minFreeBytes,
		others: consensus.NewGate(), commitSeconds: newCommitHistogram()}
	p.proposals, p.forwards = queue.New(proposalLimits, p.commitSome), queue.New(forwardLimits, p.forward)
	p.Scripts = runner.New(replica{p}, logger)
	group.Go(func() { p.Scripts.Tend(group.Alive) })
	return p
}

// Close refuses the requests that wait.
func (p *Path) Close() {
	p.proposals.Close()
	p.forwards.Close()
}

// Depth returns how many requests wait to be proposed or forwarded.
func (p *Path) Depth() int { return p.proposals.Depth() + p.forwards.Depth() }

// Metrics returns those of commits and of scripts.
func (p *Path) Metrics() []prometheus.Collector { return append(p.Scripts.Metrics(), p.commitSeconds) }

func newCommitHistogram() prometheus.Histogram {
	return prometheus.NewHistogram(prometheus.HistogramOpts{
		Name:    "cadastre_commit_duration_seconds",
		Help:    "Time from proposing an entry to having applied it, on the leader.",
		Buckets: prometheus.ExponentialBuckets(0.00025, 2, 15),
	})
}

// Submit carries out a request, as raftnode.Node.Submit describes.
func (p *Path) Submit(ctx context.Context, request world.Request) (world.Result, error) {
	request.Command = rules.Screen(request.Command)
	if err := p.checkScripts(ctx, request.Actor, request.Command); err != nil {
		return world.Result{}, err
	}
	result, err := p.submitInTurn(ctx, request)
	if err != nil || result.Rejection != nil {
		return result, err
	}
	return p.AwaitSteps(ctx, request, result)
}

// submitInTurn keeps the request in its Order, if the context holds a Turn.
func (p *Path) submitInTurn(ctx context.Context, request world.Request) (result world.Result, err error) {
	turn, _ := ctx.Value(turnKey{}).(*Turn)
	if turn == nil || turn.taken {
		return p.submitWhole(ctx, request)
	}
	switch request.Command.(type) {
	case *world.Call: // a script may take long, and holds up no other write
		turn.Skip()
		return p.submitWhole(ctx, request)
	case *world.Group: // it may take several entries
		turn.runAlone(func() { result, err = p.submitWhole(ctx, request) })
		return result, err
	}
	return packed(request, func(parcel queue.Parcel) ([]world.Result, error) {
		return turn.send(parcel, func(shared queue.Parcel) ([]world.Result, error) {
			return p.sendToLeader(context.Background(), shared) // no one caller may end what others share
		})
	})
}

func (p *Path) submitWhole(ctx context.Context, request world.Request) (world.Result, error) {
	result, err := p.submit(ctx, request)
	if list, is := request.Command.(*world.Group); is && err == nil && result.Rejection == nil {
		return p.finishList(ctx, request, list, result)
	}
	return result, err
}

func (p *Path) submit(ctx context.Context, request world.Request) (world.Result, error) {
	if _, isCall := request.Command.(*world.Call); isCall {
		return p.submitCall(ctx, request)
	}
	return packed(request, func(parcel queue.Parcel) ([]world.Result, error) { return p.sendToLeader(ctx, parcel) })
}

func (p *Path) sendToLeader(ctx context.Context, parcel queue.Parcel) ([]world.Result, error) {
	return consensus.ThroughLeader(ctx, p.engine, func(ctx context.Context, leadership *consensus.Leadership) ([]world.Result, error) {
		if leadership.Mine {
			results, _, err := p.enqueue(ctx, parcel)
			return results, err
		}
		results, seq, err := p.forwards.Send(ctx, parcel)
		p.awaitVisible(ctx, seq)
		return results, err
	})
}

// CheckBacklog refuses while so many writes wait that Submit is likely to.
func (p *Path) CheckBacklog() error {
	return cmp.Or(p.proposals.CheckBacklog(), p.forwards.CheckBacklog())
}

// Barrier returns the newest event as of an entry that commits after the call
// began. Reads share that entry with each other and with writes. Raft's cheaper
// VerifyLeader counts non-voters, and so passes on a leader who has been deposed.
func (p *Path) Barrier(ctx context.Context) (world.Seq, error) {
	return consensus.ThroughLeader(ctx, p.engine, func(ctx context.Context, leadership *consensus.Leadership) (seq world.Seq, err error) {
		if leadership.Mine {
			_, seq, err = p.enqueue(ctx, queue.Parcel{})
		} else {
			_, seq, err = p.forwards.Send(ctx, queue.Parcel{})
		}
		if consensus.HasCode(err, world.OutcomeUnknown) {
			err = consensus.ErrNotLeader // a barrier changes nothing, so it can be sent again
		}
		return seq, err
	})
}

func (p *Path) awaitVisible(ctx context.Context, seq world.Seq) {
	if p.machine.Seq() < seq {
		p.AwaitSeq(ctx, seq, VisibleWithin)
	}
}

// AwaitSeq reports whether this node comes to have an event in time.
func (p *Path) AwaitSeq(ctx context.Context, seq world.Seq, patience time.Duration) bool {
	expired := time.After(patience)
	for {
		changed := p.machine.Changed()
		if p.machine.Seq() >= seq {
			return true
		}
		select {
		case <-changed:
			continue
		case <-expired:
		case <-ctx.Done():
		case <-p.tasks.Alive.Done():
		}
		return false
	}
}

var errNoWorld = world.Reject(world.Unavailable, "the node has not received the world yet")

// Store returns the store as it is now, if that may be read. The caller releases it.
func (p *Path) Store() (*projections.Store, error) {
	if err := p.findings.Now().Refusal(); err != nil {
		return nil, err
	}
	if p.machine.Seq() == 0 {
		return nil, errNoWorld
	}
	store := p.machine.Hold()
	if store == nil {
		return nil, consensus.ErrClosing
	}
	return store, nil
}
