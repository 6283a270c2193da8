package archive

import (
	"context"
	"slices"
	"time"

	"example.com/cadastre/eventlog/world"
)

// Views are saved once the events since the last outnumber their rows, and this many segments' worth.
// So folding on from them takes about as long as loading them, and saving costs each event little.
const viewsSegments = 16

// A keeper does the leader's slow work, beside the writing of events: it erases, and it saves the views.
type keeper struct {
	*leader
	waitingSince time.Time // of the erasures that are to be done
	viewsErased  world.Seq // no saved views hold what was erased up to this event
	saves        uint64
}

func (k *keeper) round(ctx context.Context) error {
	k.mu.Lock()
	if k.tip == nil || !k.hasCaughtUp && k.Sealed() == 0 {
		k.mu.Unlock()
		return nil
	}
	now, hasCaughtUp := *k.tip, k.hasCaughtUp
	k.mu.Unlock()

	lastErasure, err := k.noteErasures()
	switch {
	case err != nil:
		return err
	case lastErasure <= now.ErasedThrough:
	case k.waitingSince.IsZero():
		k.waitingSince = time.Now()
	case time.Since(k.waitingSince) >= erasureIntervals*k.interval:
		return k.erase(ctx, now.ErasedThrough, lastErasure)
	}
	var last savedViews
	if len(now.Views) > 0 {
		last = now.Views[len(now.Views)-1]
	}
	if !hasCaughtUp || k.host.Place().Seq < last.Seq+max(viewsSegments*k.segmentEvents, world.Seq(last.Rows)) {
		return nil
	}
	return k.save(ctx, 0)
}

// save adds the present views to the tip. If erasedThrough is not 0, they take the place of all earlier ones.
func (k *keeper) save(ctx context.Context, erasedThrough world.Seq) error {
	if err := k.objects.checkClaim(ctx, k.own); err != nil {
		return err
	}
	k.saves++
	folder := k.own.Epoch + viewsFolder + inName(k.term) + "-" + inName(k.saves) + "/"
	k.saving.Store(&folder)
	defer k.saving.Store(nil)
	saved, err := k.saveViews(ctx, folder)

	k.mu.Lock()
	defer k.mu.Unlock()
	if saved.Number = 1; len(k.tip.Views) > 0 {
		saved.Number = k.tip.Views[len(k.tip.Views)-1].Number + 1
	}
	if erasedThrough != 0 { // also if the new ones could not be saved: a restore is then only slower
		k.tip.Views, k.viewsErased, k.changed = nil, erasedThrough, true
	}
	if err == nil {
		k.tip.Views, k.changed = thinned(append(slices.Clip(k.tip.Views), saved)), true
	}
	return err
}
