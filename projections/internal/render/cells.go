package render

import (
	"bytes"
	"sort"

	"example.com/cadastre/eventlog/world"
)

// No name or owner can hold these, because a quote in a string is escaped.
var (
	cellsStart = []byte(`"cells":[`)
	cellStart  = []byte(`{"key":"`)
	cellX      = []byte(`"x":`)
	cellY      = []byte(`"y":`)
)

// Cells are rendered cells of a map, row by row, with commas between them.
type Cells []byte

// CellsOf returns all cells of a rendered map.
func CellsOf(body []byte) Cells {
	_, cells, _ := bytes.Cut(body, cellsStart)
	return cells[:len(cells)-len("]}")]
}

// Around returns the cells before and after the given one, which may be absent.
func (c Cells) Around(cell world.Cell) (before, after Cells) {
	place := placeOf(cell)
	return bytes.TrimSuffix(c[:c.search(place)], []byte{','}), c[c.search(place+1):]
}

// AppendTo appends the cells to a map that is open.
func (c Cells) AppendTo(b []byte) []byte {
	if len(c) == 0 {
		return b
	}
	return append(appendComma(b), c...)
}

// search returns where the first cell at or after a place starts.
func (c Cells) search(place int) int {
	return c.next(sort.Search(len(c), func(offset int) bool {
		cell := c[c.next(offset):]
		return len(cell) == 0 || placeOf(world.Cell{X: numberAfter(cell, cellX), Y: numberAfter(cell, cellY)}) >= place
	}))
}

// next returns where the first cell at or after an offset starts.
func (c Cells) next(offset int) int {
	if found := bytes.Index(c[offset:], cellStart); found >= 0 {
		return offset + found
	}
	return len(c)
}

func numberAfter(cell, member []byte) (n uint8) {
	_, digits, _ := bytes.Cut(cell, member)
	for ; digits[0] != ','; digits = digits[1:] {
		n = n*10 + digits[0] - '0'
	}
	return n
}
