package projections

import (
	"encoding/binary"
	"maps"
	"math/big"
	"math/bits"
	"slices"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/digest"
	"example.com/cadastre/projections/internal/render"
	"example.com/cadastre/projections/internal/rows"
)

// The view of the world's stats: the sums over all players who are not banned.
const (
	totalsKey       = "t"
	publicTotalsKey = "zp" // the last event that changed more than private stats; kept only while there are any
)

// totals is the row of the world's stats: the last event that changed them (8
// bytes), then sums of 16 bytes: the number of players, and each stat by number.
// Fewer than 2^64 deltas of 64 bits cannot overflow a sum of 128.
type totals []byte

const playersSum = -1

// totals returns them as of the last event. They hold only until the next.
func (s *State) totals() totals {
	size := 8 + 16*(1+len(s.statNames))
	if len(s.newTotals) == size {
		return s.newTotals
	}
	t := make(totals, size)
	for state := s; state != nil; state = state.parent {
		if state.newTotals != nil {
			copy(t, state.newTotals)
			return t
		}
	}
	copy(t, s.rows.Get(totalsKey))
	return t
}

// storeTotals brings their row up to date.
func (s *State) storeTotals() {
	if s.newTotals != nil {
		s.rows.Put(totalsKey, string(s.newTotals))
		s.newTotals = nil
	}
}

func (t totals) version() world.Seq { return world.Seq(binary.BigEndian.Uint64(t)) }

func (t totals) sum(stat int) []byte { return t[8+16*(1+stat):][:16] }

// add adds a delta to a sum, or with sign -1 takes it away, in two's complement.
func (t totals) add(stat int, delta, sign int64) {
	operation := bits.Add64
	if sign < 0 {
		operation = bits.Sub64
	}
	sum := t.sum(stat)
	low, carry := operation(binary.BigEndian.Uint64(sum[8:]), uint64(delta), 0)
	high, _ := operation(binary.BigEndian.Uint64(sum), uint64(delta>>63), carry)
	binary.BigEndian.PutUint64(sum, high)
	binary.BigEndian.PutUint64(sum[8:], low)
}

func (t totals) value(stat int) *big.Int {
	sum := t.sum(stat)
	value := big.NewInt(int64(binary.BigEndian.Uint64(sum)))
	return value.Lsh(value, 64).Add(value, new(big.Int).SetBytes(sum[8:]))
}

// foldTotals reads no row but its own, so that the history index can fold it without the other views.
func (s *State) foldTotals(e *world.Event) bool {
	var counters world.Counters
	counts, sign := false, int64(+1)
	switch change := e.Change.(type) {
	case *world.StatsAdded:
		if change.Withheld {
			return true
		}
		counters, counts = change.Deltas, change.First
	case *world.PlayerBanned:
		counters, counts, sign = change.Share, change.Reported, -1
	case *world.StatsCleared:
		counters, counts, sign = change.Share, change.Reported, -1
	case *world.PlayerUnbanned:
		counters, counts = change.Share, change.Reported
	case *world.WorldCreated, *world.EpochStarted, *world.ConfigChanged: // Only the version changes.
	default:
		return false
	}
	t := s.totals()
	binary.BigEndian.PutUint64(t, uint64(e.Seq))
	if counts {
		t.add(playersSum, 1, sign)
	}
	for stat, delta := range s.numbered(counters) {
		t.add(stat, delta, sign)
	}
	s.newTotals = t
	if s.anyPrivate && (counts || s.version == e.Seq || slices.ContainsFunc(counters, s.isPublic)) {
		s.rows.Put(publicTotalsKey, string(rows.New().Number(uint64(e.Seq))))
	}
	return true
}

func (c *catalog) isPublic(counter world.Counter) bool {
	return !c.settings.Stats[counter.Stat].Private
}

// AppendStats appends the view of the stats, private ones included, and returns the last event that changed it.
func (s *State) AppendStats(b []byte) ([]byte, world.Seq) {
	return s.appendStats(b, s.totals().version(), true)
}

// appendPublicStats is AppendStats without the private stats, and without the figures that derive from them.
func (s *State) appendPublicStats(b []byte) ([]byte, world.Seq) {
	if !s.anyPrivate {
		return s.AppendStats(b)
	}
	row := rows.Reader(s.rows.Get(publicTotalsKey))
	return s.appendStats(b, row.Seq(), false)
}

func (s *State) appendStats(b []byte, version world.Seq, withPrivate bool) ([]byte, world.Seq) {
	t := s.totals()
	sums := make(map[string]*big.Int, len(s.statNames))
	for number, name := range s.statNames {
		sums[name] = t.value(number)
	}
	b, err := render.Stats(b, s.settings, version, t.value(playersSum), sums, withPrivate)
	s.rows.Fail(err)
	return b, version
}

func (s *State) digestTotals(d *digest.Hasher) {
	t := s.totals()
	d.Fact("players", d.Fields().Text(t.value(playersSum).String()))
	for _, name := range slices.Sorted(maps.Keys(s.statNumbers)) {
		d.Fact("total", d.Fields().Text(name).Text(t.value(s.statNumbers[name]).String()))
		s.digestLeaderboard(d, name)
	}
}
