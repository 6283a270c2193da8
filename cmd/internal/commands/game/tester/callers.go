package tester

import (
	"cmp"
	"errors"
	"fmt"

	"go.starlark.net/starlark"

	"example.com/cadastre/eventlog/world"
)

// The limits that the routes add to those of the rules.
const (
	maxArgsBytes  = 256 << 10
	maxPageLength = 1000
)

// refusalOf makes a rejection one that a test may expect. Any other error stays as it is.
func refusalOf(what string, err error) error {
	if refused := world.AsRejection(err); refused != nil {
		return &refusal{*refused, fmt.Sprintf("%s was refused: %s (%s)", what, refused.Detail, refused.Code)}
	}
	return err
}

// A caller is someone with a token.
type caller struct {
	*test
	actor world.Actor
	named world.PlayerID // for whom a server or an admin calls batches
}

func (t *test) staff(actor world.Actor) method {
	return func(a arguments) (starlark.Value, error) {
		var player string
		if err := a.unpack("player??", &player); err != nil {
			return nil, err
		}
		return newObject(actor.Role.String(), map[string]method{"call": caller{t, actor, world.PlayerID(player)}.call}), nil
	}
}

func (t *test) player(a arguments) (starlark.Value, error) {
	var id string
	if err := a.unpack("id", &id); err != nil {
		return nil, err
	}
	c := caller{test: t, actor: world.PlayerID(id).Actor()}
	player := newObject("player", map[string]method{
		"call": c.call,
		"city": c.city, "cities": c.cities, "record": c.record, "records": c.records, "stats": c.stats,
		"place": c.place, "edit": c.edit, "remove": c.remove, "put": c.put, "delete": c.delete, "add_stats": c.addStats,
	})
	player.members["id"] = func() starlark.Value { return starlark.String(id) }
	return player, world.PlayerID(id).Check()
}

// call takes a batch's arguments as one value, or by name.
func (c caller) call(a arguments) (starlark.Value, error) {
	var batch string
	var args starlark.Value = dictOf(a.named)
	if err := starlark.UnpackPositionalArgs(a.method, a.positional, nil, 1, &batch, &args); err != nil {
		return nil, err
	}
	if len(a.positional) > 1 && len(a.named) > 0 {
		return nil, errors.New("call: give the batch's arguments as one value or by name, not both")
	}
	text, err := toJSON(args)
	if err != nil {
		return nil, fmt.Errorf("call: %w", err)
	}
	what := fmt.Sprintf("%s's call of %q", c.name(), batch)
	if len(text) > maxArgsBytes {
		return nil, refusalOf(what, world.Reject(world.TooLarge, "its arguments have %d bytes; the limit is %d KiB", len(text), maxArgsBytes>>10))
	}
	return c.submit(c.actor, &world.Call{Name: batch, Player: c.named, Args: text}, what)
}

func (c caller) name() string {
	return cmp.Or(string(c.actor.Player()), "the "+c.actor.Role.String())
}

// write submits a player's direct write, unless its arguments were wrong.
func (c caller) write(a arguments, command world.Command, err error) (starlark.Value, error) {
	what := c.name() + "'s " + a.method
	if err != nil {
		return nil, refusalOf(what, err)
	}
	return c.submit(c.actor, command, what)
}

func (c caller) place(a arguments) (starlark.Value, error) {
	var key, name string
	var data, private jsonArgument
	err := a.unpack("key", &key, "name", &name, "data??", &data, "private??", &private)
	within, badKey := world.ParseKey(key)
	return c.write(a, &world.Place{Within: within, Name: name, Data: data.JSON, Private: private.JSON}, cmp.Or(err, badKey))
}

func (c caller) edit(a arguments) (starlark.Value, error) {
	var key string
	var name, data, private jsonArgument
	err := a.unpack("key", &key, "name??", &name, "data??", &data, "private??", &private)
	spot, badKey := world.ParseSpot(key)
	edit := &world.Edit{Target: world.Target{Spot: spot}, Data: data.JSON, Private: private.JSON}
	if err = cmp.Or(err, badKey); err == nil && name.JSON != "" {
		err = cmp.Or(world.Unmarshal([]byte(name.JSON), &edit.Name), world.CheckCityName(edit.Name))
	}
	return c.write(a, edit, err)
}

func (c caller) remove(a arguments) (starlark.Value, error) {
	var key string
	err := a.unpack("key", &key)
	spot, badKey := world.ParseSpot(key)
	return c.write(a, &world.Remove{Target: world.Target{Spot: spot}}, cmp.Or(err, badKey))
}

func (c caller) put(a arguments) (starlark.Value, error) {
	var id world.RecordID
	var data, acl jsonArgument
	err := a.unpack("collection", &id.Collection, "key", &id.Key, "data", &data, "acl??", &acl)
	put := &world.PutRecord{RecordID: id, Data: data.JSON}
	return c.write(a, put, cmp.Or(err, world.Unmarshal([]byte(cmp.Or(acl.JSON, world.Null)), &put.ACL)))
}

func (c caller) delete(a arguments) (starlark.Value, error) {
	var id world.RecordID
	err := a.unpack("collection", &id.Collection, "key", &id.Key)
	return c.write(a, &world.DeleteRecord{RecordID: id}, err)
}

func (c caller) addStats(a arguments) (starlark.Value, error) {
	var deltas jsonArgument
	err, report := a.unpack("deltas", &deltas), new(world.Report)
	return c.write(a, report, cmp.Or(err, world.Unmarshal([]byte(deltas.JSON), &report.Counters)))
}
