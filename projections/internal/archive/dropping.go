package archive

import (
	"context"
	"errors"
	"iter"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/database"
	"example.com/cadastre/projections/internal/history"
)

const maxSegmentsDropped = 256 // in one commit

// DropOld reads back the segments that end at least keep events before the newest, and then
// drops the node's own copy of them. Each drop has Pebble rewrite much, so it waits until
// there is a quarter of keep to drop. It asks allowed before it begins, and just before the drop.
func (a *Archive) DropOld(ctx context.Context, keep world.Seq, allowed func() bool) error {
	defer database.OnDiskPanic(a.host.Fatal)
	newest, due := a.host.Place().Seq, a.segmentsFrom(a.Dropped()+1)
	count := 0
	for count < len(due) && due[count].Last+keep <= newest {
		count++
	}
	if count > 0 && due[count-1].Last-a.Dropped() >= keep/4 && allowed() {
		if err := a.verifyAndDrop(ctx, due[:min(count, maxSegmentsDropped)], allowed); err != nil {
			return err
		}
	}
	return a.sweep(ctx, keep)
}

func (a *Archive) verifyAndDrop(ctx context.Context, segments []piece, allowed func() bool) error {
	for i := range segments {
		if err := a.verify(ctx, &segments[i]); err != nil {
			return err
		}
	}
	last := segments[len(segments)-1].Last
	if err := a.fetchFilters(ctx, last); err != nil {
		return err
	}
	if err := a.host.AwaitIndex(ctx, last); err != nil || !allowed() {
		return err
	}
	return a.drop(segments)
}

// verify reads all of a segment from the store, past the cache, and compares it with the node's own events.
func (a *Archive) verify(ctx context.Context, segment *piece) error {
	h, _, err := a.objects.readHeader(ctx, segment)
	if err != nil {
		return err
	}
	if err := a.verifyIndex(ctx, segment, h); err != nil {
		return err
	}
	next, stop := iter.Pull2(eventlog.NewReader(a.host.DB).Scan(segment.First - 1))
	defer stop()
	r := reading{Archive: a, at: Newest, lenient: a.Refolding.Load(), uncached: true}
	for archived, err := range r.records(ctx, []piece{*segment}, segment.First-1, segment.Last) {
		own, ownErr, _ := next()
		if err := errors.Join(err, ownErr); err != nil {
			return err
		}
		if own.Leaf != archived.Leaf {
			return altered(segment.object(), "its events are not this node's")
		}
	}
	return nil
}

func (a *Archive) verifyIndex(ctx context.Context, segment *piece, h *header) error {
	from := h.Index[0].Offset
	stored, err := a.objects.get(ctx, segment.object(), segment.HeaderBytes+from, h.Filter.Offset+h.Filter.Bytes-from)
	if err != nil {
		return err
	}
	r := reader{a.host.DB, reading{Archive: a, at: Newest, lenient: a.Refolding.Load()}}
	for _, part := range append(h.Index, indexPart{block: *h.Filter}) {
		content, err := checked(segment.object(), stored[part.Offset-from:][:part.Bytes], part.Hash)
		if err != nil {
			return err
		}
		if part.FirstKey == nil || !history.MayBeBeforeText(string(part.FirstKey)) {
			continue
		}
		for _, found := range content.rows() {
			if _, err := r.withText(segment, found); err != nil {
				return err
			}
		}
	}
	return nil
}

// drop is one commit, so a crash leaves all of a segment or none. The frames that hold
// text go with it, as no erasure looks for them from then on.
func (a *Archive) drop(segments []piece) error {
	a.dropping.Lock()
	defer a.dropping.Unlock()
	staged, last := a.host.DB.NewBatch(), segments[len(segments)-1].Last
	defer staged.Close()
	err := errors.Join(setCursor(staged, droppedKey, last), history.DropFramesWithText(a.host.DB, staged, last))
	for len(segments) > 0 { // a run of segments of one size takes one deletion for each level of the tree
		size, count := segments[0].size(), 1
		for count < len(segments) && segments[count].size() == size {
			count++
		}
		err = errors.Join(err, eventlog.Drop(staged, segments[0].First-1, segments[count-1].Last, size))
		segments = segments[count:]
	}
	if err != nil {
		return err
	}
	a.dropped.Store(uint64(last))
	if err := staged.Commit(pebble.NoSync); err != nil {
		return err
	}
	a.host.Logger.Debug("dropped events that the archive holds", "through", uint64(last))
	return nil
}

// sweep deletes the rows of the local index that no reader uses any more. It reads all
// of that index, so it waits until there are as many events to sweep as the node keeps.
func (a *Archive) sweep(ctx context.Context, keep world.Seq) error {
	swept, err := cursor(a.host.DB, sweptKey)
	if err != nil || a.Dropped()-swept < max(keep, 1) {
		return err
	}
	w := history.NewWriter(a.host.DB, a.host.DB)
	w.Step = ctx.Err
	history.Sweep(w, a.Dropped())
	return w.Advance(sweptKey, a.Dropped())
}
