package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/cadastre/api/client"
)

const (
	otherWritesPerSecond = 1000
	mostWaitMilliseconds = 50 // for 99 in 100 of the other writes
	largeOwner           = "magnate"
)

// A stallTrial is one node that takes steady writes beside whatever is being tried on it.
type stallTrial struct {
	*cluster
	nextWrite          int
	nextSpot           int // counts down from the last, away from those of the other writes
	succeeded, refused int // of the other writes
	commands           int // in the next list or batch
}

func (l *lab) stallsRow(ctx context.Context) error {
	c, err := l.startCadastre(ctx, 1)
	if err != nil {
		return err
	}
	defer c.stop()
	s := &stallTrial{cluster: c, nextSpot: spots - 1}
	if err := s.populate(ctx); err != nil {
		return err
	}
	type work struct {
		name string
		do   func(context.Context) error
	}
	works := []work{
		{"nothing else", s.idle},
		{english.Sprintf("a leaderboard starting over %d players", l.Crowd), s.startLeaderboard},
		{english.Sprintf("erasing the owner of %d cities", s.owned()), s.eraseOwner},
	}
	for _, w := range s.worstRequests() {
		works = append(works, work{w.name, func(ctx context.Context) error { return s.repeat(ctx, w) }})
	}
	for _, w := range works {
		if err := s.beside(ctx, w.name, w.do); err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		if err := c.catchUp(ctx); err != nil {
			return err
		}
	}
	// A node purges erased text from its files when it starts, and then every ten minutes.
	if _, err := c.restart(ctx); err != nil {
		return err
	}
	if err := s.beside(ctx, "the purge of erased text, after a restart", s.idle); err != nil {
		return err
	}
	l.judge("Other writes that succeeded", new(100*float64(s.succeeded)/float64(s.succeeded+s.refused)), "%", atLeast(100))
	return nil
}

func (s *stallTrial) owned() int { return s.lab.Crowd / 10 }

func (s *stallTrial) populate(ctx context.Context) error {
	if err := s.forSpots(ctx, "reporting", 0, s.lab.Crowd, func(n int) client.Command {
		return client.ReportCommand(client.Report{Player: settler(n).Owner, Deltas: map[string]int64{"counter02": int64(n * stride % spots)}})
	}); err != nil {
		return err
	}
	if err := s.forSpots(ctx, "filling", 0, s.owned(), func(n int) client.Command {
		city := settler(n)
		city.Owner = largeOwner
		return client.PlaceCommand(spot(n), city)
	}); err != nil {
		return err
	}
	return s.allowTheWorst(ctx)
}

// otherWrite is a report or a placement, by turns.
func (s *stallTrial) otherWrite(n int) request {
	if n%2 == 0 {
		return s.lab.report(n / 2)
	}
	return s.lab.place(s.owned() + n/2)
}

// beside judges the other writes that fall due while do runs. They are sent by the
// clock and not by the answers, so a stall counts for all that it delays.
func (s *stallTrial) beside(ctx context.Context, name string, do func(context.Context) error) error {
	var others tally
	done, began := make(chan struct{}), time.Now()
	group, both := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		others, err = s.lab.generate(both, s, load{request: s.otherWrite, first: s.nextWrite, rate: otherWritesPerSecond, duration: time.Hour, enough: done})
		return err
	})
	group.Go(func() error {
		defer close(done)
		return do(both)
	})
	if err := group.Wait(); err != nil {
		return err
	}
	s.nextWrite, s.succeeded, s.refused = others.next, s.succeeded+others.succeeded, s.refused+others.refused
	p99, longest := others.latency(0.99)/1000, others.latency(1)/1000
	logf("%s: %s took %s; 99th percentile %.1f ms, longest %.1f ms", s.lab.row.Name, name, time.Since(began).Round(10*time.Millisecond), p99, longest)
	s.lab.judge("99th percentile of other writes beside "+name, &p99, "ms", atMost(mostWaitMilliseconds))
	s.lab.judge("Longest wait beside "+name, &longest, "ms", goal{})
	return nil
}

func (s *stallTrial) idle(ctx context.Context) error {
	select {
	case <-time.After(s.lab.Duration):
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (s *stallTrial) startLeaderboard(ctx context.Context) error {
	if _, err := s.expect(ctx, s.asAdmin(http.MethodPatch, "/v1/config", `{"stats":{"counter02":{"leaderboard":true}}}`)); err != nil {
		return err
	}
	_, _, err := get(ctx, s.url()+"/v1/leaderboards/counter02", s.lab.tokens.admin)
	return err
}

// eraseOwner lasts until the text is out of the log as well.
func (s *stallTrial) eraseOwner(ctx context.Context) error {
	if _, err := s.expect(ctx, s.asAdmin(http.MethodPost, "/v1/players/"+largeOwner+"/erase", "")); err != nil {
		return err
	}
	for key, err := range s.api.PlayerCities(ctx, largeOwner) {
		return cmp.Or(err, fmt.Errorf("the erasure was answered while %s still stood", key))
	}
	return s.catchUp(ctx)
}
