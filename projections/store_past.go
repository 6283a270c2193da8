package projections

import (
	"context"
	"sort"
	"strconv"
	"strings"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/history"
)

// A Moment is a point in history: just after an event, or a time.
type Moment struct {
	Seq  world.Seq // 0 if it is a time
	Time world.Time
}

// ParseMoment reads an event's number, or an RFC 3339 time.
func ParseMoment(text string) (Moment, error) {
	if seq, err := strconv.ParseUint(text, 10, 63); err == nil && seq > 0 {
		return Moment{Seq: world.Seq(seq)}, nil
	}
	t, err := time.Parse(time.RFC3339, strings.ToUpper(text))
	if err != nil {
		return Moment{}, world.Reject(world.Invalid,
			"%.60q is neither an event's number, counted from 1, nor a time with its zone, such as 2030-05-17T09:30:00Z", text)
	}
	return Moment{Time: world.TimeOf(t)}, nil
}

// Includes reports whether the event had happened by then.
func (m Moment) Includes(e *world.Event) bool {
	if m.Seq != 0 {
		return e.Seq <= m.Seq
	}
	return e.Time <= m.Time
}

// SeqAt returns the last event that a moment includes. Log time never goes back, so it bisects the log.
func (s *Store) SeqAt(m Moment) (world.Seq, error) {
	if m.Seq != 0 {
		return m.Seq, nil
	}
	r := history.NewReader(s.whole())
	var probe world.Event
	count := sort.Search(int(s.Seq()), func(before int) bool {
		probe, _ = r.OpenWithoutText(r.Record(world.Seq(before + 1)))
		return !m.Includes(&probe)
	})
	if count == 0 {
		r.Fail(world.Reject(world.NotFound, "the world did not exist yet: its first event is of %s", probe.Time.UTC().Format(time.RFC3339Nano)))
	}
	return world.Seq(count), r.Err()
}

// MapAt returns the view of a map or a city as it was after the given event, but
// for text erased since. It shows a city's secrets. For a free spot the Version is 0.
func (s *Store) MapAt(ctx context.Context, key world.Key, at world.Seq) (Page, error) {
	return s.pastPage(ctx, at, func(r history.Reader) ([]byte, world.Seq) {
		past := settingsAt(r, at)
		r.Fail(past.settings.Grid.Check(key))
		if r.Err() != nil {
			return nil, 0
		}
		if key.Level() == world.LevelCity {
			city := r.CityAt(key.Spot(), at)
			return AppendCity(nil, past.settings.Grid, &city, true), city.Version
		}
		past.restoreMap(r, key, at)
		return past.AppendMap(nil, key)
	})
}

// GameRecordAt returns one of the game's records as it was after the given event, but for data erased since.
func (s *Store) GameRecordAt(ctx context.Context, id world.RecordID, at world.Seq) (record world.GameRecord, err error) {
	err = s.readPast(ctx, at, func(r history.Reader) { record = r.GameRecordAt(id, at) })
	return record, err
}

// StatsAt returns the view of the stats as it was after the given event.
func (s *Store) StatsAt(ctx context.Context, at world.Seq) (Page, error) {
	return s.pastPage(ctx, at, func(r history.Reader) ([]byte, world.Seq) {
		past := totalsAt(r, at).state
		defer func() { r.Fail(past.Err()) }()
		return past.AppendStats(nil)
	})
}

// AreaAt returns a State in memory in which Settings, and that one Area, are as they were
// after the given event. A name that has been erased since is empty. It holds nothing else.
func (s *Store) AreaAt(ctx context.Context, corner world.Position, size world.Size, at world.Seq) (*State, error) {
	var past *State
	err := s.readPast(ctx, at, func(r history.Reader) {
		past = settingsAt(r, at)
		for country := range countriesIn(past.settings.Grid, corner, size) {
			r.Fail(ctx.Err())
			if r.Err() != nil {
				return
			}
			past.restoreMap(r, country, at)
		}
	})
	return past, err
}

// PlayerAt returns a State in memory in which Settings, and Holdings, Share, Account and
// the clan and ban of that one Player, are as they were after the given event.
// It holds nothing else. The cost follows the player's events up to then.
func (s *Store) PlayerAt(ctx context.Context, id world.PlayerID, at world.Seq) (*State, error) {
	var past *State
	err := s.readPast(ctx, at, func(r history.Reader) {
		past = settingsAt(r, at)
		for seq := range r.EventsOf(id, at) {
			r.Fail(ctx.Err())
			if r.Err() != nil {
				return
			}
			record := r.Record(seq)
			event, ok := r.OpenWithoutText(record)
			if ok && accountRowsWithText(&event) != nil {
				event, ok = r.Open(record)
			}
			if ok {
				past.foldPlayerAlone(id, &event)
			}
		}
		past.seq = at
		r.Fail(past.Err())
	})
	return past, err
}

func (s *Store) pastPage(ctx context.Context, at world.Seq, appendView func(history.Reader) ([]byte, world.Seq)) (Page, error) {
	page := Page{Seq: at}
	err := s.readPast(ctx, at, func(r history.Reader) { page.Body, page.Version = appendView(r) })
	return page, err
}

// readPast calls read once the history index covers the given event, and every
// erasure so far. Callers put past rows into a State in memory, so that the same
// code renders the past and the present.
func (s *Store) readPast(ctx context.Context, at world.Seq, read func(history.Reader)) error {
	if newest := s.Seq(); at < 1 || at > newest {
		return world.Reject(world.Invalid, "there is no event %d: this node has the events 1 to %d", at, newest)
	}
	now := history.NewReader(s.whole())
	lastErasure, _ := now.Newest(erasedPrefix, s.Seq())
	now.Fail(s.history.Await(ctx, max(at, lastErasure)))
	if now.Err() != nil {
		return now.Err()
	}
	snapshot := s.snapshots.Take()
	defer snapshot.Release()
	r := s.historyOf(snapshot.DB)
	read(r)
	return r.Err()
}

// settingsAt returns a State in memory that holds the settings of that moment, and no more.
func settingsAt(r history.Reader, at world.Seq) *State {
	past := NewState()
	if row := r.SettingsAt(at); row != "" {
		past.catalog = past.parseCatalog(row)
	}
	past.seq = at
	r.Fail(past.Err())
	return past
}

// pastTotals is a State in memory that holds the settings and the totals, and folds no other view.
type pastTotals struct{ state *State }

// totalsAt returns the settings and the totals as they were after the given event.
func totalsAt(r history.Reader, at world.Seq) pastTotals {
	framed, row := r.TotalsFrame(at)
	past := pastTotals{settingsAt(r, framed)}
	past.state.newTotals = totals(row)
	for record := range r.Records(framed, at) {
		if event, ok := r.OpenWithoutText(record); ok {
			past.Fold(&event)
		}
	}
	return past
}

// Fold, Row and Err make it a history.Totals.
func (p pastTotals) Fold(e *world.Event) (settings string) {
	s := p.state
	s.seq, s.time = e.Seq, e.Time
	s.foldSettings(e)
	s.foldTotals(e)
	if s.version != e.Seq {
		return ""
	}
	return s.rows.Get(settingsKey)
}

func (p pastTotals) Row() []byte { return p.state.totals() }
func (p pastTotals) Err() error  { return p.state.Err() }
