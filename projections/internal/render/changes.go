package render

import (
	"slices"
	"sync/atomic"

	"example.com/cadastre/eventlog/world"
)

const (
	countryListBits = 15
	otherListBits   = 10
	cellBits        = 16
)

// A changeTable has the latest changes of every page, in a fixed size for any world. Pages that
// share a list only expire each other early. Countries share none with the busier pages above them.
type changeTable struct {
	countries [1 << countryListBits]changeList
	others    [1 << otherListBits]changeList
}

func (t *changeTable) of(id PageID) *changeList {
	hash := uint64(id) * 0x9e3779b97f4a7c15 // Fibonacci hashing: the top bits depend on all others
	if id.isCountry() {
		return &t.countries[hash>>(64-countryListBits)]
	}
	return &t.others[hash>>(64-otherListBits)]
}

// A changeList has eight changes in no order, each a commit's last event above a cell's place.
// One goroutine adds to it, with no lock and no allocation.
type changeList [8]atomic.Uint64

// placeOf orders cells row by row.
func placeOf(cell world.Cell) int { return int(cell.Y)<<8 | int(cell.X) }

// add replaces the oldest change.
func (l *changeList) add(cell world.Cell, seq world.Seq) {
	index, _ := l.oldest()
	l[index].Store(uint64(seq)<<cellBits | uint64(placeOf(cell)))
}

func (l *changeList) oldest() (index int, seq world.Seq) {
	least := l[0].Load()
	for i := 1; i < len(l); i++ {
		if change := l[i].Load(); change < least {
			index, least = i, change
		}
	}
	return index, world.Seq(least >> cellBits)
}

func (l *changeList) newest() world.Seq {
	var most uint64
	for i := range l {
		most = max(most, l[i].Load())
	}
	return world.Seq(most >> cellBits)
}

// since returns the cells that changed after an event, row by row. It is false if some may have been replaced.
func (l *changeList) since(seq world.Seq) (cells []world.Cell, complete bool) {
	for i := range l {
		if change := l[i].Load(); world.Seq(change>>cellBits) > seq {
			cells = append(cells, world.Cell{X: uint8(change), Y: uint8(change >> 8)})
		}
	}
	slices.SortFunc(cells, func(a, b world.Cell) int { return placeOf(a) - placeOf(b) })
	// This comes last: if an earlier change is still here, no later one was replaced during the loop.
	_, oldest := l.oldest()
	return slices.Compact(cells), oldest <= seq
}
