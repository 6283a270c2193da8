package history

import (
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/rows"
)

// A spotChange is what an event in a shape list did.
type spotChange uint8

const (
	spotFilled spotChange = iota
	spotFreed
	spotTransferred
	spotRenamed
)

// A cellChange is a spotChange with the cell of the map in which it happened. So a
// map's past follows from its list, without reading the events.
type cellChange uint16

func cellChangeOf(cell world.Cell, change spotChange) cellChange {
	return (cellChange(cell.Y)*world.MaxGridSide+cellChange(cell.X))<<2 | cellChange(change)
}

func (c cellChange) change() spotChange { return spotChange(c & 3) }

func (c cellChange) cell() world.Cell {
	return world.Cell{X: uint8(c >> 2 % world.MaxGridSide), Y: uint8(c >> 2 / world.MaxGridSide)}
}

// A Shape is a map at one moment. It points to the events that hold its names,
// so a frame of it has no text to erase.
type Shape struct {
	Version world.Seq
	Cells   map[world.Cell]CellShape // those that hold a city
}

// A CellShape is one cell of a Shape.
type CellShape struct {
	Cities uint64
	// In a country: the city's placement or last transfer, and the event that has its name.
	founded, Named world.Seq
}

func (s Shape) row() rows.Writer {
	row := rows.New().Number(uint64(s.Version))
	for at, cell := range s.Cells {
		row = row.Number(uint64(cellChangeOf(at, 0))).Number(cell.Cities).Number(uint64(cell.founded)).Number(uint64(cell.Named - cell.founded))
	}
	return row
}

func parseShape(text string) Shape {
	row := rows.Reader(text)
	s := Shape{row.Seq(), map[world.Cell]CellShape{}}
	for row != "" {
		at, cities, founded := cellChange(row.Number()).cell(), row.Number(), row.Seq()
		s.Cells[at] = CellShape{cities, founded, founded + row.Seq()}
	}
	return s
}

func (s *Shape) apply(level world.Level, e entry) {
	at, change := e.cellChange.cell(), e.cellChange.change()
	cell := s.Cells[at]
	switch {
	case change == spotFilled:
		cell.Cities++
	case change == spotFreed:
		cell.Cities--
	case level != world.LevelCountry:
		return // Only a country shows owners and names.
	}
	if level == world.LevelCountry {
		cell.Named = e.seq
		if change != spotRenamed {
			cell.founded = e.seq
		}
	}
	s.Version, s.Cells[at] = e.seq, cell
	if cell.Cities == 0 {
		delete(s.Cells, at)
	}
}

// ShapeAt returns the world, a region or a country as it was after the given event.
func (r Reader) ShapeAt(key world.Key, at world.Seq) Shape {
	framed, row := r.lastRow(nameAt(mapFramePrefix, key), at)
	s := parseShape(row)
	for e := range r.entries(nameAt(shapeListPrefix, key), framed, at) {
		s.apply(key.Level(), e)
	}
	return s
}
