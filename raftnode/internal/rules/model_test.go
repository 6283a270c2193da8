package rules_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"

	"example.com/cadastre/eventlog/world"
)

// The model is the game in plain maps, with no row, tally, index or cache. It
// knows the grid below and two stats, and counts everything afresh when asked.
const (
	modelSettings = `{"grid":{"regions":[2,1],"countries":[1,2],"cities":[2,2]},"max_cities_per_player":2,
		"player_writes":["place","edit","remove","transfer","acl","social","stats"],"stats":{"gold":{"min":0}},
		"collections":{"notes":{"player_writes":true,"max_per_player":1},"offers":{"read":"anyone","player_writes":true,"max_per_player":1},"inbox":{}}}`
	modelQuota = 2
)

type modelCity struct {
	owner         world.PlayerID
	name          string
	data, private map[string]int
	acl           world.ACL
}

type model struct {
	cities  map[world.Spot]*modelCity
	buddies map[world.Trust]bool
	banned  map[world.PlayerID]bool
	shares  map[world.PlayerID]map[string]*big.Int
	counted map[[2]string]uint64
	records map[world.RecordID]modelCity // with no name and nothing private
}

func newModel() *model {
	return &model{map[world.Spot]*modelCity{}, map[world.Trust]bool{}, map[world.PlayerID]bool{}, map[world.PlayerID]map[string]*big.Int{}, map[[2]string]uint64{}, map[world.RecordID]modelCity{}}
}

// allSpots are in the order in which free ones are taken.
var allSpots = func() (spots []world.Spot) {
	for i := range 16 {
		spot, _ := world.ParseSpot(fmt.Sprintf("Map_%d,0_0,%d_%d,%d", i/8, i/4%2, i%2, i/2%2))
		spots = append(spots, spot)
	}
	return spots
}()

func (m *model) under(key world.Key) []world.Spot {
	return slices.DeleteFunc(slices.Clone(allSpots), func(s world.Spot) bool { return m.cities[s] == nil || !key.Holds(s) })
}

func (m *model) holdings(player world.PlayerID) []world.Spot {
	return slices.DeleteFunc(m.under(world.Key{}), func(s world.Spot) bool { return m.cities[s].owner != player })
}

func (m *model) right(by world.Actor, city *modelCity) world.Right {
	lists := func(entries []world.Principal) bool {
		return slices.Contains(entries, "*") || slices.Contains(entries, world.Principal("player:"+by.Name)) ||
			slices.Contains(entries, "buddies") && m.buddies[world.Trust{Player: city.owner, Buddy: by.Player()}]
	}
	switch {
	case by.Trusted() || by.Player() == city.owner:
		return world.RightManage
	case m.banned[by.Player()]:
		return world.RightNone
	case lists(city.acl.Manage):
		return world.RightManage
	case lists(city.acl.Write):
		return world.RightWrite
	case lists(city.acl.Read):
		return world.RightRead
	}
	return world.RightNone
}

// apply returns the code of the command's refusal, if any.
func (m *model) apply(by world.Actor, command world.Command) world.Code {
	if m.banned[by.Player()] {
		return world.Forbidden
	}
	switch c := command.(type) {
	case *world.Place:
		return m.place(by, c)
	case *world.Edit:
		return m.change(by, c.Spot, world.RightWrite, func(city *modelCity) world.Code {
			if c.Name != "" {
				city.name = c.Name
			}
			city.data, city.private = patched(city.data, c.Data), patched(city.private, c.Private)
			return ""
		})
	case *world.SetACL:
		return m.change(by, c.Spot, world.RightManage, func(city *modelCity) world.Code { city.acl = c.ACL; return "" })
	case *world.Remove:
		return m.change(by, c.Spot, world.RightManage, func(*modelCity) world.Code { delete(m.cities, c.Spot); return "" })
	case *world.Transfer:
		return m.change(by, c.Spot, world.RightManage, func(city *modelCity) world.Code { return m.transfer(by, city, c.Owner) })
	case *world.Report:
		return m.report(by, c)
	case *world.PutRecord:
		return m.putRecord(by, c)
	case *world.PatchRecord:
		return m.changeRecord(by, c.RecordID, world.RightWrite, func(record modelCity) {
			record.data = patched(record.data, c.Data)
			m.records[c.RecordID] = record
		})
	case *world.DeleteRecord:
		return m.changeRecord(by, c.RecordID, world.RightManage, func(modelCity) { delete(m.records, c.RecordID) })
	case *world.SetBuddy:
		m.buddies[c.Trust] = c.Listed
	case *world.SetBan:
		m.banned[c.Player] = c.Banned
	case *world.Erase:
		for _, spot := range m.holdings(c.Player) {
			delete(m.cities, spot)
		}
		maps.DeleteFunc(m.records, func(_ world.RecordID, record modelCity) bool { return record.owner == c.Player })
	case *world.Group:
		before := m.clone()
		for _, step := range c.Commands {
			if code := m.apply(by, step); code != "" && c.Atomic {
				*m = *before
				return code
			}
		}
	}
	return ""
}

