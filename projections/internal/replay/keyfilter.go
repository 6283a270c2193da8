package replay

import "hash/maphash"

// A keyFilter is a Bloom filter of a fixed size, with the bits of a key in one word.
// It saves asking Pebble for rows that were never written, such as a new player'f.
// A full filter saves nothing, but is still correct.
type keyFilter struct {
	seed  maphash.Seed
	words []uint64
}

func newKeyFilter() *keyFilter { return &keyFilter{maphash.MakeSeed(), make([]uint64, 1<<22)} }

func (f *keyFilter) bits(key string) (word *uint64, mask uint64) {
	hash := maphash.String(f.seed, key)
	return &f.words[hash>>18%uint64(len(f.words))], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63)
}

func (f *keyFilter) add(key string) {
	word, mask := f.bits(key)
	*word |= mask
}

func (f *keyFilter) mayHold(key string) bool {
	word, mask := f.bits(key)
	return *word&mask == mask
}
