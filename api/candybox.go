package api

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/url"
	"slices"
	"strings"

	"example.com/cadastre/eventlog/world"
)

// The protocol of the game Candy Box. It has no token, and the game sends nothing that tells a retry from a new report.

var errNoCandyBox = world.Reject(world.NotFound, "this world has candybox off")

var _ = addRoute(get, "/ping", anyone, timelessRead, candyBoxPing)

func candyBoxPing(c *call) (answer, error) {
	if !c.store.Settings().CandyBox {
		return answer{}, errNoCandyBox
	}
	return jsonAnswer([]string{"pong"})
}

var _ = addRoute(post, "/update", anyone, keyedWrite, candyBoxUpdate)

func candyBoxUpdate(c *call) (answer, error) {
	if !c.store.Settings().CandyBox {
		return answer{}, errNoCandyBox
	}
	if err := c.receiveBody(); err != nil {
		return answer{}, err
	}
	// Anyone can make up a code, so the address is limited as well as the player.
	if err := c.limitWrite(c.address()); err != nil {
		return answer{}, err
	}
	form, err := url.ParseQuery(string(c.body))
	if err != nil {
		return answer{}, world.Reject(world.Malformed, "the body is not a URL-encoded form: %v", err)
	}
	deltas, err := candyBoxDeltas(form, c.store.Settings())
	if err != nil {
		return answer{}, err
	}
	if c.actor, err = c.candyBoxPlayer(form.Get("code")); err != nil {
		return answer{}, err
	}
	if player := c.actor.Player(); player != "" {
		if err := c.limitWrite(string(player)); err != nil {
			return answer{}, err
		}
	}
	if _, err := c.submit(&world.Report{Counters: deltas}); err != nil {
		return answer{}, err
	}
	return jsonAnswer([]string{"OK"})
}

// candyBoxDeltas picks the declared stats out of a form, which holds much else.
func candyBoxDeltas(form url.Values, settings *world.Settings) (deltas world.Counters, err error) {
	for _, name := range slices.Sorted(maps.Keys(form)) {
		if _, declared := settings.Stats[name]; !declared || name == "code" {
			continue
		}
		if len(form[name]) > 1 {
			return nil, world.Reject(world.Invalid, "the form holds %q more than once", name)
		}
		delta, err := world.ParseCounter(name, strings.TrimSpace(form.Get(name)))
		if err != nil {
			return nil, err
		}
		deltas = append(deltas, delta)
	}
	return deltas, nil
}

// candyBoxPlayer derives a player's id from a save code. The hash is keyed, because the code is a password and short enough to guess.
func (c *call) candyBoxPlayer(code string) (world.Actor, error) {
	if code == "" {
		return world.Actor{}, nil
	}
	key, err := c.lastingKey("candybox codes")
	if err != nil {
		return world.Actor{}, err
	}
	hash := hmac.New(sha256.New, key)
	hash.Write([]byte(code))
	return world.PlayerID(world.CandyBoxPrefix + hex.EncodeToString(hash.Sum(nil)[:16])).Actor(), nil
}
