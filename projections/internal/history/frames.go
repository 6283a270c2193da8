package history

import "example.com/cadastre/eventlog/world"

// SettingsAt returns the row of the settings as it was after the given event. Before event 1 it is empty.
func (r Reader) SettingsAt(at world.Seq) string {
	_, row := r.Newest(settingsFramePrefix, at)
	return row
}

// TotalsFrame returns the last frame of the totals up to an event, and the event at which it was made.
func (r Reader) TotalsFrame(at world.Seq) (world.Seq, string) {
	return r.lastRow(totalsFramePrefix, at)
}

// ParseCityFrame returns the city in a frame. For an empty frame the city does not exist.
func (r Reader) ParseCityFrame(spot world.Spot, frame string) world.City {
	city := world.City{Spot: spot}
	r.Fail(world.Decode(frame, &city))
	return city
}

// CityAt returns a city as it was after the given event. It starts from the
// placement or transfer that gave the city its text, or from a later frame, and
// applies the edits since.
func (r Reader) CityAt(spot world.Spot, at world.Seq) world.City {
	city := world.City{Spot: spot}
	apply := func(seq world.Seq) {
		if event, ok := r.Open(r.Record(seq)); ok {
			city = city.After(&event)
		}
	}
	founded := r.ShapeAt(spot.Key().Up(world.LevelCountry), at).Cells[spot.Key().Cell()].founded
	if founded == 0 {
		return city
	}
	if framed, row := r.lastRow(cityFrames(spot), at); framed > founded {
		city = r.ParseCityFrame(spot, row)
	} else {
		apply(founded)
	}
	for edit := range r.entries(nameAt(editListPrefix, spot.Key()), city.Version, at) {
		apply(edit.seq)
	}
	return city
}
