package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"time"
)

// A Login is a player's token. Use it through [Client.WithToken].
type Login struct {
	Player    string    `json:"player"`
	Token     string    `json:"token"`
	ExpiresAt time.Time `json:"expires_at"`
}

// A Player is what the world knows of one player. [Client.PlayerCities] lists their cities.
type Player struct {
	ID     string `json:"id"`
	Clan   string `json:"clan"` // empty for none
	Name   string `json:"name,omitzero"`
	Banned bool   `json:"banned"`
	// BanReason and BannedUntil are shown only to that player and to staff. A ban without an end has the zero time.
	BanReason   string    `json:"ban_reason,omitzero"`
	BannedUntil time.Time `json:"banned_until,omitzero"`
	// Stats has the private ones only for that player and for staff.
	Stats map[string]Total `json:"stats"`
	// Cursor is where [Client.PlayerChanges] carries on from this view.
	Cursor Cursor `json:"-"`
}

// PlayerToken mints a token for a player whom the game's own login vouches for.
// It needs the role server or admin.
func (c *Client) PlayerToken(ctx context.Context, player string) (Login, error) {
	login, err := call[Login](ctx, c, request{method: http.MethodPost, path: "/v1/tokens", body: map[string]string{"player": player}})
	login.Player = player
	return login, err
}

// Guest logs in by a device's random secret, of 22 characters or more. The same
// secret is always the same player.
func (c *Client) Guest(ctx context.Context, device string) (Login, error) {
	return call[Login](ctx, c, request{method: http.MethodPost, path: "/v1/guests", body: map[string]string{"device": device}})
}

// Player reads one player.
func (c *Client) Player(ctx context.Context, id string, options ...CallOption) (Player, error) {
	player, header, err := callWithHeader[Player](ctx, c, newRead(route("/v1/players/%s", id), url.Values{"limit": {"1"}}, options...))
	player.Cursor = cursorOf(header)
	return player, err
}

// PlayerCities yields the keys of a player's cities, or [ErrForbidden] if the setting map_reads hides them from the caller.
func (c *Client) PlayerCities(ctx context.Context, id string, options ...CallOption) iter.Seq2[string, error] {
	return itemsOf[namesPage](ctx, c, listing{path: route("/v1/players/%s", id), options: options})
}

// Buddies yields the players whom this one trusts.
func (c *Client) Buddies(ctx context.Context, id string, options ...CallOption) iter.Seq2[string, error] {
	return itemsOf[namesPage](ctx, c, listing{path: route("/v1/players/%s/buddies", id), options: options})
}

// AddBuddy records that player trusts buddy.
func (c *Client) AddBuddy(ctx context.Context, player, buddy string, options ...CallOption) (Ack, error) {
	return call[Ack](ctx, c, newWrite(http.MethodPut, route("/v1/players/%s/buddies/%s", player, buddy), nil, options...))
}

// RemoveBuddy undoes [Client.AddBuddy].
func (c *Client) RemoveBuddy(ctx context.Context, player, buddy string, options ...CallOption) (Ack, error) {
	return call[Ack](ctx, c, newWrite(http.MethodDelete, route("/v1/players/%s/buddies/%s", player, buddy), nil, options...))
}

// Ban refuses a player's writes and takes their share out of the statistics. It
// needs the role moderator or admin.
func (c *Client) Ban(ctx context.Context, player string, options ...CallOption) (Ack, error) {
	return call[Ack](ctx, c, newWrite(http.MethodPut, route("/v1/players/%s/ban", player), nil, options...))
}

// Unban undoes [Client.Ban].
func (c *Client) Unban(ctx context.Context, player string, options ...CallOption) (Ack, error) {
	return call[Ack](ctx, c, newWrite(http.MethodDelete, route("/v1/players/%s/ban", player), nil, options...))
}

// Erase removes a player's cities, records, timers and name, and erases their text from the
// history for good. It needs the role admin. It returns once that is complete,
// which for a large owner may be past [Options.AttemptTimeout].
func (c *Client) Erase(ctx context.Context, player string, options ...CallOption) (Ack, error) {
	erase := newWrite(http.MethodPost, route("/v1/players/%s/erase", player), nil, options...)
	erase.patient = true
	return call[Ack](ctx, c, erase)
}

// namesPage is one page of any of the API's lists of keys or ids. An answer has only one of the three.
type namesPage struct {
	CitiesHidden             bool `json:"cities_hidden"`
	Cities, Buddies, Members []string
	Next                     string
}

func (p namesPage) Contents() ([]string, string, error) {
	if p.CitiesHidden {
		return nil, "", &Error{Code: ErrForbidden, Detail: "this world has map_reads set to owners, so a player lists only their own cities"}
	}
	return slices.Concat(p.Cities, p.Buddies, p.Members), p.Next, nil
}
