package api

import (
	"cmp"
	"io"
	"math"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// mapKey returns the key in the path, if the grid has it.
func (c *call) mapKey() (world.Key, error) {
	key, err := world.ParseKey(c.param("key"))
	if err != nil {
		return key, err
	}
	return key, c.store.Settings().Grid.Check(key)
}

var _ = addRoute(get, "/v1/maps/:key", readers, summaryRead.honouring("at "+preconditions), readMap)

func readMap(c *call) (answer, error) {
	if c.query("at") != "" {
		return readPastMap(c)
	}
	key, err := c.mapKey()
	if err != nil {
		return answer{}, err
	}
	if key.Level() == world.LevelCity {
		return readCity(c, key.Spot())
	}
	page, err := c.store.Map(key)
	if err != nil {
		return answer{}, err
	}
	return c.pageAnswer(page, "")
}

func readCity(c *call, spot world.Spot) (answer, error) {
	page, withPrivate, err := c.store.City(spot, c.actor)
	if err != nil {
		return answer{}, err
	}
	if page.Version == 0 {
		c.setSeq(page.Seq)
		return answer{}, world.Reject(world.NotFound, "%s holds no city", spot)
	}
	c.meta.variesByCaller = true
	if withPrivate {
		return c.pageAnswer(page, "-private")
	}
	return c.pageAnswer(page, "")
}

// An areaCity is what anyone may see of a city in an area.
type areaCity struct {
	Key      world.Spot     `json:"key"`
	Position world.Position `json:"position"`
	Owner    world.PlayerID `json:"owner"`
	Name     *string        `json:"name"`
	Erased   bool           `json:"erased,omitzero"` // only a past city can be
}

var _ = addRoute(get, "/v1/area", readers, listRead.honouring("at x y width height"), readArea)

func readArea(c *call) (answer, error) {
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
	if err := cmp.Or(badX, badY, badWidth, badHeight); err != nil {
		return answer{}, err
	}
	corner, size := world.Position{X: x, Y: y}, world.Size{width, height}
	readPast := func(at world.Seq) (*projections.State, error) { return c.store.AreaAt(c.ctx, corner, size, at) }
	return c.viewAt(readPast, func(v *projections.State) any {
		var area struct {
			Cities []areaCity `json:"cities"`
		}
		for _, label := range v.Area(corner, size) {
			city := areaCity{label.Spot, v.Settings().Grid.Position(label.Spot), label.Owner, &label.Name, label.Name == ""}
			if city.Erased {
				city.Name = nil
			}
			area.Cities = append(area.Cities, city)
		}
		return area
	})
}

var _ = addRoute(get, "/v1/cities", staff, listRead, exportCities)

// exportCities sends every city whole, as of one moment, one to a line.
func exportCities(c *call) (answer, error) {
	return downloadAnswer("application/jsonl", func(w io.Writer) error {
		return c.store.Read(func(v *projections.View) error {
			c.setSeq(v.Seq())
			var line []byte
			for city := range v.Cities() {
				line = append(projections.AppendCity(line[:0], v.Settings().Grid, &city, true), '\n')
				if _, err := w.Write(line); err != nil {
					return err
				}
			}
			return nil
		})
	}), nil
}
