package api

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

const (
	maxAreaFields     = 32
	maxAreaFieldBytes = 4 << 20  // of the chosen members, in one answer
	maxAreaDataBytes  = 64 << 20 // of the data that they are chosen from
)

// An area is a rectangle of global positions. It may reach past the grid.
type area struct {
	corner world.Position
	size   world.Size
}

const areaInputs = "x y width height"

// area returns the rectangle in the query.
func (c *call) area() (area, error) {
	required := func(name string, least, most int64) (int, error) {
		if c.query(name) == "" {
			return 0, world.Reject(world.Invalid, "%s is missing; an area needs x, y, width and height", name)
		}
		n, err := c.number(name, 0, least, most)
		return int(n), err
	}
	x, badX := required("x", math.MinInt32/2, math.MaxInt32/2)
	y, badY := required("y", math.MinInt32/2, math.MaxInt32/2)
	width, badWidth := required("width", 1, world.MaxAreaSide)
	height, badHeight := required("height", 1, world.MaxAreaSide)
	return area{world.Position{X: x, Y: y}, world.Size{width, height}}, cmp.Or(badX, badY, badWidth, badHeight)
}

func (a area) holds(at world.Position) bool {
	return a.corner.X <= at.X && at.X < a.corner.X+a.size[0] && a.corner.Y <= at.Y && at.Y < a.corner.Y+a.size[1]
}

// tileOf returns the corner of the tile that holds a position, where the world is cut into tiles of one size.
func tileOf(at world.Position, size world.Size) world.Position {
	return world.Position{X: at.X / size[0] * size[0], Y: at.Y / size[1] * size[1]}
}

// tiles yields the corners of the tiles that the area touches.
func (a area) tiles(size world.Size) iter.Seq[world.Position] {
	return func(yield func(world.Position) bool) {
		first := tileOf(world.Position{X: max(a.corner.X, 0), Y: max(a.corner.Y, 0)}, size)
		for y := first.Y; y < a.corner.Y+a.size[1]; y += size[1] {
			for x := first.X; x < a.corner.X+a.size[0]; x += size[0] {
				if !yield(world.Position{X: x, Y: y}) {
					return
				}
			}
		}
	}
}

// maps returns the smallest maps that cover the area, of which there are at most so many.
func (a area) maps(grid world.Grid, most int) []world.Key {
	for level := world.LevelCountry; ; level-- {
		var keys []world.Key
		for corner := range a.tiles(grid.Span(level)) {
			if spot, err := grid.SpotAt(corner); err == nil {
				keys = append(keys, spot.Key().Up(level))
			}
		}
		if len(keys) <= most {
			return keys
		}
	}
}

// An areaCity is what anyone may see of a city in an area.
type areaCity struct {
	Key      world.Spot     `json:"key"`
	Position world.Position `json:"position"`
	Owner    world.PlayerID `json:"owner"`
	Name     *string        `json:"name"`
	Data     world.JSON     `json:"data,omitzero"`
	Erased   bool           `json:"erased,omitzero"` // only a past city can be
}

type areaView struct {
	Cities []areaCity `json:"cities"`
}

var _ = addRoute(get, "/v1/area", readers, listRead.honouring("at fields "+areaInputs), readArea)

func readArea(c *call) (answer, error) {
	a, badArea := c.area()
	fields, badFields := parseFields(c.query("fields"))
	if err := cmp.Or(badArea, badFields); err != nil {
		return answer{}, err
	}
	if c.query("at") != "" {
		return readPastArea(c, a, fields)
	}
	found, err := c.view(func(v *projections.View) (any, error) {
		if err := c.checkSeesMap(v.Settings()); err != nil {
			return nil, err
		}
		view := a.viewIn(&v.State)
		return view, view.addFields(fields, func(spot world.Spot) (world.City, error) { return v.City(spot), c.ctx.Err() })
	})
	if err != nil || c.mapIsSecret() {
		return found, err
	}
	return c.compressed(found), nil
}

func readPastArea(c *call, a area, fields []string) (answer, error) {
	at, err := c.pastSeq()
	if err != nil {
		return answer{}, err
	}
	past, err := c.store.AreaAt(c.ctx, a.corner, a.size, at)
	if err != nil {
		return answer{}, err
	}
	view := a.viewIn(past)
	if err := view.addFields(fields, func(spot world.Spot) (world.City, error) { return c.store.CityAt(c.ctx, spot, at) }); err != nil {
		return answer{}, err
	}
	c.setSeq(at)
	return jsonAnswer(view)
}

func (a area) viewIn(state *projections.State) *areaView {
	view := &areaView{}
	for _, label := range state.Area(a.corner, a.size) {
		city := areaCity{Key: label.Spot, Position: state.Settings().Grid.Position(label.Spot), Owner: label.Owner, Name: &label.Name}
		if label.Name == "" {
			city.Name, city.Erased = nil, true
		}
		view.Cities = append(view.Cities, city)
	}
	return view
}

// parseFields reads names that commas separate. Space around a name is not part of it.
func parseFields(text string) ([]string, error) {
	if text == "" {
		return nil, nil
	}
	if count := strings.Count(text, ",") + 1; count > maxAreaFields {
		return nil, world.Reject(world.Invalid, "fields has %d names; the limit is %d", count, maxAreaFields)
	}
	names := strings.Split(text, ",")
	for i, name := range names {
		if names[i] = strings.TrimSpace(name); names[i] == "" {
			return nil, world.Reject(world.Invalid, "fields is %.60q, which has an empty name; it takes names of members of data, such as walls,gold", text)
		}
	}
	return names, nil
}

// addFields gives each city those members of its data that are named.
func (view *areaView) addFields(names []string, readCity func(world.Spot) (world.City, error)) error {
	if len(names) == 0 {
		return nil
	}
	var decoder jsontext.Decoder
	readBytes, chosenBytes := 0, 0
	for i := range view.Cities {
		shown := &view.Cities[i]
		city, err := readCity(shown.Key)
		if err != nil {
			return err
		}
		if shown.Data, err = chooseMembers(&decoder, city.Data, names); err != nil {
			return err
		}
		if city.Erased {
			shown.Data, shown.Erased = world.Null, true
		}
		readBytes, chosenBytes = readBytes+len(city.Data), chosenBytes+len(shown.Data)
		switch {
		case chosenBytes > maxAreaFieldBytes:
			return world.Reject(world.TooLarge, "these fields come to more than %d MiB in this area; ask for fewer, or for a smaller area", maxAreaFieldBytes>>20)
		case readBytes > maxAreaDataBytes:
			return world.Reject(world.TooLarge, "the cities in this area hold more than %d MiB of data to choose fields from; ask for a smaller area", maxAreaDataBytes>>20)
		}
	}
	return nil
}

// chooseMembers returns an object without the members that are not named.
func chooseMembers(decoder *jsontext.Decoder, object world.JSON, names []string) (world.JSON, error) {
	decoder.Reset(strings.NewReader(string(object.OrEmpty())))
	_, err := decoder.ReadToken()
	chosen := []byte{'{'}
	for err == nil && decoder.PeekKind() == '"' {
		before := decoder.InputOffset() // of the comma, in all but the first member
		var name jsontext.Token
		if name, err = decoder.ReadToken(); err != nil {
			break
		}
		named := slices.Contains(names, name.String())
		if err = decoder.SkipValue(); named {
			if len(chosen) > 1 {
				chosen = append(chosen, ',')
			}
			chosen = append(chosen, strings.TrimPrefix(string(object[before:decoder.InputOffset()]), ",")...)
		}
	}
	return world.JSON(append(chosen, '}')), err
}
