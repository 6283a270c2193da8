package consensus

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/raft"

	"example.com/cadastre/raftnode/internal/findings"
	"example.com/cadastre/raftnode/internal/transport"
)

// A Leadership is a stretch of time in which this node knows one leader, or none.
type Leadership struct {
	Leader transport.Member // zero if none is known, or if this node is still taking over
	Term   uint64
	Mine   bool
	// Current ends with the Leadership, and Reachable a little later.
	Current, Reachable context.Context
	end                func()
}

// Leadership returns the present one.
func (e *Engine) Leadership() *Leadership { return e.leadership.Load() }

func (e *Engine) newLeadership(leader transport.Member, term uint64) *Leadership {
	current, end := context.WithCancel(e.tasks.Alive)
	reachable, abandon := context.WithCancel(e.tasks.Alive)
	return &Leadership{leader, term, leader.Instance == e.options.Self.Instance, current, reachable, func() {
		end()
		time.AfterFunc(deposedGrace, abandon)
	}}
}

// HasLeader reports whether a leader is known, and takes requests.
func (l *Leadership) HasLeader() bool { return l.Leader.ID != "" }

// WatchLeader keeps Leadership up to date. When this node wins an election, it
// calls establish, and if that succeeds it leads: then it calls lead. Both
// contexts end with the lead.
func (e *Engine) WatchLeader(establish func(context.Context) bool, lead func(context.Context)) {
	var address raft.ServerAddress
	var term uint64
	for {
		select {
		case <-e.observed:
		case <-e.tasks.Alive.Done():
			return
		}
		nowAt, _ := e.Raft().LeaderWithID()
		nowIn := e.Raft().CurrentTerm()
		if nowAt == address && nowIn == term {
			continue
		}
		address, term = nowAt, nowIn
		switch leader := transport.MemberAt(address); {
		case leader.Instance == e.options.Self.Instance:
			interim := e.newLeadership(transport.Member{}, term)
			e.leadership.Swap(interim).end()
			e.tasks.Go(func() { e.takeOver(interim, establish, lead) })
		case leader.ID != "":
			e.leadership.Swap(e.newLeadership(leader, term)).end()
			e.options.Logger.Info("following", "leader", leader.ID, "term", term)
		default:
			e.leadership.Swap(e.newLeadership(leader, term)).end()
		}
	}
}

// ThroughLeader runs attempt against each leader in turn, for as long as it
// reports notLeader. The first attempt costs no timer.
func ThroughLeader[T any](ctx context.Context, e *Engine, attempt func(context.Context, *Leadership) (T, error)) (T, error) {
	var none T
	began := time.Now()
	tried := e.Leadership()
	if tried.HasLeader() {
		if answer, err := attempt(ctx, tried); !HasCode(err, notLeader) {
			return answer, err
		}
	}
	if e.IsRemoved() {
		return none, findings.ErrRemoved
	}
	ctx, cancel := context.WithDeadline(ctx, began.Add(RequestTimeout))
	defer cancel()
	for {
		select {
		case <-tried.Current.Done():
		case <-time.After(RetryInterval):
		case <-ctx.Done():
		}
		if errors.Join(ctx.Err(), e.tasks.Alive.Err()) != nil || time.Since(began) > LeaderPatience {
			return none, ErrNoLeader
		}
		if tried = e.Leadership(); tried.HasLeader() {
			if answer, err := attempt(ctx, tried); !HasCode(err, notLeader) {
				return answer, err
			}
		}
	}
}

func (e *Engine) takeOver(interim *Leadership, establish func(context.Context) bool, lead func(context.Context)) {
	if !establish(interim.Current) {
		return
	}
	mine := e.newLeadership(e.options.Self, interim.Term)
	if !e.leadership.CompareAndSwap(interim, mine) {
		mine.end()
		return
	}
	interim.end()
	e.options.Logger.Info("leading", "term", mine.Term)
	lead(mine.Current)
}
