package projections

import "github.com/cockroachdb/pebble"

// PositionOf is Store.Position for a database that is not open as a Store.
func PositionOf(r pebble.Reader) ([]byte, error) {
	rows := &source{reader: r}
	position := rows.read(positionKey)
	return []byte(position), rows.err
}
