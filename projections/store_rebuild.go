package projections

import (
	"context"
	"errors"
	"time"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/history"
	"example.com/cadastre/projections/internal/ranks"
	"example.com/cadastre/projections/internal/render"
	"example.com/cadastre/projections/internal/rows"
)

// layout numbers the form of the views' and the history index's rows. Raise it
// with any change to one: a Store of another layout is rebuilt when it opens.
const layout = 1

const layoutKey = "V"

// All keys of the views are in this range.
const viewsFrom, viewsTo = "a", "{"

const (
	refoldCommitEvents = 1 << 14
	refoldCommitBytes  = 16 << 20
	refoldLogInterval  = 5 * time.Second
)

// Rebuild drops the views and the history index, and makes them again from the
// log. It calls progress with each event that it reaches. Nothing else may use the
// Store meanwhile, and after an error it is good only for closing.
//
// It is safe to interrupt: the next Open goes on from the last commit.
func (s *Store) Rebuild(ctx context.Context, progress func(world.Seq)) error {
	s.history.Stop()
	if err := s.dropViews(); err != nil {
		return err
	}
	if err := s.loadViews(ctx, progress); err != nil {
		return err
	}
	s.startHistory()
	if err := s.awaitHistory(ctx); err != nil {
		return err
	}
	return errors.Join(s.purge(ctx), s.db.Flush())
}

// dropViews leaves empty views of the current layout, in one commit.
func (s *Store) dropViews() error {
	staged := s.db.NewBatch()
	defer staged.Close()
	if err := errors.Join(
		staged.DeleteRange([]byte(viewsFrom), []byte(viewsTo), nil),
		history.Drop(staged, s.archive.Dropped()),
		staged.Set([]byte(layoutKey), rows.New().Number(layout), nil),
	); err != nil {
		return err
	}
	return staged.Commit(pebble.NoSync)
}

// upgrade drops views of another layout. An empty Store has none to drop.
func (s *Store) upgrade() error {
	source := &rows.Source{DB: s.db}
	stored := rows.Reader(source.Read(layoutKey))
	if stored.Number() == layout || source.Err() != nil {
		return source.Err()
	}
	if s.writer.log.Last() == 0 {
		return s.db.Set([]byte(layoutKey), rows.New().Number(layout), pebble.NoSync)
	}
	return s.dropViews()
}

// loadViews reads where the views stand, and folds whatever of the log they lack.
func (s *Store) loadViews(ctx context.Context, progress func(world.Seq)) error {
	w, source := s.writer, &rows.Source{DB: s.db, Sweeper: s.sweeper}
	s.archive.Refolding.Store(true)
	defer s.archive.Refolding.Store(false)
	w.state = loadState(source, emptyCatalog())
	s.rowCache = rows.NewCache(w.state.seq, receiptPrefix[0]) // A receipt is seldom read twice.
	s.pages = render.NewCache()
	source.UseCache(s.rowCache, w.state.seq)
	s.committed.Store(&commit{w.state.head, []byte(source.Read(resumePointKey))})
	for source.Err() == nil && s.Seq() < w.log.Last() {
		source.Fail(ctx.Err())
		w.refold()
		source.Fail(w.Commit(s.Position()))
		progress(s.Seq())
	}
	s.counts = ranks.NewCounts(w.state.seq)
	w.state.counting = counting{counts: s.counts, at: w.state.seq}
	return source.Err()
}

// refold folds the next commit's worth of the log.
func (w *Writer) refold() {
	from, bytes := w.state.seq, 0
	for record, err := range w.store.EventLog().Scan(from) {
		var event world.Event
		if err == nil {
			event, err = record.Open()
		}
		w.state.rows.Fail(err)
		if w.state.Err() != nil {
			return
		}
		w.state.Fold(&event)
		bytes += len(record.Leaf) + len(record.Text)
		if bytes+w.state.rows.ChangedBytes() >= refoldCommitBytes || event.Seq-from >= refoldCommitEvents {
			return
		}
	}
}

// logRefold tells an operator why a start takes long.
func (s *Store) logRefold() func(world.Seq) {
	var told time.Time
	return func(seq world.Seq) {
		if last := s.writer.log.Last(); seq == last || time.Since(told) >= refoldLogInterval {
			s.options.Logger.Info("rebuilding the views from the log", "seq", seq, "of", last)
			told = time.Now()
		}
	}
}
