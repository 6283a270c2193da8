package projections

import (
	"context"

	"example.com/cadastre/eventlog/world"
)

// A past view is made from a frame, which the index keeps every so often, and the
// few events since. Their rows go into a State in memory, so the code that
// renders the present renders the past.

// MapAt returns the view of a map or a city as it was after the given event, but
// for text erased since. It shows a city's secrets. For a free spot the Version is 0.
func (s *Store) MapAt(ctx context.Context, key world.Key, at world.Seq) (Page, error) {
	return s.pastPage(ctx, at, func(a archive) ([]byte, world.Seq) {
		past := a.settingsAt(at)
		if a.fail(past.settings.Grid.Check(key)); a.err != nil {
			return nil, 0
		}
		if key.Level() == world.LevelCity {
			city := a.cityAt(key.Spot(), at)
			return AppendCity(nil, past.settings.Grid, &city, true), city.Version
		}
		a.restoreMap(past, key, at)
		return past.AppendMap(nil, key)
	})
}

// StatsAt returns the view of the stats as it was after the given event.
func (s *Store) StatsAt(ctx context.Context, at world.Seq) (Page, error) {
	return s.pastPage(ctx, at, func(a archive) ([]byte, world.Seq) {
		past := a.totalsAt(at)
		defer func() { a.fail(past.Err()) }()
		return past.AppendStats(nil)
	})
}

// AreaAt returns a State in memory in which Settings, and that one Area, are as they were
// after the given event. A name that has been erased since is empty. It holds nothing else.
func (s *Store) AreaAt(ctx context.Context, corner world.Position, size world.Size, at world.Seq) (*State, error) {
	var past *State
	err := s.readPast(ctx, at, func(a archive) {
		past = a.settingsAt(at)
		for country := range countriesIn(past.settings.Grid, corner, size) {
			if a.fail(ctx.Err()); a.err != nil {
				return
			}
			a.restoreMap(past, country, at)
		}
	})
	return past, err
}

func (s *Store) pastPage(ctx context.Context, at world.Seq, render func(archive) ([]byte, world.Seq)) (Page, error) {
	page := Page{Seq: at}
	err := s.readPast(ctx, at, func(a archive) { page.Body, page.Version = render(a) })
	return page, err
}

// readPast lends the archive once its index covers the given event, and every erasure so far.
func (s *Store) readPast(ctx context.Context, at world.Seq, read func(archive)) error {
	if newest := s.Seq(); at < 1 || at > newest {
		return world.Reject(world.Invalid, "there is no event %d: this node has the events 1 to %d", at, newest)
	}
	now := archive{&source{reader: s.db}}
	erasure, _ := now.frame(erasurePrefix, s.Seq())
	if now.fail(s.history.await(ctx, max(at, erasure))); now.err != nil {
		return now.err
	}
	snapshot := s.snapshot()
	defer snapshot.close()
	a := archive{&source{reader: snapshot.Snapshot}}
	read(a)
	return a.err
}

// settingsAt returns a State in memory that holds the settings of that moment, and no more.
func (a archive) settingsAt(at world.Seq) *State {
	past := NewState()
	if _, row := a.frame(settingsFramePrefix, at); row != "" {
		past.catalog = past.parseCatalog(row)
	}
	past.seq = at
	a.fail(past.Err())
	return past
}

// totalsAt is settingsAt, with the totals.
func (a archive) totalsAt(at world.Seq) *State {
	framed, row := a.frame(totalsFramePrefix, at)
	past := a.settingsAt(framed)
	past.put(totalsKey, row)
	for record := range a.records(framed, at) {
		if event, ok := a.outline(record); ok {
			past.foldTotalsAlone(&event)
		}
	}
	return past
}

// foldTotalsAlone is as much of Fold as bears on the settings and the totals.
func (s *State) foldTotalsAlone(e *world.Event) {
	s.seq, s.time = e.Seq, e.Time
	switch e.Change.(type) {
	case *world.StatsAdded, *world.PlayerBanned, *world.PlayerUnbanned:
		s.foldTotals(e)
	case *world.WorldCreated, *world.EpochStarted, *world.ConfigChanged:
		s.foldSettings(e.Change)
		s.foldTotals(e)
	}
}

func cityFrames(spot world.Spot) string { return cityFramePrefix + pathOf(spot.Key()) }

// cityAt starts from the placement or transfer that gave the city its text, or
// from a later frame, and applies the edits since.
func (a archive) cityAt(spot world.Spot, at world.Seq) world.City {
	city := world.City{Spot: spot}
	apply := func(seq world.Seq) {
		if event, ok := a.open(a.record(seq)); ok {
			city = city.After(&event)
		}
	}
	founded := a.shapeAt(spot.Key().Up(world.LevelCountry), at).cells[spot.Key().Cell()].founded
	if founded == 0 {
		return city
	}
	if framed, row := a.frame(cityFrames(spot), at); framed > founded {
		city = a.city(spot, row)
	} else {
		apply(founded)
	}
	for edit := range a.postings(levelled(editListPrefix, spot.Key()), city.Version, at) {
		apply(edit.seq)
	}
	return city
}
