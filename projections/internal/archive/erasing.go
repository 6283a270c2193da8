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

// erased is what the archive notes of a player whom an epoch has erased.
type erased struct {
	Seq        world.Seq `json:"seq"` // of their last erasure
	Everything bool      `json:"everything"`
}

type erasedPlayers map[world.PlayerID]erased

func (all erasedPlayers) add(player world.PlayerID, e erased) {
	all[player] = erased{max(all[player].Seq, e.Seq), all[player].Everything || e.Everything}
}

// erasedBy returns the players whose erasure by an epoch has reached the archive.
func (o objects) erasedBy(ctx context.Context, epoch string) (erasedPlayers, error) {
	names, err := o.list(ctx, bulkTimeout, epoch+erasuresFolder)
	if err != nil {
		return nil, err
	}
	all := erasedPlayers{}
	for _, name := range names {
		var some erasedPlayers
		content, err := o.get(ctx, name, 0, toTheEnd)
		if err != nil {
			return nil, err
		}
		if err := json.Unmarshal(content, &some); err != nil {
			return nil, altered(name, "%v", err)
		}
		for player, e := range some {
			all.add(player, e)
		}
	}
	return all, nil
}

// erase takes the text that some erasures cover out of every object.
func (k *keeper) erase(ctx context.Context, after, upTo world.Seq) error {
	began := time.Now()
	// Once the lock is free, each piece has either been written, or will lack that text.
	k.mu.Lock()
	err := errors.Join(k.objects.checkClaim(ctx, k.own), k.cluster.Confirm(ctx))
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
	for epoch, players := range plan.byEpoch {
		encoded, _ := json.Marshal(players) // it holds only text, numbers and flags
		if err := k.objects.put(ctx, plan.epochs[epoch].Epoch+erasuresFolder+inName(upTo)+"-"+hashInName(encoded), encoded); err != nil {
			return err
		}
	}
	names, err := k.objects.list(ctx, bulkTimeout, "")
	if err != nil {
		return err
	}
	// An object that cannot be written anew must not keep the text in the saved views too.
	textErr := k.eraseTexts(ctx, names, plan, upTo)
	if k.viewsErased < upTo {
		if err = k.objects.delete(ctx, slices.DeleteFunc(names, func(name string) bool { return !plan.outdatesViews(name) })...); err == nil {
			err = k.save(ctx, upTo)
		}
	}
	if textErr != nil || k.viewsErased < upTo {
		return errors.Join(textErr, err)
	}
	k.mu.Lock()
	k.tip.ErasedThrough, k.changed = upTo, true
	k.mu.Unlock()
	k.waitingSince = time.Time{}
	if last, _ := k.noteErasures(); last > upTo {
		k.waitingSince = began
	}
	return err
}

// An erasurePlan says where to look for text.
type erasurePlan struct {
	lineage
	// mayHold has the folder of every recorded segment, and whether that may hold text which is to go.
	mayHold map[string]bool
	// byEpoch has the erasures under the place of the epoch that made them. Each takes the player's
	// earlier text from that epoch, and all their text from the histories that were left behind before it.
	byEpoch map[int]erasedPlayers
}

// reaches reports whether an erasure may cover text that lies under an epoch.
func (p erasurePlan) reaches(epoch int) bool {
	for by := range p.byEpoch {
		if 0 <= epoch && epoch <= by {
			return true
		}
	}
	return false
}

func (p erasurePlan) covers(t text, epoch int) bool {
	for by, players := range p.byEpoch {
		if e, found := players[t.owner]; found && (by > epoch || by == epoch && t.seq < e.Seq) {
			return true
		}
	}
	return false
}

// outdatesViews reports whether an object is of an earlier epoch's saved views, which may hold text that is to go.
func (p erasurePlan) outdatesViews(name string) bool {
	epoch := p.epochOf(name)
	return strings.Contains(name, viewsFolder) && epoch != p.stretches[0].epoch && p.reaches(epoch)
}

func (k *keeper) planErasure(ctx context.Context, segments []piece, after, upTo world.Seq) (plan erasurePlan, err error) {
	plan = erasurePlan{mayHold: map[string]bool{}, byEpoch: map[int]erasedPlayers{}}
	for _, segment := range segments {
		plan.mayHold[segment.Folder] = false
	}
	if plan.lineage, err = k.lineage(ctx); err != nil {
		return plan, err
	}
	if len(plan.stretches) > 1 && after < plan.stretches[1].last { // The epoch before has done most of them.
		parent := plan.stretches[1]
		last, err := k.objects.newestTip(ctx, plan.epochs[parent.epoch].Epoch, k.cluster.Key())
		if err != nil && !errors.Is(err, errUnsigned) {
			return plan, err
		} else if last != nil {
			after = max(after, min(last.ErasedThrough, parent.last))
		}
	}
	err = k.host.Read(func(snapshot pebble.Reader, at Place) error {
		r := k.historyOf(snapshot, at.Seq)
		r.Fail(k.eachErasure(after, upTo, func(seq world.Seq, player world.PlayerID) {
			for segment, err := range k.segmentsWith(snapshot, history.TextListOf(player), 1, seq, false) {
				if r.Fail(err); err == nil {
					plan.mayHold[segment.Folder] = true
				}
			}
			epoch := plan.stretchOf(seq).epoch
			if plan.byEpoch[epoch] == nil {
				plan.byEpoch[epoch] = erasedPlayers{}
			}
			if event, ok := r.OpenWithoutText(r.Record(seq)); ok {
				plan.byEpoch[epoch].add(player, erased{seq, event.Change.(*world.PlayerErased).Everything})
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
		epoch := plan.epochOf(folder)
		ownHistory := isRecorded || epoch == plan.stretches[0].epoch
		if isRecorded && !mayHold || !ownHistory && !plan.reaches(epoch) {
			continue
		}
		err := k.objects.eraseTexts(ctx, byFolder[folder], upTo, func(t text) bool {
			if ownHistory {
				return k.erasures.cover(t.owner, t.seq, upTo)
			}
			return plan.covers(t, epoch)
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
