package api

import (
	"maps"
	"slices"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode"
)

const maxGameBytes = 4 << 20

var _ = addRoute(post, "/v1/game", admins, keyedWrite.withBodyLimit(maxGameBytes), deployGame).inSteps()

func deployGame(c *call) (answer, error) {
	game, err := readGame(c)
	if err != nil {
		return answer{}, err
	}
	retry, err := c.retryKey(fingerprintOfGame(game))
	if err != nil {
		return answer{}, err
	}
	c.releaseStore() // a node that replaces its store waits for the holders
	done, err := c.server.node.Deploy(c.ctx, c.actor, retry, game)
	if err != nil {
		return answer{}, err
	}
	c.setSeq(done.Seq)
	return jsonAnswer(struct {
		Seq             world.Seq `json:"seq"`
		SettingsChanged bool      `json:"settings_changed"`
		Stored          []string  `json:"stored"`
		Unchanged       []string  `json:"unchanged"`
	}(done))
}

func readGame(c *call) (raftnode.Game, error) {
	var body struct {
		Settings world.JSON `json:"settings"`
		Batches  []struct {
			Name       string `json:"name"`
			Source     string `json:"source"`
			CallableBy string `json:"callable_by"`
			ReadOnly   bool   `json:"read_only"`
		} `json:"batches"`
		Modules map[string]string `json:"modules"`
	}
	if err := c.decode(&body); err != nil {
		return raftnode.Game{}, err
	}
	game := raftnode.Game{Settings: body.Settings.OrAbsent(), Modules: body.Modules}
	for _, batch := range body.Batches {
		forPlayers, err := parseCallableBy(batch.CallableBy)
		if err != nil {
			return game, world.Reject(world.Invalid, "%.64s.star:1:1: %s", batch.Name, world.AsRejection(err).Detail)
		}
		game.Batches = append(game.Batches, world.Script{Name: batch.Name, Source: batch.Source, ForPlayers: forPlayers, ReadOnly: batch.ReadOnly})
	}
	return game, nil
}

// fingerprintOfGame returns a command that differs for any two games. It is never submitted.
func fingerprintOfGame(game raftnode.Game) world.Command {
	list := &world.Group{Commands: []world.Command{&world.Configure{Patch: game.Settings}}}
	for _, path := range slices.Sorted(maps.Keys(game.Modules)) {
		list.Commands = append(list.Commands, &world.Call{Name: path, Args: world.JSON(game.Modules[path])})
	}
	for _, batch := range game.Batches {
		list.Commands = append(list.Commands, &world.StoreBatch{Script: batch})
	}
	return list
}
