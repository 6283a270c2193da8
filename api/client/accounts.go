package client

import (
	"context"
	"io"
	"iter"
	"net/http"
	"net/url"
	"time"
)

// Credentials are what a person brings from an OpenID Connect provider.
type Credentials struct {
	Provider string `json:"provider"` // a name in the setting "logins"
	IDToken  string `json:"id_token"`
	// To link the identity to a player who exists, a guest sets their Device, or a server names the Player.
	Device string `json:"device,omitzero"`
	Player string `json:"player,omitzero"`
}

// LogIn logs in with an ID token. An identity that is new, and is not being linked, becomes a new player.
func (c *Client) LogIn(ctx context.Context, credentials Credentials) (Login, error) {
	return call[Login](ctx, c, request{method: http.MethodPost, path: "/v1/logins", body: credentials})
}

// PlayerTokenFor is [Client.PlayerToken] for a token that lasts so long, in whole seconds.
func (c *Client) PlayerTokenFor(ctx context.Context, player string, ttl time.Duration) (Login, error) {
	body := map[string]any{"player": player, "ttl": int64(ttl / time.Second)}
	return call[Login](ctx, c, request{method: http.MethodPost, path: "/v1/tokens", body: body})
}

// Logins are the ways in which a player can log in.
type Logins struct {
	Providers     []string `json:"providers"` // one for each linked identity
	DeviceRetired bool     `json:"device_retired"`
}

// Logins reads those of a player, for that player or staff.
func (c *Client) Logins(ctx context.Context, player string, options ...CallOption) (Logins, error) {
	return call[Logins](ctx, c, newRead(route("/v1/players/%s/logins", player), nil, options...))
}

// Unlink takes away a player's logins at one provider. It needs the role admin.
func (c *Client) Unlink(ctx context.Context, player, provider string, options ...CallOption) (Ack, error) {
	return call[Ack](ctx, c, newWrite(http.MethodDelete, route("/v1/players/%s/logins/%s", player, provider), nil, options...))
}

// RevokePlayer ends all of a player's tokens so far. With device, it also retires a guest's device secret for good.
func (c *Client) RevokePlayer(ctx context.Context, player string, device bool, options ...CallOption) (Ack, error) {
	revoke := newWrite(http.MethodDelete, route("/v1/players/%s/sessions", player), nil, options...)
	if device {
		revoke.query = url.Values{"device": {"true"}}
	}
	return call[Ack](ctx, c, revoke)
}

// RevokeStaff ends all tokens so far that have this role and name. It needs the role admin.
func (c *Client) RevokeStaff(ctx context.Context, role, name string, options ...CallOption) (Ack, error) {
	return call[Ack](ctx, c, newWrite(http.MethodDelete, route("/v1/staff/%s/sessions", role+":"+name), nil, options...))
}

// SetName sets a player's display name or, if that is empty, takes it away.
func (c *Client) SetName(ctx context.Context, player, name string, options ...CallOption) (Ack, error) {
	path := route("/v1/players/%s/name", player)
	if name == "" {
		return call[Ack](ctx, c, newWrite(http.MethodDelete, path, nil, options...))
	}
	return call[Ack](ctx, c, newWrite(http.MethodPut, path, map[string]string{"name": name}, options...))
}

// A NamedPlayer is a player who has a display name.
type NamedPlayer struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// FindPlayers yields the players whose names begin so, without regard to case.
func (c *Client) FindPlayers(ctx context.Context, prefix string, options ...CallOption) iter.Seq2[NamedPlayer, error] {
	return itemsOf[playersPage](ctx, c, listing{path: "/v1/players", query: url.Values{"name": {prefix}}, options: options})
}

type playersPage struct {
	Players []NamedPlayer
	Next    string
}

func (p playersPage) Contents() ([]NamedPlayer, string, error) { return p.Players, p.Next, nil }

// BanTerms may each be left out.
type BanTerms struct {
	Reason string    `json:"reason,omitzero"` // the player sees it
	Until  time.Time `json:"until,omitzero"`
}

// BanWith is [Client.Ban] with a reason and an end. For a player who is banned already, it replaces both.
func (c *Client) BanWith(ctx context.Context, player string, terms BanTerms, options ...CallOption) (Ack, error) {
	return call[Ack](ctx, c, newWrite(http.MethodPut, route("/v1/players/%s/ban", player), terms, options...))
}

// NameLeader makes a member the leader of their clan.
func (c *Client) NameLeader(ctx context.Context, clan, player string, options ...CallOption) (Ack, error) {
	return call[Ack](ctx, c, newWrite(http.MethodPut, route("/v1/clans/%s/leader", clan), map[string]string{"player": player}, options...))
}

// An Erasure is what came of erasing a player.
type Erasure struct {
	Seq uint64 `json:"seq"`
	// OnErase is nil unless the batch of that setting was called. The erasure happened even if the batch failed.
	OnErase *ScriptOutcome `json:"on_erase"`
}

// A ScriptOutcome says whether a batch ran and, if not, why.
type ScriptOutcome struct {
	Batch  string `json:"batch"`
	OK     bool   `json:"ok"`
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

// ErasePlayer is [Client.Erase] that tells what came of the game's script. With everything,
// it also takes the player's stats, clan membership, buddies, logins and tokens.
func (c *Client) ErasePlayer(ctx context.Context, player string, everything bool, options ...CallOption) (Erasure, error) {
	erase := newWrite(http.MethodPost, route("/v1/players/%s/erase", player), map[string]bool{"everything": everything}, options...)
	erase.patient = true
	return call[Erasure](ctx, c, erase)
}

// ExportPlayer streams what is held on a player, as JSON Lines, to that player or
// to staff. The caller closes it. A stream that breaks off ends with an error.
func (c *Client) ExportPlayer(ctx context.Context, player string, options ...CallOption) (io.ReadCloser, error) {
	return c.download(ctx, newRead(route("/v1/players/%s/export", player), nil, options...))
}
