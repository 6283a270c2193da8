package tester

import (
	"slices"

	"go.starlark.net/starlark"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// A player's reads show what their token gets over HTTP, with None in place of a 404.
// TestPlayersSeeWhatTheyWouldOverHTTP holds the two together.

// read returns what look finds in the world, by way of JSON.
func (t *test) read(look func(*projections.View) (any, error)) (value starlark.Value, err error) {
	err = t.sandbox.Store().Read(func(v *projections.View) error {
		found, err := look(v)
		if err == nil {
			value, err = fromGo(found)
		}
		return err
	})
	if refused := world.AsRejection(err); refused != nil {
		return nil, &refusal{*refused, "the read was refused: " + refused.Detail + " (" + string(refused.Code) + ")"}
	}
	return value, err
}

func (c caller) city(a arguments) (starlark.Value, error) {
	var key string
	if err := a.unpack("key", &key); err != nil {
		return nil, err
	}
	spot, err := world.ParseSpot(key)
	if err != nil {
		return nil, err
	}
	page, _, err := c.sandbox.Store().City(spot, c.actor)
	if err != nil || page.Version == 0 {
		return starlark.None, err
	}
	return fromJSON(world.JSON(page.Body))
}

// readPlayer is read for the player whom the arguments name, or else for the caller.
func (c caller) readPlayer(a arguments, look func(v *projections.View, id world.PlayerID, own bool) any) (starlark.Value, error) {
	id := c.actor.Name
	if err := a.unpack("player??", &id); err != nil {
		return nil, err
	}
	return c.read(func(v *projections.View) (any, error) {
		return look(v, world.PlayerID(id), id == c.actor.Name), world.PlayerID(id).Check()
	})
}

func (c caller) cities(a arguments) (starlark.Value, error) {
	return c.readPlayer(a, func(v *projections.View, id world.PlayerID, own bool) any {
		if !own && v.Settings().MapReads == world.ReadByOwners {
			return []world.Spot{}
		}
		return slices.Collect(v.Holdings(id, world.Key{}))
	})
}

func (c caller) stats(a arguments) (starlark.Value, error) {
	return c.readPlayer(a, func(v *projections.View, id world.PlayerID, own bool) any {
		share, values := v.Share(id), map[string]int64{}
		for name, stat := range v.Settings().Stats {
			if own || !stat.Private {
				values[name] = share.Value(name)
			}
		}
		return values
	})
}

func (c caller) record(a arguments) (starlark.Value, error) {
	var id world.RecordID
	if err := a.unpack("collection", &id.Collection, "key", &id.Key); err != nil {
		return nil, err
	}
	return c.read(func(v *projections.View) (any, error) {
		collection, err := v.Settings().Collection(id.Collection)
		record := v.GameRecord(id)
		if !record.Exists() || collection.Read != world.ReadByAnyone && !c.mayRead(v, &record) {
			return nil, err
		}
		return c.recordView(v, &record), err
	})
}

func (c caller) records(a arguments) (starlark.Value, error) {
	var r world.RecordRange
	var owner string
	limit := -1
	if err := a.unpack("collection", &r.Collection, "prefix??", &r.Prefix, "owner??", &owner, "reverse??", &r.Reverse, "after??", &r.After, "limit??", &limit); err != nil {
		return nil, err
	}
	return c.read(func(v *projections.View) (any, error) {
		collection, err := v.Settings().Collection(r.Collection)
		if r.Owner = world.PlayerID(owner); err == nil && collection.Read != world.ReadByAnyone {
			if r.Owner = c.actor.Player(); owner != "" && owner != c.actor.Name {
				err = world.Reject(world.Forbidden, "in the collection %q a player lists only their own records", r.Collection)
			}
		}
		var views []world.JSON
		for record := range v.GameRecords(r) {
			if len(views) == limit {
				break
			}
			views = append(views, c.recordView(v, &record))
		}
		return views, err
	})
}

func (c caller) mayRead(v *projections.View, record *world.GameRecord) bool {
	return v.RecordRight(c.actor, record) >= world.RightRead
}

func (c caller) recordView(v *projections.View, record *world.GameRecord) world.JSON {
	return world.JSON(projections.AppendGameRecord(nil, record, c.mayRead(v, record)))
}
