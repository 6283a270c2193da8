package archive

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/history"
)

// Views are saved once the events since the last outnumber their rows, and this many segments' worth.
// So folding on from them takes about as long as loading them, and saving costs each event little.
const viewsSegments = 16

// A keeper does the leader's slow work, beside the writing of events: it erases, and it saves the views.
type keeper struct {
	*leader
	waitingSince time.Time // of the erasures that are to be done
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
	if err := k.objects.claim(ctx, k.own); err != nil {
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
		k.tip.Views, k.tip.ErasedThrough, k.changed = nil, erasedThrough, true
	}
	if err == nil {
		k.tip.Views, k.changed = thinned(append(slices.Clip(k.tip.Views), saved)), true
	}
	return err
}

// erase takes the text that some erasures cover out of every object.
func (k *keeper) erase(ctx context.Context, after, upTo world.Seq) error {
	began := time.Now()
	// Once the lock is free, each piece has either been written, or will lack that text.
	k.mu.Lock()
	err := errors.Join(k.objects.claim(ctx, k.own), k.cluster.Confirm(ctx))
	if err == nil {
		err = k.fetchFilters(ctx, k.Sealed())
	}
	segments := *k.segments.Load()
	k.mu.Unlock()
	if err != nil {
		return err
	}
	plan, err := k.planErasure(ctx, segments, after, upTo)
	if err != nil {
		return err
	}
	if len(plan.everywhere) > 0 {
		encoded, _ := json.Marshal(plan.everywhere) // it holds only text and flags
		if err := k.objects.put(ctx, k.own.Epoch+erasuresFolder+inName(upTo), encoded); err != nil {
			return err
		}
	}
	names, err := k.objects.list(ctx, bulkTimeout, "")
	if err != nil {
		return err
	}
	if err := k.eraseTexts(ctx, names, plan, upTo); err != nil {
		return err
	}
	if len(plan.everywhere) > 0 {
		err = k.objects.delete(ctx, slices.DeleteFunc(names, func(name string) bool {
			return !strings.Contains(name, viewsFolder) || strings.HasPrefix(name, k.own.Epoch+"/")
		})...)
	}
	if err != nil {
		return err
	}
	k.waitingSince = time.Time{}
	if last, _ := k.noteErasures(); last > upTo {
		k.waitingSince = began
	}
	return k.save(ctx, upTo)
}

// An erasurePlan says where to look for text.
type erasurePlan struct {
	// mayHold has the folder of every recorded segment, and whether that may hold text which is to go.
	mayHold map[string]bool
	// everywhere has the players who were erased in this epoch, and whether all that was theirs went.
	// They are erased from the histories that a restore has left behind too.
	everywhere map[world.PlayerID]bool
}

func (k *keeper) planErasure(ctx context.Context, segments []piece, after, upTo world.Seq) (plan erasurePlan, err error) {
	plan = erasurePlan{map[string]bool{}, map[world.PlayerID]bool{}}
	for _, segment := range segments {
		plan.mayHold[segment.Folder] = false
	}
	if err := k.host.AwaitIndex(ctx, upTo); err != nil {
		return plan, err
	}
	err = k.host.Read(func(snapshot pebble.Reader, at Place) error {
		r := k.historyOf(snapshot, at.Seq)
		epochStart := r.LastOfType((&world.EpochStarted{}).Type(), upTo)
		r.Fail(k.eachErasure(after, upTo, func(seq world.Seq, player world.PlayerID) {
			for segment, err := range k.segmentsWith(snapshot, history.TextListOf(player), 1, seq, false) {
				if r.Fail(err); err == nil {
					plan.mayHold[segment.Folder] = true
				}
			}
			if seq < epochStart {
				return
			}
			if event, ok := r.OpenWithoutText(r.Record(seq)); ok {
				plan.everywhere[player] = plan.everywhere[player] || event.Change.(*world.PlayerErased).Everything
			}
		}))
		return r.Err()
	})
	return plan, err
}

func (k *keeper) eraseTexts(ctx context.Context, names []string, plan erasurePlan, upTo world.Seq) (failed error) {
	byFolder := textsByFolder(names)
	for _, folder := range slices.Sorted(maps.Keys(byFolder)) {
		mayHold, isRecorded := plan.mayHold[folder]
		ownHistory := isRecorded || strings.HasPrefix(folder, k.own.Epoch+"/")
		if isRecorded && !mayHold || !ownHistory && len(plan.everywhere) == 0 {
			continue
		}
		err := k.objects.eraseTexts(ctx, byFolder[folder], upTo, func(t text) bool {
			if ownHistory {
				return k.erasures.cover(t.owner, t.seq, upTo)
			}
			_, erased := plan.everywhere[t.owner]
			return erased
		})
		// A part of the tail may have been deleted since it was listed. One bad object must not keep the text in all others.
		if failed == nil && (isRecorded || !isMissing(err)) {
			failed = err
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return failed
}
