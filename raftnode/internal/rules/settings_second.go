package rules

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/cadastre/eventlog/world"
)

// secondSettings are those that the second format knows. See settings_schema.go for why they repeat world.Settings.
type secondSettings struct {
	firstSettings
	SecondStats        map[string]secondStat       `json:"stats"` // takes the place of firstSettings.Stats in JSON
	MaxTimersPerPlayer int64                       `json:"max_timers_per_player"`
	Paused             bool                        `json:"paused"`
	Collections        map[string]secondCollection `json:"collections"`
	MapReads           string                      `json:"map_reads"`
	Logins             map[string]secondProvider   `json:"logins"`
	OnErase            string                      `json:"on_erase"`
}

type secondProvider struct {
	Issuer    string   `json:"issuer"`
	Audiences []string `json:"audiences"`
}

type secondStat struct {
	firstStat
	Private bool          `json:"private,omitzero"`
	Periods world.Periods `json:"periods,omitzero"`
	Clans   bool          `json:"clans,omitzero"`
}

type secondCollection struct {
	Read         string `json:"read"`
	PlayerWrites bool   `json:"player_writes"`
	MaxPerPlayer int64  `json:"max_per_player"`
}

func (c *secondCollection) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	type members secondCollection
	*c = secondCollection{Read: "acl", MaxPerPlayer: 1000}
	return json.UnmarshalDecode(decoder, (*members)(c))
}

// shareStats gives the checks of the first format their part of each stat.
func (s *secondSettings) shareStats() {
	s.Stats = map[string]firstStat{}
	for name, stat := range s.SecondStats {
		s.Stats[name] = stat.firstStat
	}
}

// settingsNeed returns the oldest format that knows all the settings in a patch.
func settingsNeed(patch world.JSON) Format {
	var named, stats map[string]jsontext.Value
	if json.Unmarshal([]byte(patch), &named) != nil {
		return First // every format refuses a patch that is no object
	}
	has := func(members map[string]jsontext.Value, names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return members[name] != nil })
	}
	if has(named, "collections", "logins", "map_reads", "max_timers_per_player", "on_erase", "paused") {
		return second
	}
	_ = json.Unmarshal(named["stats"], &stats) // What is no object names no stat.
	for _, text := range stats {
		var stat map[string]jsontext.Value
		if json.Unmarshal(text, &stat) == nil && has(stat, "private", "periods", "clans") {
			return second
		}
	}
	return First
}

func (s *secondSettings) check() error {
	switch {
	case s.MaxTimersPerPlayer < 0:
		return world.Reject(world.Invalid, "max_timers_per_player is below 0")
	case s.MapReads != "anyone" && s.MapReads != "owners":
		return world.Reject(world.Invalid, "map_reads is %.40q; it may be anyone or owners", s.MapReads)
	case s.OnErase != "" && checkSettingName("on_erase", s.OnErase) != nil:
		return checkSettingName("on_erase", s.OnErase)
	}
	return cmp.Or(s.checkGrid(), s.checkValues(), s.checkStats(), s.checkSummedStats(), s.checkCollections(), s.checkLogins())
}

func (s *secondSettings) checkSummedStats() error {
	const most = 32
	summed := 0
	for _, stat := range s.SecondStats {
		if stat.Clans || stat.Periods != (world.Periods{}) {
			summed++
		}
	}
	if summed > most {
		return world.Reject(world.Invalid, "%d stats have periods or clans; the limit is %d", summed, most)
	}
	return nil
}

func (s *secondSettings) checkCollections() error {
	const maxCollections = 256
	if len(s.Collections) > maxCollections {
		return world.Reject(world.Invalid, "there are %d collections; the limit is %d", len(s.Collections), maxCollections)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Collections)) {
		if err := checkSettingName("a collection's name", name); err != nil {
			return err
		}
		switch collection := s.Collections[name]; {
		case isDots(name):
			return refuseDots("a collection's name", name)
		case strings.Contains(name, "/"):
			return world.Reject(world.Invalid, "a collection's name %q holds a slash", name)
		case collection.Read != "acl" && collection.Read != "anyone":
			return world.Reject(world.Invalid, "read of collection %q is %.40q; it may be acl or anyone", name, collection.Read)
		case collection.MaxPerPlayer < 0:
			return world.Reject(world.Invalid, "max_per_player of collection %q is below 0", name)
		}
	}
	return nil
}

// issuerForm stands in for net/url, whose judgement changes between versions of Go.
var issuerForm = regexp.MustCompile(`^(https://[^\s/?#@]+|http://(localhost|127(\.[0-9]{1,3}){3}|\[::1\])(:[0-9]+)?)(/[^\s?#]*)?$`)

func (s *secondSettings) checkLogins() error {
	const maxProviders, maxAudiences = 16, 16
	if len(s.Logins) > maxProviders {
		return world.Reject(world.Invalid, "there are %d logins; the limit is %d", len(s.Logins), maxProviders)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Logins)) {
		if err := checkSettingName("a login's name", name); err != nil {
			return err
		}
		switch provider := s.Logins[name]; {
		case isDots(name):
			return refuseDots("a login's name", name)
		case strings.Contains(name, "/"):
			return world.Reject(world.Invalid, "a login's name %q holds a slash", name)
		case !issuerForm.MatchString(provider.Issuer):
			return world.Reject(world.Invalid, "issuer of login %q is %.200q; it must be an https:// URL with no query, or http:// on loopback", name, provider.Issuer)
		case len(provider.Audiences) == 0 || len(provider.Audiences) > maxAudiences || slices.Contains(provider.Audiences, ""):
			return world.Reject(world.Invalid, "audiences of login %q must list 1 to %d of the game's client ids", name, maxAudiences)
		}
	}
	return nil
}
