package rules

import (
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"example.com/cadastre/eventlog/world"
)

// This file says which settings the first format knows, and their defaults, limits and
// refusals. It repeats world.Settings on purpose: that type follows the newest
// build, and a released format must decide as it always has. Change nothing here;
// give a new format a type of its own.

// The defaults, in their stored spelling. A setting that a patch removes goes back
// to the default; the stats and figures of a new world do not come back.
const (
	firstDefaults world.JSON = `{"anonymous_reads":true,"candybox":false,"derived":{},` +
		`"grid":{"cities":[20,20],"countries":[10,10],"regions":[10,10]},"guest_logins_per_hour":120,"guests":true,` +
		`"max_cities_per_player":1,"player_writes":["place","edit","remove","acl","social","stats"],"stats":{},` +
		`"tokens_not_before":null,"update_interval":1,"writes_per_second":10}`
	secondAdditions world.JSON = `{"collections":{},"logins":{},"map_reads":"anyone","max_timers_per_player":0,"on_erase":"","paused":false}`
	newWorldStats   world.JSON = `{"derived":{"average score":{"of":"score"}},"stats":{"score":{"leaderboard":true}}}`
)

// maxSettingsBytes leaves room for as many stats and figures as may be, with the longest names.
const maxSettingsBytes = 512 << 10

type firstSettings struct {
	Grid struct {
		Regions   [2]int `json:"regions"`
		Countries [2]int `json:"countries"`
		Cities    [2]int `json:"cities"`
	} `json:"grid"`
	MaxCitiesPerPlayer int64                `json:"max_cities_per_player"`
	PlayerWrites       []string             `json:"player_writes"`
	WritesPerSecond    world.Thousandths    `json:"writes_per_second"`
	GuestLoginsPerHour int64                `json:"guest_logins_per_hour"`
	TokensNotBefore    *instant             `json:"tokens_not_before"`
	AnonymousReads     bool                 `json:"anonymous_reads"`
	Guests             bool                 `json:"guests"`
	CandyBox           bool                 `json:"candybox"`
	UpdateInterval     world.Thousandths    `json:"update_interval"`
	Stats              map[string]firstStat `json:"stats"`
	Derived            map[string]struct {
		Of  string `json:"of"`
		Per string `json:"per,omitzero"`
	} `json:"derived"`
}

type firstStat struct {
	Leaderboard  bool               `json:"leaderboard,omitzero"`
	Min          *int64             `json:"min,omitzero"`
	Max          *int64             `json:"max,omitzero"`
	MaxPerSecond *world.Thousandths `json:"max_per_second,omitzero"`
	ServerOnly   bool               `json:"server_only,omitzero"`
}

// An instant may hold a time that cannot be written again, such as one with an offset of 24 hours.
type instant struct{ time.Time }

var errUnwritableTime = world.Reject(world.Invalid, `tokens_not_before is not a time such as "2030-01-31T12:00:00Z": its offset must be under 24 hours`)

func (i *instant) UnmarshalJSON(text []byte) error {
	if i.Time.UnmarshalJSON(text) != nil {
		return world.Reject(world.Invalid, `%.60s is not a time such as "2030-01-31T12:00:00Z"`, text)
	}
	return nil
}

// patchedSettings returns stored settings under a patch, with the format's defaults for all that is missing.
func patchedSettings(format Format, stored, patch world.JSON) world.JSON {
	defaults := firstDefaults
	if !format.RespellsSettings() {
		defaults = defaults.Patch(secondAdditions)
	}
	// As a patch of nothing, the settings lose their nulls, which would remove defaults.
	return defaults.Patch(world.JSON("").Patch(stored).Patch(patch))
}

// known returns the part of the settings that a format knows.
func (s *secondSettings) known(format Format) any {
	if format.RespellsSettings() {
		return &s.firstSettings
	}
	return s
}

// readSettings reads whole settings, and refuses one that the format does not know.
func readSettings(format Format, text world.JSON) (*secondSettings, error) {
	s := &secondSettings{MapReads: "anyone"}
	err := world.Unmarshal([]byte(text), s.known(format))
	if !format.RespellsSettings() {
		s.shareStats()
	}
	return s, err
}

// spelling returns the one text that all settings of the same meaning have in a format.
func (s *secondSettings) spelling(format Format) (world.JSON, error) {
	text, err := json.Marshal(s.known(format))
	if err != nil { // nothing else that was read can fail to be written
		return "", errUnwritableTime
	}
	return world.ParseJSON(text)
}

func (s *firstSettings) checkGrid() error {
	const maxSide, maxSpots = 100, 100_000_000
	spots := 1
	for level, size := range [][2]int{s.Grid.Regions, s.Grid.Countries, s.Grid.Cities} {
		if min(size[0], size[1]) < 1 || max(size[0], size[1]) > maxSide {
			name := []string{"regions", "countries", "cities"}[level]
			return world.Reject(world.Invalid, "grid.%s is %d by %d; each side must be 1 to %d", name, size[0], size[1], maxSide)
		}
		spots *= size[0] * size[1]
	}
	if spots > maxSpots {
		return world.Reject(world.Invalid, "the grid has %d spots; the limit is %d", spots, maxSpots)
	}
	return nil
}

func (s *firstSettings) checkValues() error {
	kinds := []string{"place", "edit", "remove", "transfer", "acl", "social", "stats"}
	for _, kind := range s.PlayerWrites {
		if !slices.Contains(kinds, kind) {
			return world.Reject(world.Invalid, "player_writes holds %.40q; it may hold %v", kind, kinds)
		}
	}
	switch {
	case s.MaxCitiesPerPlayer < 0:
		return world.Reject(world.Invalid, "max_cities_per_player is below 0")
	case s.GuestLoginsPerHour < 0:
		return world.Reject(world.Invalid, "guest_logins_per_hour is below 0")
	case s.UpdateInterval < 10 || s.UpdateInterval > 3600_000:
		return world.Reject(world.Invalid, "update_interval is %s; it must be 0.01 to 3600 seconds", s.UpdateInterval)
	}
	return nil
}

// checkStats visits maps in order, as the refusal must be the same on every node.
func (s *firstSettings) checkStats() error {
	const maxStats = 256
	if len(s.Stats) > maxStats || len(s.Derived) > maxStats {
		return world.Reject(world.Invalid, "there are %d stats and %d derived figures; the limit is %d of each", len(s.Stats), len(s.Derived), maxStats)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Stats)) {
		if err := checkSettingName("a stat's name", name); err != nil {
			return err
		}
		if stat := s.Stats[name]; stat.Min != nil && stat.Max != nil && *stat.Min > *stat.Max {
			return world.Reject(world.Invalid, "the min of stat %q is above its max", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Derived)) {
		if err := checkSettingName("a derived figure's name", name); err != nil {
			return err
		}
		for i, stat := range []string{s.Derived[name].Of, s.Derived[name].Per} {
			if _, declared := s.Stats[stat]; !declared && (i == 0 || stat != "") {
				return world.Reject(world.Invalid, "derived figure %q needs the stat %.64q; declare that, or set the figure to null", name, stat)
			}
		}
	}
	return nil
}

func checkSettingName(what, name string) error {
	const maxLength = 64
	if length := utf8.RuneCountInString(name); length < 1 || length > maxLength {
		return world.Reject(world.Invalid, "%s has %d characters; it must have 1 to %d", what, length, maxLength)
	}
	if strings.ContainsFunc(name, unicode.IsControl) {
		return world.Reject(world.Invalid, "%s %q holds a control character", what, name)
	}
	return nil
}
