package timers

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/support/connect"
)

// cancelsAtOnce is how many requests are under way, so that they share commits.
const cancelsAtOnce = 64

// A selection is the timers that a command changes.
type selection struct {
	IDs    []string    `arg:"" optional:"" name:"id" help:"Timers by id, in place of a filter."`
	Filter filterFlags `embed:""`
	connect.Flags
}

func (s *selection) filtered() bool { return s.Filter != filterFlags{} }

// ids returns the chosen timers as of now. They are listed before any is changed,
// so that a timer which fails again, or sets another, does not keep the command going.
func (s *selection) ids(ctx context.Context, cluster *client.Client, filter client.TimerFilter) ([]string, error) {
	if len(s.IDs) > 0 && s.filtered() {
		return nil, errors.New("give ids or a filter, not both")
	}
	if len(s.IDs) > 0 {
		return s.IDs, nil
	}
	var ids []string
	for timer, err := range cluster.Timers(ctx, filter, client.Linearizable()) {
		if err != nil {
			return nil, err
		}
		ids = append(ids, timer.ID)
	}
	return ids, nil
}

type change func(*client.Client, context.Context, string, ...client.CallOption) (client.Ack, error)

// apply changes each chosen timer, and says how many that was, even after an error.
func (s *selection) apply(ctx context.Context, filter client.TimerFilter, atOnce int, do change, done string) error {
	cluster, err := s.Client()
	if err != nil {
		return err
	}
	ids, err := s.ids(ctx, cluster, filter)
	if err != nil {
		return err
	}
	var changed, gone atomic.Int64
	requests, running := errgroup.WithContext(ctx)
	requests.SetLimit(atOnce)
	for _, id := range ids {
		requests.Go(func() error {
			if running.Err() != nil {
				return running.Err()
			}
			switch _, err := do(cluster, ctx, id); {
			case err == nil:
				changed.Add(1)
			case errors.Is(err, client.ErrNotFound) && len(s.IDs) == 0:
				gone.Add(1)
			default:
				return err
			}
			return nil
		})
	}
	err = requests.Wait()
	if err == nil || changed.Load() > 0 {
		fmt.Printf("%s %s.\n", done, count(changed.Load()))
	}
	if gone.Load() > 0 {
		fmt.Printf("%s fired or changed meanwhile.\n", count(gone.Load()))
	}
	return err
}

func count(timers int64) string {
	if timers == 1 {
		return "1 timer"
	}
	return fmt.Sprintf("%d timers", timers)
}

type retryCommand struct {
	Chosen selection `embed:""`
	All    bool      `env:"-" help:"Every failed timer, which is also the default."`
}

func (*retryCommand) Help() string {
	return `Each is made due at once, the oldest first, and runs with its arguments and the current version of its batch. One that fails again is kept again.

Example:

  cadastre timers retry --batch arrive`
}

func (c *retryCommand) Run(ctx context.Context) error {
	filter := c.Chosen.Filter.filter()
	if filter.State == client.TimerPending {
		return errors.New("only a failed timer can be retried; leave out --state pending")
	}
	filter.State = client.TimerFailed
	// One at a time, so that the oldest runs first.
	return c.Chosen.apply(ctx, filter, 1, (*client.Client).RetryTimer, "Retried")
}

type cancelCommand struct {
	Chosen selection `embed:""`
	All    bool      `env:"-" help:"Every timer, pending or failed."`
}

func (*cancelCommand) Help() string {
	return `It cannot be undone, and no script hears of it. To stop timers that set more of themselves, first ban their player or pause the world.

Example:

  cadastre timers cancel --player mallory`
}

func (c *cancelCommand) Run(ctx context.Context) error {
	if len(c.Chosen.IDs) == 0 && !c.Chosen.filtered() && !c.All {
		return errors.New("say which timers to cancel: give ids, --state, --batch or --player, or else --all")
	}
	return c.Chosen.apply(ctx, c.Chosen.Filter.filter(), cancelsAtOnce, (*client.Client).CancelTimer, "Cancelled")
}
