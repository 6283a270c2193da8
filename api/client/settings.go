package client

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// Settings are the replicated settings of a world.
type Settings struct {
	Grid               Grid                          `json:"grid"`
	MaxCitiesPerPlayer int                           `json:"max_cities_per_player"`
	PlayerWrites       []string                      `json:"player_writes"`
	MaxTimersPerPlayer int                           `json:"max_timers_per_player,omitzero"`
	Paused             bool                          `json:"paused,omitzero"`
	WritesPerSecond    float64                       `json:"writes_per_second"`
	GuestLoginsPerHour float64                       `json:"guest_logins_per_hour"`
	TokensNotBefore    *time.Time                    `json:"tokens_not_before"`
	AnonymousReads     bool                          `json:"anonymous_reads"`
	Guests             bool                          `json:"guests"`
	Candybox           bool                          `json:"candybox"`
	UpdateInterval     float64                       `json:"update_interval"` // seconds
	Stats              map[string]StatSettings       `json:"stats"`
	Derived            map[string]DerivedSetting     `json:"derived"`
	Collections        map[string]CollectionSettings `json:"collections,omitzero"`
	MapReads           string                        `json:"map_reads,omitzero"` // "anyone" or "owners"
	Logins             map[string]ProviderSettings   `json:"logins,omitzero"`
	OnErase            string                        `json:"on_erase,omitzero"` // a batch's name
	// JSON is the document as the node sent it, with any settings newer than this package.
	JSON json.RawMessage `json:"-"`
	// ETag is for [IfMatch].
	ETag string `json:"-"`
}

// StatSettings describe one counter. A nil bound is no bound.
type StatSettings struct {
	Leaderboard  bool         `json:"leaderboard,omitzero"`
	ServerOnly   bool         `json:"server_only,omitzero"`
	Private      bool         `json:"private,omitzero"`
	Periods      Periods      `json:"periods,omitzero"`
	Clans        bool         `json:"clans,omitzero"`
	Min          *json.Number `json:"min,omitzero"`
	Max          *json.Number `json:"max,omitzero"`
	MaxPerSecond *json.Number `json:"max_per_second,omitzero"`
}

// Periods are the kinds of period for which a stat's gains are ranked. In JSON they are a list of names.
type Periods struct{ Day, Week, Month bool }

// MarshalJSON writes a list such as ["day","week"].
func (p Periods) MarshalJSON() ([]byte, error) {
	has := map[string]bool{"day": p.Day, "week": p.Week, "month": p.Month}
	return json.Marshal(slices.DeleteFunc([]string{"day", "week", "month"}, func(name string) bool { return !has[name] }))
}

// UnmarshalJSON passes over the names that this package does not know.
func (p *Periods) UnmarshalJSON(text []byte) error {
	var names []string
	err := json.Unmarshal(text, &names)
	*p = Periods{slices.Contains(names, "day"), slices.Contains(names, "week"), slices.Contains(names, "month")}
	return err
}

// ProviderSettings describe an OpenID Connect provider whose ID tokens log players in.
type ProviderSettings struct {
	Issuer    string   `json:"issuer"`
	Audiences []string `json:"audiences"` // the game's client ids there
}

// CollectionSettings describe one collection of records. In a patch, what is zero or nil is left as it is.
type CollectionSettings struct {
	Read         string `json:"read,omitzero"` // "acl" or "anyone"
	PlayerWrites bool   `json:"player_writes,omitzero"`
	MaxPerPlayer *int   `json:"max_per_player,omitzero"`
}

// A DerivedSetting defines a figure: one stat divided by another or, without
// Per, by the number of players.
type DerivedSetting struct {
	Of  string `json:"of"`
	Per string `json:"per,omitzero"`
}

// A Grid gives the width and height of each level: the world in regions, a
// region in countries, a country in spots.
type Grid struct {
	Regions   [2]int `json:"regions"`
	Countries [2]int `json:"countries"`
	Cities    [2]int `json:"cities"`
}

// Size returns the width and height of the world in spots.
func (g Grid) Size() (width, height int) {
	return g.Regions[0] * g.Countries[0] * g.Cities[0], g.Regions[1] * g.Countries[1] * g.Cities[1]
}

// Key returns the key of the spot at a position, which must lie on the grid.
func (g Grid) Key(p Position) string {
	countryX, countryY := p.X/g.Cities[0], p.Y/g.Cities[1]
	return fmt.Sprintf("%s_%d,%d_%d,%d_%d,%d", WorldKey,
		countryX/g.Countries[0], countryY/g.Countries[1],
		countryX%g.Countries[0], countryY%g.Countries[1],
		p.X%g.Cities[0], p.Y%g.Cities[1])
}

// Settings reads the world's settings.
func (c *Client) Settings(ctx context.Context, options ...CallOption) (Settings, error) {
	document, header, err := callWithHeader[json.RawMessage](ctx, c, newRead("/v1/config", nil, options...))
	if err != nil {
		return Settings{}, err
	}
	settings := Settings{JSON: document, ETag: header.Get("ETag")}
	if err := json.Unmarshal(document, &settings); err != nil {
		return Settings{}, fmt.Errorf("decoding the settings: %w", err)
	}
	return settings, nil
}

// PatchSettings changes the settings by a value that encodes as a JSON merge
// patch. It needs the role admin.
func (c *Client) PatchSettings(ctx context.Context, patch any, options ...CallOption) (Ack, error) {
	return call[Ack](ctx, c, newWrite(http.MethodPatch, "/v1/config", patch, options...))
}
