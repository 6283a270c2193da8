package api

import (
	"github.com/go-json-experiment/json"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// This file decides which events a stream of changes shows, and how much of each.

// A topic is what a stream of changes follows: a world.Key, an area or a world.PlayerID.
type topic any

// showsMap reports whether a topic tells where others' cities are.
func showsMap(t topic) bool {
	_, ofPlayer := t.(world.PlayerID)
	return !ofPlayer
}

// A form is how much of an event a topic shows.
type form uint8

const (
	notShown      form = iota
	onMap              // what anyone may see of a city
	inArea             // the same, with its position
	toOwner            // all of it
	toFormerOwner      // what has changed hands, and none of its text
	formCount
)

// formOf returns the form in which a topic shows an event.
func formOf(t topic, e *world.Event, grid world.Grid) form {
	about := e.Change.About()
	ofCity := about.City.Level() == world.LevelCity
	switch t := t.(type) {
	case world.Key:
		if ofCity && t.Holds(about.City.Spot()) {
			return onMap
		}
	case area:
		if ofCity && t.holds(grid.Position(about.City.Spot())) {
			return inArea
		}
	case world.PlayerID:
		switch shown := ofCity || about.Record.Collection != "" || clanOf(e) != ""; {
		case shown && t == about.Player:
			return toOwner
		case shown && t == about.Other:
			return toFormerOwner
		}
	}
	return notShown
}

// clanOf returns the clan of an event that changes a player's place in one.
func clanOf(e *world.Event) world.ClanID {
	switch change := e.Change.(type) {
	case *world.ClanFounded:
		return change.Clan
	case *world.ClanInvited:
		return change.Clan
	case *world.ClanUninvited:
		return change.Clan
	case *world.ClanJoined:
		return change.Clan
	case *world.ClanLeft:
		return change.Clan
	case *world.ClanLeaderNamed:
		return change.Clan
	}
	return ""
}

// A change is an event as a stream sends it. It lists what it shows, so that a field added to events stays out of streams.
type change struct {
	Seq  world.Seq  `json:"seq"`
	Time world.Time `json:"time"`
	Type string     `json:"type"`

	Collection string          `json:"collection,omitzero"`
	Key        string          `json:"key,omitzero"`
	Position   *world.Position `json:"position,omitzero"`
	Owner      *world.PlayerID `json:"owner,omitzero"`

	Clan   world.ClanID    `json:"clan,omitzero"`
	Player world.PlayerID  `json:"player,omitzero"`
	Leader *world.PlayerID `json:"leader,omitzero"`

	From *world.PlayerID `json:"from,omitzero"`
	changeText
}

// changeText is the part of a change that a former owner does not get.
type changeText struct {
	Name    any        `json:"name,omitzero"`
	Data    world.JSON `json:"data,omitzero"`
	Private world.JSON `json:"private,omitzero"`
	ACL     *world.ACL `json:"acl,omitzero"`
	Erased  bool       `json:"erased,omitzero"`
}

func renderChange(store *projections.Store, e *world.Event, in form) (event, error) {
	c := change{Seq: e.Seq, Time: e.Time, Type: e.Change.Type()}
	switch about := e.Change.About(); {
	case about.City.Level() == world.LevelCity:
		c.showCity(e, store.Settings().Grid)
	case about.Record.Collection != "":
		c.showRecord(e)
	default:
		c.showMembership(e)
	}
	switch in {
	case onMap:
		c.Position, c.Private, c.ACL = nil, "", nil
	case inArea:
		c.Private, c.ACL = "", nil
	case toFormerOwner:
		c.changeText = changeText{}
	}
	data, err := json.Marshal(&c)
	return event{id: eventID(store.World().Epoch, e.Seq), data: data}, err
}

func (c *change) showCity(e *world.Event, grid world.Grid) {
	about := e.Change.About()
	at := grid.Position(about.City.Spot())
	c.Key, c.Position, c.Owner, c.Data, c.Private = about.City.String(), &at, &about.Player, e.Text.Data, e.Text.Private
	if e.Text.Name != "" {
		c.Name = e.Text.Name
	}
	switch happened := e.Change.(type) {
	case *world.CityPlaced:
		c.Data, c.Private, c.ACL = c.Data.OrEmpty(), c.Private.OrEmpty(), &happened.ACL
	case *world.CityTransferred:
		c.Data, c.Private, c.From = c.Data.OrEmpty(), c.Private.OrEmpty(), &happened.From
	case *world.ACLChanged:
		c.ACL = &happened.ACL
	}
	if e.Erased {
		c.Name, c.Data, c.Private, c.Erased = world.Null, world.Null, world.Null, true
	}
}

func (c *change) showRecord(e *world.Event) {
	about := e.Change.About()
	c.Collection, c.Key, c.Owner, c.Data = about.Record.Collection, about.Record.Key, &about.Player, e.Text.Data
	if put, is := e.Change.(*world.RecordPut); is {
		c.Data, c.ACL = c.Data.OrEmpty(), &put.ACL
	}
	if about.Other != "" {
		c.From = &about.Other
	}
	if e.Erased {
		c.Data, c.Erased = world.Null, true
	}
}

func (c *change) showMembership(e *world.Event) {
	about := e.Change.About()
	c.Clan, c.Player = clanOf(e), about.Player
	if left, is := e.Change.(*world.ClanLeft); is {
		c.Leader = &left.Leader
	} else if about.Other != "" {
		c.From = &about.Other
	}
}

// editsPrivateOnly reports whether an event changes a city's private and nothing else. An event of
// format 1 has no mark for that, so its text decides, and one whose text is erased may have been such.
func editsPrivateOnly(e *world.Event) bool {
	edit, is := e.Change.(*world.CityEdited)
	switch {
	case !is || edit.Renamed:
		return false
	case e.Format > 1:
		return edit.PrivateOnly
	}
	return e.Erased || e.Text.Private != "" && (e.Text.Data == "" || e.Text.Data == "{}")
}

// insiders are those who may know of an edit of private alone, beside staff.
type insiders struct {
	owner world.PlayerID // at the time of the edit
	acl   world.ACL      // the present one, while the city has that owner
}

// insidersOf returns who may know of an event that a topic shows in the given form. It is nil for all who follow the topic.
func insidersOf(store *projections.Store, e *world.Event, in form) (*insiders, error) {
	if in != onMap && in != inArea || !editsPrivateOnly(e) {
		return nil, nil
	}
	about := e.Change.About()
	found := &insiders{owner: about.Player}
	return found, store.Read(func(v *projections.View) error {
		if city := v.City(about.City.Spot()); city.Owner == found.owner {
			found.acl = city.ACL
		}
		return nil
	})
}

func (i *insiders) include(store *projections.Store, actor world.Actor) (included bool, err error) {
	switch player := actor.Player(); {
	case i == nil, staff.has(actor.Role), player != "" && player == i.owner:
		return true, nil
	case player == "" || i.acl.Len() == 0:
		return false, nil
	}
	err = store.Read(func(v *projections.View) error {
		included = v.Right(actor, &world.City{Owner: i.owner, ACL: i.acl}) >= world.RightRead
		return nil
	})
	return included, err
}
