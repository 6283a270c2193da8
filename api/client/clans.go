package client

import (
	"context"
	"iter"
	"net/http"
)

// A Clan is a group of players. [Client.ClanMembers] lists them.
type Clan struct {
	ID     string `json:"id"`
	Leader string `json:"leader"` // empty for none
	Size   int    `json:"size"`
}

// FoundClan founds a clan, led by the caller. An id is never used twice.
func (c *Client) FoundClan(ctx context.Context, id string, options ...CallOption) (Ack, error) {
	return call[Ack](ctx, c, newWrite(http.MethodPost, "/v1/clans", map[string]string{"id": id}, options...))
}

// Clan reads one clan.
func (c *Client) Clan(ctx context.Context, id string, options ...CallOption) (Clan, error) {
	return call[Clan](ctx, c, newRead(route("/v1/clans/%s", id), nil, options...))
}

// ClanMembers yields the ids of a clan's members.
func (c *Client) ClanMembers(ctx context.Context, id string, options ...CallOption) iter.Seq2[string, error] {
	return itemsOf[namesPage](ctx, c, listing{path: route("/v1/clans/%s", id), options: options})
}

// AddClanMember invites a player when the leader calls it, and accepts when the
// player does. Joining takes both.
func (c *Client) AddClanMember(ctx context.Context, clan, player string, options ...CallOption) (Ack, error) {
	return call[Ack](ctx, c, newWrite(http.MethodPut, route("/v1/clans/%s/members/%s", clan, player), nil, options...))
}

// RemoveClanMember expels a player when the leader calls it, and leaves when the player does.
func (c *Client) RemoveClanMember(ctx context.Context, clan, player string, options ...CallOption) (Ack, error) {
	return call[Ack](ctx, c, newWrite(http.MethodDelete, route("/v1/clans/%s/members/%s", clan, player), nil, options...))
}
