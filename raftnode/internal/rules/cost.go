package rules

import "example.com/cadastre/eventlog/world"

// A request's cost is counted in bytes, from what its events say and what it works
// through, and never from how rows are laid out. Decisions depend on it, so
// every figure in this file is part of the second format.
const (
	// MaxRequestCost is where a list of commands ends. An atomic one is refused; of
	// another, the rest is sent again. The leader holds a script's run to it too.
	MaxRequestCost = 8 << 20
	// MaxEntryCost is where an entry ends: the requests that follow wait for another.
	MaxEntryCost = 2 << 20

	eventCost    = 256 // a leaf and a few small rows
	refusalCost  = eventCost
	itemCost     = 16  // of a list, beside its text
	rankingCost  = 128 // a line of a leaderboard
	settingsCost = 16  // for each byte, as settings are parsed where a city's text is only copied
)

func textCost(text world.Text) int {
	return len(text.Name) + len(text.Data) + len(text.Private) + len(text.Args) + len(text.Result)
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

func countersCost(counters world.Counters) (cost int) {
	for _, counter := range counters {
		cost += len(counter.Stat)
	}
	return cost
}

// loggedBytes is about how large the parts of an event are that have no small limit.
func loggedBytes(e *world.Event) int {
	size := textCost(e.Text)
	switch change := e.Change.(type) {
	case *world.CityPlaced:
		size += aclCost(change.ACL)
	case *world.ACLChanged:
		size += aclCost(change.ACL)
	case *world.BatchStored:
		size += len(change.Source)
	case *world.ConfigChanged:
		size += len(change.Settings) + len(change.Patch)
	case *world.StatsAdded:
		size += countersCost(change.Deltas)
	case *world.PlayerBanned:
		size += countersCost(change.Share)
	case *world.PlayerUnbanned:
		size += countersCost(change.Share)
	}
	return size
}

// costOf leaves out the city, the share or the settings that an event changes. Those are
// charged where they are read, as a refusal may follow.
func (t *turn) costOf(e *world.Event) int {
	cost, rankings := eventCost+loggedBytes(e), t.Leaderboards()
	switch change := e.Change.(type) {
	case *world.StatsAdded:
		if !change.First {
			rankings = min(rankings, len(change.Deltas))
		}
	case *world.PlayerBanned, *world.PlayerUnbanned:
	default:
		return cost
	}
	return cost + rankingCost*rankings
}

// chargeShare is for a command that reads a player's stats. A share and the totals have room for every stat.
func (t *turn) chargeShare() { t.cost += itemCost * t.StatsEverDeclared() }

// affords refuses the next command of a list that has cost as much as one request
// may. The leader bounds the lists of timers that it makes itself.
func (t *turn) affords(command world.Command) error {
	switch command.(type) {
	case *world.RunBatch, *world.FailTimer, *world.Refuse:
		return nil
	}
	if t.cost < MaxRequestCost || !t.stamp.Format.BoundsCost() {
		return nil
	}
	return world.Reject(world.TooLarge, "the commands before this one rewrite %d MiB of cities and stats, which is the limit for one atomic list; send fewer at once", MaxRequestCost>>20)
}

// MayFillEntry reports whether a command could cost as much as a whole entry may.
func MayFillEntry(command world.Command) bool { return WorstCost(command) >= MaxEntryCost }

// WorstCost returns what a command may cost beyond its own size, whatever the world holds.
func WorstCost(command world.Command) int {
	cost := eventCost
	switch command.(type) {
	case *world.Edit, *world.Transfer, *world.SetACL, *world.Remove:
		cost += 2 * world.MaxDataBytes
	case *world.Configure:
		cost += settingsCost * maxSettingsBytes
	case *world.Report, *world.SetBan:
		cost += (itemCost + rankingCost) * world.MaxStats
	}
	for _, inner := range commandsIn(command) {
		cost += WorstCost(inner)
	}
	return cost
}
