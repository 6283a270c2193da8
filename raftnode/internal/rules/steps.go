package rules

import (
	"maps"
	"math"
	"slices"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

func init() {
	register(rule[*world.Step]{decide: noResult((*turn).step), needs: since[*world.Step](second)})
}

// Work is counted in units: a city, a record or a timer that is erased, or a player who
// enters a leaderboard. These numbers decide events, so they are part of the format.
const (
	stepUnits      = 256     // what one request may do
	bytesPerUnit   = 4 << 10 // so much of a city's or a timer's text counts as one more
	erasureUnits   = 8       // what a step pays for turning to an erasure
	periodsPerUnit = 4       // a player who enters the boards of their clan in so many periods counts as one more
)

// allowance returns how many units a command may spend at once, before it must
// leave its work to steps. The commands of a group share one allowance.
func (t *turn) allowance() int {
	if !t.stamp.Format.WorksInSteps() {
		return math.MaxInt
	}
	if len(t.events) >= stepUnits || slices.ContainsFunc(t.events, spendsAllowance) {
		return 0
	}
	return stepUnits - len(t.events)
}

// spend adds units to the request's cost, so that an entry has room for only a few steps' worth.
func (t *turn) spend(units int) int {
	t.cost += units * bytesPerUnit
	return units
}

// spendsAllowance reports whether an event may stand for a whole step's work.
func spendsAllowance(e world.Event) bool {
	switch e.Change.(type) {
	case *world.ConfigChanged, *world.ErasureBegan, *world.LeaderboardFilled:
		return true
	}
	return false
}

// step puts erasures before leaderboards, as players wait for those.
func (t *turn) step(*world.Step) error {
	if err := t.require(world.RoleSystem); err != nil {
		return err
	}
	allowance := t.allowance()
	for erasure := range t.Erasures() {
		if allowance -= erasureUnits; allowance <= 0 {
			return nil
		}
		t.continueErasure(erasure, &allowance)
	}
	for filling := range t.Fillings() {
		if allowance > 0 {
			t.continueFilling(filling, &allowance)
		}
		break
	}
	return nil
}

func (t *turn) continueFilling(filling projections.Filling, allowance *int) {
	unitsEach := 1
	if filling.Clans {
		unitsEach += storedPeriods(t.Settings().Stats[filling.Stat]) / periodsPerUnit
	}
	if through, all := t.nextReporters(filling.Through, allowance, unitsEach); all || through != filling.Through {
		t.record(&world.LeaderboardFilled{Stat: filling.Stat, Through: through, Complete: all, Clans: filling.Clans})
	}
}

// nextReporters passes over as many players as the allowance covers, at so many
// units each. It returns the last of them, and whether none is left.
func (t *turn) nextReporters(after world.PlayerID, allowance *int, unitsEach int) (last world.PlayerID, all bool) {
	last = after
	for player := range t.Reporters(after) {
		if *allowance < unitsEach {
			return last, false
		}
		*allowance -= t.spend(unitsEach)
		last = player
	}
	return last, true
}

// changeSettings records new settings. If the leaderboards that they start are too much to fill at once,
// it first leaves each of those to steps. The boards of clans always take steps, and it takes those that it can.
func (t *turn) changeSettings(change *world.ConfigChanged, settings *world.Settings) {
	before, stats, allowance := t.Settings(), slices.Sorted(maps.Keys(settings.Stats)), t.allowance()
	started := slices.DeleteFunc(slices.Clone(stats), func(stat string) bool {
		return !settings.Stats[stat].Leaderboard || before.Stats[stat].Leaderboard
	})
	if t.stamp.Format.WorksInSteps() && len(started) > 0 {
		if _, all := t.nextReporters("", &allowance, len(started)); !all {
			for _, stat := range started {
				t.record(&world.LeaderboardFilled{Stat: stat})
			}
		}
	}
	t.record(change)
	t.chargeLogged(len(change.Settings) + len(change.Patch))
	for _, stat := range stats {
		if !before.Stats[stat].Clans && t.FillingClans(stat) {
			t.continueFilling(projections.Filling{Stat: stat, Clans: true}, &allowance)
		}
	}
}
