package archive

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/history"
)

// A Source is what an archive holds of one epoch, from the saved views at which a restore starts.
type Source struct {
	from   *Archive
	tip    *tip
	views  savedViews // zero if the restore starts at event 1
	pieces []piece    // the segments past those of the views, and then the tail
	// LaterErasures has the players whom later epochs have erased, and whether all that was theirs went.
	LaterErasures map[world.PlayerID]bool
}

// Source finds the history of an epoch, or of the last one if none is named, and the newest views of it that are early enough.
// It does not touch the store.
func (a *Archive) Source(ctx context.Context, epoch string, key []byte, earlyEnough func(world.Seq, world.Time) bool) (*Source, error) {
	epochs, err := a.objects.epochs(ctx)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(epochs, func(e world.Identity) bool { return e.Epoch == epoch })
	switch {
	case len(epochs) == 0:
		return nil, errors.New("there is no archive at that address")
	case epoch == "":
		at = len(epochs) - 1
	case at < 0:
		return nil, fmt.Errorf("the archive has no epoch %.40q; it has %s", epoch, listEpochs(epochs))
	}
	s := &Source{from: a, LaterErasures: map[world.PlayerID]bool{}}
	if s.tip, err = a.objects.newestTip(ctx, epochs[at].Epoch, key); err != nil {
		return nil, err
	}
	if s.tip == nil {
		return nil, fmt.Errorf("the epoch %s ended before its history was in the archive; the archive has %s", epochs[at].Epoch, listEpochs(epochs))
	}
	if err := s.readLaterErasures(ctx, epochs[at+1:]); err != nil {
		return nil, err
	}
	// A later epoch deletes these views when it erases, which it may be doing just now.
	present, err := a.objects.list(ctx, bulkTimeout, epochs[at].Epoch+viewsFolder)
	if err != nil {
		return nil, err
	}
	for _, views := range s.tip.Views {
		if views.Seq <= s.tip.Seq && earlyEnough(views.Seq, world.Time(views.Time)) && len(s.LaterErasures) == 0 && slices.Contains(present, views.Last) {
			s.views = views
		}
	}
	return s, s.findPieces(ctx)
}

func listEpochs(epochs []world.Identity) (list string) {
	for _, e := range epochs {
		list += ", " + e.Epoch
	}
	return "the epochs " + list[2:] + ", the oldest first"
}

func (s *Source) readLaterErasures(ctx context.Context, later []world.Identity) error {
	for _, epoch := range later {
		players, err := s.from.objects.erasedBy(ctx, epoch.Epoch)
		if err != nil {
			return err
		}
		for player, e := range players {
			s.LaterErasures[player] = s.LaterErasures[player] || e.Everything
		}
	}
	return nil
}

// findPieces follows the segments back from the last, as each vouches for the one before.
func (s *Source) findPieces(ctx context.Context) error {
	for segment := s.tip.Segment; segment != nil && segment.Last >= s.views.Sealed; {
		h, err := s.from.objects.header(ctx, segment)
		if err != nil {
			return err
		}
		s.pieces, segment = append(s.pieces, *segment), h.Previous
	}
	slices.Reverse(s.pieces)
	s.pieces = append(s.pieces, s.tip.Tail...)
	return nil
}

// Start returns the event at which the views stand, or 0. It is the last of a request.
func (s *Source) Start() world.Seq { return s.views.Seq }

// End returns the last event.
func (s *Source) End() world.Seq { return s.tip.Seq }

// Records yields the events after one, which is at most one before Start. An error ends it.
func (s *Source) Records(ctx context.Context, after world.Seq) iter.Seq2[world.Record, error] {
	return reading{Archive: s.from, lenient: true}.records(ctx, s.pieces, after, s.End())
}

// Restore fills an empty store from a Source, up to an event. It passes the events past the views
// to replay, which folds and commits them. The segments stay where they are, and all but keep events with them.
func (a *Archive) Restore(ctx context.Context, s *Source, last, keep world.Seq, replay func(iter.Seq2[world.Record, error]) error) error {
	r := reading{Archive: a, at: Newest, lenient: true}
	if s.Start() > 0 {
		err := a.host.Reload(func() error {
			return a.restoreViews(ctx, &s.views, r.records(ctx, s.pieces, s.views.Sealed, s.Start()))
		})
		if err != nil {
			return err
		}
	}
	// An erasure that has reached the archive may lie ahead.
	a.Refolding.Store(true)
	defer a.Refolding.Store(false)
	for _, p := range s.pieces[:len(s.pieces)-len(s.tip.Tail)] {
		if p.Last > last {
			break
		}
		encoded, err := json.Marshal(p)
		if err == nil {
			err = replay(r.records(ctx, s.pieces, a.host.Place().Seq, p.Last))
		}
		if err == nil {
			err = a.Record(encoded)
		}
		if err == nil {
			err = a.DropOld(ctx, keep, func() bool { return true })
		}
		if err != nil {
			return err
		}
	}
	return replay(r.records(ctx, s.pieces, a.host.Place().Seq, last))
}

// restoreViews loads the rows, and the events that they include and no filtered segment holds.
func (a *Archive) restoreViews(ctx context.Context, saved *savedViews, unsealed iter.Seq2[world.Record, error]) error {
	db := a.host.DB
	if err := a.loadViews(ctx, saved); err != nil {
		return err
	}
	err := errors.Join(setCursor(db, droppedKey, saved.Sealed), setCursor(db, sweptKey, saved.Sealed), history.StartAfter(db, saved.Sealed), a.load())
	if err != nil {
		return err
	}
	log, err := eventlog.Open(a.Over(db, Newest))
	if err != nil {
		return err
	}
	w := history.NewWriter(db, db)
	for record, err := range unsealed {
		if err == nil {
			err = log.Append(w.Staged(), record)
		}
		if err != nil {
			return err
		}
	}
	w.Flush()
	return w.Err()
}
