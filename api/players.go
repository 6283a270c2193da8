package api

import (
	"cmp"
	"strconv"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

func (c *call) person() world.Person { return world.Person{Player: world.PlayerID(c.param("id"))} }

// isSelfOrStaff reports whether the caller may see what a player keeps from other players.
func (c *call) isSelfOrStaff(id world.PlayerID) bool {
	return c.actor.Player() == id || staff.has(c.actor.Role)
}

var _ = addRoute(get, "/v1/players/:id", readers, listRead.honouring("at "+paging), readPlayer)

// readPlayer answers for any id: players are not registered.
func readPlayer(c *call) (answer, error) {
	id := c.person().Player
	limit, badLimit := c.pageLength()
	after, badAfter := world.ParseKey(cmp.Or(c.query("after"), world.Key{}.String()))
	if err := cmp.Or(id.Check(), badLimit, badAfter); err != nil {
		return answer{}, err
	}
	readPast := func(at world.Seq) (*projections.State, error) { return c.store.PlayerAt(c.ctx, id, at) }
	c.meta.variesByCaller = true
	return c.viewAt(readPast, func(v *projections.State) any {
		player, share, seesAll := v.Player(id), v.Share(id), c.isSelfOrStaff(id)
		view := playerView{ID: id, Clan: player.Clan, Banned: player.Banned, Stats: map[string]string{}}
		for name, stat := range v.Settings().Stats {
			if seesAll || !stat.Private {
				view.Stats[name] = strconv.FormatInt(share.Value(name), 10)
			}
		}
		view.CitiesHidden = !seesAll && c.checkSeesMap(v.Settings()) != nil
		if !view.CitiesHidden {
			view.Cities, view.Next = firstOf(v.Holdings(id, after), limit)
		}
		return view
	})
}

type playerView struct {
	ID           world.PlayerID    `json:"id"`
	Clan         world.ClanID      `json:"clan"`
	Banned       bool              `json:"banned"`
	Cities       []world.Spot      `json:"cities"`
	CitiesHidden bool              `json:"cities_hidden,omitzero"` // by map_reads
	Next         *world.Spot       `json:"next,omitzero"`
	Stats        map[string]string `json:"stats"`
}

var _ = addRoute(get, "/v1/players/:id/buddies", tokenHolders, listRead.honouring(paging), readBuddies)

func readBuddies(c *call) (answer, error) {
	id := c.person().Player
	limit, badLimit := c.pageLength()
	if err := cmp.Or(id.Check(), badLimit); err != nil {
		return answer{}, err
	}
	if !c.isSelfOrStaff(id) {
		return answer{}, world.Reject(world.Forbidden, "a player sees only their own buddies")
	}
	return c.view(func(v *projections.View) (any, error) {
		buddies, next := firstOf(v.Buddies(id, world.PlayerID(c.query("after"))), limit)
		return struct {
			Buddies []world.PlayerID `json:"buddies"`
			Next    *world.PlayerID  `json:"next,omitzero"`
		}{buddies, next}, nil
	})
}

var _ = addRoute(put, "/v1/players/:id/buddies/:other", writers, keyedWrite, setBuddy)
var _ = addRoute(del, "/v1/players/:id/buddies/:other", writers, keyedWrite, setBuddy)

func setBuddy(c *call) (answer, error) {
	trust := world.Trust{Player: c.person().Player, Buddy: world.PlayerID(c.param("other"))}
	return c.writeFromPath(&world.SetBuddy{Trust: trust, Listed: c.isPut()})
}

var _ = addRoute(put, "/v1/players/:id/ban", admins, keyedWrite, setBan)
var _ = addRoute(del, "/v1/players/:id/ban", admins, keyedWrite, setBan)

func setBan(c *call) (answer, error) {
	return c.writeFromPath(&world.SetBan{Person: c.person(), Banned: c.isPut()})
}

var _ = addRoute(post, "/v1/players/:id/erase", admins, keyedWrite.andRefusing(filters), erase).inSteps()

func erase(c *call) (answer, error) {
	return c.writeFromPath(&world.Erase{Person: c.person()})
}
