package rules

import (
	"cmp"
	"math/bits"
	"slices"
	"time"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

func init() {
	register(rule[*world.Report]{
		decide:     noResult((*turn).report),
		writesFor:  func(_ *turn, c *world.Report) []world.PlayerID { return players(c.Player) },
		checkNames: func(t *turn, c *world.Report) error { return t.checkNewPlayerAndSender(c.Player) },
		worstCost:  worstShareCost,
		traits:     traits{cheapToRepeat: true},
	})
}

// firstReportSpan is how long a player is taken to have played before their first report.
const firstReportSpan = time.Minute

func (t *turn) report(c *world.Report) error {
	t.chargeShare()
	player, err := t.reporter(c)
	share := t.Share(player)
	counted := c.Client != "" && share.Counted(c.Client, c.N)
	if rejection := world.AsRejection(err); counted && rejection != nil && rejection.Code == world.Paused {
		return nil
	}
	if err == nil && c.Client != "" {
		err = world.CheckClientName(c.Client)
	}
	if err != nil || counted {
		return err
	}
	deltas, err := t.deltas(&share, c)
	if err != nil {
		return err
	}
	first := player != "" && share.Version == 0
	numbered := player != "" && c.Client != "" && t.stamp.Format.RecordsEveryN()
	if !first && !numbered && len(deltas) == 0 {
		return nil
	}
	added := &world.StatsAdded{Player: player, Deltas: deltas, Client: c.Client, N: c.N, First: first, Withheld: t.Player(player).Banned}
	if t.clock() != t.now && (!t.trusted() || slices.ContainsFunc(deltas, t.hasPeriods)) {
		added.Clock = t.clock()
	}
	t.record(added)
	t.chargeLogged(countersCost(deltas))
	if first {
		t.chargeRankings(t.Leaderboards()) // a new player enters every leaderboard
	} else {
		t.chargeRankings(min(t.Leaderboards(), len(deltas)))
	}
	return nil
}

// deltas returns the changes of a report that are not zero. Mostly those are its own counters.
func (t *turn) deltas(share *projections.Share, c *world.Report) (deltas world.Counters, err error) {
	deltas = c.Counters
	copied := c.Absolute || len(c.Counters) == 0 || slices.ContainsFunc(c.Counters, func(counter world.Counter) bool { return counter.Value == 0 })
	if copied {
		deltas = make(world.Counters, 0, len(c.Counters))
	}
	for i, counter := range c.Counters {
		if i > 0 && counter.Stat <= c.Counters[i-1].Stat {
			return nil, world.Reject(world.Invalid, "the stat %.64q is repeated or out of order", counter.Stat)
		}
		if counter.Value, err = t.delta(share, counter, c.Absolute); err != nil {
			return nil, err
		}
		if copied && counter.Value != 0 {
			deltas = append(deltas, counter)
		}
	}
	return deltas, nil
}

func (t *turn) hasPeriods(c world.Counter) bool {
	return t.Settings().Stats[c.Stat].Periods != world.Periods{}
}

// reporter returns whose report it is. Only a Candy Box client with no save code has none.
func (t *turn) reporter(c *world.Report) (world.PlayerID, error) {
	if t.actor.Role == world.RoleNone && t.Settings().CandyBox && !c.Absolute {
		return "", t.playersMay(world.WriteStats)
	}
	player, err := t.actingForPlayer(c.Player)
	return player, cmp.Or(t.allow(world.WriteStats), err)
}

// delta returns by how much a counter changes a player's value, if it may.
func (t *turn) delta(share *projections.Share, c world.Counter, absolute bool) (int64, error) {
	stat, declared := t.Settings().Stats[c.Stat]
	if !declared {
		return 0, world.Reject(world.UnknownStat, "%.64q is not among the stats in this world's settings", c.Stat)
	}
	before := share.Value(c.Stat)
	delta, after := c.Value, before+c.Value
	if absolute {
		delta, after = c.Value-before, c.Value
	}
	switch {
	case delta == 0:
	case stat.ServerOnly && !t.trusted():
		return 0, world.Reject(world.Forbidden, "only the server may change %q", c.Stat)
	case (after > before) != (delta > 0):
		return 0, world.Reject(world.OutOfBounds, "%q is %d, and this change of it does not fit 64 bits", c.Stat, before)
	case stat.Min != nil && after < *stat.Min:
		return 0, world.Reject(world.OutOfBounds, "%q would be %d, below its min of %d", c.Stat, after, *stat.Min)
	case stat.Max != nil && after > *stat.Max:
		return 0, world.Reject(world.OutOfBounds, "%q would be %d, above its max of %d", c.Stat, after, *stat.Max)
	case stat.MaxPerSecond != nil && delta > 0 && !t.trusted():
		span := t.millisSince(share.LastReport)
		if tooFast(delta, span, *stat.MaxPerSecond) {
			return 0, world.Reject(world.OutOfBounds, "%q gained %d in %s s, above its max_per_second of %s",
				c.Stat, delta, world.Thousandths(span), *stat.MaxPerSecond)
		}
	}
	return delta, nil
}

// millisSince returns for how long a player is taken to have played since their last report.
func (t *turn) millisSince(last world.Time) int64 {
	now := t.clock()
	switch {
	case last == 0:
		return firstReportSpan.Milliseconds()
	case last <= now.Add(ClockTolerance):
		return max(int64(now-last), 0)
	}
	// The last report was timed by a clock that was ahead. All that is known is
	// that it came before the clock was put right.
	span := firstReportSpan.Milliseconds()
	if correction := t.ClockCorrection(); correction.LogTime >= last {
		span += max(int64(now-correction.Clock), 0)
	}
	return span
}

// tooFast compares gain with rate × span in 128 bits, as both sides can pass 64.
func tooFast(gain, spanMillis int64, perSecond world.Thousandths) bool {
	gainHigh, gainLow := bits.Mul64(uint64(gain), 1000*1000)
	mostHigh, mostLow := bits.Mul64(uint64(perSecond), uint64(spanMillis))
	return cmp.Or(cmp.Compare(gainHigh, mostHigh), cmp.Compare(gainLow, mostLow)) > 0
}
