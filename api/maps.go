package api

import (
	"io"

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

// checkSeesMap refuses a caller whom map_reads keeps from knowing where others' cities are.
func (c *call) checkSeesMap(settings *world.Settings) error {
	if settings.MapReads == world.ReadByOwners && !staff.has(c.actor.Role) {
		return errMapHidden
	}
	return nil
}

var errMapHidden = world.Reject(world.Forbidden,
	"this world has map_reads set to owners, so a player sees only the counts of the world and its regions, and the cities on which they hold a right")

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
	if err := c.checkSeesMap(c.store.Settings()); err != nil && key.Level() == world.LevelCountry {
		return answer{}, err
	}
	page, err := c.store.Map(key)
	if err != nil {
		return answer{}, err
	}
	if key.Level() == world.LevelCountry && c.mapIsSecret() {
		return c.pageAnswer(page, "")
	}
	return c.compressedPage(page, "")
}

// mapIsSecret reports whether map_reads keeps countries and areas from players, who choose some of the text in them.
func (c *call) mapIsSecret() bool { return c.store.Settings().MapReads == world.ReadByOwners }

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
