package rules

import (
	"cmp"
	"slices"

	"example.com/cadastre/eventlog/world"
)

func init() {
	register(rule[*world.Place]{
		decide:     (*turn).place,
		writesFor:  func(_ *turn, c *world.Place) []world.PlayerID { return players(c.Owner) },
		checkNames: func(t *turn, c *world.Place) error { return t.checkNewPlayerAndSender(c.Owner) },
		traits:     traits{cheapToRepeat: true},
	})
	register(rule[*world.Edit]{
		decide:    func(t *turn, c *world.Edit) (world.Result, error) { return about(c.Spot), t.edit(c) },
		writesFor: func(t *turn, c *world.Edit) []world.PlayerID { return players(t.OwnerOf(c.Spot)) },
		subject:   func(t *turn, c *world.Edit) (string, world.Seq) { return t.citySubject(c.Spot) },
		worstCost: worstCityCost,
		traits:    traits{cheapToRepeat: true},
	})
	register(rule[*world.Remove]{
		decide:    func(t *turn, c *world.Remove) (world.Result, error) { return about(c.Spot), t.remove(c) },
		writesFor: func(t *turn, c *world.Remove) []world.PlayerID { return players(t.OwnerOf(c.Spot)) },
		subject:   func(t *turn, c *world.Remove) (string, world.Seq) { return t.citySubject(c.Spot) },
		worstCost: worstCityCost,
		traits:    traits{cheapToRepeat: true},
	})
	register(rule[*world.Transfer]{
		decide:     func(t *turn, c *world.Transfer) (world.Result, error) { return about(c.Spot), t.transfer(c) },
		writesFor:  func(t *turn, c *world.Transfer) []world.PlayerID { return players(t.OwnerOf(c.Spot), c.Owner) },
		checkNames: func(t *turn, c *world.Transfer) error { return t.checkNewPlayerAndSender(c.Owner) },
		subject:    func(t *turn, c *world.Transfer) (string, world.Seq) { return t.citySubject(c.Spot) },
		worstCost:  worstCityCost,
		traits:     traits{cheapToRepeat: true},
	})
	register(rule[*world.SetACL]{
		decide:    func(t *turn, c *world.SetACL) (world.Result, error) { return about(c.Spot), t.setACL(c) },
		writesFor: func(t *turn, c *world.SetACL) []world.PlayerID { return players(t.OwnerOf(c.Spot)) },
		subject:   func(t *turn, c *world.SetACL) (string, world.Seq) { return t.citySubject(c.Spot) },
		worstCost: worstCityCost,
	})
}

// worstCityCost is that of a city whose data and private are both full.
const worstCityCost = 2 * world.MaxDataBytes

func (t *turn) citySubject(spot world.Spot) (string, world.Seq) {
	return "the city", t.City(spot).Version
}

func (t *turn) place(c *world.Place) (world.Result, error) {
	text := world.Text{Name: c.Name, Data: c.Data.OrAbsent(), Private: c.Private.OrAbsent()}
	owner, err := t.actingFor("owner", c.Owner)
	err = cmp.Or(t.allow(world.WritePlace), err, t.Settings().Grid.Check(c.Within),
		world.CheckCityName(c.Name), checkObjects(text), checkSizes(text))
	if err == nil && c.ACL.Len() > 0 {
		err = cmp.Or(t.allow(world.WriteACL), t.checkACL(c.ACL))
	}
	if err == nil && t.hidesCities() {
		err = t.underQuota(owner) // first, or a player who can place nothing could try every spot
	}
	if err != nil {
		return world.Result{}, err
	}
	spot, free := t.FreeSpot(c.Within, 0)
	switch {
	case !free && c.Within.Level() == world.LevelCity:
		err = world.Reject(world.SpotTaken, "%s already holds a city", c.Within)
	case !free:
		err = world.Reject(world.MapFull, "%s has no free spot", c.Within)
	default:
		err = t.underQuota(owner)
	}
	if err == nil {
		t.emit(&world.CityPlaced{Plot: world.Plot{Spot: spot, Owner: owner}, ACL: c.ACL}, text)
		t.chargeLogged(aclCost(c.ACL))
	}
	return about(spot), err
}

func (t *turn) edit(c *world.Edit) error {
	city, err := t.target(c.Target, world.WriteEdit, world.RightWrite)
	patch := world.Text{Name: c.Name, Data: c.Data, Private: c.Private}
	if err == nil && c.Name != "" {
		err = world.CheckCityName(c.Name)
	}
	if err = cmp.Or(err, checkObjects(patch)); err != nil || patch == (world.Text{}) {
		return err
	}
	if err := cmp.Or(checkPatchedSize("data", city.Data, c.Data), checkPatchedSize("private", city.Private, c.Private)); err != nil {
		return err
	}
	edited := &world.CityEdited{Plot: plotOf(&city), Revision: city.Revision + 1, Renamed: c.Name != "" && c.Name != city.Name}
	if t.stamp.Format.MarksPrivateEdits() && c.Private != "" && !edited.Renamed {
		edited.PrivateOnly = city.Data.Patch(c.Data).OrAbsent() == city.Data
	}
	t.emit(edited, patch)
	return nil
}

