package tester

import (
	"cmp"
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
	return value, refusalOf("the read", err)
}

func (c caller) city(a arguments) (starlark.Value, error) {
	var key string
	if err := a.unpack("key", &key); err != nil {
		return nil, err
	}
	spot, err := world.ParseSpot(key)
	if err := cmp.Or(err, c.sandbox.Store().Settings().Grid.Check(spot.Key())); err != nil {
		return nil, refusalOf("the read", err)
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
		record, withACL, err := v.GameRecordFor(c.actor, id)
		if refused := world.AsRejection(err); refused != nil && refused.Code == world.NotFound {
			return nil, nil
		}
		return world.JSON(projections.AppendGameRecord(nil, &record, withACL)), err
	})
}

func (c caller) records(a arguments) (starlark.Value, error) {
	var r world.RecordRange
	var owner string
	limit := maxPageLength
	if err := a.unpack("collection", &r.Collection, "prefix??", &r.Prefix, "owner??", &owner, "reverse??", &r.Reverse, "after??", &r.After, "limit??", &limit); err != nil {
		return nil, err
	}
	r.Owner = world.PlayerID(owner)
	return c.read(func(v *projections.View) (any, error) {
		if limit < 1 || limit > maxPageLength {
			return nil, world.Reject(world.Invalid, "limit is %d; it must be from 1 to %d", limit, maxPageLength)
		}
		allowed, err := v.RecordRangeFor(c.actor, r)
		if err != nil {
			return nil, err
		}
		var views []world.JSON
		for record := range v.GameRecords(allowed) {
			if len(views) == limit {
				break
			}
			views = append(views, world.JSON(projections.AppendGameRecord(nil, &record, v.RecordRight(c.actor, &record) >= world.RightRead)))
		}
		return views, nil
	})
}
