package projections

import (
	"iter"

	"example.com/cadastre/eventlog/world"
)

// A tally is the row of the world, a region or a country. A map with no row is empty.
type tally struct {
	version world.Seq
	cities  int
	// A bit for each cell that has no room, by world.Size.Index; for a country,
	// its occupied spots. So a free spot is found by three rows, never by a scan.
	full string
}

// A Label is what a country shows of a city, and the row below its tally.
// Being small, a country's labels are quick to read however large its cities are.
type Label struct {
	Spot  world.Spot
	Owner world.PlayerID
	Name  string
}

func mapKey(key world.Key) string { return cellsPrefix(key.Level(), key) }

// cellsPrefix begins the rows of the given level that lie under key.
func cellsPrefix(level world.Level, key world.Key) string {
	return string(key.AppendPath(append(make([]byte, 0, 8), mapPrefix[0], byte(level))))
}

func parseTally(text string) tally {
	row := rowReader(text)
	return tally{row.seq(), int(row.number()), string(row)}
}

func labelRow(owner world.PlayerID, name string) string {
	return string(newRow().text(string(owner)).rest(name))
}

func parseLabel(spot world.Spot, text string) Label {
	row := rowReader(text)
	return Label{spot, world.PlayerID(row.text()), string(row)}
}

func (s *State) tally(key world.Key) tally { return parseTally(s.get(mapKey(key))) }

func (t tally) isFull(index int) bool {
	return index/8 < len(t.full) && t.full[index/8]>>(index%8)&1 == 1
}

func (t tally) row() rowWriter { return newRow().number(uint64(t.version)).number(uint64(t.cities)) }

// rowWith returns the tally's row with one cell marked as full, or as having room.
func (t tally) rowWith(index int, full bool) string {
	row := t.row()
	at := len(row) + index/8
	row = row.rest(t.full)
	for len(row) <= at {
		row = append(row, 0)
	}
	if row[at] &^= 1 << (index % 8); full {
		row[at] |= 1 << (index % 8)
	}
	return string(row)
}

func (s *State) foldMaps(e *world.Event, before, after *world.City) {
	key := after.Spot.Key()
	label := ""
	if after.Exists() {
		label = labelRow(after.Owner, after.Name)
	}
	edit, edited := e.Change.(*world.CityEdited)
	_, transferred := e.Change.(*world.CityTransferred)
	switch {
	case before.Exists() != after.Exists():
		s.put(mapKey(key), label)
		s.count(key, after.Exists())
	case transferred || edited && edit.Renamed:
		s.put(mapKey(key), label)
		country := s.tally(key.Up(world.LevelCountry))
		country.version = s.seq
		s.put(mapKey(key.Up(world.LevelCountry)), string(country.row().rest(country.full)))
	}
}

// count adds a city to the three maps above it, or takes it away.
func (s *State) count(child world.Key, placed bool) {
	grid, childFull, change := s.settings.Grid, placed, -1
	if placed {
		change = +1
	}
	for child.Level() > world.LevelWorld {
		level := child.Level() - 1
		parent := child.Up(level)
		key := mapKey(parent)
		t := parseTally(s.get(key))
		t.version, t.cities = s.seq, t.cities+change
		s.put(key, t.rowWith(grid.Size(level).Index(child.Cell()), childFull))
		child, childFull = parent, t.cities == grid.Span(level).Cells()
	}
}

// Settled reports whether a city has ever been placed.
func (s *State) Settled() bool { return s.tally(world.Key{}).version != 0 }

// FreeSpot returns a free spot under key, which must lie inside the grid. In
// each map it looks row by row from a cell that start picks; 0 picks the first.
func (s *State) FreeSpot(key world.Key, start uint64) (world.Spot, bool) {
	grid := s.settings.Grid
	if key.Level() == world.LevelCity {
		index := grid.Cities.Index(key.Cell())
		return key.Spot(), !s.tally(key.Up(world.LevelCountry)).isFull(index)
	}
	for key.Level() < world.LevelCity {
		t, size := s.tally(key), grid.Size(key.Level())
		if t.cities == grid.Span(key.Level()).Cells() {
			return world.Spot{}, false
		}
		cells := uint64(size.Cells())
		index := start % cells
		for t.isFull(int(index)) {
			index = (index + 1) % cells
		}
		key, start = key.Child(size.Cell(int(index))), start/cells
	}
	return key.Spot(), true
}

// cells yields the rows of a map's cells that have one, row by row.
func (s *State) cells(key world.Key) iter.Seq2[world.Key, string] {
	return func(yield func(world.Key, string) bool) {
		for path, row := range s.scan(cellsPrefix(key.Level()+1, key), "") {
			if !yield(key.Child(world.Cell{X: path[1], Y: path[0]}), row) {
				return
			}
		}
	}
}

// AppendMap appends the view of the world, a region or a country, and returns its version.
func (s *State) AppendMap(b []byte, key world.Key) ([]byte, world.Seq) {
	grid, level, t := s.settings.Grid, key.Level(), s.tally(key)
	size := grid.Size(level)
	b = appendHeading(b, key, t.version)
	b = appendNumber(appendNumber(b, `,"width":`, size[0]), `,"height":`, size[1])
	b = append(appendCount(b, t.cities, grid.Span(level)), `,"cells":[`...)
	if level == world.LevelCountry {
		for cell, row := range s.cells(key) {
			label := parseLabel(cell.Spot(), row)
			b = append(appendLabel(appendCell(b, cell), label.Owner, label.Name), '}')
		}
		return append(b, "]}"...), t.version
	}
	span := grid.Span(level + 1)
	for index, count := range s.citiesByCell(key, size) {
		b = append(appendCount(appendCell(b, key.Child(size.Cell(index))), count, span), '}')
	}
	return append(b, "]}"...), t.version
}

// Up to this many tallies are read one by one. Busy ones are then in the row
// cache, where a scan would have to seek past the old versions of each.
const fewCells = 256

// citiesByCell counts the cities in each cell of the world or a region.
func (s *State) citiesByCell(key world.Key, size world.Size) []int {
	cities := make([]int, size.Cells())
	if len(cities) <= fewCells {
		for index := range cities {
			cities[index] = s.tally(key.Child(size.Cell(index))).cities
		}
		return cities
	}
	for cell, row := range s.cells(key) {
		cities[size.Index(cell.Cell())] = parseTally(row).cities
	}
	return cities
}

func appendCell(b []byte, key world.Key) []byte {
	b = appendKey(appendComma(b), key)
	return appendNumber(appendNumber(b, `,"x":`, int(key.Cell().X)), `,"y":`, int(key.Cell().Y))
}

func appendCount(b []byte, cities int, span world.Size) []byte {
	return appendNumber(appendNumber(b, `,"cities":`, cities), `,"free":`, span.Cells()-cities)
}
