package projections

import (
	"context"
	"errors"
	"time"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
)

// layout numbers the form of the views' and the history index's rows. Raise it
// with any change to one: a Store of another layout is rebuilt when it opens.
const layout = 1

const (
	refoldCommitEvents = 1 << 14
	refoldCommitBytes  = 16 << 20
	refoldLogInterval  = 5 * time.Second
)

// Rebuild drops the views and the history index, and makes them again from the
// log. It tells progress each event that it has reached. Nothing else may use the
// Store meanwhile, and after an error it is good only for closing.
//
// It is safe to interrupt: the next Open goes on from the last commit.
func (s *Store) Rebuild(ctx context.Context, progress func(world.Seq)) error {
	s.history.stop()
	if err := s.dropViews(); err != nil {
		return err
	}
	if err := s.loadViews(ctx, progress); err != nil {
		return err
	}
	s.history = startHistory(s)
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
		staged.DeleteRange([]byte(firstView), []byte(pastViews), nil),
		staged.DeleteRange([]byte(firstHistory), []byte(pastHistory), nil),
		staged.Set([]byte(layoutKey), newRow().number(layout), nil),
	); err != nil {
		return err
	}
	return staged.Commit(pebble.NoSync)
}

// upgrade drops views of another layout. An empty Store has none to drop.
func (s *Store) upgrade() error {
	rows := &source{reader: s.db}
	stored := rowReader(rows.read(layoutKey))
	if stored.number() == layout || rows.err != nil {
		return rows.err
	}
	if s.writer.log.Last() == 0 {
		return s.db.Set([]byte(layoutKey), newRow().number(layout), pebble.NoSync)
	}
	return s.dropViews()
}

// loadViews reads where the views stand, and folds whatever of the log they lack.
func (s *Store) loadViews(ctx context.Context, progress func(world.Seq)) error {
	w, rows := s.writer, &source{reader: s.db}
	w.state = loadState(rows, emptyCatalog())
	s.rows, s.pages = newRowCache(w.state.seq), newPageCache()
	rows.cache, rows.at = s.rows, w.state.seq
	s.committed.Store(&commit{w.state.head, []byte(rows.read(positionKey))})
	for rows.err == nil && s.Seq() < w.log.Last() {
		rows.fail(ctx.Err())
		w.refold()
		rows.fail(w.Commit(s.Position()))
		progress(s.Seq())
	}
	return rows.err
}

// refold folds the next commit's worth of the log.
func (w *Writer) refold() {
	from, bytes := w.state.seq, 0
	for record, err := range eventlog.Scan(w.store.db, from) {
		var event world.Event
		if err == nil {
			event, err = record.Open()
		}
		if w.state.source.fail(err); w.state.Err() != nil {
			return
		}
		w.state.Fold(&event)
		if bytes += len(record.Leaf) + len(record.Text); bytes+w.state.changedBytes >= refoldCommitBytes || event.Seq-from >= refoldCommitEvents {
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
