package game

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"time"

	"example.com/cadastre/cmd/internal/commands/game/folder"
	"example.com/cadastre/cmd/internal/support/connect"
)

const (
	// A folder is deployed once it has been the same at two looks, so that an editor can finish saving.
	lookInterval  = 250 * time.Millisecond
	retryInterval = time.Second
)

// A reading is what one look at the folder found.
type reading struct {
	game  *folder.Game
	fault string
}

func (c *deployCommand) look() reading {
	game, err := folder.Read(c.Dir)
	if err != nil {
		return reading{fault: err.Error()}
	}
	game.Tests = nil // they are not deployed
	return reading{game: game}
}

// watch deploys each new state of the folder, until it is interrupted. It compares the
// files' contents, which works on any filesystem and however an editor saves.
func (c *deployCommand) watch(ctx context.Context) error {
	if _, err := os.ReadDir(c.Dir); err != nil {
		return err
	}
	fmt.Printf("Watching %s. Stop with Ctrl-C.\n", c.Dir)
	var last, settled reading
	var trouble string // with the cluster; it is said once, however long it lasts
	for wait := time.Duration(0); ; {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil
		}
		before := last
		last, wait = c.look(), lookInterval
		if !reflect.DeepEqual(last, before) || reflect.DeepEqual(last, settled) {
			continue
		}
		var err error = fault{errors.New(last.fault)}
		if last.game != nil {
			err = c.deploy(ctx, last.game)
		}
		switch {
		case ctx.Err() != nil:
		case err == nil:
			settled, trouble = last, ""
		case errors.As(err, new(fault)):
			settled, trouble = last, ""
			fmt.Fprintf(os.Stderr, "%v\nNothing was deployed.\n", err)
		default:
			// The deploy may have been applied, so even the folder's former state would have to be sent again.
			settled, wait = reading{}, retryInterval
			if trouble != err.Error() {
				trouble = err.Error()
				fmt.Fprintf(os.Stderr, "%v\nTrying again until it works.\n", connect.Advise(err))
			}
		}
	}
}
