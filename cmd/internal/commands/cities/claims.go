package cities

import (
	"cmp"
	"hash/maphash"
	"slices"

	"example.com/cadastre/cmd/internal/commands/cities/cityfile"
	"example.com/cadastre/eventlog/world"
)

// A claim is all that an import remembers of a row, in 16 bytes: enough to find
// two rows on one spot, and to recognise the row's city in the world.
type claim struct {
	spot        world.Spot
	settled     bool // the spot already holds a city, so the row is not sent
	line        uint32
	fingerprint uint64
}

// claims are those of a whole file. Once sorted, they can be searched.
type claims []claim

func (cs claims) sort() {
	slices.SortFunc(cs, func(a, b claim) int {
		return cmp.Or(cmp.Compare(rank(a.spot), rank(b.spot)), cmp.Compare(a.line, b.line))
	})
}

// find returns the first claim on a spot, or nil.
func (cs claims) find(spot world.Spot) *claim {
	i, found := slices.BinarySearchFunc(cs, rank(spot), func(c claim, wanted uint64) int { return cmp.Compare(rank(c.spot), wanted) })
	if !found {
		return nil
	}
	return &cs[i]
}

// open counts the rows that are still to be placed.
func (cs claims) open() (n int) {
	for _, c := range cs {
		if !c.settled {
			n++
		}
	}
	return n
}

func rank(spot world.Spot) (rank uint64) {
	for _, cell := range spot {
		rank = rank<<16 | uint64(cell.Y)<<8 | uint64(cell.X)
	}
	return rank
}

var fingerprintSeed = maphash.MakeSeed()

// fingerprint is equal for a row and the city that it placed. Both hold their
// JSON in its one stored spelling.
func fingerprint(city cityfile.City) uint64 {
	var hash maphash.Hash
	hash.SetSeed(fingerprintSeed)
	maphash.WriteComparable(&hash, [...]string{string(city.Owner), city.Name, string(city.Data), string(city.Private)})
	for _, list := range [][]world.Principal{city.ACL.Read, city.ACL.Write, city.ACL.Manage} {
		for _, principal := range slices.Compact(slices.Sorted(slices.Values(list))) {
			maphash.WriteComparable(&hash, principal)
		}
		maphash.WriteComparable(&hash, "/")
	}
	return hash.Sum64()
}
