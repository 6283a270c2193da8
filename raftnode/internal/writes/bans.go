package writes

import (
	"context"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/clock"
)

// banInterval is how late a ban may end. A look reads one row.
const banInterval = 250 * time.Millisecond

// endBans ends, while this node leads, each ban whose time is up.
func (p *Path) endBans(ctx context.Context) {
	for ctx.Err() == nil {
		if !p.endFirstBan(ctx) {
			awaitChange(ctx, nil, time.After(banInterval))
		}
	}
}

func (p *Path) endFirstBan(ctx context.Context) (ended bool) {
	var due world.PlayerID
	err := p.readState(func(state *projections.State) {
		for player, end := range state.BanEnds() {
			if end <= clock.Now() {
				due = player
			}
			break
		}
	})
	if err != nil || due == "" {
		return false
	}
	result, err := p.propose(ctx, world.Request{Actor: world.System, Command: &world.EndBan{Person: world.Person{Player: due}}})
	return err == nil && result.Rejection == nil
}
