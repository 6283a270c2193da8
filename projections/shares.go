package projections

import (
	"cmp"
	"slices"

	"example.com/cadastre/eventlog/world"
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
func (s *State) Share(id world.PlayerID) Share { return s.parseShare(s.get(sharePrefix + string(id))) }

func (c *catalog) parseShare(text string) Share {
	row := rowReader(text)
	share := Share{row.seq(), world.Time(row.signed()), make([]int64, len(c.statNames)), nil, c}
	for number := range row.number() {
		share.values[number] = row.signed()
	}
	for row != "" {
		share.clients = append(share.clients, client{row.text(), row.number()})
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
type ClockCorrection struct{ LogTime, Clock world.Time }

// ClockCorrection returns the latest one, or zero if there has been none.
func (s *State) ClockCorrection() ClockCorrection {
	row := rowReader(s.get(correctionKey))
	return ClockCorrection{world.Time(row.signed()), world.Time(row.signed())}
}

func (s *State) foldShare(e *world.Event, added *world.StatsAdded) {
	if added.Player == "" {
		return
	}
	share := s.Share(added.Player)
	before := Share{Version: share.Version, values: slices.Clone(share.values)}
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
		s.put(correctionKey, string(newRow().signed(int64(e.Time)).signed(int64(added.Clock))))
	}
	if added.Client != "" {
		others := slices.DeleteFunc(share.clients, func(c client) bool { return c.name == added.Client })
		share.clients = slices.Insert(others[:min(len(others), world.MaxClients-1)], 0, client{added.Client, added.N})
	}
	row := newRow().number(uint64(s.seq)).signed(int64(share.LastReport)).number(uint64(len(share.values)))
	for _, value := range share.values {
		row = row.signed(value)
	}
	for _, c := range share.clients {
		row = row.text(c.name).number(c.n)
	}
	s.put(sharePrefix+string(added.Player), string(row))
}