func (m *model) place(by world.Actor, c *world.Place) world.Code {
	free := slices.IndexFunc(allSpots, func(s world.Spot) bool { return m.cities[s] == nil && c.Within.Holds(s) })
	switch {
	case free < 0 && c.Within.Level() == world.LevelCity:
		return world.SpotTaken
	case free < 0:
		return world.MapFull
	case !by.Trusted() && len(m.holdings(by.Player())) >= modelQuota:
		return world.CityLimit
	}
	m.cities[allSpots[free]] = &modelCity{c.Owner + by.Player(), c.Name, patched(nil, c.Data), patched(nil, c.Private), c.ACL}
	return ""
}

func (m *model) change(by world.Actor, spot world.Spot, needs world.Right, do func(*modelCity) world.Code) world.Code {
	switch city := m.cities[spot]; {
	case city == nil:
		return world.NotFound
	case m.right(by, city) < needs:
		return world.Forbidden
	default:
		return do(city)
	}
}

func (m *model) transfer(by world.Actor, city *modelCity, to world.PlayerID) world.Code {
	switch {
	case by.Trusted():
	case to != by.Player() && !m.buddies[world.Trust{Player: to, Buddy: by.Player()}]:
		return world.Forbidden
	case to != city.owner && len(m.holdings(to)) >= modelQuota:
		return world.CityLimit
	}
	city.owner, city.acl = to, world.ACL{}
	return ""
}

func (m *model) report(by world.Actor, c *world.Report) world.Code {
	player := c.Player + by.Player()
	client := [2]string{string(player), c.Client}
	if c.Client != "" && c.N <= m.counted[client] {
		return ""
	}
	share, changed := map[string]*big.Int{"gold": new(big.Int), "score": new(big.Int)}, m.shares[player] == nil
	maps.Copy(share, m.shares[player])
	for _, counter := range c.Counters {
		before, after := share[counter.Stat], big.NewInt(counter.Value)
		if !c.Absolute {
			after.Add(after, before)
		}
		if !after.IsInt64() || !new(big.Int).Sub(after, before).IsInt64() || counter.Stat == "gold" && after.Sign() < 0 {
			return world.OutOfBounds
		}
		share[counter.Stat], changed = after, changed || after.Cmp(before) != 0
	}
	if changed {
		m.shares[player] = share
	}
	m.counted[client] = c.N
	return ""
}

func (m *model) clone() *model {
	c := &model{map[world.Spot]*modelCity{}, maps.Clone(m.buddies), maps.Clone(m.banned), maps.Clone(m.shares), maps.Clone(m.counted), maps.Clone(m.records)}
	for spot, city := range m.cities {
		c.cities[spot] = new(*city)
	}
	return c
}

func patched(before map[string]int, patch world.JSON) map[string]int {
	var changes map[string]*int
	if err := json.Unmarshal([]byte(patch.OrEmpty()), &changes); err != nil {
		panic(err)
	}
	after := map[string]int{}
	maps.Copy(after, before)
	for name, value := range changes {
		if delete(after, name); value != nil {
			after[name] = *value
		}
	}
	return after
}
