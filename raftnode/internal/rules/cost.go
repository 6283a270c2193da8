package rules

import "example.com/cadastre/eventlog/world"

// A request's cost is counted in bytes, from what its events say and what it works
// through, and never from how rows are laid out. Decisions depend on it, so
// every figure in this file, and every charge that a rule makes, is part of the second format.
const (
	// MaxRequestCost is where a list of commands ends. An atomic one is refused; of
	// another, the rest is sent again. The leader holds a script's run to it too.
	MaxRequestCost = 8 << 20
	// MaxEntryCost is where an entry ends: the requests that follow wait for another.
	MaxEntryCost = 2 << 20

	// maxRangeCost ends the check of a range of records. The leader lets a run read well under that.
	maxRangeCost = 4 * MaxRequestCost

	eventCost    = 256 // a leaf and a few small rows
	refusalCost  = eventCost
	itemCost     = 16  // of a list, beside its text
	rankingCost  = 128 // a line of a leaderboard
	settingsCost = 16  // for each byte, as settings are parsed where a city's text is only copied
)

func textCost(text world.Text) int {
	return len(text.Name) + len(text.Data) + len(text.Private) + len(text.Args) + len(text.Result) + len(text.NameKey) + len(text.Reason)
}

func aclCost(acl world.ACL) (cost int) {
	for principal := range acl.Grants() {
		cost += itemCost + len(principal)
	}
	return cost
}

// cityCost is that of any change to a city, as its row is read and written whole.
func cityCost(city *world.City) int {
	return len(city.Name) + len(city.Data) + len(city.Private) + aclCost(city.ACL)
}

// recordCost is cityCost for a record.
func recordCost(record *world.GameRecord) int { return len(record.Data) + aclCost(record.ACL) }

func countersCost(counters world.Counters) (cost int) {
	for _, counter := range counters {
		cost += len(counter.Stat)
	}
	return cost
}

// chargeLogged is for the bytes of an event that have no small limit. emit charges
// for the text; a rule charges for any such field of the event that it emits. The
// rows that an event changes are charged where they are read, as a refusal may follow.
func (t *turn) chargeLogged(bytes int) {
	t.cost += bytes
	t.logged += bytes
}

// chargeRankings is for an event that moves a player on so many leaderboards.
func (t *turn) chargeRankings(leaderboards int) { t.cost += rankingCost * leaderboards }

// chargeSums is for the boards of periods and of clans that an event may change. Each has a sum beside its line.
func (t *turn) chargeSums(change world.Change) {
	if t.SummedStats() == 0 {
		return
	}
	boards := 0
	switch change := change.(type) {
	case *world.StatsAdded:
		if change.First {
			boards = t.SummedStats()
		}
		for _, delta := range change.Deltas {
			stat := t.Settings().Stats[delta.Stat]
			boards += sumBoards(stat, len(stat.Periods.Kinds()))
		}
	case *world.PlayerBanned, *world.PlayerUnbanned, *world.StatsCleared, *world.ClanFounded, *world.ClanJoined, *world.ClanLeft:
		for _, stat := range t.Settings().Stats {
			boards += sumBoards(stat, storedPeriods(stat))
		}
	}
	t.chargeRankings(2 * boards)
}

// sumBoards counts a stat's boards of sums, over so many periods.
func sumBoards(stat world.Stat, periods int) int {
	if stat.Clans {
		return 1 + 2*periods
	}
	return periods
}

func storedPeriods(stat world.Stat) (periods int) {
	for _, kind := range stat.Periods.Kinds() {
		periods += kind.Stored()
	}
	return periods
}

// worstShareCost is the most that a command which changes a player's stats may cost, without chargeSums.
// The first format has no such boards, and later ones end an entry by what it did cost.
const worstShareCost = (itemCost + rankingCost) * world.MaxStats

// chargeShare is for a command that reads a player's stats. A share and the totals have room for every stat.
func (t *turn) chargeShare() { t.cost += itemCost * t.StatsEverDeclared() }

// affords refuses the next command of a list that has cost as much as one request
// may.
func (t *turn) affords(command world.Command) error {
	if t.cost < MaxRequestCost || !t.stamp.Format.BoundsCost() || ruleFor(command).is().ignoresCostLimit {
		return nil
	}
	return world.Reject(world.TooLarge, "the commands before this one rewrite %d MiB of cities, records and stats, which is the limit for one atomic list; send fewer at once", MaxRequestCost>>20)
}

// MayFillEntry reports whether a command could cost as much as a whole entry may.
func MayFillEntry(command world.Command) bool { return WorstCost(command) >= MaxEntryCost }

// WorstCost returns what a command may cost beyond its own size, whatever the world holds.
func WorstCost(command world.Command) int {
	r := ruleFor(command)
	cost := eventCost + r.worstOwnCost()
	for _, inner := range r.commandsIn(command) {
		cost += WorstCost(inner)
	}
	return cost
}
