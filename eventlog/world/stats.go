package world

func init() {
	commands.add(8, &Report{})

	changes.add(13, &StatsAdded{})
}

// Report adds to a player's counters, and so to the totals.
type Report struct {
	Player   PlayerID // a player's own report needs none
	Counters Counters
	Absolute bool // the counters are the player's new values, not changes
	// With a Client, the report counts only if N is above that client's last.
	Client string
	N      uint64
}

func (*Report) command() {}
func (v *Report) fields(c *codec) {
	text(c, 1, &v.Player)
	counters(c, 2, &v.Counters)
	flag(c, 3, &v.Absolute)
	text(c, 4, &v.Client)
	number(c, 5, &v.N)
}

// StatsAdded holds the deltas that are not zero. With no player they go to the totals alone.
type StatsAdded struct {
	Player PlayerID `json:"player"`
	Deltas Counters `json:"deltas"`
	Client string   `json:"client,omitzero"`
	N      uint64   `json:"n,omitzero"`
	// With these two, the totals follow from the events without any player's share.
	First    bool `json:"first,omitzero"`    // the player has not reported before
	Withheld bool `json:"withheld,omitzero"` // the player is banned, so the totals stay
	// Clock is the leader's time, if log time was far ahead of it, at a player's own report or at one that counts for a period.
	Clock Time `json:"clock,omitzero"`
}

func (*StatsAdded) Type() string     { return "stats_added" }
func (v *StatsAdded) About() Subject { return Subject{Player: v.Player} }
func (v *StatsAdded) fields(c *codec) {
	text(c, 1, &v.Player)
	if !c.compact {
		counters(c, 2, &v.Deltas)
	}
	text(c, 3, &v.Client)
	number(c, 4, &v.N)
	flag(c, 5, &v.First)
	flag(c, 6, &v.Withheld)
	number(c, 7, &v.Clock)
	if c.compact || c.decoding {
		packedCounters(c, 8, 9, &v.Deltas)
	}
}
