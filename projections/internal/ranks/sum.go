package ranks

import (
	"math"
	"math/big"
	"math/bits"

	"example.com/cadastre/projections/internal/rows"
)

// A Sum is a whole number of 128 bits. A gain can pass 64, and so can the sum of a clan.
type Sum struct {
	high int64
	low  uint64
}

// SumOf returns n as a Sum.
func SumOf(n int64) Sum { return Sum{n >> 63, uint64(n)} }

// Plus returns the sum of both.
func (s Sum) Plus(other Sum) Sum {
	low, carry := bits.Add64(s.low, other.low, 0)
	return Sum{s.high + other.high + int64(carry), low}
}

// Negated returns the Sum with the other sign.
func (s Sum) Negated() Sum { return Sum{^s.high, ^s.low}.Plus(SumOf(1)) }

// Int returns the Sum as a number that any caller can use.
func (s Sum) Int() *big.Int {
	n := big.NewInt(s.high)
	return n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(s.low))
}

// KeyBytes is the length of a Key.
const KeyBytes = 16

// Key returns the Sum as part of a key, which sorts from the highest down.
func (s Sum) Key() string { return rows.Ordered(uint64(s.high^math.MaxInt64)) + rows.Ordered(^s.low) }

// SumOfKey undoes Key, at the start of a key.
func SumOfKey(key string) Sum {
	return Sum{int64(rows.Unordered(key)) ^ math.MaxInt64, ^rows.Unordered(key[8:])}
}

// AppendTo appends the Sum to a row.
func (s Sum) AppendTo(row rows.Writer) rows.Writer { return row.Signed(s.high).Signed(int64(s.low)) }

// ReadSum undoes AppendTo.
func ReadSum(row *rows.Reader) Sum { return Sum{row.Signed(), uint64(row.Signed())} }
