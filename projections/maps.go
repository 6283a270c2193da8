package projections

import (
	"cmp"
	"iter"
	"slices"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/digest"
	"example.com/cadastre/projections/internal/history"
	"example.com/cadastre/projections/internal/render"
	"example.com/cadastre/projections/internal/rows"
)

// The view of the maps: the world, its regions and their countries. It folds no
// event itself, but follows the view of the cities.
const mapPrefix = "m" // level, path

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
	row := rows.Reader(text)
	return tally{row.Seq(), int(row.Number()), string(row)}
}

func labelRow(owner world.PlayerID, name string) string {
	return string(rows.New().Text(string(owner)).Rest(name))
}

func parseLabel(spot world.Spot, text string) Label {
	row := rows.Reader(text)
	return Label{spot, world.PlayerID(row.Text()), string(row)}
}

func (s *State) tally(key world.Key) tally { return parseTally(s.rows.Get(mapKey(key))) }

func (t tally) isFull(index int) bool {
	return index/8 < len(t.full) && t.full[index/8]>>(index%8)&1 == 1
}

func (t tally) row() rows.Writer {
	return rows.New().Number(uint64(t.version)).Number(uint64(t.cities))
}

// rowWith returns the tally's row with one cell marked as full, or as having room.
func (t tally) rowWith(index int, full bool) string {
	row := t.row()
	at := len(row) + index/8
	row = row.Rest(t.full)
	for len(row) <= at {
		row = append(row, 0)
	}
	row[at] &^= 1 << (index % 8)
	if full {
		row[at] |= 1 << (index % 8)
	}
	return string(row)
}

// updateMaps follows an event that changed a city.
func (s *State) updateMaps(e *world.Event, before, after *world.City) {
	key := after.Spot.Key()
	label := ""
	if after.Exists() {
		label = labelRow(after.Owner, after.Name)
	}
	edit, edited := e.Change.(*world.CityEdited)
	_, transferred := e.Change.(*world.CityTransferred)
	switch {
	case before.Exists() != after.Exists():
		s.rows.Put(mapKey(key), label)
		s.countCity(key, after.Exists())
	case transferred || edited && edit.Renamed:
		s.rows.Put(mapKey(key), label)
		country := s.tally(key.Up(world.LevelCountry))
		country.version = s.seq
		s.rows.Put(mapKey(key.Up(world.LevelCountry)), string(country.row().Rest(country.full)))
	}
}

// countCity adds a city to the three maps above it, or takes it away.
func (s *State) countCity(child world.Key, placed bool) {
	grid, childFull, change := s.settings.Grid, placed, -1
	if placed {
		change = +1
	}
	for child.Level() > world.LevelWorld {
		level := child.Level() - 1
		parent := child.Up(level)
		key := mapKey(parent)
		t := parseTally(s.rows.Get(key))
		t.version, t.cities = s.seq, t.cities+change
		s.rows.Put(key, t.rowWith(grid.Size(level).Index(child.Cell()), childFull))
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
		for path, row := range s.rows.Scan(cellsPrefix(key.Level()+1, key), "") {
			if !yield(key.Child(world.Cell{X: path[1], Y: path[0]}), row) {
				return
			}
		}
	}
}

// AppendMap appends the view of the world, a region or a country, and returns its version.
func (s *State) AppendMap(b []byte, key world.Key) ([]byte, world.Seq) {
	grid, level, t := s.settings.Grid, key.Level(), s.tally(key)
	b = render.OpenMap(b, grid, key, t.version, t.cities)
	if level == world.LevelCountry {
		for cell, row := range s.cells(key) {
			label := parseLabel(cell.Spot(), row)
			b = render.CityCell(b, cell, label.Owner, label.Name)
		}
		return render.CloseMap(b), t.version
	}
	size, span := grid.Size(level), grid.Span(level+1)
	for index, count := range s.citiesByCell(key, size) {
		b = render.MapCell(b, key.Child(size.Cell(index)), count, span)
	}
	return render.CloseMap(b), t.version
}

