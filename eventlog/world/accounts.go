package world

import (
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/secure/precis"
	"golang.org/x/text/unicode/norm"
)

func init() {
	commands.add(35, &SetName{})
	commands.add(36, &RevokeTokens{})
	commands.add(37, &LinkLogin{})
	commands.add(38, &UnlinkLogins{})

	changes.add(43, &PlayerNamed{})
	changes.add(44, &TokensRevoked{})
	changes.add(45, &LoginLinked{})
	changes.add(46, &LoginUnlinked{})
}

// SetName gives a player a display name or, if that is empty, takes theirs away. Make one with [NewSetName].
type SetName struct {
	Person
	Name string
	// Key is the same for names that count as one. The sender computes it, because Unicode's
	// tables differ between builds, and all nodes must agree on whether a name is taken.
	Key string
}

// blanks are drawn as nothing, though RFC 8266 lets them pass.
const blanks = "\u2800\U00013441\U00013442\U00016fe4\U0001d159"

var (
	// Keyboards put a variation selector after many an emoji, and RFC 8266 refuses it.
	withoutSelectors = strings.NewReplacer("\ufe0e", "", "\ufe0f", "")
	// Case folding keeps the Turkish pairs of i apart from the others, and RFC 8266 allows joiners where they may not show.
	withoutNearMisses = strings.NewReplacer("ı", "i", "i\u0307", "i", "\u200c", "", "\u200d", "")
)

// NewSetName returns the command for a name as a person typed it. The name is
// tidied as a nickname of RFC 8266 is, and has no invisible character.
func NewSetName(player PlayerID, typed string) (*SetName, error) {
	typed = withoutSelectors.Replace(strings.TrimSpace(typed))
	if err := checkLabel("name", typed); err != nil {
		return nil, err
	}
	name, err := precis.Nickname.String(typed)
	if err != nil || strings.ContainsAny(name, blanks) || strings.TrimFunc(name, isMarkOrSpace) == "" {
		return nil, Reject(Invalid, "the name %+q is blank, or holds a character that is invisible or unassigned", typed)
	}
	command := &SetName{Person{player}, name, NameKey(name)}
	return command, command.Check()
}

func isMarkOrSpace(r rune) bool { return unicode.In(r, unicode.M, unicode.Z, unicode.Cf) }

// NameKey returns what is left of a name, or of its beginning, without regard to case.
func NameKey(name string) string {
	name = withoutSelectors.Replace(name)
	if tidy, err := precis.Nickname.CompareKey(name); err == nil {
		if strings.TrimRightFunc(name, unicode.IsSpace) != name { // A beginning may end with a whole word.
			tidy += " "
		}
		name = tidy
	}
	return norm.NFC.String(withoutNearMisses.Replace(cases.Fold().String(name)))
}

// Check reports why the name cannot be anyone's.
func (v *SetName) Check() error {
	switch {
	case v.Name == "" && v.Key == "":
		return nil
	case v.Key == "" || len(v.Key) > 16*MaxIDLength || strings.ToValidUTF8(v.Key, "") != v.Key || strings.ContainsFunc(v.Key, func(r rune) bool { return r < ' ' }):
		return Reject(Invalid, "the name has no valid key")
	}
	return checkLabel("name", v.Name)
}

// RevokeTokens ends all tokens that a player or a member of staff has been given so far.
type RevokeTokens struct {
	Holder Actor
	Device bool // a guest's device secret also stops giving tokens, for good
}

// IdentityBytes is the length of the hash that stands for an identity.
const IdentityBytes = 16

// A Login is an identity at a provider, as it belongs to a player.
type Login struct {
	Player   PlayerID `json:"player"`
	Provider string   `json:"provider"`
	Identity string   `json:"identity"` // a keyed hash of the issuer and the subject, in hex
}

// LinkLogin lets an identity log in as a player. Its sender has verified the identity.
type LinkLogin struct {
	Login
	ByDevice bool // a guest's device secret stands for the player, so it must not be retired
}

// UnlinkLogins takes away a player's logins at one provider.
type UnlinkLogins struct {
	Person
	Provider string
}

func (*SetName) command()      {}
func (*RevokeTokens) command() {}
func (*LinkLogin) command()    {}
func (*UnlinkLogins) command() {}

func (v *SetName) fields(c *codec) {
	v.Person.fields(c)
	text(c, 2, &v.Name)
	text(c, 3, &v.Key)
}

func (v *RevokeTokens) fields(c *codec) {
	nested(c, 1, &v.Holder)
	flag(c, 2, &v.Device)
}

func (v *Login) fields(c *codec) {
	text(c, 1, &v.Player)
	text(c, 2, &v.Provider)
	text(c, 3, &v.Identity)
}

func (v *LinkLogin) fields(c *codec) {
	v.Login.fields(c)
	flag(c, 4, &v.ByDevice)
}

func (v *UnlinkLogins) fields(c *codec) {
	v.Person.fields(c)
	text(c, 2, &v.Provider)
}

// The events of accounts.
type (
	// PlayerNamed has the name and its key as its text. With no text it takes the name away.
	PlayerNamed struct{ Person }
	// TokensRevoked ends the holder's tokens that were issued before ValidFrom.
	TokensRevoked struct {
		Holder    Actor `json:"holder"`
		ValidFrom Time  `json:"valid_from"`
		Device    bool  `json:"device,omitzero"` // it retires a guest's device secret
	}
	LoginLinked   struct{ Login }
	LoginUnlinked struct{ Login }
)

func (*PlayerNamed) Type() string   { return "player_named" }
func (*TokensRevoked) Type() string { return "tokens_revoked" }
func (*LoginLinked) Type() string   { return "login_linked" }
func (*LoginUnlinked) Type() string { return "login_unlinked" }

func (v *TokensRevoked) About() Subject { return Subject{Player: v.Holder.Player()} }
func (v *Login) About() Subject         { return Subject{Player: v.Player} }

func (*PlayerNamed) erasedText() JSON { return `{"name":null,"erased":true}` }

func (v *TokensRevoked) fields(c *codec) {
	nested(c, 1, &v.Holder)
	number(c, 2, &v.ValidFrom)
	flag(c, 3, &v.Device)
}
