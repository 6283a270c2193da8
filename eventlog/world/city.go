package world

import (
	"cmp"

	"google.golang.org/protobuf/encoding/protowire"
)

func init() {
	commands.add(3, &Place{})
	commands.add(4, &Edit{})
	commands.add(5, &Remove{})
	commands.add(6, &Transfer{})
	commands.add(7, &SetACL{})

	changes.add(8, &CityPlaced{})
	changes.add(9, &CityEdited{})
	changes.add(10, &CityRemoved{})
	changes.add(11, &CityTransferred{})
	changes.add(12, &ACLChanged{})
}

// A City is all that is known of one.
type City struct {
	Spot     Spot
	Version  Seq    // the last event that changed it; 0 for a free spot
	Revision uint64 // changes since it was placed or last transferred
	Owner    PlayerID
	Name     string
	Data     JSON
	Private  JSON
	ACL      ACL
	Erased   bool // its text is gone, as only a past city's can be
	// publicVersion is the last event that changed more than Private, if that is not Version.
	publicVersion Seq
}

// PublicVersion returns the version that those see who may not read Private. An edit of Private alone does not move it.
func (c *City) PublicVersion() Seq { return cmp.Or(c.publicVersion, c.Version) }

// Exists reports whether there is a city, and not a free spot.
func (c *City) Exists() bool { return c.Version != 0 }

// The spot is left out: cities are stored by it.
func (v *City) fields(c *codec) {
	number(c, 1, &v.Version)
	number(c, 2, &v.Revision)
	text(c, 3, &v.Owner)
	text(c, 4, &v.Name)
	text(c, 5, &v.Data)
	text(c, 6, &v.Private)
	nested(c, 7, &v.ACL)
	flag(c, 8, &v.Erased)
	number(c, 9, &v.publicVersion)
}

// Place founds a city on the spot Within or, for a coarser key, on its first free spot.
type Place struct {
	Within  Key
	Owner   PlayerID // a player's own city needs none
	Name    string
	Data    JSON
	Private JSON
	ACL     ACL
}

// A Target is the city that a command changes.
type Target struct {
	Spot    Spot
	IfMatch []Seq // if there are any, the city's version must be one of them
}

// Edit applies merge patches to a city. What is empty stays as it is.
type Edit struct {
	Target
	Name    string
	Data    JSON
	Private JSON
}

// Remove frees a city's spot.
type Remove struct{ Target }

// Transfer gives a city to a new owner, or to nobody, and resets its ACL.
type Transfer struct {
	Target
	Owner PlayerID
}

// SetACL replaces a city's ACL.
type SetACL struct {
	Target
	ACL ACL
}

func (*Place) command()    {}
func (*Edit) command()     {}
func (*Remove) command()   {}
func (*Transfer) command() {}
func (*SetACL) command()   {}

func (v *Place) fields(c *codec) {
	key(c, 1, &v.Within)
	text(c, 2, &v.Owner)
	text(c, 3, &v.Name)
	text(c, 4, &v.Data)
	text(c, 5, &v.Private)
	nested(c, 6, &v.ACL)
}

func (v *Target) fields(c *codec) {
	spot(c, 1, &v.Spot)
	list(c, 2, &v.IfMatch, func(c *codec, n protowire.Number, seq *Seq) { present(c, n, (*version)(seq)) })
}

type version Seq

func (v *version) fields(c *codec) { number(c, 1, v) }

func (v *Edit) fields(c *codec) {
	v.Target.fields(c)
	text(c, 3, &v.Name)
	text(c, 4, &v.Data)
	text(c, 5, &v.Private)
}

func (v *Transfer) fields(c *codec) {
	v.Target.fields(c)
	text(c, 3, &v.Owner)
}

func (v *SetACL) fields(c *codec) {
	v.Target.fields(c)
	nested(c, 3, &v.ACL)
}

