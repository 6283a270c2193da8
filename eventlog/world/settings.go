package world

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Settings are a world's replicated configuration. Once shared they are not changed.
// They must read all that any format of the log has stored, and give a setting that
// such a format lacks the default under which a world behaves as it did then.
type Settings struct {
	Grid               Grid                  `json:"grid"`
	MaxCitiesPerPlayer int64                 `json:"max_cities_per_player"`
	PlayerWrites       []WriteKind           `json:"player_writes"`
	WritesPerSecond    Thousandths           `json:"writes_per_second"`     // 0 is no limit
	GuestLoginsPerHour int64                 `json:"guest_logins_per_hour"` // 0 is no limit
	TokensNotBefore    *Instant              `json:"tokens_not_before"`
	AnonymousReads     bool                  `json:"anonymous_reads"`
	Guests             bool                  `json:"guests"`
	CandyBox           bool                  `json:"candybox"`
	UpdateInterval     Thousandths           `json:"update_interval"` // of a second
	Stats              map[string]Stat       `json:"stats"`
	Derived            map[string]Derived    `json:"derived"`
	MaxTimersPerPlayer int64                 `json:"max_timers_per_player"` // 0 is no limit
	Paused             bool                  `json:"paused"`
	Collections        map[string]Collection `json:"collections"`
	MapReads           Readers               `json:"map_reads,omitzero"` // ReadByAnyone or ReadByOwners
	Logins             map[string]Provider   `json:"logins"`
	OnErase            string                `json:"on_erase"` // the batch that runs for a player before they are erased; empty for none
}

// A Provider is an OpenID Connect provider whose ID tokens log players in.
type Provider struct {
	Issuer    string   `json:"issuer"`
	Audiences []string `json:"audiences"` // the game's client ids there
}

// Readers says who may read a collection, or where cities are.
type Readers string

// The readers. Staff read all under each.
const (
	ReadByAnyone Readers = "anyone"
	ReadByACL    Readers = "acl"    // of a collection: a record's owner, and whom its ACL names
	ReadByOwners Readers = "owners" // of the map: those who hold a right to a city
)

// A Collection declares a set of the game's records.
type Collection struct {
	Read         Readers `json:"read,omitzero"` // ReadByACL or ReadByAnyone
	PlayerWrites bool    `json:"player_writes"`
	MaxPerPlayer int64   `json:"max_per_player"` // a player who owns so many creates no more
}

// UnmarshalJSONFrom gives each member that is missing its default.
func (c *Collection) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	type members Collection
	*c = Collection{Read: ReadByACL, MaxPerPlayer: 1000}
	return json.UnmarshalDecode(decoder, (*members)(c))
}

// Collection returns the collection of the given name, or the refusal of one that is not declared.
func (s *Settings) Collection(name string) (Collection, error) {
	collection, declared := s.Collections[name]
	if !declared {
		return collection, Reject(UnknownCollection, "%.64q is not among the collections in this world's settings", name)
	}
	return collection, nil
}

// A WriteKind is a family of writes that players may be allowed.
type WriteKind string

// The kinds of write.
const (
	WritePlace    WriteKind = "place"
	WriteEdit     WriteKind = "edit"
	WriteRemove   WriteKind = "remove"
	WriteTransfer WriteKind = "transfer"
	WriteACL      WriteKind = "acl"
	WriteSocial   WriteKind = "social"
	WriteStats    WriteKind = "stats"
)

var writeKinds = []WriteKind{WritePlace, WriteEdit, WriteRemove, WriteTransfer, WriteACL, WriteSocial, WriteStats}

// A Stat declares a counter, and what a player's value of it may do.
type Stat struct {
	Leaderboard  bool         `json:"leaderboard,omitzero"`
	Min          *int64       `json:"min,omitzero"`
	Max          *int64       `json:"max,omitzero"`
	MaxPerSecond *Thousandths `json:"max_per_second,omitzero"`
	ServerOnly   bool         `json:"server_only,omitzero"`
	// Private keeps a value to its player and staff, and the total and the leaderboard to staff.
	Private bool `json:"private,omitzero"`
	// Periods and Clans give the stat more leaderboards, with or without the one of Leaderboard.
	Periods Periods `json:"periods,omitzero"`
	Clans   bool    `json:"clans,omitzero"`
}

// Derived is the total of one stat over that of another, or else over the number of players.
type Derived struct {
	Of  string `json:"of"`
	Per string `json:"per,omitzero"`
}

// An Instant is a setting that holds a time.
type Instant struct{ time.Time }

// UnmarshalJSON reads an RFC 3339 time.
func (i *Instant) UnmarshalJSON(text []byte) error {
	if i.Time.UnmarshalJSON(text) != nil {
		return Reject(Invalid, `%.60s is not a time such as "2030-01-31T12:00:00Z"`, text)
	}
	// Package time reads offsets that it cannot write.
	if _, err := i.MarshalJSON(); err != nil {
		return Reject(Invalid, "%.60s has an offset of 24 hours or more", text)
	}
	return nil
}

