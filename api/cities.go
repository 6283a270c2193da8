package api

import (
	"cmp"
	"net/http"

	"example.com/cadastre/eventlog/world"
)

// Each body here makes a command, for its own route or as one of /v1/commands.

type placement struct {
	Name    string          `json:"name"`
	Data    world.JSON      `json:"data"`
	Private world.JSON      `json:"private"`
	ACL     world.ACL       `json:"acl"`
	Owner   *world.PlayerID `json:"owner"`
}

func (p *placement) command(key string) (world.Command, error) {
	within, badKey := world.ParseKey(key)
	owner, badOwner := named(p.Owner)
	return &world.Place{Within: within, Owner: owner, Name: p.Name, Data: p.Data, Private: p.Private, ACL: p.ACL}, cmp.Or(badKey, badOwner)
}

// named returns the player in a field that may be null or absent, but not empty.
func named(field *world.PlayerID) (world.PlayerID, error) {
	if field == nil {
		return "", nil
	}
	return *field, field.Check()
}

type cityPatch struct {
	Name    world.JSON `json:"name"`
	Data    world.JSON `json:"data"`
	Private world.JSON `json:"private"`
}

func (p *cityPatch) command(target world.Target) (world.Command, error) {
	edit := &world.Edit{Target: target, Data: p.Data, Private: p.Private}
	if p.Name == "" {
		return edit, nil
	}
	if p.Name == world.Null || world.Unmarshal([]byte(p.Name), &edit.Name) != nil {
		return nil, world.Reject(world.Invalid, `"name" must be a string`)
	}
	return edit, world.CheckCityName(edit.Name)
}

type handover struct {
	Owner world.JSON `json:"owner"`
}

func (h *handover) command(target world.Target) (world.Command, error) {
	var field *world.PlayerID
	if world.Unmarshal([]byte(h.Owner), &field) != nil {
		return nil, world.Reject(world.Invalid, `"owner" must be the id of the new owner, or null for none`)
	}
	owner, err := named(field)
	return &world.Transfer{Target: target, Owner: owner}, err
}

func (s *Server) place(c *call) error {
	var body placement
	if err := c.decode(&body); err != nil {
		return err
	}
	command, err := body.command(c.param("key"))
	if err != nil {
		return err
	}
	return s.write(c, http.StatusCreated, command)
}

func (s *Server) edit(c *call) error {
	var body cityPatch
	return s.changeCity(c, c.decode(&body), body.command)
}

func (s *Server) transfer(c *call) error {
	var body handover
	return s.changeCity(c, c.decode(&body), body.command)
}

func (s *Server) remove(c *call) error { return s.changeCity(c, c.decodeNothing(), removal) }

func removal(target world.Target) (world.Command, error) { return &world.Remove{Target: target}, nil }

func (s *Server) setACL(c *call) error {
	var acl world.ACL
	return s.changeCity(c, c.decode(&acl), func(target world.Target) (world.Command, error) {
		return &world.SetACL{Target: target, ACL: acl}, nil
	})
}

// A cityChange makes a command for a city that exists.
type cityChange func(world.Target) (world.Command, error)

func (change cityChange) at(key string, ifMatch []world.Seq) (world.Command, error) {
	spot, err := world.ParseSpot(key)
	if err != nil {
		return nil, err
	}
	return change(world.Target{Spot: spot, IfMatch: ifMatch})
}

func (s *Server) changeCity(c *call, badBody error, change cityChange) error {
	asked, err := c.conditions()
	if err := cmp.Or(badBody, err); err != nil {
		return err
	}
	// The command has a place of its own for If-Match.
	command, err := change.at(c.param("key"), asked.IfMatch.Listed)
	if err != nil {
		return err
	}
	return s.write(c, http.StatusOK, onCondition(world.Conditional{IfNoneMatch: asked.IfNoneMatch}, command))
}
