package api

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"example.com/cadastre/eventlog/world"
)

// The protocol of the game Candy Box. It has no token, and the game sends nothing that tells a retry from a new report.

var errNoCandyBox = world.Reject(world.NotFound, "this world has candybox off")

func (s *Server) candyBoxPing(c *call) error {
	if !c.store.Settings().CandyBox {
		return errNoCandyBox
	}
	return c.json(http.StatusOK, []string{"pong"})
}

func (s *Server) candyBoxUpdate(c *call) error {
	if !c.store.Settings().CandyBox {
		return errNoCandyBox
	}
	if err := c.receive(maxBodyBytes); err != nil {
		return err
	}
	// Anyone can make up a code, so the address is limited as well as the player.
	if err := s.limitWrite(c, c.address()); err != nil {
		return err
	}
	form, err := url.ParseQuery(string(c.body))
	if err != nil {
		return world.Reject(world.Malformed, "the body is not a URL-encoded form: %v", err)
	}
	deltas, err := candyBoxDeltas(form, c.store.Settings())
	if err != nil {
		return err
	}
	c.actor = s.candyBoxPlayer(form.Get("code"))
	if player := c.actor.Player(); player != "" {
		if err := s.limitWrite(c, string(player)); err != nil {
			return err
		}
	}
	if _, err := s.submit(c, &world.Report{Counters: deltas}); err != nil {
		return err
	}
	return c.json(http.StatusOK, []string{"OK"})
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

// candyBoxPlayer hides a save code, which is its player's password and short enough to guess from a plain hash.
func (s *Server) candyBoxPlayer(code string) world.Actor {
	if code == "" {
		return world.Actor{}
	}
	hash := hmac.New(sha256.New, s.secret.Derive("candybox codes"))
	hash.Write([]byte(code))
	return world.PlayerID(world.CandyBoxPrefix + hex.EncodeToString(hash.Sum(nil)[:16])).Actor()
}
