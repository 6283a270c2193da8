package admin

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"example.com/cadastre/cmd/internal/support/connect"
	"example.com/cadastre/eventlog/world"
)

type tokenCommand struct {
	Role   string        `placeholder:"ROLE" help:"admin, server, moderator or auditor."`
	Name   string        `placeholder:"NAME" help:"Who holds that role, as the history will show it (default: cli)."`
	Player string        `placeholder:"ID" help:"Mint this player's token, in place of a role's."`
	TTL    time.Duration `name:"ttl" default:"24h" help:"How long the token lasts, as in 15m or 720h."`
	connect.Secret
}

func (*tokenCommand) Help() string {
	return `It needs the cluster's secret, and no running node. During a rotation, use the new secret once every node has it. DELETE /v1/staff/ROLE:NAME/sessions revokes the tokens of one holder, and the setting tokens_not_before those of all.

Examples:

  export CADASTRE_TOKEN=$(cadastre token --role admin)
  cadastre token --role server --name login --ttl 720h
  cadastre token --player ada`
}

// Validate is called by the parser.
func (c *tokenCommand) Validate() error {
	if c.TTL < time.Second {
		return errors.New("--ttl must be 1s or more")
	}
	_, err := c.actor()
	return err
}

func (c *tokenCommand) actor() (world.Actor, error) {
	actor := world.PlayerID(c.Player).Actor()
	switch {
	case c.Player != "" && (c.Name != "" || c.Role != "" && c.Role != world.RolePlayer.String()):
		return actor, errors.New("--player takes no --role or --name")
	case c.Player == "":
		role, err := world.ParseRole(c.Role)
		if err != nil || role == world.RolePlayer {
			return actor, errors.New("give --role admin, --role server, --role moderator, --role auditor or --player ID")
		}
		actor = world.Actor{Role: role, Name: cmp.Or(c.Name, connect.OwnName)}
	}
	return actor, actor.Check()
}

func (c *tokenCommand) Run() error {
	actor, err := c.actor()
	if err != nil {
		return err
	}
	token, err := c.Mint(actor, c.TTL)
	if err != nil {
		return err
	}
	_, err = fmt.Println(token)
	return err
}
