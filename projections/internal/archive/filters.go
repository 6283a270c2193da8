package archive

import (
	"context"
	"errors"
	"iter"

	"github.com/cespare/xxhash/v2"
	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/rows"
)

// Each segment has a Bloom filter of the lists and frames that its index holds, and nodes keep
// the filters, so that a search asks few segments. A filter is cut into slices, and a name lies in
// one. That slice of all segments is stored together, so a search reads a small part of the filters.
const (
	filterSlices = 32
	bitsPerName  = 10
	bitsTested   = 6
)

type nameHash uint64

func hashOfName(name string) nameHash { return nameHash(xxhash.Sum64String(name)) }

func (h nameHash) slice() byte { return byte(h % filterSlices) }

// bits yields the places of a name in a slice of that many bytes.
func (h nameHash) bits(bytes int) iter.Seq2[int, byte] {
	return func(yield func(int, byte) bool) {
		place, step := uint32(h>>32), uint32(h)/filterSlices|1
		for range bitsTested {
			bit := place % uint32(8*bytes)
			if place += step; !yield(int(bit/8), 1<<(bit%8)) {
				return
			}
		}
	}
}

func (h nameHash) mayBeIn(slice []byte) bool {
	for at, bit := range h.bits(len(slice)) {
		if slice[at]&bit == 0 {
			return false
		}
	}
	return true
}

// filterOf returns the slices end to end, each as long as the others.
func filterOf(names []nameHash) []byte {
	each := len(names)*bitsPerName/(8*filterSlices) + 4
	filter := make([]byte, filterSlices*each)
	for _, name := range names {
		for at, bit := range name.bits(each) {
			filter[int(name.slice())*each+at] |= bit
		}
	}
	return filter
}

func filterKey(slice byte, first world.Seq) []byte {
	return []byte(rows.SeqKey(filterPrefix+string([]byte{slice}), first))
}

// fetchFilters stores those of the recorded segments up to an event.
func (a *Archive) fetchFilters(ctx context.Context, upTo world.Seq) error {
	a.filtering.Lock()
	defer a.filtering.Unlock()
	filtered, err := cursor(a.host.DB, filteredKey)
	for _, segment := range a.segmentsFrom(filtered + 1) {
		if err == nil && segment.Last <= upTo {
			err = a.fetchFilter(ctx, &segment)
		}
	}
	return err
}

func (a *Archive) fetchFilter(ctx context.Context, segment *piece) error {
	h, err := a.objects.header(ctx, segment)
	if err != nil {
		return err
	}
	filter, err := a.objects.readBlock(ctx, segment, *h.Filter)
	if err != nil {
		return err
	}
	staged := a.host.DB.NewBatch()
	defer staged.Close()
	for slice, each := 0, len(filter.rest)/filterSlices; slice < filterSlices; slice++ {
		err = errors.Join(err, staged.Set(filterKey(byte(slice), segment.First), []byte(filter.rest[slice*each:][:each]), nil))
	}
	if err := errors.Join(err, setCursor(staged, filteredKey, segment.Last)); err != nil {
		return err
	}
	return staged.Commit(pebble.NoSync)
}

// segmentsWith yields the segments that may hold rows of a name, of those that hold any event
// from one through another: the first one first, or backwards. An error ends it.
func (a *Archive) segmentsWith(db pebble.Reader, name string, from, through world.Seq, backwards bool) iter.Seq2[*piece, error] {
	return func(yield func(*piece, error) bool) {
		hash, segments := hashOfName(name), a.segmentsFrom(from)
		if len(segments) == 0 || from > through {
			return
		}
		filters, err := db.NewIter(&pebble.IterOptions{LowerBound: filterKey(hash.slice(), segments[0].First), UpperBound: filterKey(hash.slice(), through+1)})
		if err != nil {
			yield(nil, err)
			return
		}
		defer filters.Close()
		start, advance := filters.First, filters.Next
		if backwards {
			start, advance = filters.Last, filters.Prev
		}
		for start(); filters.Valid(); advance() {
			first := world.Seq(rows.Unordered(string(filters.Key()[len(filterPrefix)+1:])))
			if hash.mayBeIn(filters.Value()) && !yield(&a.segmentsFrom(first)[0], nil) {
				return
			}
		}
		if err := filters.Error(); err != nil {
			yield(nil, err)
		}
	}
}
