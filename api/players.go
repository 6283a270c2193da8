package api

import (
	"cmp"
	"net/http"
	"strconv"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

func (c *call) person() world.Person { return world.Person{Player: world.PlayerID(c.param("id"))} }

// readPlayer answers for any id: players are not registered.
func (s *Server) readPlayer(c *call) error {
	id := c.person().Player
	limit, badLimit := c.pageLength()
	after, badAfter := world.ParseKey(cmp.Or(c.query("after"), world.Key{}.String()))
	if err := cmp.Or(id.Check(), badLimit, badAfter); err != nil {
		return err
	}
	recall := func(at world.Seq) (*projections.State, error) { return c.store.PlayerAt(c.context(), id, at) }
	return c.viewAt(recall, func(v *projections.State) any {
		player, share, stats := v.Player(id), v.Share(id), map[string]string{}
		for name := range v.Settings().Stats {
			stats[name] = strconv.FormatInt(share.Value(name), 10)
		}
		cities, next := firstOf(v.Holdings(id, after), limit)
		return struct {
			ID     world.PlayerID    `json:"id"`
			Clan   world.ClanID      `json:"clan"`
			Banned bool              `json:"banned"`
			Cities []world.Spot      `json:"cities"`
			Next   *world.Spot       `json:"next,omitzero"`
			Stats  map[string]string `json:"stats"`
		}{id, player.Clan, player.Banned, cities, next, stats}
	})
}

func (s *Server) readBuddies(c *call) error {
	id := c.person().Player
	limit, badLimit := c.pageLength()
	if err := cmp.Or(id.Check(), badLimit); err != nil {
		return err
	}
	if c.actor.Player() != id && !staff.has(c.actor.Role) {
		return world.Reject(world.Forbidden, "a player sees only their own buddies")
	}
	return c.view(func(v *projections.View) (any, error) {
		buddies, next := firstOf(v.Buddies(id, world.PlayerID(c.query("after"))), limit)
		return struct {
			Buddies []world.PlayerID `json:"buddies"`
			Next    *world.PlayerID  `json:"next,omitzero"`
		}{buddies, next}, nil
	})
}

func (s *Server) setBuddy(c *call) error {
	trust := world.Trust{Player: c.person().Player, Buddy: world.PlayerID(c.param("other"))}
	return s.writeFromPath(c, &world.SetBuddy{Trust: trust, Listed: c.isPut()})
}

func (s *Server) setBan(c *call) error {
	return s.writeFromPath(c, &world.SetBan{Person: c.person(), Banned: c.isPut()})
}

func (s *Server) erase(c *call) error { return s.writeFromPath(c, &world.Erase{Person: c.person()}) }

// isPut tells the two methods of a route that sets something and takes it back.
func (c *call) isPut() bool { return c.Request().Method == put }

// writeFromPath is write for a command that takes nothing from the body.
func (s *Server) writeFromPath(c *call, command world.Command) error {
	if err := c.decodeNothing(); err != nil {
		return err
	}
	return s.write(c, http.StatusOK, command)
}
