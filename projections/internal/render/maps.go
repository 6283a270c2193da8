package render

import "example.com/cadastre/eventlog/world"

// OpenMap appends the start of the view of the world, a region or a country. Its cells follow, and then CloseMap.
func OpenMap(b []byte, grid world.Grid, key world.Key, version world.Seq, cities int) []byte {
	size := grid.Size(key.Level())
	b = appendHeading(b, key, version)
	b = appendNumber(appendNumber(b, `,"width":`, size[0]), `,"height":`, size[1])
	return append(appendCount(b, cities, grid.Span(key.Level())), `,"cells":[`...)
}

// CityCell appends a cell of a country.
func CityCell(b []byte, cell world.Key, owner world.PlayerID, name string) []byte {
	return append(appendLabel(appendCell(b, cell), owner, name), '}')
}

// MapCell appends a cell of the world or a region, which has span spots in all.
func MapCell(b []byte, cell world.Key, cities int, span world.Size) []byte {
	return append(appendCount(appendCell(b, cell), cities, span), '}')
}

// CloseMap appends the end of a map.
func CloseMap(b []byte) []byte { return append(b, "]}"...) }

func appendCell(b []byte, key world.Key) []byte {
	b = appendKey(appendComma(b), key)
	return appendNumber(appendNumber(b, `,"x":`, int(key.Cell().X)), `,"y":`, int(key.Cell().Y))
}

func appendCount(b []byte, cities int, span world.Size) []byte {
	return appendNumber(appendNumber(b, `,"cities":`, cities), `,"free":`, span.Cells()-cities)
}
