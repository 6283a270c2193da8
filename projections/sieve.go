package projections

import "hash/maphash"

// A sieve is a Bloom filter of a fixed size, with the bits of a key in one word.
// It spares a Replay asking Pebble for each new player. As it fills it only spares less.
type sieve struct {
	seed  maphash.Seed
	words []uint64
}

func newSieve() *sieve { return &sieve{maphash.MakeSeed(), make([]uint64, 1<<22)} }

func (s *sieve) bits(key string) (word *uint64, mask uint64) {
	hash := maphash.String(s.seed, key)
	return &s.words[hash>>18%uint64(len(s.words))], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63)
}

func (s *sieve) add(key string) {
	word, mask := s.bits(key)
	*word |= mask
}

func (s *sieve) mayHold(key string) bool {
	word, mask := s.bits(key)
	return *word&mask == mask
}
