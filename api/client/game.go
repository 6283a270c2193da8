package client

import (
	"context"
	"net/http"
)

// A Game is what [Client.DeployGame] applies. Each part may be left out.
type Game struct {
	// Settings is any value that encodes as a JSON merge patch of the settings.
	Settings any         `json:"settings,omitzero"`
	Batches  []GameBatch `json:"batches,omitzero"`
	// Modules holds the source of each module by the path that loads it, such as "lib/rules.star".
	Modules map[string]string `json:"modules,omitzero"`
}

// A GameBatch is one batch of a [Game].
type GameBatch struct {
	Name       string     `json:"name"`
	Source     string     `json:"source"`
	CallableBy CallableBy `json:"callable_by,omitzero"` // by default, the server
	ReadOnly   bool       `json:"read_only,omitzero"`
}

// A Deployment says what a deploy changed.
type Deployment struct {
	Seq             uint64 `json:"seq"`
	SettingsChanged bool   `json:"settings_changed"`
	// Stored names the batches that got a new version, and Unchanged the game's others.
	Stored    []string `json:"stored"`
	Unchanged []string `json:"unchanged"`
}

// DeployGame applies a game in one commit, or nothing of it. Batches that it lacks stay. It needs the
// role admin. A fault in a script gives [ErrInvalid], with a detail that begins "file:line:column: ".
//
// A deploy is safe to repeat, so it has an [IdempotencyKey] only if it is given one. Without one, a
// deploy that changes nothing leaves no event.
func (c *Client) DeployGame(ctx context.Context, game Game, options ...CallOption) (Deployment, error) {
	deploy := request{method: http.MethodPost, path: "/v1/game", body: game, changes: true, patient: true}
	return call[Deployment](ctx, c, deploy.with(options))
}
