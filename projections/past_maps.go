package projections

import "example.com/cadastre/eventlog/world"

// A spotChange is what an event in a shape list did.
type spotChange uint8

const (
	spotFilled spotChange = iota
	spotFreed
	spotPassed
	spotRenamed
)

// A mark is a spotChange with the cell of the map in which it happened. So a
// map's past follows from its list, without reading the events.
type mark uint16

func markOf(cell world.Cell, change spotChange) mark {
	return (mark(cell.Y)*world.MaxGridSide+mark(cell.X))<<2 | mark(change)
}

func (m mark) change() spotChange { return spotChange(m & 3) }

func (m mark) cell() world.Cell {
	return world.Cell{X: uint8(m >> 2 % world.MaxGridSide), Y: uint8(m >> 2 / world.MaxGridSide)}
}

// A shape is a map at one moment. It points to the events that hold its names,
// so a frame of it has no text to erase.
type shape struct {
	version world.Seq
	cells   map[world.Cell]cellShape // those that hold a city
}

type cellShape struct {
	cities uint64
	// In a country: the city's placement or last transfer, and the event that has its name.
	founded, named world.Seq
}

func (s shape) row() rowWriter {
	row := newRow().number(uint64(s.version))
	for at, cell := range s.cells {
		row = row.number(uint64(markOf(at, 0))).number(cell.cities).number(uint64(cell.founded)).number(uint64(cell.named - cell.founded))
	}
	return row
}

func parseShape(text string) shape {
	row := rowReader(text)
	s := shape{row.seq(), map[world.Cell]cellShape{}}
	for row != "" {
		at, cities, founded := mark(row.number()).cell(), row.number(), row.seq()
		s.cells[at] = cellShape{cities, founded, founded + row.seq()}
	}
	return s
}

func (s *shape) apply(level world.Level, p posting) {
	at, change := p.mark.cell(), p.mark.change()
	cell := s.cells[at]
	switch {
	case change == spotFilled:
		cell.cities++
	case change == spotFreed:
		cell.cities--
	case level != world.LevelCountry:
		return // Only a country shows owners and names.
	}
	if level == world.LevelCountry {
		if cell.named = p.seq; change != spotRenamed {
			cell.founded = p.seq
		}
	}
	if s.version, s.cells[at] = p.seq, cell; cell.cities == 0 {
		delete(s.cells, at)
	}
}

func (a archive) shapeAt(key world.Key, at world.Seq) shape {
	framed, row := a.frame(levelled(mapFramePrefix, key), at)
	s := parseShape(row)
	for p := range a.postings(levelled(shapeListPrefix, key), framed, at) {
		s.apply(key.Level(), p)
	}
	return s
}

// restoreMap gives a State the rows from which AppendMap renders one map.
func (a archive) restoreMap(past *State, key world.Key, at world.Seq) {
	s := a.shapeAt(key, at)
	whole := tally{version: s.version}
	for place, cell := range s.cells {
		whole.cities += int(cell.cities)
		if key.Level() != world.LevelCountry {
			past.put(mapKey(key.Child(place)), string(tally{cities: int(cell.cities)}.row()))
		} else if event, ok := a.open(a.record(cell.named)); ok {
			past.put(mapKey(key.Child(place)), labelRow(event.Change.About().Player, event.Text.Name))
		}
	}
	past.put(mapKey(key), string(whole.row()))
}
