package projections

import (
	"bytes"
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
}

// Map returns the view of the world, or of a region or a country inside the grid.
func (s *Store) Map(key world.Key) (Page, error) {
	return s.page(mapKey(key), func(v *View, b []byte) ([]byte, world.Seq) { return v.AppendMap(b, key) })
}

// Stats returns the view of the stats that anyone may see.
func (s *Store) Stats() (Page, error) { return s.page(publicTotalsKey, (*View).appendPublicStats) }

// StatsWithPrivate returns the view of all stats, for staff.
func (s *Store) StatsWithPrivate() (Page, error) { return s.page(totalsKey, (*View).AppendStats) }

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

// page returns a cached page, or renders it. key is that of the row with its version.
func (s *Store) page(key string, appendView func(*View, []byte) ([]byte, world.Seq)) (Page, error) {
	now := s.Seq()
	cached, current := s.pages.Get(key)
	page := Page(cached)
	if current {
		page.Seq = max(page.Seq, now)
		return page, nil
	}
	buf := renderBuffers.Get().(*[]byte)
	defer renderBuffers.Put(buf)
	err := s.Read(func(v *View) error {
		*buf, page.Version = appendView(v, (*buf)[:0])
		page.Body, page.Seq = bytes.Clone(*buf), v.seq
		return nil
	})
	if err == nil {
		s.pages.Set(key, render.Page(page))
	}
	return page, err
}

// expirePages expires the pages that show the rows of a commit.
func (s *Store) expirePages(keys []string, seq world.Seq) {
	for _, key := range keys {
		switch {
		case key == settingsKey:
			s.pages.ExpireAll(seq)
		case key == totalsKey:
			s.pages.Expire(totalsKey, seq)
			s.pages.Expire(publicTotalsKey, seq)
		case key[0] == mapPrefix[0] && world.Level(key[1]) < world.LevelCity:
			s.pages.Expire(key, seq)
		}
	}
}
