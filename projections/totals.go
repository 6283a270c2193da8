package projections

import (
	"encoding/binary"
	"math/big"
	"math/bits"

	"github.com/go-json-experiment/json"

	"example.com/cadastre/eventlog/world"
)

// totals is the row of the world's stats: the last event that changed them (8
// bytes), then sums of 16 bytes: the number of players, and each stat by number.
// Fewer than 2^64 deltas of 64 bits cannot overflow a sum of 128.
type totals []byte

const playersSum = -1

func (s *State) totals() totals {
	t := make(totals, 8+16*(1+len(s.statNames)))
	copy(t, s.get(totalsKey))
	return t
}

func (t totals) version() world.Seq  { return world.Seq(binary.BigEndian.Uint64(t)) }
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

// foldTotals reads no row but its own, so that history can fold it alone.
func (s *State) foldTotals(e *world.Event) {
	var counters world.Counters
	counts, sign := false, int64(+1)
	switch change := e.Change.(type) {
	case *world.StatsAdded:
		if change.Withheld {
			return
		}
		counters, counts = change.Deltas, change.First
	case *world.PlayerBanned:
		counters, counts, sign = change.Share, change.Reported, -1
	case *world.PlayerUnbanned:
		counters, counts = change.Share, change.Reported
	}
	t := s.totals()
	binary.BigEndian.PutUint64(t, uint64(e.Seq))
	if counts {
		t.add(playersSum, 1, sign)
	}
	for stat, delta := range s.numbered(counters) {
		t.add(stat, delta, sign)
	}
	s.put(totalsKey, string(t))
}

// AppendStats appends the view of the stats, and returns the last event that bore on it.
func (s *State) AppendStats(b []byte) ([]byte, world.Seq) {
	t := s.totals()
	view := struct {
		Seq     world.Seq          `json:"seq"`
		Players int64              `json:"players"`
		Totals  map[string]string  `json:"totals"`
		Derived map[string]float64 `json:"derived"`
	}{t.version(), t.value(playersSum).Int64(), map[string]string{}, map[string]float64{}}
	for name, number := range s.statNumbers {
		if _, declared := s.settings.Stats[name]; declared {
			view.Totals[name] = t.value(number).String()
		}
	}
	for name, figure := range s.settings.Derived {
		per := playersSum
		if figure.Per != "" {
			per = s.statNumbers[figure.Per]
		}
		if view.Derived[name] = 0; t.value(per).Sign() != 0 {
			view.Derived[name], _ = new(big.Rat).SetFrac(t.value(s.statNumbers[figure.Of]), t.value(per)).Float64()
		}
	}
	text, err := json.Marshal(&view, json.Deterministic(true))
	s.source.fail(err)
	return append(b, text...), view.Seq
}
