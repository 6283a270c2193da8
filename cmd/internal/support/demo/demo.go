// Package demo fills a world with simulated players, so that there is something to look at.
//
// It is an ordinary game server: it holds a server token and writes through the HTTP API. It keeps no
// state, since who settles where is a pure function of the grid, and so it carries on after a restart.
package demo

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"example.com/cadastre/api"
	"example.com/cadastre/api/client"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode"
)

// Settings is the merge patch of the default settings that a demo world starts with.
const Settings = `{
  "max_cities_per_player": 3,
  "stats": {
    "score": {"leaderboard": true, "periods": ["day", "week", "month"], "clans": true},
    "gold mined": {"leaderboard": true, "periods": ["day"], "min": 0},
    "caravans on the road": {},
    "battles fought": {"min": 0},
    "battles won": {"leaderboard": true, "periods": ["week"], "clans": true, "min": 0},
    "guild members": {"min": 0, "max": 1},
    "masons": {"min": 0, "max": 1},
    "merchants": {"min": 0, "max": 1},
    "rangers": {"min": 0, "max": 1}
  },
  "derived": {
    "average gold mined": {"of": "gold mined"},
    "gold per battle": {"of": "gold mined", "per": "battles fought"},
    "share of battles won": {"of": "battles won", "per": "battles fought"},
    "share of masons": {"of": "masons", "per": "guild members"},
    "share of merchants": {"of": "merchants", "per": "guild members"},
    "share of rangers": {"of": "rangers", "per": "guild members"}
  }
}`

const (
	roundInterval = 500 * time.Millisecond

	// The log is never cut, so a demo that is left running slows down rather than fill the disk.
	livelyFor         = time.Hour
	idleRoundInterval = 30 * time.Second

	tokenLifetime = 365 * 24 * time.Hour
)

// Run plays the simulated players against the node at url. It returns nil when ctx ends, and an
// error only if it cannot start.
func Run(ctx context.Context, url string, secret raftnode.Secret) error {
	g, err := join(ctx, url, secret)
	if ctx.Err() != nil {
		return nil
	}
	if err != nil {
		return fmt.Errorf("start the demo: %w", err)
	}
	for started := time.Now(); ; {
		interval := roundInterval
		if time.Since(started) > livelyFor {
			interval = idleRoundInterval
		}
		next := time.After(interval)
		if err := g.playRound(ctx); err != nil && ctx.Err() == nil {
			slog.Warn("the demo's players missed a round", "error", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-next:
		}
	}
}

// join connects to a world and finds out how far its settling has come.
func join(ctx context.Context, url string, secret raftnode.Secret) (*game, error) {
	token, err := api.MintToken(secret, world.Actor{Role: world.RoleServer, Name: "demo"}, tokenLifetime)
	if err != nil {
		return nil, err
	}
	server, err := client.New(client.Options{URLs: []string{url}, Token: token})
	if err != nil {
		return nil, err
	}
	settings, err := server.Settings(ctx, client.Linearizable())
	if err != nil {
		return nil, err
	}
	view, err := server.Map(ctx, client.WorldKey)
	if err != nil {
		return nil, err
	}
	return newGame(server, settings.Grid, view.Cities), nil
}
