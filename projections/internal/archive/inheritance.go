package archive

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/cadastre/eventlog/world"
)

// An inheritance finds the players whom a cluster erased after this world had been restored from its archive.
// Their text has left the segments that both share, so this world must erase them too.
type inheritance struct {
	*leader
	erased erasedPlayers
	began  world.Seq // the first event that this world does not share with that cluster
	readAt time.Time
	// isFirst is set once the world is known to have no earlier epoch in the archive.
	isFirst bool
}

func (i *inheritance) round(ctx context.Context) error {
	if !i.isFirst && time.Since(i.readAt) >= erasureIntervals*i.interval {
		if !i.hasBegun() {
			return nil
		}
		if err := i.read(ctx); err != nil {
			return err
		}
	}
	if len(i.erased) == 0 {
		return nil
	}
	if _, err := i.noteErasures(); err != nil {
		return err
	}
	maps.DeleteFunc(i.erased, func(player world.PlayerID, _ erased) bool { return i.erasures.cover(player, i.began, Newest) })
	if players := slices.Sorted(maps.Keys(i.erased)); len(players) > 0 {
		return fmt.Errorf("an earlier cluster erased players after the moment that this world was restored to, so the archive lacks their text: "+
			"erase them here too (%d in all: %q)", len(players), players[:min(len(players), 10)])
	}
	return nil
}

func (i *inheritance) read(ctx context.Context) error {
	l, err := i.lineage(ctx)
	if err != nil {
		return err
	}
	found := erasedPlayers{}
	if len(l.stretches) > 1 {
		parent := l.stretches[1]
		for epoch := parent.epoch; epoch < l.stretches[0].epoch; epoch++ {
			players, err := i.objects.erasedBy(ctx, l.epochs[epoch].Epoch)
			if err != nil {
				return err
			}
			for player, e := range players {
				if epoch > parent.epoch || e.Seq > parent.last {
					found.add(player, e)
				}
			}
		}
	}
	i.erased, i.began, i.readAt, i.isFirst = found, l.stretches[0].first, time.Now(), len(l.stretches) == 1
	return nil
}
