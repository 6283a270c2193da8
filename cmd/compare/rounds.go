package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// A server is whatever takes the load: Cadastre, or a front with or without a peer.
type server interface {
	url() string
	// catchUp waits for work that the server put off past its answers.
	catchUp(context.Context) error
	// cities and reports count what the server holds. Bare Echo holds nothing,
	// and says errors.ErrUnsupported.
	cities(context.Context) (int, error)
	reports(context.Context) (int, error)
	stop()
}

// A subject is a server that can be started afresh.
type subject struct {
	name  string
	peer  string // as --against names it; empty for Cadastre
	start func(context.Context) (server, error)
}

func (l *lab) cadastre(nodes int) subject {
	return subject{withNodes("Cadastre", nodes), "", func(ctx context.Context) (server, error) { return l.startCadastre(ctx, nodes) }}
}

func (l *lab) bare() subject          { return l.behindFront("bare Echo", "bare", 1) }
func (l *lab) valkey() subject        { return l.behindFront("Valkey", "valkey", 1) }
func (l *lab) postgres() subject      { return l.behindFront("PostgreSQL", "postgres", 1) }
func (l *lab) etcd(nodes int) subject { return l.behindFront("etcd", "etcd", nodes) }

func (l *lab) behindFront(name, peer string, nodes int) subject {
	return subject{withNodes(name, nodes), peer, func(ctx context.Context) (server, error) {
		return l.startFront(ctx, frontPlan{Peer: peer, Nodes: nodes})
	}}
}

func withNodes(name string, nodes int) string {
	if nodes == 1 {
		return name
	}
	return fmt.Sprintf("%s, %d nodes", name, nodes)
}

// An entrant is one of the things measured side by side.
type entrant struct {
	name, peer string
	run        func(context.Context) (sample, error)
}

// fresh measures a subject that lives for that run alone, so that none works in
// the background during another's turn.
func fresh(s subject, measure func(context.Context, server) (sample, error)) entrant {
	return entrant{s.name, s.peer, func(ctx context.Context) (sample, error) {
		started, err := s.start(ctx)
		if err != nil {
			return sample{}, err
		}
		defer started.stop()
		return measure(ctx, started)
	}}
}

// interleave gives each entrant one turn in every round, so that a slow spell of
// the machine falls on all alike. It returns their medians, in order, with nil
// for a peer that is left out.
func (l *lab) interleave(ctx context.Context, work, unit string, entrants ...entrant) ([]*figure, error) {
	figures := make([]*figure, len(entrants))
	for range l.Rounds {
		for i, e := range entrants {
			if e.peer != "" && !slices.Contains(l.Against, e.peer) {
				continue
			}
			l.turn = work + " " + e.name
			s, err := e.run(ctx)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", e.name, err)
			}
			figures[i] = l.record(work, e.name, unit, s)
		}
	}
	return figures, nil
}

// write sends a load of writes, each of which should add that much to a count of
// the server's. Only what was acknowledged and is also found there counts, and
// the clock runs until the server has caught up.
func (l *lab) write(ctx context.Context, s server, run load, count func(context.Context) (int, error), each int) (sample, tally, error) {
	if err := s.catchUp(ctx); err != nil {
		return sample{}, tally{}, err
	}
	before, err := count(ctx)
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return sample{}, tally{}, err
	}
	finishProfile := l.profile(ctx, s, cmp.Or(run.duration, l.Duration))
	t, err := l.generate(ctx, s, run)
	ended := time.Now()
	if err == nil {
		err = s.catchUp(ctx)
	}
	wait, acknowledged := time.Since(ended), t.succeeded*each
	if err := errors.Join(err, finishProfile()); err != nil {
		return sample{}, t, err
	}
	after, err := count(ctx)
	if errors.Is(err, errors.ErrUnsupported) {
		return t.sample(acknowledged, wait), t, nil
	}
	found := min(after-before, acknowledged)
	if found < acknowledged {
		logf("%s: of %d writes that were answered, the server holds %d", l.row.Name, acknowledged, found)
	}
	result := t.sample(found, wait)
	result.Failed += acknowledged - found
	return result, t, err
}

const perSecond = "/s"

// A rival is an entrant, with the ratio to it that Cadastre aims for.
type rival struct {
	entrant
	goal goal
}

// contest measures Cadastre and its rivals, and records each ratio beside its goal.
func (l *lab) contest(ctx context.Context, work, unit string, ours entrant, rivals ...rival) error {
	entrants := []entrant{ours}
	for _, r := range rivals {
		entrants = append(entrants, r.entrant)
	}
	figures, err := l.interleave(ctx, work, unit, entrants...)
	if err != nil {
		return err
	}
	for i, r := range rivals {
		var ratio *float64
		if theirs := figures[i+1]; theirs != nil {
			ratio = new(figures[0].Median / theirs.Median)
		}
		l.judge(work+" against "+r.name, ratio, "×", r.goal)
	}
	return nil
}