// DefaultSettings returns those of a new world.
func DefaultSettings() *Settings {
	return &Settings{
		Grid:               Grid{Regions: Size{10, 10}, Countries: Size{10, 10}, Cities: Size{20, 20}},
		MaxCitiesPerPlayer: 1,
		PlayerWrites:       []WriteKind{WritePlace, WriteEdit, WriteRemove, WriteACL, WriteSocial, WriteStats},
		WritesPerSecond:    10_000,
		GuestLoginsPerHour: 120,
		AnonymousReads:     true,
		Guests:             true,
		UpdateInterval:     1000,
		MapReads:           ReadByAnyone,
		Stats:              map[string]Stat{"score": {Leaderboard: true}},
		Derived:            map[string]Derived{"average score": {Of: "score"}},
	}
}

// ParseSettings reads whole settings. One that is missing takes its default,
// except that missing stats and derived figures are none.
func ParseSettings(text JSON) (*Settings, error) {
	s := DefaultSettings()
	s.Stats, s.Derived = nil, nil
	if err := Unmarshal([]byte(text), s); err != nil {
		return nil, err
	}
	return s, s.check()
}

// Patch returns the settings under a merge patch, if they are valid.
func (s *Settings) Patch(patch JSON) (*Settings, error) {
	// A program may well write its settings as a constant, in any spelling.
	patch, err := ParseJSON([]byte(patch.OrEmpty()))
	if err := cmp.Or(err, patch.CheckObject("a change of settings")); err != nil {
		return nil, err
	}
	stored, err := s.encode()
	if err != nil {
		return nil, err
	}
	return ParseSettings(stored.Patch(patch))
}

// JSON returns the settings in their stored spelling. It is absent for settings
// that were made by hand and cannot be written, such as a time past the year 9999.
func (s *Settings) JSON() JSON {
	stored, err := s.encode()
	if err != nil {
		return ""
	}
	return stored
}

func (s *Settings) encode() (JSON, error) {
	text, err := json.Marshal(s)
	if err != nil {
		return "", Reject(Invalid, "the settings cannot be written as JSON: %.200v", err)
	}
	return ParseJSON(text)
}

// Interval returns the least time between two pushes of the stats.
func (s *Settings) Interval() time.Duration {
	return time.Duration(s.UpdateInterval) * time.Millisecond
}

// check visits maps in order, as the rejection must be the same on every node.
func (s *Settings) check() error {
	if err := s.Grid.checkShape(); err != nil {
		return err
	}
	for _, kind := range s.PlayerWrites {
		if !slices.Contains(writeKinds, kind) {
			return Reject(Invalid, "player_writes holds %.40q; it may hold %v", kind, writeKinds)
		}
	}
	switch {
	case s.MaxCitiesPerPlayer < 0:
		return Reject(Invalid, "max_cities_per_player is below 0")
	case s.GuestLoginsPerHour < 0:
		return Reject(Invalid, "guest_logins_per_hour is below 0")
	case s.MaxTimersPerPlayer < 0:
		return Reject(Invalid, "max_timers_per_player is below 0")
	case s.UpdateInterval < 10 || s.UpdateInterval > 3600_000:
		return Reject(Invalid, "update_interval is %s; it must be 0.01 to 3600 seconds", s.UpdateInterval)
	case len(s.Stats) > MaxStats || len(s.Derived) > MaxStats:
		return Reject(Invalid, "there are %d stats and %d derived figures; the limit is %d of each", len(s.Stats), len(s.Derived), MaxStats)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Stats)) {
		if err := checkLabel("a stat's name", name); err != nil {
			return err
		}
		if stat := s.Stats[name]; stat.Min != nil && stat.Max != nil && *stat.Min > *stat.Max {
			return Reject(Invalid, "the min of stat %q is above its max", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Derived)) {
		if err := s.checkDerived(name, s.Derived[name]); err != nil {
			return err
		}
	}
	return s.checkReaders()
}

func (s *Settings) checkReaders() error {
	if s.MapReads != ReadByAnyone && s.MapReads != ReadByOwners {
		return Reject(Invalid, "map_reads is %.40q; it may be anyone or owners", s.MapReads)
	}
	if len(s.Collections) > MaxCollections {
		return Reject(Invalid, "there are %d collections; the limit is %d", len(s.Collections), MaxCollections)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Collections)) {
		if err := checkID("a collection's name", name); err != nil {
			return err
		}
		switch collection := s.Collections[name]; {
		case collection.Read != ReadByACL && collection.Read != ReadByAnyone:
			return Reject(Invalid, "read of collection %q is %.40q; it may be acl or anyone", name, collection.Read)
		case collection.MaxPerPlayer < 0:
			return Reject(Invalid, "max_per_player of collection %q is below 0", name)
		}
	}
	return nil
}

func (s *Settings) checkDerived(name string, figure Derived) error {
	if err := checkLabel("a derived figure's name", name); err != nil {
		return err
	}
	for i, stat := range []string{figure.Of, figure.Per} {
		if _, declared := s.Stats[stat]; !declared && (i == 0 || stat != "") {
			return Reject(Invalid, "derived figure %q needs the stat %.64q; declare that, or set the figure to null", name, stat)
		}
	}
	return nil
}
