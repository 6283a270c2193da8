package projections

import (
	"math"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	rowCacheBytes = 64 << 20
	rowOverhead   = 160 // what the cache spends on keeping one row
)

// A rowCache keeps Pebble out of the path of a write: it holds the rows that
// the Writer read last, absent ones too, as they stand after the last commit.
type rowCache struct {
	rows  *simplelru.LRU[string, string]
	bytes int
}

func newRowCache() *rowCache {
	c := &rowCache{}
	// The only error is for a size below 1.
	c.rows, _ = simplelru.NewLRU(math.MaxInt, func(key, row string) { c.bytes -= len(key) + len(row) + rowOverhead })
	return c
}

func (c *rowCache) add(key, row string) {
	c.rows.Add(key, row)
	c.grow(len(key) + len(row) + rowOverhead)
}

// update replaces a row if the cache holds it.
func (c *rowCache) update(key, row string) {
	if old, held := c.rows.Peek(key); held {
		c.rows.Add(key, row)
		c.grow(len(row) - len(old))
	}
}

func (c *rowCache) grow(bytes int) {
	for c.bytes += bytes; c.bytes > rowCacheBytes; {
		c.rows.RemoveOldest()
	}
}
