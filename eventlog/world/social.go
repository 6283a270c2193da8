package world

func init() {
	commands.add(17, &SetBuddy{})
	commands.add(18, &FoundClan{})
	commands.add(19, &SetMember{})
	commands.add(32, &NameLeader{})

	changes.add(19, &BuddyAdded{})
	changes.add(20, &BuddyRemoved{})
	changes.add(21, &ClanFounded{})
	changes.add(22, &ClanInvited{})
	changes.add(23, &ClanUninvited{})
	changes.add(24, &ClanJoined{})
	changes.add(25, &ClanLeft{})
	changes.add(40, &ClanLeaderNamed{})
}

// A Trust is one player's word for another. It need not be returned.
type Trust struct {
	Player PlayerID `json:"player"`
	Buddy  PlayerID `json:"buddy"`
}

// A Membership is a player's place in a clan.
type Membership struct {
	Clan   ClanID   `json:"clan"`
	Player PlayerID `json:"player"`
}

// A Person is the player whom a command or an event concerns.
type Person struct {
	Player PlayerID `json:"player"`
}

// SetBuddy adds a buddy to a player's list, or takes one off.
type SetBuddy struct {
	Trust
	Listed bool
}

// FoundClan founds a clan that Player leads. A player's own request needs none.
type FoundClan struct{ Membership }

// SetMember is a leader inviting or expelling, or a player accepting or leaving.
type SetMember struct {
	Membership
	In bool
}

// NameLeader makes a member the leader of their clan.
type NameLeader struct{ Membership }

func (*SetBuddy) command()   {}
func (*FoundClan) command()  {}
func (*SetMember) command()  {}
func (*NameLeader) command() {}

// The events of buddies and clans. None has text.
type (
	BuddyAdded    struct{ Trust }
	BuddyRemoved  struct{ Trust }
	ClanFounded   struct{ Membership }
	ClanInvited   struct{ Membership }
	ClanUninvited struct{ Membership } // withdrawn or declined
	ClanJoined    struct{ Membership }
	// ClanLeft is also an expulsion, by another actor. With no leader left, the clan has ended.
	ClanLeft struct {
		Membership
		Leader PlayerID `json:"leader"`
		// NewLeader says that Leader takes over from Player. Entries of format 1 leave it out.
		NewLeader bool `json:"new_leader,omitzero"`
	}
	// ClanLeaderNamed makes Player the leader in place of From.
	ClanLeaderNamed struct {
		Membership
		From PlayerID `json:"from"`
	}
)

func (*BuddyAdded) Type() string      { return "buddy_added" }
func (*BuddyRemoved) Type() string    { return "buddy_removed" }
func (*ClanFounded) Type() string     { return "clan_founded" }
func (*ClanInvited) Type() string     { return "clan_invited" }
func (*ClanUninvited) Type() string   { return "clan_uninvited" }
func (*ClanJoined) Type() string      { return "clan_joined" }
func (*ClanLeft) Type() string        { return "clan_left" }
func (*ClanLeaderNamed) Type() string { return "clan_leader_named" }

func (v *Trust) About() Subject      { return Subject{Player: v.Player, Other: v.Buddy} }
func (v *Membership) About() Subject { return Subject{Player: v.Player} }
func (v *Person) About() Subject     { return Subject{Player: v.Player} }

// About returns the player who left, and the member who takes over from them.
func (v *ClanLeft) About() Subject {
	if v.NewLeader {
		return Subject{Player: v.Player, Other: v.Leader}
	}
	return Subject{Player: v.Player}
}

// About returns the new leader and the former one.
func (v *ClanLeaderNamed) About() Subject { return Subject{Player: v.Player, Other: v.From} }

func (v *Trust) fields(c *codec) {
	text(c, 1, &v.Player)
	text(c, 2, &v.Buddy)
}

func (v *Membership) fields(c *codec) {
	text(c, 1, &v.Clan)
	text(c, 2, &v.Player)
}

func (v *Person) fields(c *codec) { text(c, 1, &v.Player) }

func (v *SetBuddy) fields(c *codec) {
	v.Trust.fields(c)
	flag(c, 3, &v.Listed)
}

func (v *SetMember) fields(c *codec) {
	v.Membership.fields(c)
	flag(c, 3, &v.In)
}

func (v *ClanLeft) fields(c *codec) {
	v.Membership.fields(c)
	text(c, 3, &v.Leader)
	flag(c, 4, &v.NewLeader)
}

func (v *ClanLeaderNamed) fields(c *codec) {
	v.Membership.fields(c)
	text(c, 5, &v.From)
}
