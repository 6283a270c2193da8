package api

import (
	"cmp"

	"example.com/cadastre/eventlog/world"
)

// The routes of the streams of changes. They differ only in their topic, and in who may follow it.

// changesRead is the inputs of such a route.
var changesRead = summaryRead.andRefusing(spans).andRefusing("fields").honouring(resuming)

var _ = addRoute(get, "/v1/maps/:key/stream", watchers, changesRead, streamMap)

func streamMap(c *call) (answer, error) {
	key, err := c.mapKey()
	if err := cmp.Or(err, c.checkSeesMap(c.store.Settings())); err != nil {
		return answer{}, err
	}
	return c.streamChanges(key)
}

var _ = addRoute(get, "/v1/area/stream", watchers, changesRead.honouring(areaInputs), streamArea)

func streamArea(c *call) (answer, error) {
	a, err := c.area()
	if err := cmp.Or(err, c.checkSeesMap(c.store.Settings())); err != nil {
		return answer{}, err
	}
	return c.streamChanges(a)
}

var _ = addRoute(get, "/v1/players/:id/stream", audience{roles: tokenHolders.roles, streams: true}, changesRead, streamPlayer)

func streamPlayer(c *call) (answer, error) {
	id := c.person().Player
	if err := id.Check(); err != nil {
		return answer{}, err
	}
	if !c.isSelfOrStaff(id) {
		return answer{}, world.Reject(world.Forbidden, "a player follows only their own stream")
	}
	return c.streamChanges(id)
}