// checkPatchedSize seldom has to try the patch, which adds at most its own length.
func checkPatchedSize(what string, stored, patch world.JSON) error {
	if len(stored)+len(patch) <= world.MaxDataBytes {
		return nil
	}
	return stored.Patch(patch).CheckSize(what)
}

func (t *turn) remove(c *world.Remove) error {
	city, err := t.target(c.Target, world.WriteRemove, world.RightManage)
	if err == nil {
		t.record(&world.CityRemoved{Plot: plotOf(&city)})
	}
	return err
}

func (t *turn) transfer(c *world.Transfer) error {
	city, err := t.target(c.Target, world.WriteTransfer, world.RightManage)
	if err == nil && c.Owner != "" {
		err = c.Owner.Check()
	}
	if err == nil && !t.trusted() {
		err = t.mayGive(&city, c.Owner)
	}
	if err == nil {
		t.emit(&world.CityTransferred{Plot: world.Plot{Spot: c.Spot, Owner: c.Owner}, From: city.Owner},
			world.Text{Name: city.Name, Data: city.Data, Private: city.Private})
	}
	return err
}

// mayGive keeps a player from filling another's quota, or the map, with cities that nobody wants.
func (t *turn) mayGive(city *world.City, to world.PlayerID) error {
	giver := t.actor.Player()
	switch {
	case to == "":
		return world.Reject(world.Forbidden, "a player cannot give a city to nobody; remove it instead")
	case to != giver && !t.Trusts(world.Trust{Player: to, Buddy: giver}):
		return world.Reject(world.Forbidden, "%q does not list %q as a buddy, and so takes no city from them", to, giver)
	case to == city.Owner:
		return nil
	}
	return t.underQuota(to)
}

func (t *turn) setACL(c *world.SetACL) error {
	city, err := t.target(c.Target, world.WriteACL, world.RightManage)
	if err = cmp.Or(err, t.checkACL(c.ACL)); err == nil {
		t.record(&world.ACLChanged{Plot: plotOf(&city), Revision: city.Revision + 1, ACL: c.ACL})
		t.chargeLogged(aclCost(c.ACL))
	}
	return err
}

// target returns the city that a command changes, if the actor may change it so.
func (t *turn) target(c world.Target, kind world.WriteKind, needs world.Right) (world.City, error) {
	if err := cmp.Or(t.allow(kind), t.Settings().Grid.Check(c.Spot.Key())); err != nil {
		return world.City{}, err
	}
	city := t.City(c.Spot)
	t.cost += cityCost(&city)
	right := world.RightManage
	if !t.trusted() {
		right = t.Right(t.actor, &city)
	}
	switch {
	case !city.Exists(), right == world.RightNone && t.hidesCities():
		return city, world.Reject(world.NotFound, "%s holds no city", c.Spot)
	case right < needs:
		return city, world.Reject(world.Forbidden, "%s lacks the right %s to %s", t.actor, needs, c.Spot)
	case len(c.IfMatch) > 0 && !slices.Contains(c.IfMatch, city.Version):
		return city, world.Reject(world.VersionMismatch, "%s is at version %d, which If-Match does not name; read it again for its ETag", c.Spot, city.Version)
	}
	return city, nil
}

func (t *turn) hidesCities() bool { return t.Settings().MapReads == world.ReadByOwners }

func (t *turn) underQuota(owner world.PlayerID) error {
	if most := t.Settings().MaxCitiesPerPlayer; !t.trusted() && t.Player(owner).Cities >= most {
		return world.Reject(world.CityLimit, "%q already holds as many cities as a player may: %d", owner, most)
	}
	return nil
}

func (t *turn) checkACL(acl world.ACL) error {
	if err := acl.Check(); err != nil {
		return err
	}
	for principal := range acl.Grants() {
		// Otherwise whoever founded it later would gain the right.
		if clan, named := principal.Clan(); named && !t.Clan(clan).Exists() {
			return world.Reject(world.Invalid, "the ACL names the clan %q, which does not exist", clan)
		}
	}
	return nil
}

func checkObjects(text world.Text) error {
	return cmp.Or(text.Data.CheckObject("data"), text.Private.CheckObject("private"))
}

func checkSizes(text world.Text) error {
	return cmp.Or(text.Data.CheckSize("data"), text.Private.CheckSize("private"))
}

func plotOf(city *world.City) world.Plot { return world.Plot{Spot: city.Spot, Owner: city.Owner} }
