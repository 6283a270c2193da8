package api

import (
	"cmp"
	"net/http"

	"example.com/cadastre/eventlog/world"
)

// Each type of body here becomes a command, both on its own route and as an item of /v1/commands.

type placement struct {
	Name    string          `json:"name"`
	Data    world.JSON      `json:"data"`
	Private world.JSON      `json:"private"`
	ACL     world.ACL       `json:"acl"`
	Owner   *world.PlayerID `json:"owner"`
}

func (p *placement) command(key string) (world.Command, error) {
	within, badKey := world.ParseKey(key)
	owner, badOwner := optionalPlayer(p.Owner)
	return &world.Place{Within: within, Owner: owner, Name: p.Name, Data: p.Data, Private: p.Private, ACL: p.ACL}, cmp.Or(badKey, badOwner)
}

// optionalPlayer returns the player in a field that may be null or absent, but not empty.
func optionalPlayer(field *world.PlayerID) (world.PlayerID, error) {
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

type cityTransfer struct {
	Owner world.JSON `json:"owner"`
}

func (t *cityTransfer) command(target world.Target) (world.Command, error) {
	var field *world.PlayerID
	if world.Unmarshal([]byte(t.Owner), &field) != nil {
		return nil, world.Reject(world.Invalid, `"owner" must be the id of the new owner, or null for none`)
	}
	owner, err := optionalPlayer(field)
	return &world.Transfer{Target: target, Owner: owner}, err
}

// cityWrite is the inputs of a route that changes a city which exists.
var cityWrite = keyedWrite.andRefusing("key").honouring(preconditions)

const (
	onlyIfFree  = "a placement takes a spot only if it is free"
	ownerInBody = `the body names the "owner"`
)

// A placement takes only a free spot, and so meets every If-None-Match.
var _ = addRoute(post, "/v1/maps/:key", writers, keyedWrite.andRefusing("key").honouring("If-None-Match").advising("If-Match", onlyIfFree).advising("player", ownerInBody), place)

func place(c *call) (answer, error) {
	var body placement
	if err := c.decode(&body); err != nil {
		return answer{}, err
	}
	command, err := body.command(c.param("key"))
	if err != nil {
		return answer{}, err
	}
	return c.write(http.StatusCreated, command)
}

var _ = addRoute(patch, "/v1/maps/:key", writers, cityWrite, edit)

func edit(c *call) (answer, error) {
	var body cityPatch
	return c.changeCity(c.decode(&body), body.command)
}

var _ = addRoute(post, "/v1/maps/:key/transfer", writers, cityWrite, transfer)

func transfer(c *call) (answer, error) {
	var body cityTransfer
	return c.changeCity(c.decode(&body), body.command)
}

var _ = addRoute(del, "/v1/maps/:key", writers, cityWrite, remove)

func remove(c *call) (answer, error) {
	return c.changeCity(c.decodeNothing(), removal)
}

func removal(target world.Target) (world.Command, error) { return &world.Remove{Target: target}, nil }

var _ = addRoute(put, "/v1/maps/:key/acl", writers, cityWrite, setACL)

func setACL(c *call) (answer, error) {
	var acl world.ACL
	return c.changeCity(c.decode(&acl), func(target world.Target) (world.Command, error) {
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

func (c *call) changeCity(badBody error, change cityChange) (answer, error) {
	asked, err := c.conditions()
	if err := cmp.Or(badBody, err); err != nil {
		return answer{}, err
	}
	// The command has a place of its own for If-Match.
	command, err := change.at(c.param("key"), asked.IfMatch.Listed)
	if err != nil {
		return answer{}, err
	}
	return c.write(http.StatusOK, onCondition(world.Conditional{IfNoneMatch: asked.IfNoneMatch}, command))
}
