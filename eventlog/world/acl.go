package world

import (
	"iter"
	"strings"
)

// A Right is what a player may do with a city or a record. Each includes those before it.
type Right uint8

// The rights.
const (
	RightNone   Right = iota
	RightRead         // see private and the ACL
	RightWrite        // edit
	RightManage       // change the ACL, transfer and remove
)

func (r Right) String() string { return [...]string{"none", "read", "write", "manage"}[r] }

// A Principal is an entry of an ACL: "player:ID", "clan:ID" or one of the constants.
type Principal string

// The principals that name nobody in particular.
const (
	Everyone      Principal = "*"
	OwnersClan    Principal = "clan"
	OwnersBuddies Principal = "buddies"
)

// Player returns the player whom p names, if it names one.
func (p Principal) Player() (PlayerID, bool) {
	id, ok := strings.CutPrefix(string(p), "player:")
	return PlayerID(id), ok
}

// Clan returns the clan that p names, if it names one.
func (p Principal) Clan() (ClanID, bool) {
	id, ok := strings.CutPrefix(string(p), "clan:")
	return ClanID(id), ok
}

func (p Principal) check() error {
	if player, ok := p.Player(); ok {
		return player.Check()
	}
	if clan, ok := p.Clan(); ok {
		return clan.Check()
	}
	if p != Everyone && p != OwnersClan && p != OwnersBuddies {
		return Reject(Invalid, "%.80q is not an ACL entry; use player:ID, clan:ID, clan, buddies or *", p)
	}
	return nil
}

// An ACL says who, beside its owner, holds rights to a city or a record.
type ACL struct {
	Read   []Principal `json:"read"`
	Write  []Principal `json:"write"`
	Manage []Principal `json:"manage"`
}

// Len returns the number of entries.
func (a ACL) Len() int { return len(a.Read) + len(a.Write) + len(a.Manage) }

// Grants yields each entry with its right, the strongest first.
func (a ACL) Grants() iter.Seq2[Principal, Right] {
	return func(yield func(Principal, Right) bool) {
		for i, principals := range [...][]Principal{a.Manage, a.Write, a.Read} {
			for _, principal := range principals {
				if !yield(principal, RightManage-Right(i)) {
					return
				}
			}
		}
	}
}

// Check reports what is wrong with the ACL in any world.
func (a ACL) Check() error {
	if a.Len() > MaxACLEntries {
		return Reject(Invalid, "the ACL has %d entries; the limit is %d", a.Len(), MaxACLEntries)
	}
	for principal := range a.Grants() {
		if err := principal.check(); err != nil {
			return err
		}
	}
	return nil
}

func (a *ACL) fields(c *codec) {
	list(c, 1, &a.Read, textItem)
	list(c, 2, &a.Write, textItem)
	list(c, 3, &a.Manage, textItem)
}
