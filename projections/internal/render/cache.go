package render

import (
	"bytes"
	"sync"
	"sync/atomic"

	"github.com/maypok86/otter/v2"

	"example.com/cadastre/eventlog/world"
)

const (
	pageCacheBytes = 320 << 20 // room for every country of a full default world
	pageOverhead   = 224
)

// A PageID names a page in a Cache.
type PageID uint64

// The pages of the stats. Those of maps come from MapID.
const (
	PublicStats PageID = iota + 1<<48
	AllStats
)

// MapID returns the page of the map with the given path. It is the path's bytes after a 1.
func MapID[T string | []byte](path T) PageID {
	id := PageID(1)
	for i := range len(path) {
		id = id<<8 | PageID(path[i])
	}
	return id
}

func (id PageID) isCountry() bool { return id>>32 == 1 }

// A Page is one version of a view. Nothing in it may be changed.
type Page struct {
	Body    []byte
	Version world.Seq // the last event that changed it

	cache        *Cache
	id           PageID
	compressOnce sync.Once
	compressed   atomic.Pointer[[]byte]
}

// Compressed returns what compress makes of the Body. Only the first caller's is run.
func (p *Page) Compressed(compress func([]byte) []byte) []byte {
	p.compressOnce.Do(func() {
		p.compressed.Store(new(compress(p.Body)))
		// The cache weighs a page only when it is written.
		p.cache.pages.ComputeIfPresent(p.id, func(held Held) (Held, otter.ComputeOp) { return held, otter.WriteOp })
	})
	return *p.compressed.Load()
}

// A Held is a page that a Cache holds, or no page.
type Held struct {
	*Page
	Seq world.Seq // an event at which the view was just so
}

func weigh(_ PageID, held Held) uint32 {
	size := len(held.Body) + pageOverhead
	if compressed := held.compressed.Load(); compressed != nil {
		size += len(*compressed)
	}
	return uint32(size)
}

// A Cache holds rendered maps and stats, and knows which of their cells have changed since.
// One goroutine expires pages, and any may call the other methods.
type Cache struct {
	pages   *otter.Cache[PageID, Held]
	changes changeTable
	all     atomic.Uint64 // the last commit that expired every page
	erased  atomic.Uint64 // the last commit that erased a player
	// dropDue is set from an erasure until the search for outdated pages begins.
	dropDue atomic.Bool
}

// NewCache returns an empty Cache.
func NewCache() *Cache {
	return &Cache{pages: otter.Must(&otter.Options[PageID, Held]{MaximumWeight: pageCacheBytes, Weigher: weigh})}
}

// Expire marks a cell of a page as changed by the commit that ends with the given
// event. It must come before the database has that commit.
func (c *Cache) Expire(id PageID, cell world.Cell, seq world.Seq) { c.changes.of(id).add(cell, seq) }

// ExpireAll is Expire for every cell of every page.
func (c *Cache) ExpireAll(seq world.Seq) { c.all.Store(uint64(seq)) }

// DropOutdated removes, in the background, the pages that have expired up to
// the given commit. They are never served, but may hold text that it erased.
func (c *Cache) DropOutdated(seq world.Seq) {
	c.erased.Store(uint64(seq))
	if c.dropDue.Swap(true) {
		return
	}
	go func() {
		c.dropDue.Store(false)
		for id, held := range c.pages.All() {
			c.dropIfOutdated(id, held)
		}
	}()
}

func (c *Cache) dropIfOutdated(id PageID, held Held) {
	if !c.isCurrent(id, held) {
		c.pages.Invalidate(id)
	}
}

func (c *Cache) isCurrent(id PageID, held Held) bool {
	return max(c.changes.of(id).newest(), world.Seq(c.all.Load())) <= held.Seq
}

// Get returns the page that it holds, if any, and whether no commit has changed it.
func (c *Cache) Get(id PageID) (held Held, current bool) {
	held, found := c.pages.GetIfPresent(id)
	return held, found && c.isCurrent(id, held)
}

// ChangedCells returns, row by row, cells that include all in which a page differs from
// any snapshot that was taken before the call. It is false if they are not known.
func (c *Cache) ChangedCells(held Held) (cells []world.Cell, known bool) {
	if held.Page == nil || world.Seq(c.all.Load()) > held.Seq {
		return nil, false
	}
	return c.changes.of(held.id).since(held.Seq)
}

// Set keeps a copy of a view as of an event, and returns it. If the view is the
// same as before, so is the Page, which then need not be compressed again.
func (c *Cache) Set(id PageID, before Held, body []byte, version, seq world.Seq) Held {
	held := Held{before.Page, seq}
	if held.Page == nil || held.Version != version || !bytes.Equal(held.Body, body) {
		held.Page = &Page{Body: bytes.Clone(body), Version: version, cache: c, id: id}
	}
	c.pages.Set(id, held)
	if world.Seq(c.erased.Load()) > seq { // DropOutdated may have passed already
		c.dropIfOutdated(id, held)
	}
	return held
}
