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

// ownOrAnyPlayer returns the player of the path, if the caller may see that private thing of theirs.
func (c *call) ownOrAnyPlayer(thing string) (world.PlayerID, error) {
	id := c.person().Player
	err := id.Check()
	if err == nil && !c.isSelfOrStaff(id) {
		err = world.Reject(world.Forbidden, "a player sees only their own %s", thing)
	}
	return id, err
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
		view := playerView{ID: id, Clan: player.Clan, Banned: player.Banned, accountView: accountOf(v, id, seesAll), Stats: map[string]string{}}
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
	accountView
}

type accountView struct {
	Name        string     `json:"name,omitzero"`
	BanReason   string     `json:"ban_reason,omitzero"`
	BannedUntil world.Time `json:"banned_until,omitzero"`
}

// accountOf shows the terms of a ban only with secrets.
func accountOf(state *projections.State, id world.PlayerID, secrets bool) accountView {
	account := state.Account(id)
	if !secrets {
		return accountView{Name: account.Name}
	}
	return accountView{account.Name, account.BanReason, account.BannedUntil}
}

var _ = addRoute(get, "/v1/players/:id/buddies", tokenHolders, listRead.honouring(paging), readBuddies)

func readBuddies(c *call) (answer, error) {
	id, badPlayer := c.ownOrAnyPlayer("buddies")
	limit, badLimit := c.pageLength()
	if err := cmp.Or(badPlayer, badLimit); err != nil {
		return answer{}, err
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
