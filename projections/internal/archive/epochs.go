package archive

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog/world"
)

// epochs returns those that have used the archive, in order. The name of an object says all: epochs/NUMBER-WORLD-EPOCH.
func (o objects) epochs(ctx context.Context) (all []world.Identity, _ error) {
	names, err := o.list(ctx, readTimeout, epochsFolder)
	for _, name := range names {
		if parts := strings.Split(path.Base(name), "-"); len(parts) == 3 {
			all = append(all, world.Identity{ID: parts[1], Epoch: parts[2]})
		}
	}
	return all, err
}

// claimable returns the epochs. It refuses an archive of another world, or one that another epoch has taken over from this one.
func (o objects) claimable(ctx context.Context, own world.Identity) ([]world.Identity, error) {
	all, err := o.epochs(ctx)
	switch {
	case err != nil:
		return nil, err
	case len(all) > 0 && all[0].ID != own.ID:
		return nil, fmt.Errorf("the archive is that of another world, %s: give each world a place of its own", all[0].ID)
	case slices.Contains(all, own) && all[len(all)-1] != own:
		return nil, fmt.Errorf("this cluster has stopped archiving: a restored world, in the epoch %s, has taken the archive over", all[len(all)-1].Epoch)
	}
	return all, nil
}

// claim has an epoch take the archive over, unless it has done so before. Its last segment, if any, must be there.
func (o objects) claim(ctx context.Context, own world.Identity, last *piece) error {
	all, err := o.claimable(ctx, own)
	if err == nil && last != nil { // This may be another store than the one that holds the segments.
		_, _, err = o.readHeader(ctx, last)
	}
	if err != nil || slices.Contains(all, own) {
		return err
	}
	return o.put(ctx, epochsFolder+inName(uint64(len(all)+1))+"-"+own.ID+"-"+own.Epoch, []byte("\n"))
}

var errUnclaimed = errors.New("the archive no longer names this world: it was emptied, or its disk is not mounted")

// checkClaim refuses unless an epoch has claimed the archive, and still owns it.
func (o objects) checkClaim(ctx context.Context, own world.Identity) error {
	all, err := o.claimable(ctx, own)
	if err == nil && !slices.Contains(all, own) {
		return errUnclaimed
	}
	return err
}

// A stretch is the part of this world's history that one epoch put into the archive.
type stretch struct {
	first, last world.Seq
	epoch       int // its place among the archive's epochs
}

// A lineage says how this world's history runs through the epochs of the archive.
type lineage struct {
	epochs    []world.Identity
	stretches []stretch // the newest first
}

// lineage needs the present epoch to own the archive. Events of an epoch that never used the archive count for the next that did.
func (a *Archive) lineage(ctx context.Context) (l lineage, err error) {
	if l.epochs, err = a.objects.epochs(ctx); err != nil {
		return l, err
	}
	newest := a.host.Place().Seq
	if err := a.host.AwaitIndex(ctx, newest); err != nil {
		return l, err
	}
	err = a.host.Read(func(snapshot pebble.Reader, at Place) error {
		r := a.historyOf(snapshot, at.Seq)
		for last := newest; last > 0; {
			first := max(1, r.LastOfType((&world.EpochStarted{}).Type(), last))
			event, ok := r.OpenWithoutText(r.Record(first))
			if !ok {
				break
			}
			if epoch := slices.Index(l.epochs, identityIn(event.Change)); epoch >= 0 {
				l.stretches = append(l.stretches, stretch{first, last, epoch})
			} else if len(l.stretches) == 0 {
				return errUnclaimed
			} else {
				l.stretches[len(l.stretches)-1].first = first
			}
			last = first - 1
		}
		return r.Err()
	})
	return l, err
}

func identityIn(first world.Change) world.Identity {
	switch first := first.(type) {
	case *world.EpochStarted:
		return first.Identity
	case *world.WorldCreated:
		return first.Identity
	}
	return world.Identity{}
}

// stretchOf takes an event that was in the log when the lineage was found.
func (l lineage) stretchOf(seq world.Seq) stretch {
	return l.stretches[slices.IndexFunc(l.stretches, func(s stretch) bool { return s.first <= seq })]
}

// epochOf returns the place of the epoch under which an object lies, or -1.
func (l lineage) epochOf(name string) int {
	epoch, _, _ := strings.Cut(name, "/")
	return slices.IndexFunc(l.epochs, func(e world.Identity) bool { return e.Epoch == epoch })
}
