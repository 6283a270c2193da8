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
}

// erasures yields those that are not yet scrubbed, in order.
func (a archive) erasures() iter.Seq2[world.Seq, world.PlayerID] {
	return func(yield func(world.Seq, world.PlayerID) bool) {
		for key, player := range a.scan(frameKey(erasurePrefix, a.cursor(scrubbedKey)+1), pastPrefix(erasurePrefix)) {
			if !yield(world.Seq(unordered(key[len(erasurePrefix):])), world.PlayerID(player)) {
				return
			}
		}
	}
}

// pendingErasures returns each player's last erasure that is not yet scrubbed.
func (a archive) pendingErasures() map[world.PlayerID]world.Seq {
	pending := map[world.PlayerID]world.Seq{}
	for seq, player := range a.erasures() {
		pending[player] = seq
	}
	return pending
}

// scrub carries out the erasures up to an event that the index covers.
func (s *Store) scrub(ctx context.Context, upTo world.Seq) error {
	to := s.newScribe()
	for erasure, player := range to.erasures() {
		if erasure > upTo {
			break
		}
		for p := range to.postings(under(playerListPrefix, player), 0, erasure) {
			if to.fail(ctx.Err()); to.err != nil {
				break
			}
			to.scrubEvent(p.seq, player)
		}
		if err := to.advance(scrubbedKey, erasure); err != nil {
			return err
		}
	}
	return to.err
}

// scrubEvent removes an event's text if it is the player's, and that of the frame made at it.
func (s *scribe) scrubEvent(seq world.Seq, player world.PlayerID) {
	record := s.record(seq)
	event, ok := s.outline(record)
	if !ok || event.Change.About().Player != player {
		return
	}
	if record.Text != "" {
		s.fail(eventlog.EraseText(s.writer(), seq, record))
	}
	if about := event.Change.About().City; about.Level() == world.LevelCity {
		key := frameKey(cityFrames(about.Spot()), seq)
		if city := s.city(about.Spot(), s.read(key)); city.Exists() {
			city.Name, city.Data, city.Private, city.Erased = "", "", "", true
			s.put(key, world.Encode(nil, &city))
		}
	}
}

// purge has Pebble rewrite its tables if text was scrubbed since the last time.
// Until then they keep a row's former values, beneath the current one.
func (s *Store) purge(ctx context.Context) error {
	to := s.newScribe()
	scrubbed := to.cursor(scrubbedKey)
	if scrubbed == to.cursor(purgedKey) {
		return to.err
	}
	log := string(eventlog.Key(0)[:1])
	for _, prefix := range []string{log, cityFramePrefix, cityPrefix, mapPrefix, timerPrefix} {
		if to.fail(ctx.Err()); to.err == nil {
			to.fail(s.db.Compact([]byte(prefix), []byte(pastPrefix(prefix)), false))
		}
	}
	return to.advance(purgedKey, scrubbed)
}
