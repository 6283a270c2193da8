package rules

import (
	"cmp"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

func init() {
	register(rule[*world.Erase]{
		decide: noResult((*turn).erase),
		needs: func(c *world.Erase, _ bool) Format {
			if c.Everything {
				return second
			}
			return First
		},
	})
}

// erase first removes all that holds the player's text, so that the views after
// it are the same whether or not a replay still has that text.
func (t *turn) erase(c *world.Erase) error {
	if err := cmp.Or(t.require(world.RoleAdmin), c.Player.Check()); err != nil {
		return err
	}
	began := &world.ErasureBegan{Person: c.Person, Everything: c.Everything}
	if t.Erasing(c.Player) {
		if c.Everything { // The one under way may take less.
			t.record(began)
		}
		return nil
	}
	allowance, erasure := t.allowance(), projections.Erasure{Player: c.Player, Everything: c.Everything}
	if removals, all := t.removals(erasure, &allowance); all {
		t.recordAll(removals)
		t.endErasure(erasure, &allowance)
	} else {
		t.record(began)
	}
	return nil
}

// continueErasure takes what the allowance covers, in the name of whoever began the erasure.
func (t *turn) continueErasure(erasure projections.Erasure, allowance *int) {
	sender := t.actor
	t.actor = erasure.By
	removals, all := t.removals(erasure, allowance)
	if t.recordAll(removals); all {
		t.endErasure(erasure, allowance)
	}
	t.actor = sender
}

// endErasure takes the things of which a player has only a few.
func (t *turn) endErasure(erasure projections.Erasure, allowance *int) {
	player, before := erasure.Player, t.cost
	t.passLeadFrom(player)
	if erasure.Everything {
		if clan := t.Player(player).Clan; clan != "" {
			t.leaveClan(world.Membership{Clan: clan, Player: player})
		}
		t.clearStats(player)
		t.unlink(player, func(world.Login) bool { return true })
		t.revoke(player.Actor(), false)
	}
	*allowance -= (t.cost - before) / bytesPerUnit
	t.record(&world.PlayerErased{Person: world.Person{Player: player}, Everything: erasure.Everything})
}

func (t *turn) clearStats(player world.PlayerID) {
	t.chargeShare()
	standing := t.standing(player)
	if !standing.Reported {
		return
	}
	if t.Player(player).Banned { // The ban took them out of the totals.
		standing = world.Standing{Person: standing.Person}
	}
	t.record(&world.StatsCleared{Standing: standing})
	t.chargeStanding(standing)
}

// removals returns the events that take a player's cities, timers, records and perhaps buddies, until the
// allowance is spent, and whether those are all. It spends on timers first, as
// one that falls due stands in the way of other players' timers.
func (t *turn) removals(erasure projections.Erasure, allowance *int) (_ []world.Change, all bool) {
	player := erasure.Player
	var cities, timers []world.Change
	for timer := range t.TimersToErase(player) {
		if *allowance <= 0 {
			return timers, false
		}
		*allowance -= t.spend(1 + len(timer.Args)/bytesPerUnit)
		timers = append(timers, &world.TimerCancelled{Timer: timer.Timer})
	}
	for city := range t.CitiesToErase(player) {
		if *allowance <= 0 {
			return append(cities, timers...), false
		}
		*allowance -= t.spend(1 + cityCost(&city)/bytesPerUnit)
		cities = append(cities, &world.CityRemoved{Plot: world.Plot{Spot: city.Spot, Owner: player}})
	}
	taken := append(cities, timers...)
	for record := range t.GameRecordsOf(player, erasure.LastRecord) {
		if *allowance <= 0 {
			return taken, false
		}
		*allowance -= t.spend(1 + recordCost(&record)/bytesPerUnit)
		taken = append(taken, &world.RecordDeleted{OwnedRecord: ownedRecord(&record)})
	}
	if !erasure.Everything {
		return taken, true
	}
	for buddy := range t.Buddies(player, erasure.LastBuddy) {
		if *allowance <= 0 {
			return taken, false
		}
		*allowance -= t.spend(1)
		taken = append(taken, &world.BuddyRemoved{Trust: world.Trust{Player: player, Buddy: buddy}})
	}
	return taken, true
}

func (t *turn) recordAll(changes []world.Change) {
	for _, change := range changes {
		t.record(change)
	}
}

// checkNotErasing refuses a command by or for a player who is being erased. What it
// wrote might lie behind the steps, and so outlast the erasure.
func (t *turn) checkNotErasing(r anyRule, command world.Command) error {
	if !t.stamp.Format.WorksInSteps() || t.Backlog().Erasures == 0 {
		return nil
	}
	concerned := append(r.playersWrittenFor(t, command), t.actor.Player())
	if t.batch != nil {
		concerned = append(concerned, t.batch.Player)
	}
	for _, player := range concerned {
		if player != "" && t.Erasing(player) {
			return world.Reject(world.Unavailable, "the player %q is being erased, and nothing is written by or for them until that ends", player)
		}
	}
	return nil
}
