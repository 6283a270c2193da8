package api

import (
	"cmp"
	"math"
	"net/http"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// A clan is founded only under an id that was never used, which meets every If-None-Match.
var _ = addRoute(post, "/v1/clans", writers, keyedWrite.honouring("If-None-Match"), foundClan)

func foundClan(c *call) (answer, error) {
	var body struct {
		ID     world.ClanID    `json:"id"`
		Player *world.PlayerID `json:"player"`
	}
	if err := c.decode(&body); err != nil {
		return answer{}, err
	}
	leader, err := optionalPlayer(body.Player)
	if err != nil {
		return answer{}, err
	}
	return c.write(http.StatusCreated, &world.FoundClan{Membership: world.Membership{Clan: body.ID, Player: leader}})
}

var _ = addRoute(put, "/v1/clans/:id/members/:player", writers, keyedWrite, setMember)
var _ = addRoute(del, "/v1/clans/:id/members/:player", writers, keyedWrite, setMember)

func setMember(c *call) (answer, error) {
	membership := world.Membership{Clan: world.ClanID(c.param("id")), Player: world.PlayerID(c.param("player"))}
	return c.writeFromPath(&world.SetMember{Membership: membership, In: c.isPut()})
}

var _ = addRoute(put, "/v1/clans/:id/leader", writers, keyedWrite.advising("player", playerInBody), nameLeader)

func nameLeader(c *call) (answer, error) {
	var body world.Person
	if err := c.decode(&body); err != nil {
		return answer{}, err
	}
	return c.write(http.StatusOK, &world.NameLeader{Membership: world.Membership{Clan: world.ClanID(c.param("id")), Player: body.Player}})
}

var _ = addRoute(get, "/v1/clans/:id", readers, listRead.honouring(paging), readClan)

// readClan lists the members with the longest-standing first.
func readClan(c *call) (answer, error) {
	id := world.ClanID(c.param("id"))
	limit, badLimit := c.pageLength()
	after, badAfter := c.number("after", 0, 0, math.MaxInt64)
	if err := cmp.Or(id.Check(), badLimit, badAfter); err != nil {
		return answer{}, err
	}
	return c.view(func(v *projections.View) (any, error) {
		clan := v.Clan(id)
		if !clan.Exists() {
			return nil, world.Reject(world.NotFound, "there is no clan %q", id)
		}
		view := struct {
			ID      world.ClanID     `json:"id"`
			Leader  world.PlayerID   `json:"leader"`
			Size    int64            `json:"size"`
			Members []world.PlayerID `json:"members"`
			Next    world.Seq        `json:"next,omitzero,string"`
		}{ID: id, Leader: clan.Leader, Size: clan.Size}
		members, next := firstOf(v.Members(id, world.Seq(after)), limit)
		for _, member := range members {
			view.Members = append(view.Members, member.Player)
		}
		if next != nil {
			view.Next = next.Joined
		}
		return view, nil
	})
}
