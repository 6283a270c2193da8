package client

import (
	"context"
	"fmt"
	"strings"
)

// WorldKey is the key of the whole world.
const WorldKey = "Map"

// A Map is the view of the world, a region or a country.
type Map struct {
	Key   string `json:"key"`
	Level string `json:"level"` // "world", "region" or "country"
	// Version is the sequence number of the last event that changed the map.
	Version uint64 `json:"version"`
	Width   int    `json:"width"`
	Height  int    `json:"height"`
	Cities  int    `json:"cities"`
	Free    int    `json:"free"`
	// Cells holds every cell of the world or a region, row by row, but only the
	// occupied cells of a country.
	Cells []Cell `json:"cells"`
	// Cursor is where [Client.Changes] carries on from this view.
	Cursor Cursor `json:"-"`
}

// A Cell is a region or a country, with its counts, or a city, with its owner and name.
type Cell struct {
	Key    string `json:"key"`
	X      int    `json:"x"`
	Y      int    `json:"y"`
	Cities int    `json:"cities,omitzero"`
	Free   int    `json:"free,omitzero"`
	Owner  string `json:"owner,omitzero"`
	Name   string `json:"name,omitzero"`
}

// A Position is a spot's place on the whole grid, counted from 0.
type Position struct {
	X int `json:"x"`
	Y int `json:"y"`
}

// A Marker is what anyone sees of a city from afar.
type Marker struct {
	Key      string   `json:"key"`
	Position Position `json:"position"`
	Owner    string   `json:"owner"` // empty for none
	Name     string   `json:"name"`
}

// Map reads the world, a region or a country.
func (c *Client) Map(ctx context.Context, key string, options ...CallOption) (Map, error) {
	if isCityKey(key) {
		return Map{}, &Error{Code: ErrMalformed, Detail: fmt.Sprintf("%s is the key of a city: read it with City", key)}
	}
	view, header, err := callWithHeader[Map](ctx, c, newRead(route("/v1/maps/%s", key), nil, options...))
	view.Cursor = cursorOf(header)
	return view, err
}

// Area lists the cities in a rectangle of at most 100 by 100 spots, across borders.
func (c *Client) Area(ctx context.Context, corner Position, width, height int, options ...CallOption) ([]Marker, error) {
	area, err := call[struct{ Cities []Marker }](ctx, c, newRead("/v1/area", areaQuery(corner, width, height), options...))
	return area.Cities, err
}

func isCityKey(key string) bool { return strings.Count(key, "_") == 3 }
