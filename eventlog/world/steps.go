package world

// Step does the next part of work that grows with the world. The leader sends it.
type Step struct{}

func (*Step) command()        {}
func (*Step) fields(_ *codec) {}

// ErasureBegan opens an erasure that takes several steps. PlayerErased ends it.
type ErasureBegan struct{ Person }

// LeaderboardFilled is one step in starting a leaderboard.
type LeaderboardFilled struct {
	Stat string `json:"stat"`
}

func (*ErasureBegan) Type() string        { return "erasure_began" }
func (*LeaderboardFilled) Type() string   { return "leaderboard_filled" }
func (*LeaderboardFilled) About() Subject { return Subject{} }

func (v *LeaderboardFilled) fields(c *codec) { text(c, 1, &v.Stat) }
