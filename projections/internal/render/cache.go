package render

import (
	"hash/maphash"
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

// A Cache holds rendered maps and stats, by the key of the row that has their version.
type Cache struct {
	pages *otter.Cache[string, Page]
	// The last commit that wrote a row, by the hash of its key: a fixed size
	// for any world. Rows in the same slot only expire each other early.
	written [1 << 16]atomic.Uint64
	all     atomic.Uint64 // the last commit that expired every page
	seed    maphash.Seed
}

// NewCache returns an empty Cache.
func NewCache() *Cache {
	return &Cache{seed: maphash.MakeSeed(), pages: otter.Must(&otter.Options[string, Page]{
		MaximumWeight: pageCacheBytes,
		Weigher:       func(_ string, page Page) uint32 { return uint32(len(page.Body) + pageOverhead) },
	})}
}

func (c *Cache) slot(key string) *atomic.Uint64 {
	return &c.written[maphash.String(c.seed, key)%uint64(len(c.written))]
}

// Expire marks the page under a key as changed by the commit that ends with the given event.
func (c *Cache) Expire(key string, seq world.Seq) { c.slot(key).Store(uint64(seq)) }

// ExpireAll is Expire for every page.
func (c *Cache) ExpireAll(seq world.Seq) { c.all.Store(uint64(seq)) }

// Get returns a page, unless a commit has changed it since it was rendered.
func (c *Cache) Get(key string) (page Page, current bool) {
	page, held := c.pages.GetIfPresent(key)
	return page, held && max(c.slot(key).Load(), c.all.Load()) <= uint64(page.Seq)
}

// Set keeps a page.
func (c *Cache) Set(key string, page Page) { c.pages.Set(key, page) }
