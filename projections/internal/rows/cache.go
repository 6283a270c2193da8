package rows

import (
	"hash/maphash"
	"sync"
	"sync/atomic"

	"example.com/cadastre/eventlog/world"
)

const (
	cacheBytes  = 64 << 20
	cacheShards = 32
	rowOverhead = 96 // what the cache spends on keeping one row
)

// A Cache saves writes, scripts and reads of a city from asking Pebble. It holds
// the newest value of recently read rows, and remembers which ones are absent.
type Cache struct {
	seq     atomic.Uint64 // of the last commit that has begun
	seed    maphash.Seed
	skipped byte // the first byte of the keys that it does not hold
	shards  [cacheShards]cacheShard
}

// A cacheShard drops its old rows whenever the young ones fill half of its room.
// That is nearly LRU, and a hit moves nothing.
type cacheShard struct {
	sync.Mutex
	young, old map[string]cachedRow
	youngBytes int
}

type cachedRow struct {
	row   string
	since world.Seq // it has not changed after this event
}

// NewCache returns an empty Cache for a database whose last commit ended with the
// given event. It never holds rows whose keys begin with the byte skipped.
func NewCache(seq world.Seq, skipped byte) *Cache {
	c := &Cache{seed: maphash.MakeSeed(), skipped: skipped}
	c.seq.Store(uint64(seq))
	return c
}

func (c *Cache) lock(key string) *cacheShard {
	shard := &c.shards[maphash.String(c.seed, key)%cacheShards]
	shard.Lock()
	return shard
}

// get returns a row as it was after the commit that ended with the given event.
func (c *Cache) get(key string, at world.Seq) (row string, ok bool) {
	shard := c.lock(key)
	defer shard.Unlock()
	cached, held := shard.young[key]
	if !held {
		if cached, held = shard.old[key]; held {
			shard.put(key, cached, 0)
		}
	}
	return cached.row, held && cached.since <= at
}

// offer takes a row that was read as of an event, unless a commit has begun since.
func (c *Cache) offer(key, row string, at world.Seq) {
	shard := c.lock(key)
	defer shard.Unlock()
	if world.Seq(c.seq.Load()) == at {
		shard.put(key, cachedRow{row, at}, 0)
	}
}

// advance replaces the rows that a commit writes, before the database has them.
func (c *Cache) advance(seq world.Seq, changed map[string]string) {
	c.seq.Store(uint64(seq))
	for key, row := range changed {
		shard := c.lock(key)
		if before, held := shard.young[key]; held {
			shard.put(key, cachedRow{row, seq}, sizeInCache(key, before.row))
		} else {
			delete(shard.old, key)
		}
		shard.Unlock()
	}
}

func sizeInCache(key, row string) int { return len(key) + len(row) + rowOverhead }

func (s *cacheShard) put(key string, cached cachedRow, freedBytes int) {
	if s.young == nil {
		s.young = make(map[string]cachedRow, len(s.old))
	}
	s.young[key] = cached
	if s.youngBytes += sizeInCache(key, cached.row) - freedBytes; s.youngBytes > cacheBytes/cacheShards/2 {
		s.old, s.young, s.youngBytes = s.young, nil, 0
	}
}
