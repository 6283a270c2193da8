package rows

import (
	"errors"
	"iter"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog/world"
)

// A Source reads committed rows. It keeps its first error and reads on as if the
// row were absent, which saves rules and folds a check at each step. Its owner
// must check Err before anything that was read is committed or served.
type Source struct {
	DB      pebble.Reader         // nil if there are no committed rows
	MayHold func(key string) bool // if set, it is false for keys that DB is known to lack
	Step    func() error          // if set, it is called at each scanned row and may end the scan
	Sweeper *Sweeper              // if set, it is shown each scan

	cache *Cache
	at    world.Seq // the last event in DB, for the cache
	err   error
}

// UseCache has Get go through a Cache. The database holds the commit that ended with the given event.
func (s *Source) UseCache(cache *Cache, at world.Seq) { s.cache, s.at = cache, at }

// Err returns the first error.
func (s *Source) Err() error { return s.err }

// Fail keeps an error if it is the first. It ignores nil.
func (s *Source) Fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// Get returns a row, or the empty string if it is absent.
func (s *Source) Get(key string) string {
	if s.cache == nil || key[0] == s.cache.skipped {
		return s.Read(key)
	}
	row, ok := s.cache.get(key, s.at)
	if !ok {
		if row = s.Read(key); s.err == nil {
			s.cache.offer(key, row, s.at)
		}
	}
	return row
}

// Read is Get without the cache.
func (s *Source) Read(key string) string {
	if s.DB == nil || s.MayHold != nil && !s.MayHold(key) {
		return ""
	}
	row, closer, err := s.DB.Get([]byte(key))
	if err != nil {
		if !errors.Is(err, pebble.ErrNotFound) {
			s.Fail(err)
		}
		return ""
	}
	defer closer.Close()
	return string(row)
}

// Scan yields the rows from one key up to another, in order.
func (s *Source) Scan(from, to string) iter.Seq2[string, string] {
	// NextPrefix seeks past a busy row's old versions, where Next steps over each.
	return s.scan(from, to, false, (*pebble.Iterator).First, (*pebble.Iterator).NextPrefix)
}

// scanBack is Scan from the last row down.
func (s *Source) scanBack(from, to string) iter.Seq2[string, string] {
	return s.scan(from, to, true, (*pebble.Iterator).Last, (*pebble.Iterator).Prev)
}

func (s *Source) scan(from, to string, backward bool, start, advance func(*pebble.Iterator) bool) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		if s.DB == nil {
			return
		}
		rows, err := s.DB.NewIter(&pebble.IterOptions{LowerBound: []byte(from), UpperBound: []byte(to)})
		if err != nil {
			s.Fail(err)
			return
		}
		var found uint64
		defer func() {
			s.Sweeper.inspect(rows, keyRange{from, to}, backward, found)
			s.Fail(rows.Close())
		}()
		for start(rows); rows.Valid(); advance(rows) {
			found++
			if s.Step != nil {
				if s.Fail(s.Step()); s.err != nil {
					return
				}
			}
			key := rows.Key()
			both := string(key) + string(rows.Value())
			if !yield(both[:len(key)], both[len(key):]) {
				return
			}
		}
	}
}
