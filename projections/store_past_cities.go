package projections

import (
	"context"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/history"
)

// CityAt returns the city on a spot as it was after the given event, but for text erased since.
func (s *Store) CityAt(ctx context.Context, spot world.Spot, at world.Seq) (city world.City, err error) {
	err = s.readPast(ctx, at, func(r history.Reader) {
		r.Fail(ctx.Err())
		city = r.CityAt(spot, at)
	})
	return city, err
}
