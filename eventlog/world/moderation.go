package world

func init() {
	commands.add(20, &SetBan{})
	commands.add(21, &Erase{})
	commands.add(39, &EndBan{})

	changes.add(26, &PlayerBanned{})
	changes.add(27, &PlayerUnbanned{})
	changes.add(28, &PlayerErased{})
	changes.add(47, &BanChanged{})
	changes.add(48, &StatsCleared{})
}

// A Standing is what a ban takes out of the totals, and its end puts back.
type Standing struct {
	Person
	Reported bool     `json:"reported"` // they count as a player
	Share    Counters `json:"share"`
}

// SetBan bans a player, or undoes that. For one who is banned already, it replaces the reason and the end.
type SetBan struct {
	Person
	Banned bool
	Reason string
	Until  Time // 0 for no end
}

// EndBan ends a ban whose time is up. The leader sends it.
//
// Deprecated: It is only for the node. To end a ban, use [SetBan].
type EndBan struct{ Person }

// Erase removes a player's cities, records, timers and name, and erases their text from history.
type Erase struct {
	Person
	Everything bool // also their stats, clan membership, buddies, logins and tokens
}

func (*SetBan) command() {}
func (*EndBan) command() {}
func (*Erase) command()  {}

// The events of bans and erasures. The text of a ban, or of its change, is the reason.
type (
	PlayerBanned struct {
		Standing
		Until Time `json:"until,omitzero"`
	}
	BanChanged struct {
		Person
		Until Time `json:"until,omitzero"`
	}
	PlayerUnbanned struct{ Standing }
	// StatsCleared drops all of a player's stats. Its Standing is what leaves the totals, which is nothing for a banned player.
	StatsCleared struct{ Standing }
	// PlayerErased covers the text of every earlier event whose subject is this player.
	PlayerErased struct {
		Person
		Everything bool `json:"everything,omitzero"`
	}
)

func (*PlayerBanned) Type() string   { return "player_banned" }
func (*BanChanged) Type() string     { return "ban_changed" }
func (*PlayerUnbanned) Type() string { return "player_unbanned" }
func (*StatsCleared) Type() string   { return "stats_cleared" }
func (*PlayerErased) Type() string   { return "player_erased" }

const erasedReason = `{"reason":null,"erased":true}`

func (*PlayerBanned) erasedText() JSON { return erasedReason }
func (*BanChanged) erasedText() JSON   { return erasedReason }

func (v *Standing) fields(c *codec) {
	v.Person.fields(c)
	flag(c, 2, &v.Reported)
	list(c, 3, &v.Share, messageItem)
}

func (v *SetBan) fields(c *codec) {
	v.Person.fields(c)
	flag(c, 2, &v.Banned)
	text(c, 3, &v.Reason)
	number(c, 4, &v.Until)
}

func (v *Erase) fields(c *codec) {
	v.Person.fields(c)
	flag(c, 2, &v.Everything)
}

func (v *PlayerBanned) fields(c *codec) {
	v.Standing.fields(c)
	number(c, 4, &v.Until)
}

func (v *BanChanged) fields(c *codec) {
	v.Person.fields(c)
	number(c, 2, &v.Until)
}

func (v *PlayerErased) fields(c *codec) {
	v.Person.fields(c)
	flag(c, 2, &v.Everything)
}
