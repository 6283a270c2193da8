package projections

import (
	"errors"
	"iter"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog/world"
)

// A source reads committed rows. It keeps its first error and reads on as if
// the row were absent, which spares rules and folds a check at each step. Whoever
// made it looks at err before anything that was read is committed or served.
type source struct {
	reader  pebble.Reader // nil for a State that lives in memory
	cache   *rowCache     // may be nil
	at      world.Seq     // the commit that reader has, for the cache
	written *sieve        // of a Replay: the keys that reader may have
	step    func() error  // may be nil
	err     error
}

func (s *source) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *source) get(key string) string {
	if s.cache == nil || key[0] == receiptPrefix[0] { // a receipt is seldom asked for twice
		return s.read(key)
	}
	row, ok := s.cache.get(key, s.at)
	if !ok {
		if row = s.read(key); s.err == nil {
			s.cache.offer(key, row, s.at)
		}
	}
	return row
}

func (s *source) read(key string) string {
	if s.reader == nil || s.written != nil && !s.written.mayHold(key) {
		return ""
	}
	row, closer, err := s.reader.Get([]byte(key))
	if err != nil {
		if !errors.Is(err, pebble.ErrNotFound) {
			s.fail(err)
		}
		return ""
	}
	defer closer.Close()
	return string(row)
}

// scan yields the rows from one key up to another, in order.
func (s *source) scan(from, to string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		if s.reader == nil {
			return
		}
		rows, err := s.reader.NewIter(&pebble.IterOptions{LowerBound: []byte(from), UpperBound: []byte(to)})
		if err != nil {
			s.fail(err)
			return
		}
		defer func() { s.fail(rows.Close()) }()
		// NextPrefix seeks past a busy row's old versions, where Next steps over each.
		for rows.First(); rows.Valid(); rows.NextPrefix() {
			if s.step != nil {
				if s.fail(s.step()); s.err != nil {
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
