package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/url"
	"strconv"
	"strings"
)

// An AreaView is the cities in a rectangle, row by row.
type AreaView struct {
	Cities []AreaCity `json:"cities"`
	// Cursor is where [Client.AreaChanges] carries on from this view.
	Cursor Cursor `json:"-"`
}

// An AreaCity is a [Marker] with some of the city's data.
type AreaCity struct {
	Marker
	// Data has those of the chosen members that the city has. It is nil if none were chosen.
	Data json.RawMessage `json:"data,omitzero"`
}

// An AreaChange is a [Change] with the position of its city.
type AreaChange struct {
	Change
	Position Position `json:"position"`
}

// A PlayerChange is a change to a player's city or record, or to their place in a clan.
// If Owner is another player, the city or the record has left them, and the change has none of its text.
type PlayerChange struct {
	// In a record's change, Key, Owner, From and Data are the record's.
	// In "clan_leader_named", From is the former leader.
	Change
	Collection string   `json:"collection,omitzero"` // of a record
	Position   Position `json:"position,omitzero"`   // of a city
	// Private is the city's private data or, in "city_edited", a merge patch of it.
	Private json.RawMessage `json:"private,omitzero"`
	ACL     *ACL            `json:"acl,omitzero"`

	Clan   string `json:"clan,omitzero"`
	Player string `json:"player,omitzero"`
	Leader string `json:"leader,omitzero"` // from then on, in "clan_left"
}

func areaQuery(corner Position, width, height int) url.Values {
	return url.Values{
		"x":      {strconv.Itoa(corner.X)},
		"y":      {strconv.Itoa(corner.Y)},
		"width":  {strconv.Itoa(width)},
		"height": {strconv.Itoa(height)},
	}
}

// AreaWithFields is [Client.Area] with a cursor, and with the named members of each city's data.
func (c *Client) AreaWithFields(ctx context.Context, corner Position, width, height int, fields []string, options ...CallOption) (AreaView, error) {
	query := areaQuery(corner, width, height)
	if len(fields) > 0 {
		query.Set("fields", strings.Join(fields, ","))
	}
	view, header, err := callWithHeader[AreaView](ctx, c, newRead("/v1/area", query, options...))
	view.Cursor = cursorOf(header)
	return view, err
}

// AreaChanges is [Client.Changes] for the cities in a rectangle of at most 100 by 100 spots.
func (c *Client) AreaChanges(ctx context.Context, corner Position, width, height int, after Cursor) iter.Seq2[AreaChange, error] {
	return changesOf(c.follow(ctx, "/v1/area/stream", areaQuery(corner, width, height), &position{after}),
		func(e streamEvent) AreaChange { return AreaChange{Change: Change{Cursor: e.id}} })
}

// PlayerChanges is [Client.Changes] for a player's cities, records and place in a clan.
// Only that player and staff may follow them. [Player.Cursor] is a place to start.
func (c *Client) PlayerChanges(ctx context.Context, player string, after Cursor) iter.Seq2[PlayerChange, error] {
	return changesOf(c.follow(ctx, route("/v1/players/%s/stream", player), nil, &position{after}),
		func(e streamEvent) PlayerChange { return PlayerChange{Change: Change{Cursor: e.id}} })
}

// changesOf decodes each unnamed event of a stream into the value that begin makes from it.
func changesOf[T any](events iter.Seq2[streamEvent, error], begin func(streamEvent) T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for event, err := range events {
			change := begin(event)
			switch {
			case err != nil:
			case event.name == "reset":
				err = ErrReset
			case event.name != "":
				continue
			default:
				err = event.decode(&change)
			}
			if !yield(change, err) || err != nil {
				return
			}
		}
	}
}
