package world

import (
	"math/big"
	"regexp"
	"strings"
)

// The bounds on digits and exponent keep a number such as 1e999999999 cheap to refuse.
var decimalSyntax = regexp.MustCompile(`^[-+]?\d{1,400}(\.\d{1,400})?([eE][-+]?\d{1,3})?$`)

func parseDecimal(text string) (*big.Rat, bool) {
	if !decimalSyntax.MatchString(text) {
		return nil, false
	}
	return new(big.Rat).SetString(text)
}

// Thousandths is a setting that may have three decimals, held exactly so that
// no decision needs floating point.
type Thousandths int64

// UnmarshalJSON reads a number that is not negative.
func (t *Thousandths) UnmarshalJSON(text []byte) error {
	value, ok := parseDecimal(string(text))
	if !ok || value.Sign() < 0 || !value.Mul(value, big.NewRat(1000, 1)).IsInt() || !value.Num().IsInt64() {
		return Reject(Invalid, "%.40s is not a number from 0 to 9e15 with at most three decimals", text)
	}
	*t = Thousandths(value.Num().Int64())
	return nil
}

// MarshalJSON writes the number with no needless zero.
func (t Thousandths) MarshalJSON() ([]byte, error) { return []byte(t.String()), nil }

func (t Thousandths) String() string {
	return strings.TrimSuffix(strings.TrimRight(big.NewRat(int64(t), 1000).FloatString(3), "0"), ".")
}
