package projections

import (
	"iter"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/digest"
	"example.com/cadastre/projections/internal/rows"
)

// The view of the players' display names, and of the reasons and ends of their bans.
const (
	accountPrefix = "a"  // player
	banEndPrefix  = "yb" // time, player
	namePrefix    = "yn" // the name's key; the row is the player
	// pastNamesKey is written with each name. Pebble's manifest keeps the last key of a table, which should not be a name.
	pastNamesKey = "yo"
)

// An Account is what a player is called, and the terms of their ban if they have one.
type Account struct {
	Name        string
	nameKey     string
	BanReason   string
	BannedUntil world.Time // 0 if there is no end
}

func parseAccount(text string) Account {
	row := rows.Reader(text)
	return Account{row.Text(), row.Text(), row.Text(), world.Time(row.Signed())}
}

// Account returns one player's.
func (s *State) Account(id world.PlayerID) Account {
	return parseAccount(s.rows.Get(accountPrefix + string(id)))
}

// Name returns a player's display name, or "" if they have none.
func (s *State) Name(id world.PlayerID) string { return s.Account(id).Name }

// NamedBy returns the player whose name has the given [world.NameKey], or nobody.
func (s *State) NamedBy(key string) world.PlayerID {
	return world.PlayerID(s.rows.Get(namePrefix + key))
}

// NamesFrom yields the keys of the names that begin with a prefix and come after a key, in order, each with its player.
func (s *State) NamesFrom(prefix, after string) iter.Seq2[string, world.PlayerID] {
	return func(yield func(string, world.PlayerID) bool) {
		for key, player := range s.rows.ScanSpan(rows.Span{Under: namePrefix, Prefix: prefix, After: after}) {
			if !yield(key, world.PlayerID(player)) {
				return
			}
		}
	}
}

// BanEnds yields the bans that have an end, the soonest first.
func (s *State) BanEnds() iter.Seq2[world.PlayerID, world.Time] {
	return func(yield func(world.PlayerID, world.Time) bool) {
		for key := range s.rows.Scan(banEndPrefix, "") {
			if !yield(world.PlayerID(key[8:]), world.Time(rows.Unordered(key))) {
				return
			}
		}
	}
}

func (s *State) foldAccounts(e *world.Event) bool {
	var change func(*Account)
	switch c := e.Change.(type) {
	case *world.PlayerNamed:
		change = func(a *Account) { a.Name, a.nameKey = e.Text.Name, e.Text.NameKey }
	case *world.PlayerBanned:
		change = func(a *Account) { a.BanReason, a.BannedUntil = e.Text.Reason, c.Until }
	case *world.BanChanged:
		change = func(a *Account) { a.BanReason, a.BannedUntil = e.Text.Reason, c.Until }
	case *world.PlayerUnbanned:
		change = func(a *Account) { a.BanReason, a.BannedUntil = "", 0 }
	case *world.PlayerErased: // So the view is the same whether or not a replay still has their text.
		change = func(a *Account) { *a = Account{BannedUntil: a.BannedUntil} }
	default:
		return false
	}
	id := e.Change.About().Player
	before := s.Account(id)
	after := before
	if change(&after); after != before {
		s.replaceAccount(id, before, after)
	}
	return true
}

func (s *State) replaceAccount(id world.PlayerID, before, after Account) {
	s.listAccount(id, before, "")
	s.listAccount(id, after, string(id))
	row := ""
	if after != (Account{}) {
		row = string(rows.New().Text(after.Name).Text(after.nameKey).Text(after.BanReason).Signed(int64(after.BannedUntil)))
	}
	s.rows.Put(accountPrefix+string(id), row)
}

// listAccount writes the rows that lead to an account, or with an empty row deletes them.
func (s *State) listAccount(id world.PlayerID, a Account, row string) {
	if a.nameKey != "" {
		s.rows.Put(namePrefix+a.nameKey, row)
		s.rows.Put(pastNamesKey, string(rows.New().Number(uint64(s.seq))))
	}
	if a.BannedUntil != 0 {
		s.rows.Put(banEndPrefix+rows.Ordered(uint64(a.BannedUntil))+string(id), row)
	}
}

// accountRowsWithText returns the row in which an event may have put a name or a reason.
func accountRowsWithText(e *world.Event) []string {
	switch e.Change.(type) {
	case *world.PlayerNamed, *world.PlayerBanned, *world.BanChanged:
		return []string{accountPrefix + string(e.Change.About().Player)}
	}
	return nil
}

func (s *State) digestAccounts(d *digest.Hasher) {
	for id, row := range s.rows.Scan(accountPrefix, "") {
		a := parseAccount(row)
		d.Fact("account", d.Fields().Text(id).Text(a.Name).Text(a.BanReason).Signed(int64(a.BannedUntil)))
	}
	for key, player := range s.NamesFrom("", "") {
		d.Fact("name", d.Fields().Text(key).Text(string(player)))
	}
	for player, end := range s.BanEnds() {
		d.Fact("end of a ban", d.Fields().Text(string(player)).Signed(int64(end)))
	}
}
