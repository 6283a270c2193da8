package world

import (
	"errors"
	"fmt"
)

// A Code is the stable name of a kind of rejection. A batch may use its own.
type Code string

// The catalogue of codes.
const (
	Malformed         Code = "malformed"
	Unauthenticated   Code = "unauthenticated"
	Forbidden         Code = "forbidden"
	NotFound          Code = "not_found"
	SpotTaken         Code = "spot_taken"
	MapFull           Code = "map_full"
	CityLimit         Code = "city_limit"
	VersionMismatch   Code = "version_mismatch"
	TooLarge          Code = "too_large"
	RateLimited       Code = "rate_limited"
	Invalid           Code = "invalid"
	OutsideGrid       Code = "outside_grid"
	UnknownStat       Code = "unknown_stat"
	OutOfBounds       Code = "out_of_bounds"
	KeyReused         Code = "key_reused"
	BatchFailed       Code = "batch_failed"
	TimerLimit        Code = "timer_limit"
	RecordLimit       Code = "record_limit"
	UnknownCollection Code = "unknown_collection"
	BatchInUse        Code = "batch_in_use"
	NameTaken         Code = "name_taken"
	AlreadyLinked     Code = "already_linked"
	Paused            Code = "paused"          // not applied
	Unavailable       Code = "unavailable"     // not applied
	DiskFull          Code = "disk_full"       // not applied
	OutcomeUnknown    Code = "outcome_unknown" // perhaps applied

	// Stale tells the leader to run a script again, because what it read has
	// changed. No caller sees it.
	Stale Code = "stale"
)

// A Rejection says why a request was not carried out.
type Rejection struct {
	Code   Code
	Detail string
	// ByBatch marks a code that a script chose, which may spell like one of ours.
	ByBatch bool
}

// Reject returns a *Rejection whose detail is formatted as by fmt.Sprintf.
func Reject(code Code, format string, args ...any) error {
	return &Rejection{Code: code, Detail: fmt.Sprintf(format, args...)}
}

// AsRejection returns the Rejection in err's chain, or nil.
func AsRejection(err error) *Rejection {
	rejection, _ := errors.AsType[*Rejection](err)
	return rejection
}

func (r *Rejection) Error() string { return r.Detail }

func (r *Rejection) fields(c *codec) {
	text(c, 1, &r.Code)
	text(c, 2, &r.Detail)
	flag(c, 3, &r.ByBatch)
}