// A Plot is the city of an event, with its owner from then on (or last, if it is removed).
type Plot struct {
	Spot  Spot     `json:"key"`
	Owner PlayerID `json:"owner"`
}

// About returns the city and its owner.
func (p *Plot) About() Subject { return Subject{City: p.Spot.Key(), Player: p.Owner} }

// CityPlaced has the city's name, data and private as its text.
type CityPlaced struct {
	Plot
	ACL ACL `json:"acl"`
}

// CityEdited has as its text the new name, if any, and merge patches of data and private.
type CityEdited struct {
	Plot
	Revision uint64 `json:"revision"`
	// Renamed says that the country's map changed, which must be known even once the text is erased.
	Renamed bool `json:"renamed,omitzero"`
	// PrivateOnly says that nothing changed which strangers may read. Entries of format 1 leave it out.
	PrivateOnly bool `json:"private_only,omitzero"`
}

// CityRemoved has no text.
type CityRemoved struct{ Plot }

// CityTransferred carries the city's whole text afresh, so that no later state
// depends on text that a former owner can have erased.
type CityTransferred struct {
	Plot
	From PlayerID `json:"from"`
}

// ACLChanged has no text.
type ACLChanged struct {
	Plot
	Revision uint64 `json:"revision"`
	ACL      ACL    `json:"acl"`
}

func (*CityPlaced) Type() string      { return "city_placed" }
func (*CityEdited) Type() string      { return "city_edited" }
func (*CityRemoved) Type() string     { return "city_removed" }
func (*CityTransferred) Type() string { return "city_transferred" }
func (*ACLChanged) Type() string      { return "acl_changed" }

// About returns the city and both of its owners.
func (v *CityTransferred) About() Subject {
	return Subject{City: v.Spot.Key(), Player: v.Owner, Other: v.From}
}

func (p *Plot) fields(c *codec) {
	spot(c, 1, &p.Spot)
	text(c, 2, &p.Owner)
}

func (v *CityPlaced) fields(c *codec) {
	v.Plot.fields(c)
	nested(c, 3, &v.ACL)
}

func (v *CityEdited) fields(c *codec) {
	v.Plot.fields(c)
	number(c, 3, &v.Revision)
	flag(c, 4, &v.Renamed)
	flag(c, 5, &v.PrivateOnly)
}

func (v *CityTransferred) fields(c *codec) {
	v.Plot.fields(c)
	text(c, 3, &v.From)
}

func (v *ACLChanged) fields(c *codec) {
	v.Plot.fields(c)
	number(c, 3, &v.Revision)
	nested(c, 4, &v.ACL)
}

// After returns the city as one of its events leaves it.
func (c City) After(e *Event) City {
	afresh := func(plot Plot, acl ACL) City {
		return City{Spot: plot.Spot, Version: e.Seq, Owner: plot.Owner, ACL: acl, Erased: e.Erased,
			Name: e.Text.Name, Data: e.Text.Data, Private: e.Text.Private}
	}
	switch change := e.Change.(type) {
	case *CityPlaced:
		return afresh(change.Plot, change.ACL)
	case *CityTransferred:
		return afresh(change.Plot, ACL{})
	case *CityRemoved:
		return City{Spot: change.Spot}
	case *ACLChanged:
		c.Version, c.publicVersion, c.Revision, c.ACL = e.Seq, 0, change.Revision, change.ACL
	case *CityEdited:
		var public Seq
		if change.PrivateOnly {
			public = c.PublicVersion()
		}
		c.Version, c.publicVersion, c.Revision = e.Seq, public, change.Revision
		if c.Erased = c.Erased || e.Erased; c.Erased {
			c.Name, c.Data, c.Private = "", "", ""
			break
		}
		if e.Text.Name != "" {
			c.Name = e.Text.Name
		}
		c.Data, c.Private = c.Data.Patch(e.Text.Data).OrAbsent(), c.Private.Patch(e.Text.Private).OrAbsent()
	}
	return c
}
