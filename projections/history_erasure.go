package projections

import (
	"context"
	"iter"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
)

// Text goes in three steps. From the commit of the erasure, readers withhold it.
// Then scrub takes it out of the rows, and purge out of the files.

func (s *State) foldErasure(player world.PlayerID) {
	s.put(frameKey(erasurePrefix, s.seq), string(player))
	s.endErasure(player)
}

// erasures yields those past a cursor, in order.
func (a archive) erasures(cursor string) iter.Seq2[world.Seq, world.PlayerID] {
	return func(yield func(world.Seq, world.PlayerID) bool) {
		for key, player := range a.scan(frameKey(erasurePrefix, a.cursor(cursor)+1), pastPrefix(erasurePrefix)) {
			if !yield(world.Seq(unordered(key[len(erasurePrefix):])), world.PlayerID(player)) {
				return
			}
		}
	}
}

// pendingErasures returns each player's last erasure that is not yet scrubbed.
func (a archive) pendingErasures() map[world.PlayerID]world.Seq {
	pending := map[world.PlayerID]world.Seq{}
	for seq, player := range a.erasures(scrubbedKey) {
		pending[player] = seq
	}
	return pending
}

// scrub carries out the erasures up to an event that the index covers.
func (s *Store) scrub(ctx context.Context, upTo world.Seq) error {
	to := s.newScribe()
	for erasure, player := range to.erasures(scrubbedKey) {
		if erasure > upTo {
			break
		}
		for event, record := range to.covered(ctx, erasure, player) {
			to.scrubEvent(event, record)
		}
		if err := to.advance(scrubbedKey, erasure); err != nil {
			return err
		}
	}
	return to.err
}

// covered yields the outline and the record of each event that an erasure covers.
func (a archive) covered(ctx context.Context, erasure world.Seq, player world.PlayerID) iter.Seq2[*world.Event, world.Record] {
	return func(yield func(*world.Event, world.Record) bool) {
		for p := range a.postings(under(playerListPrefix, player), 0, erasure) {
			a.fail(ctx.Err())
			record := a.record(p.seq)
			if event, ok := a.outline(record); !ok || event.Change.About().Player == player && !yield(&event, record) {
				return
			}
		}
	}
}

// scrubEvent removes an event's text, and that of the frame made at it.
func (s *scribe) scrubEvent(event *world.Event, record world.Record) {
	if record.Text != "" {
		s.fail(eventlog.EraseText(s.writer(), event.Seq, record))
	}
	if about := event.Change.About().City; about.Level() == world.LevelCity {
		key := frameKey(cityFrames(about.Spot()), event.Seq)
		if city := s.city(about.Spot(), s.read(key)); city.Exists() {
			city.Name, city.Data, city.Private, city.Erased = "", "", "", true
			s.put(key, world.Encode(nil, &city))
		}
	}
}
