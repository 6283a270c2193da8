package projections

import (
	"cmp"
	"iter"
	"slices"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/digest"
	"example.com/cadastre/projections/internal/rows"
)

// The view of each player's stats.
const (
	sharePrefix   = "v" // player
	correctionKey = "fc"
)

// A Share is one player's part of the stats.
type Share struct {
	Version    world.Seq  // 0 until their first report
	LastReport world.Time // of the last that they sent themselves; 0 if none
	values     []int64    // by stat number
	clients    []client   // the latest first
	catalog    *catalog
}

type client struct {
	name string
	n    uint64
}

// Share returns a player's stats.
func (s *State) Share(id world.PlayerID) Share {
	return s.parseShare(s.rows.Get(sharePrefix + string(id)))
}

func (c *catalog) parseShare(text string) Share { return c.parseShareIn(nil, text) }

// parseShareIn keeps the values in room, if they fit.
func (c *catalog) parseShareIn(room []int64, text string) Share {
	row := rows.Reader(text)
	share := Share{row.Seq(), world.Time(row.Signed()), append(room[:0], make([]int64, len(c.statNames))...), nil, c}
	for number := range row.Number() {
		share.values[number] = row.Signed()
	}
	for row != "" {
		share.clients = append(share.clients, client{row.Text(), row.Number()})
	}
	return share
}

// Value returns the player's value of a declared stat.
func (s *Share) Value(stat string) int64 { return s.values[s.catalog.statNumbers[stat]] }

// Values returns the player's values that are not zero, also of stats that are no longer declared.
func (s *Share) Values() (values world.Counters) {
	for number, value := range s.values {
		if value != 0 {
			values = append(values, world.Counter{Stat: s.catalog.statNames[number], Value: value})
		}
	}
	values.Sort()
	return values
}

// Counted reports whether a client's report n, or a later one, has been counted.
func (s *Share) Counted(name string, n uint64) bool {
	return slices.ContainsFunc(s.clients, func(c client) bool { return c.name == name && c.n >= n })
}

// A ClockCorrection is the first report that came while log time stood far ahead of the leader's clock.
//
// Deprecated: It is only for the node's rules.
type ClockCorrection struct{ LogTime, Clock world.Time }

// ClockCorrection returns the latest one, or zero if there has been none.
//
// Deprecated: It is only for the node's rules.
func (s *State) ClockCorrection() ClockCorrection {
	row := rows.Reader(s.rows.Get(correctionKey))
	return ClockCorrection{world.Time(row.Signed()), world.Time(row.Signed())}
}

// Reporters yields in order the players who have reported stats, and whose ids come after the given one.
//
// Deprecated: It is only for the node's rules.
func (s *State) Reporters(after world.PlayerID) iter.Seq[world.PlayerID] {
	return rows.ScanAs(&s.rows, sharePrefix, string(after), func(id, _ string) world.PlayerID { return world.PlayerID(id) })
}

func (s *State) foldShares(e *world.Event) bool {
	switch change := e.Change.(type) {
	case *world.StatsAdded:
		s.addToShare(e, change)
	case *world.StatsCleared:
		s.forgetRankings(change.Player, s.Share(change.Player))
		s.rows.Put(sharePrefix+string(change.Player), "")
	default:
		return false
	}
	return true
}

func (s *State) addToShare(e *world.Event, added *world.StatsAdded) {
	if added.Player == "" {
		return
	}
	key := sharePrefix + string(added.Player)
	share := s.parseShareIn(s.room.after, s.rows.Get(key))
	before := Share{Version: share.Version, values: append(s.room.before[:0], share.values...)}
	s.room.before, s.room.after = before.values, share.values
	for stat, delta := range s.numbered(added.Deltas) {
		share.values[stat] += delta
	}
	if !added.Withheld {
		s.rerank(added.Player, before, share)
	}
	// A report that only records its n uses up no allowance.
	if e.Actor.Player() == added.Player && e.Batch == "" && (added.First || len(added.Deltas) > 0) {
		share.LastReport = cmp.Or(added.Clock, e.Time)
	}
	if added.Clock != 0 && s.ClockCorrection().LogTime != e.Time {
		s.rows.Put(correctionKey, string(rows.New().Signed(int64(e.Time)).Signed(int64(added.Clock))))
	}
	if added.Client != "" {
		others := slices.DeleteFunc(share.clients, func(c client) bool { return c.name == added.Client })
		share.clients = slices.Insert(others[:min(len(others), world.MaxClients-1)], 0, client{added.Client, added.N})
	}
	row := s.room.row[:0].Number(uint64(s.seq)).Signed(int64(share.LastReport)).Number(uint64(len(share.values)))
	for _, value := range share.values {
		row = row.Signed(value)
	}
	for _, c := range share.clients {
		row = row.Text(c.name).Number(c.n)
	}
	s.putBuilt(key, row)
}

func (s *State) digestShares(d *digest.Hasher) {
	for id, row := range s.rows.Scan(sharePrefix, "") {
		share := s.parseShare(row)
		values := share.Values()
		fields := d.Fields().Text(id).Signed(int64(share.LastReport)).Number(uint64(len(values)))
		for _, counter := range values {
			fields = fields.Text(counter.Stat).Signed(counter.Value)
		}
		for _, c := range share.clients {
			fields = fields.Text(c.name).Number(c.n)
		}
		d.Fact("share", fields)
	}
}

func (s *State) digestClockCorrection(d *digest.Hasher) {
	if correction := s.ClockCorrection(); correction != (ClockCorrection{}) {
		d.Fact("clock correction", d.Fields().Signed(int64(correction.LogTime)).Signed(int64(correction.Clock)))
	}
}
