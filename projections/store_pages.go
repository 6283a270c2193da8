package projections

import (
	"sync"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/render"
	"example.com/cadastre/projections/internal/rows"
)

// A Page is a view as it is served. Its Body must not be changed.
type Page struct {
	Body    []byte
	Version world.Seq // the last event that changed it
	Seq     world.Seq // an event at which the view was just so

	cached *render.Page // nil unless the Store keeps it
}

// Compressed returns what compress makes of the Body. For a page that the Store
// caches, it runs once for each version, so every caller must pass the same function.
//
// Deprecated: It is only for the node.
func (p Page) Compressed(compress func([]byte) []byte) []byte {
	if p.cached == nil {
		return compress(p.Body)
	}
	return p.cached.Compressed(compress)
}

// Map returns the view of the world, or of a region or a country inside the grid.
func (s *Store) Map(key world.Key) (Page, error) {
	return s.page(mapPageID(key), func(v *View, b []byte, outdated render.Held) ([]byte, world.Seq) {
		if changed, known := s.pages.ChangedCells(outdated); known {
			return v.appendPatchedMap(b, key, outdated.Body, changed)
		}
		return v.AppendMap(b, key)
	})
}

func mapPageID(key world.Key) render.PageID {
	return render.MapID(key.AppendPath(make([]byte, 0, 8)))
}

// Stats returns the view of the stats that anyone may see.
func (s *Store) Stats() (Page, error) {
	return s.page(render.PublicStats, func(v *View, b []byte, _ render.Held) ([]byte, world.Seq) { return v.appendPublicStats(b) })
}

// StatsWithPrivate returns the view of all stats, for staff.
func (s *Store) StatsWithPrivate() (Page, error) {
	return s.page(render.AllStats, func(v *View, b []byte, _ render.Held) ([]byte, world.Seq) { return v.AppendStats(b) })
}

// City returns a city's view as the actor may see it, and whether that shows its
// secrets. For a free spot, and for a city that map_reads hides from the actor, the Version is 0.
func (s *Store) City(spot world.Spot, by world.Actor) (page Page, secrets bool, err error) {
	now := s.committed.Load()
	source := rows.Source{DB: s.db}
	source.UseCache(s.rowCache, now.seq)
	city := parseCity(&source, spot, source.Get(cityKey(spot)))
	page.Seq, err = now.seq, source.Err()
	right, known := rightWithoutRows(by, city.Owner, city.ACL)
	if !known && err == nil {
		// The ACL and the clans must be of one moment, which is worth a snapshot only here.
		err = s.Read(func(v *View) error {
			city, page.Seq = v.City(spot), v.seq
			right = v.Right(by, &city)
			return nil
		})
	}
	switch secrets = right >= world.RightRead; {
	case secrets:
		page.Version = city.Version
	case now.settings.MapReads == world.ReadByOwners:
		city = world.City{Spot: spot}
	default:
		page.Version = city.PublicVersion()
	}
	// The row may be of a commit that is not yet announced. Only a version that the actor sees may tell of that.
	page.Seq = max(page.Seq, page.Version)
	page.Body = AppendCity(make([]byte, 0, 256+len(city.Data)), now.settings.Grid, &city, secrets)
	return page, secrets, err
}

var renderBuffers = sync.Pool{New: func() any { return new([]byte) }}

// page returns a cached page, or has appendView make it from whatever outdated one the cache holds.
func (s *Store) page(id render.PageID, appendView func(v *View, b []byte, outdated render.Held) ([]byte, world.Seq)) (Page, error) {
	now := s.Seq()
	held, current := s.pages.Get(id)
	if !current {
		buf := renderBuffers.Get().(*[]byte)
		defer renderBuffers.Put(buf)
		var version, seq world.Seq
		if err := s.Read(func(v *View) error {
			*buf, version = appendView(v, (*buf)[:0], held)
			seq = v.seq
			return nil
		}); err != nil {
			return Page{}, err
		}
		held = s.pages.Set(id, held, *buf, version, seq)
	}
	return Page{Body: held.Body, Version: held.Version, Seq: max(held.Seq, now), cached: held.Page}, nil
}

// expirePages marks the cells of pages that show the rows of a commit.
func (s *Store) expirePages(keys []string, seq world.Seq) {
	erases := false
	for _, key := range keys {
		switch {
		case key[0] == mapPrefix[0]:
			// A map's own row changes only together with that of one of its cells.
			if path := key[2:]; path != "" {
				last := len(path) - 2
				s.pages.Expire(render.MapID(path[:last]), world.Cell{X: path[last+1], Y: path[last]}, seq)
			}
		case key[0] == erasedPrefix[0]:
			erases = true
		case key == settingsKey:
			s.pages.ExpireAll(seq)
		case key == totalsKey:
			s.pages.Expire(render.AllStats, world.Cell{}, seq)
			s.pages.Expire(render.PublicStats, world.Cell{}, seq)
		}
	}
	if erases {
		s.pages.DropOutdated(seq)
	}
}
