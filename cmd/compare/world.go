package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"golang.org/x/sync/errgroup"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/support/progress"
)

const (
	side  = 2000
	spots = side * side

	countrySide = 20
	countries   = spots / (countrySide * countrySide)

	// stride is coprime to spots and near its golden section, so that its
	// multiples visit every spot once and are always spread over the whole world.
	stride = 2_472_137

	parallelFills = 4
)

var grid = client.Grid{Regions: [2]int{10, 10}, Countries: [2]int{10, 10}, Cities: [2]int{20, 20}}

// spot returns the key of the n-th spot.
func spot(n int) string {
	index := n * stride % spots
	return grid.Key(client.Position{X: index % side, Y: index / side})
}

// spotInCountry numbers the countries, and the spots of each, row by row.
func spotInCountry(country, within int) string { return grid.Key(positionInCountry(country, within)) }

func positionInCountry(country, within int) client.Position {
	const countriesInRow = side / countrySide
	return client.Position{
		X: country%countriesInRow*countrySide + within%countrySide,
		Y: country/countriesInRow*countrySide + within/countrySide,
	}
}

// settler is the n-th city of a filled world, which has a player of its own.
func settler(n int) client.Placement {
	return client.Placement{Owner: "p" + strconv.Itoa(n), Name: "City " + strconv.Itoa(n), Data: map[string]int{"walls": 1}}
}

// fill places cities on the spots from first up to end.
func (c *cluster) fill(ctx context.Context, first, end int) error {
	return c.forSpots(ctx, "filling", first, end, func(n int) client.Command { return client.PlaceCommand(spot(n), settler(n)) })
}

// clear removes whatever cities stand on the spots from first up to end.
func (c *cluster) clear(ctx context.Context, first, end int) error {
	return c.forSpots(ctx, "clearing", first, end, func(n int) client.Command { return client.RemoveCommand(spot(n)) })
}

func (c *cluster) forSpots(ctx context.Context, label string, first, end int, command func(n int) client.Command) error {
	bar := progress.Count(label, int64(end-first))
	defer bar.Close()
	group, sending := errgroup.WithContext(ctx)
	group.SetLimit(parallelFills)
	for start := first; start < end && sending.Err() == nil; start += client.MaxCommands {
		group.Go(func() error {
			var commands []client.Command
			for n := start; n < min(start+client.MaxCommands, end); n++ {
				commands = append(commands, command(n))
			}
			// With no key, as a receipt is no lasting part of a city's cost on disk.
			results, err := c.api.Commands(sending, commands, client.IdempotencyKey(""))
			for _, result := range results {
				if result.Err != nil && !errors.Is(result.Err, client.ErrNotFound) {
					return result.Err
				}
			}
			bar.Add(int64(len(commands)))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("%s: %w", label, err)
	}
	return c.rest(ctx)
}

// rest waits for all the work that writes leave behind.
func (c *cluster) rest(ctx context.Context) error {
	err := c.catchUp(ctx)
	c.nodes[0].settle(ctx)
	return err
}

// startWorld starts one node that holds that many cities.
func (l *lab) startWorld(ctx context.Context, cities int) (*cluster, error) {
	c, err := l.startCadastre(ctx, 1)
	if err != nil {
		return nil, err
	}
	logf("%s: filling a world with %d cities", l.row.Name, cities)
	if err := c.fill(ctx, 0, cities); err != nil {
		c.stop()
		return nil, err
	}
	return c, nil
}

func (o options) nearlyFull() int  { return o.Cities / 40 * 39 }
func (o options) nearlyEmpty() int { return o.Cities / 100 }