// appendPatchedMap is AppendMap given an earlier view of the map, and cells, row by row, that
// include all that have changed since. It reads only their rows, and copies the other cells.
func (s *State) appendPatchedMap(b []byte, key world.Key, earlier []byte, changed []world.Cell) ([]byte, world.Seq) {
	grid, level, t := s.settings.Grid, key.Level(), s.tally(key)
	b = render.OpenMap(b, grid, key, t.version, t.cities)
	size, rest := grid.Size(level), render.CellsOf(earlier)
	for _, cell := range changed {
		if int(cell.X) >= size[0] || int(cell.Y) >= size[1] {
			continue // it is of another map that shares the list of changes
		}
		var before render.Cells
		before, rest = rest.Around(cell)
		b = before.AppendTo(b)
		child := key.Child(cell)
		if level != world.LevelCountry {
			b = render.MapCell(b, child, s.tally(child).cities, grid.Span(level+1))
		} else if row := s.rows.Get(mapKey(child)); row != "" {
			label := parseLabel(child.Spot(), row)
			b = render.CityCell(b, child, label.Owner, label.Name)
		}
	}
	return render.CloseMap(rest.AppendTo(b)), t.version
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

// OwnerOf returns who holds a spot. It does not read the city's data.
func (s *State) OwnerOf(spot world.Spot) world.PlayerID {
	return parseLabel(spot, s.rows.Get(mapKey(spot.Key()))).Owner
}

// Area returns the cities in a rectangle of global positions, row by row. What
// lies outside the grid holds none.
func (s *State) Area(corner world.Position, size world.Size) []Label {
	grid := s.settings.Grid
	inside := func(at world.Position) bool {
		return corner.X <= at.X && at.X < corner.X+size[0] && corner.Y <= at.Y && at.Y < corner.Y+size[1]
	}
	var labels []Label
	for country := range countriesIn(grid, corner, size) {
		for cell, row := range s.cells(country) {
			if inside(grid.Position(cell.Spot())) {
				labels = append(labels, parseLabel(cell.Spot(), row))
			}
		}
	}
	slices.SortFunc(labels, func(a, b Label) int {
		p, q := grid.Position(a.Spot), grid.Position(b.Spot)
		return cmp.Or(cmp.Compare(p.Y, q.Y), cmp.Compare(p.X, q.X))
	})
	return labels
}

// countriesIn yields the countries that a rectangle touches.
func countriesIn(grid world.Grid, corner world.Position, size world.Size) iter.Seq[world.Key] {
	return func(yield func(world.Key) bool) {
		width, height := grid.Cities[0], grid.Cities[1]
		for y := max(corner.Y, 0) / height * height; y < corner.Y+size[1]; y += height {
			for x := max(corner.X, 0) / width * width; x < corner.X+size[0]; x += width {
				first, err := grid.SpotAt(world.Position{X: x, Y: y})
				if err != nil {
					break
				}
				if !yield(first.Key().Up(world.LevelCountry)) {
					return
				}
			}
		}
	}
}

// restoreMap gives a State in memory the rows of one map as it was after the given event.
func (s *State) restoreMap(r history.Reader, key world.Key, at world.Seq) {
	shape := r.ShapeAt(key, at)
	whole := tally{version: shape.Version}
	for place, cell := range shape.Cells {
		whole.cities += int(cell.Cities)
		if key.Level() != world.LevelCountry {
			s.rows.Put(mapKey(key.Child(place)), string(tally{cities: int(cell.Cities)}.row()))
		} else if event, ok := r.Open(r.Record(cell.Named)); ok {
			s.rows.Put(mapKey(key.Child(place)), labelRow(event.Change.About().Player, event.Text.Name))
		}
	}
	s.rows.Put(mapKey(key), string(whole.row()))
}

func (s *State) digestMaps(d *digest.Hasher) {
	for levelAndPath, row := range s.rows.Scan(mapPrefix, "") {
		if path := levelAndPath[1:]; world.Level(levelAndPath[0]) == world.LevelCity {
			label := parseLabel(world.Spot{}, row)
			d.Fact("label", d.Fields().Text(path).Text(string(label.Owner)).Text(label.Name))
		} else {
			t := parseTally(row)
			d.Fact("map", d.Fields().Text(path).Number(uint64(t.version)).Number(uint64(t.cities)))
		}
	}
}
