package world

import (
	"strconv"
	"strings"
)

// A Level is how far a key zooms in: the number of cells that it names.
type Level uint8

// The levels.
const (
	LevelWorld Level = iota
	LevelRegion
	LevelCountry
	LevelCity
)

func (l Level) String() string { return [...]string{"world", "region", "country", "city"}[l] }

// A Cell is a place in one map's grid, counted from 0.
type Cell struct{ X, Y uint8 }

// A Spot is where one city can stand: a region, a country in it, and a cell in that.
type Spot [3]Cell

// A Key names a map or a city. The zero Key is the world.
type Key struct {
	level Level
	cells Spot // zero past level
}

// Key returns the key of the city on s.
func (s Spot) Key() Key { return Key{LevelCity, s} }

func (s Spot) String() string { return s.Key().String() }

// MarshalText writes the spot's key.
func (s Spot) MarshalText() ([]byte, error) { return s.Key().MarshalText() }

// ParseKey reads a key such as "Map_2,2_4,3". Each map has one spelling.
func ParseKey(text string) (Key, error) {
	var key Key
	rest, ok := strings.CutPrefix(text, "Map")
	outside := false
	for ok && rest != "" && key.level < LevelCity {
		var x, y int
		if x, rest, ok = cutCoordinate(rest, '_'); ok {
			y, rest, ok = cutCoordinate(rest, ',')
		}
		outside = outside || max(x, y) >= MaxGridSide
		key = key.Child(Cell{uint8(x), uint8(y)})
	}
	switch {
	case !ok || rest != "":
		return Key{}, Reject(Malformed, "%.80q is not a key; keys look like Map, Map_2,2, Map_2,2_4,3 and Map_2,2_4,3_8,9", text)
	case outside:
		return Key{}, Reject(OutsideGrid, "%.80s is outside every grid: cells count from 0 to at most %d", text, MaxGridSide-1)
	}
	return key, nil
}

// cutCoordinate takes a separator and a number with no leading zero off text.
func cutCoordinate(text string, separator byte) (n int, rest string, ok bool) {
	if text == "" || text[0] != separator {
		return 0, "", false
	}
	end := 1
	for ; end < len(text) && '0' <= text[end] && text[end] <= '9'; end++ {
		n = min(n*10+int(text[end]-'0'), MaxGridSide)
	}
	return n, text[end:], end == 2 || end > 2 && text[1] != '0'
}

// ParseSpot reads the key of a city.
func ParseSpot(text string) (Spot, error) {
	key, err := ParseKey(text)
	if err == nil && key.level != LevelCity {
		err = Reject(Invalid, "%s is a %s, not a city; a city's key looks like Map_2,2_4,3_8,9", key, key.level)
	}
	return key.cells, err
}

// Level returns how far k zooms in.
func (k Key) Level() Level { return k.level }

// Spot returns the spot of a city's key, or the first spot of a map.
func (k Key) Spot() Spot { return k.cells }

// Cell returns where k lies in its parent. The world has no parent.
func (k Key) Cell() Cell { return k.cells[k.level-1] }

// Child returns the key of one cell of the map k.
func (k Key) Child(cell Cell) Key {
	k.cells[k.level] = cell
	k.level++
	return k
}

// Up returns the map of the given level that holds k, which is no coarser.
func (k Key) Up(level Level) Key {
	clear(k.cells[level:])
	k.level = level
	return k
}

// Holds reports whether the spot lies under k.
func (k Key) Holds(spot Spot) bool { return spot.Key().Up(k.level) == k }

// AppendText appends the key as people write it. It never fails.
func (k Key) AppendText(b []byte) ([]byte, error) {
	b = append(b, "Map"...)
	for _, cell := range k.cells[:k.level] {
		b = strconv.AppendUint(append(b, '_'), uint64(cell.X), 10)
		b = strconv.AppendUint(append(b, ','), uint64(cell.Y), 10)
	}
	return b, nil
}

// MarshalText writes the key as people do.
func (k Key) MarshalText() ([]byte, error) { return k.AppendText(make([]byte, 0, 24)) }

func (k Key) String() string {
	text, _ := k.MarshalText()
	return string(text)
}

// AppendPath appends the key's stored form: y and then x of each cell, a byte
// each. A map's path begins those under it, and its cells sort row by row.
//
// Deprecated: It is only for the node. To write a key, use [Key.AppendText].
func (k Key) AppendPath(b []byte) []byte {
	for _, cell := range k.cells[:k.level] {
		b = append(b, cell.Y, cell.X)
	}
	return b
}

// KeyOfPath undoes AppendPath. It is false for what is no path.
//
// Deprecated: It is only for the node. To read a key, use [ParseKey].
func KeyOfPath(path string) (Key, bool) {
	var key Key
	for ; len(path) >= 2 && key.level < LevelCity; path = path[2:] {
		key = key.Child(Cell{X: path[1], Y: path[0]})
	}
	return key, path == ""
}
