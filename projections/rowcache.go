package projections

import (
	"hash/maphash"
	"sync"
	"sync/atomic"

	"example.com/cadastre/eventlog/world"
)

const (
	rowCacheBytes = 64 << 20
	rowShards     = 32
	rowOverhead   = 96 // what the cache spends on keeping one row
)

// A rowCache keeps Pebble out of the path of a write, a script and a city's
// read. It holds the newest form of the rows that were read last, absent ones too.
type rowCache struct {
	seq    atomic.Uint64 // of the last commit that has begun
	seed   maphash.Seed
	shards [rowShards]rowShard
}

// A rowShard drops its old rows whenever the young ones fill half of its room.
// That is nearly LRU, and a hit moves nothing.
type rowShard struct {
	sync.Mutex
	young, old map[string]cachedRow
	youngBytes int
}

type cachedRow struct {
	row   string
	since world.Seq // it has not changed after this event
}

func newRowCache(seq world.Seq) *rowCache {
	c := &rowCache{seed: maphash.MakeSeed()}
	c.seq.Store(uint64(seq))
	return c
}

func (c *rowCache) lock(key string) *rowShard {
	shard := &c.shards[maphash.String(c.seed, key)%rowShards]
	shard.Lock()
	return shard
}

// get returns a row as it was after the commit that ended with the given event.
func (c *rowCache) get(key string, at world.Seq) (row string, ok bool) {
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
func (c *rowCache) offer(key, row string, at world.Seq) {
	shard := c.lock(key)
	defer shard.Unlock()
	if world.Seq(c.seq.Load()) == at {
		shard.put(key, cachedRow{row, at}, 0)
	}
}

// advance replaces the rows that a commit writes, before the database has them.
func (c *rowCache) advance(seq world.Seq, changed map[string]string) {
	c.seq.Store(uint64(seq))
	for key, row := range changed {
		shard := c.lock(key)
		if before, held := shard.young[key]; held {
			shard.put(key, cachedRow{row, seq}, weigh(key, before.row))
		} else {
			delete(shard.old, key)
		}
		shard.Unlock()
	}
}

func weigh(key, row string) int { return len(key) + len(row) + rowOverhead }

func (s *rowShard) put(key string, cached cachedRow, freedBytes int) {
	if s.young == nil {
		s.young = make(map[string]cachedRow, len(s.old))
	}
	s.young[key] = cached
	if s.youngBytes += weigh(key, cached.row) - freedBytes; s.youngBytes > rowCacheBytes/rowShards/2 {
		s.old, s.young, s.youngBytes = s.young, nil, 0
	}
}
