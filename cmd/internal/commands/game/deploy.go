package game

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/commands/game/folder"
	"example.com/cadastre/cmd/internal/support/connect"
	"example.com/cadastre/eventlog/world"
)

type deployCommand struct {
	Dir   string `arg:"" help:"The game's folder."`
	Watch bool   `env:"-" help:"Go on, and deploy again whenever a file changes."`
	connect.Flags
}

func (*deployCommand) Help() string {
	return `The folder holds settings.json, a batch in each NAME.star, and modules in lib/. The settings are merged into the world's, and batches that the folder lacks stay.

Example:

  cadastre game deploy docs/examples/marches --watch`
}

func (c *deployCommand) Run(ctx context.Context) error {
	if c.Watch {
		return c.watch(ctx)
	}
	game, err := folder.Read(c.Dir)
	if err != nil {
		return err
	}
	return c.deploy(ctx, game)
}

// A fault is an error that only a change to the folder can mend.
type fault struct{ error }

// deploy prints what it changed.
func (c *deployCommand) deploy(ctx context.Context, game *folder.Game) error {
	cluster, err := c.Client() // afresh, as a watch may outlast a token that the command minted
	if err != nil {
		return err
	}
	done, err := cluster.DeployGame(ctx, requestFor(game))
	if refusal, is := errors.AsType[*client.Error](err); is && slices.Contains([]client.Code{client.ErrInvalid, client.ErrTooLarge}, refusal.Code) {
		return fault{game.Fault(refusal.Detail, func() *world.Settings { return settingsOf(ctx, cluster) })}
	} else if err != nil {
		return fmt.Errorf("deploying %s: %w", c.Dir, err)
	}
	_, err = fmt.Print(describe(done), leftBehind(ctx, cluster, done))
	return err
}

func requestFor(game *folder.Game) client.Game {
	request := client.Game{Modules: game.Modules}
	if game.Settings.Patch != "" {
		request.Settings = json.RawMessage(game.Settings.Patch)
	}
	for _, script := range game.Batches {
		batch := client.GameBatch{Name: script.Name, Source: script.Source, ReadOnly: script.ReadOnly}
		if script.ForPlayers {
			batch.CallableBy = client.CallableByPlayers
		}
		request.Batches = append(request.Batches, batch)
	}
	return request
}

// settingsOf serves only to find the line of a fault, for which the defaults mostly do as well.
func settingsOf(ctx context.Context, cluster *client.Client) *world.Settings {
	sent, _ := cluster.Settings(ctx)
	if settings, err := world.ParseSettings(world.JSON(sent.JSON)); err == nil {
		return settings
	}
	return world.DefaultSettings()
}

func describe(done client.Deployment) string {
	if !done.SettingsChanged && len(done.Stored) == 0 {
		return "Nothing changed: the world has this game already.\n"
	}
	text := fmt.Sprintf("Deployed as of event %d.\n", done.Seq)
	if done.SettingsChanged {
		text += "  Changed: the settings\n"
	}
	if len(done.Stored) > 0 {
		text += "  Stored: " + strings.Join(done.Stored, ", ") + "\n"
	}
	if len(done.Unchanged) > 0 {
		text += "  Unchanged: " + counted(len(done.Unchanged), "batch", "batches") + "\n"
	}
	return text
}

// leftBehind names the world's other batches, as players can still call one whose file was renamed or removed.
func leftBehind(ctx context.Context, cluster *client.Client, done client.Deployment) string {
	batches, _ := cluster.Batches(ctx, client.MinSeq(done.Seq)) // the deploy stands, whether or not this can be said
	var others []string
	for _, batch := range batches {
		if !slices.Contains(done.Stored, batch.Name) && !slices.Contains(done.Unchanged, batch.Name) {
			others = append(others, batch.Name)
		}
	}
	if others == nil {
		return ""
	}
	return fmt.Sprintf("  In the world but not in the folder: %s (\"cadastre batch delete\" removes one)\n", strings.Join(others, ", "))
}
