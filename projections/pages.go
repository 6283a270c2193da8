package projections

import (
	"bytes"
	"hash/maphash"
	"sync"
	"sync/atomic"

	"github.com/maypok86/otter/v2"

	"example.com/cadastre/eventlog/world"
)

const (
	pageCacheBytes = 320 << 20 // room for every country of a full default world
	pageOverhead   = 160
)

// A Page is a view as it is served. Its Body must not be changed.
type Page struct {
	Body    []byte
	Version world.Seq // the last event that changed it
	Seq     world.Seq // an event at which the view was just so
}

// A pageCache holds rendered maps and stats, by the key of the row that has their version.
type pageCache struct {
	pages *otter.Cache[string, Page]
	// The last commit that wrote a row, by the hash of its key: a fixed size
	// for any world. Rows that share a slot only expire each other early.
	written  [1 << 16]atomic.Uint64
	settings atomic.Uint64 // the last commit that wrote those, which expires all
	seed     maphash.Seed
}

func newPageCache() *pageCache {
	return &pageCache{seed: maphash.MakeSeed(), pages: otter.Must(&otter.Options[string, Page]{
		MaximumWeight: pageCacheBytes,
		Weigher:       func(_ string, page Page) uint32 { return uint32(len(page.Body) + pageOverhead) },
	})}
}

func (c *pageCache) slot(key string) *atomic.Uint64 {
	return &c.written[maphash.String(c.seed, key)%uint64(len(c.written))]
}

func (c *pageCache) expire(keys []string, seq world.Seq) {
	for _, key := range keys {
		switch {
		case key == settingsKey:
			c.settings.Store(uint64(seq))
		case key == totalsKey, key[0] == mapPrefix[0] && world.Level(key[1]) < world.LevelCity:
			c.slot(key).Store(uint64(seq))
		}
	}
}

var renderBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (s *Store) page(key string, render func(*View, []byte) ([]byte, world.Seq)) (Page, error) {
	c, now := s.pages, s.Seq()
	page, held := c.pages.GetIfPresent(key)
	if held && max(c.slot(key).Load(), c.settings.Load()) <= uint64(page.Seq) {
		page.Seq = max(page.Seq, now)
		return page, nil
	}
	buf := renderBuffers.Get().(*[]byte)
	defer renderBuffers.Put(buf)
	err := s.Read(func(v *View) error {
		*buf, page.Version = render(v, (*buf)[:0])
		page.Body, page.Seq = bytes.Clone(*buf), v.seq
		return nil
	})
	if err == nil {
		c.pages.Set(key, page)
	}
	return page, err
}

// Map returns the view of the world, or of a region or a country inside the grid.
func (s *Store) Map(key world.Key) (Page, error) {
	return s.page(mapKey(key), func(v *View, b []byte) ([]byte, world.Seq) { return v.AppendMap(b, key) })
}

// Stats returns the view of the stats.
func (s *Store) Stats() (Page, error) { return s.page(totalsKey, (*View).AppendStats) }

// City returns a city's view as the actor may see it, and whether that shows its
// secrets. For a free spot the Version is 0.
func (s *Store) City(spot world.Spot, by world.Actor) (page Page, secrets bool, err error) {
	now := s.committed.Load()
	rows := source{reader: s.db, cache: s.rows, at: now.seq}
	city := rows.city(spot, rows.get(cityKey(spot)))
	page.Seq, err = max(now.seq, city.Version), rows.err
	right, settled := plainRight(by, &city)
	if !settled && err == nil {
		// The ACL and the clans must be of one moment, which is worth a snapshot only here.
		err = s.Read(func(v *View) error {
			city, page.Seq = v.City(spot), v.seq
			right = v.Right(by, &city)
			return nil
		})
	}
	secrets, page.Version = right >= world.RightRead, city.Version
	page.Body = AppendCity(make([]byte, 0, 256+len(city.Data)), now.settings.Grid, &city, secrets)
	return page, secrets, err
}
