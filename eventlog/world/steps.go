package world

func init() {
	commands.add(26, &Step{})

	changes.add(33, &ErasureBegan{})
	changes.add(34, &LeaderboardFilled{})
}

// Step does the next part of work that grows with the world, if there is any.
// The leader sends it.
//
// Deprecated: It is only for the node.
type Step struct{}

func (*Step) command()        {}
func (*Step) fields(_ *codec) {}

// ErasureBegan opens an erasure that takes several steps. PlayerErased ends it.
// Between the two, nothing is written by or for the player.
type ErasureBegan struct {
	Person
	Everything bool `json:"everything,omitzero"`
}

func (v *ErasureBegan) fields(c *codec) {
	v.Person.fields(c)
	flag(c, 2, &v.Everything)
}

// LeaderboardFilled is one step in starting a leaderboard: it takes in the
// players, in the order of their ids, up to and with Through. The first step
// takes in nobody, and comes before the ConfigChanged that starts the leaderboard.
type LeaderboardFilled struct {
	Stat     string   `json:"stat"`
	Through  PlayerID `json:"through"`
	Complete bool     `json:"complete"` // no player is left
	// Clans marks a step for the boards of the stat's clans. Those come only after their ConfigChanged.
	Clans bool `json:"clans,omitzero"`
}

func (*ErasureBegan) Type() string        { return "erasure_began" }
func (*LeaderboardFilled) Type() string   { return "leaderboard_filled" }
func (*LeaderboardFilled) About() Subject { return Subject{} }

func (v *LeaderboardFilled) fields(c *codec) {
	text(c, 1, &v.Stat)
	text(c, 2, &v.Through)
	flag(c, 3, &v.Complete)
	flag(c, 4, &v.Clans)
}
