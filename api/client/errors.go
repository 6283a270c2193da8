package client

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"
)

// A Code is the stable name of a kind of refusal. Test for one with [errors.Is].
// A batch may refuse with a code of its own: Code("too_poor").
type Code string

// The codes that the server defines.
const (
	ErrMalformed         Code = "malformed"
	ErrUnauthenticated   Code = "unauthenticated"
	ErrForbidden         Code = "forbidden"
	ErrNotFound          Code = "not_found"
	ErrSpotTaken         Code = "spot_taken"
	ErrMapFull           Code = "map_full"
	ErrCityLimit         Code = "city_limit"
	ErrVersionMismatch   Code = "version_mismatch"
	ErrTooLarge          Code = "too_large"
	ErrRateLimited       Code = "rate_limited"
	ErrInvalid           Code = "invalid"
	ErrOutsideGrid       Code = "outside_grid"
	ErrUnknownStat       Code = "unknown_stat"
	ErrOutOfBounds       Code = "out_of_bounds"
	ErrKeyReused         Code = "key_reused"
	ErrBatchFailed       Code = "batch_failed"
	ErrRecordLimit       Code = "record_limit"
	ErrUnknownCollection Code = "unknown_collection"
	ErrNameTaken         Code = "name_taken"
	ErrAlreadyLinked     Code = "already_linked"
	// ErrUnavailable means that no node could serve the call. It had no effect.
	ErrUnavailable Code = "unavailable"
	ErrDiskFull    Code = "disk_full"
	// ErrOutcomeUnknown means that a write may have happened. Repeat it under
	// [Error.IdempotencyKey] to find out.
	ErrOutcomeUnknown Code = "outcome_unknown"
)

func (c Code) Error() string { return string(c) }

// An Error is a refusal by the server, or the client's failure to get an answer.
type Error struct {
	Code   Code   `json:"code"`
	Detail string `json:"detail"`
	// Status is the HTTP status, or 0 if there was no answer.
	Status int `json:"status"`
	// RetryAfter is how long the server asked the caller to wait, if it did.
	RetryAfter time.Duration `json:"-"`
	// IdempotencyKey is set with [ErrOutcomeUnknown], to the key of the write.
	IdempotencyKey string `json:"-"`

	cause error
}

func (e *Error) Error() string {
	if e.Code == "" {
		return e.Detail
	}
	return fmt.Sprintf("%s (%s)", e.Detail, e.Code)
}

// Is reports whether target is this error's [Code].
func (e *Error) Is(target error) bool { return target == e.Code }

// Unwrap returns the failure of the network or the context behind e, if any.
func (e *Error) Unwrap() error { return e.cause }

const maxProblemBytes = 1 << 20

// readProblem turns an answer that is no success into an error.
func readProblem(response *http.Response) *Error {
	problem := &Error{}
	err := json.NewDecoder(io.LimitReader(response.Body, maxProblemBytes)).Decode(problem)
	if err != nil || problem.Code == "" {
		problem = &Error{Detail: fmt.Sprintf("%s answered %q, and not as a Cadastre node does", response.Request.URL.Host, response.Status)}
		if response.StatusCode >= http.StatusInternalServerError {
			problem.Code = ErrUnavailable
			problem.cause = errNoAnswer
		}
	}
	problem.Status = response.StatusCode
	if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil {
		problem.RetryAfter = time.Duration(seconds) * time.Second
	}
	return problem
}
