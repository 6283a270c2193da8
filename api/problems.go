package api

import (
	"errors"
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode"
)

// Codes that only HTTP has.
const (
	methodNotAllowed world.Code = "method_not_allowed"
	internalError    world.Code = "internal"
)

// statuses holds every code whose status is not 422.
var statuses = map[world.Code]int{
	world.Malformed:       http.StatusBadRequest,
	world.Unauthenticated: http.StatusUnauthorized,
	world.Forbidden:       http.StatusForbidden,
	world.NotFound:        http.StatusNotFound,
	methodNotAllowed:      http.StatusMethodNotAllowed,
	world.SpotTaken:       http.StatusConflict,
	world.MapFull:         http.StatusConflict,
	world.CityLimit:       http.StatusConflict,
	world.TimerLimit:      http.StatusConflict,
	world.VersionMismatch: http.StatusPreconditionFailed,
	world.TooLarge:        http.StatusRequestEntityTooLarge,
	world.RateLimited:     http.StatusTooManyRequests,
	internalError:         http.StatusInternalServerError,
	world.Unavailable:     http.StatusServiceUnavailable,
	world.Paused:          http.StatusServiceUnavailable,
	world.OutcomeUnknown:  http.StatusGatewayTimeout,
	world.DiskFull:        http.StatusInsufficientStorage,
}

// A problem is an error as RFC 9457 has it.
type problem struct {
	Type   string     `json:"type"`
	Title  string     `json:"title"`
	Status int        `json:"status"`
	Code   world.Code `json:"code"`
	Detail string     `json:"detail"`
}

func problemOf(rejection *world.Rejection) problem {
	status, listed := statuses[rejection.Code]
	if !listed || rejection.ByBatch {
		status = http.StatusUnprocessableEntity
	}
	return problem{"about:blank", http.StatusText(status), status, rejection.Code, rejection.Detail}
}

// sendProblem answers for every handler that returns an error.
func (s *Server) sendProblem(err error, c echo.Context) {
	if c.Response().Committed {
		return // the client has gone
	}
	answer := problemOf(s.explain(err, c))
	header := c.Response().Header()
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Del("ETag")
	header.Del("Content-Disposition")
	switch {
	case answer.Status == http.StatusUnauthorized:
		header.Set("WWW-Authenticate", "Bearer")
	case answer.Status == http.StatusInsufficientStorage, answer.Status == http.StatusServiceUnavailable && answer.Code == world.Paused:
		header.Set("Retry-After", "10") // these last until an operator acts
	case answer.Status == http.StatusServiceUnavailable:
		header.Set("Retry-After", "1")
	}
	// A client that waits for a number from before a restore learns of the new epoch here.
	if store, err := s.node.Store(c.Request().Context(), raftnode.Freshness{}); err == nil {
		header.Set(epochHeader, store.World().Epoch)
		if header.Get(seqHeader) == "" {
			header.Set(seqHeader, strconv.FormatUint(uint64(store.Seq()), 10))
		}
		store.Release()
	}
	body, _ := json.Marshal(answer, jsontext.AllowInvalidUTF8(true)) // nothing else in it can fail
	_ = c.Blob(answer.Status, "application/problem+json", body)      // nobody is left to tell
}

// fail logs an error that is not the caller's, and lets the node see whether it means damage.
func (s *Server) fail(c echo.Context, err error) {
	s.logger.Error("a request failed", "method", c.Request().Method, "route", c.Path(), "error", err)
	s.node.Notice(err)
}

// explain returns what the caller may know of an error.
func (s *Server) explain(err error, c echo.Context) *world.Rejection {
	r := c.Request()
	switch {
	case world.AsRejection(err) != nil:
	case errors.Is(err, echo.ErrNotFound):
		err = world.Reject(world.NotFound, "there is no route %.200s; /openapi.json lists them", r.URL.EscapedPath())
	case errors.Is(err, echo.ErrMethodNotAllowed):
		err = world.Reject(methodNotAllowed, "this route takes %s, and not %.20s", c.Response().Header().Get("Allow"), r.Method)
	case r.Context().Err() != nil:
		err = world.Reject(world.Unavailable, "the request was cancelled")
	default:
		s.fail(c, err)
		err = world.Reject(internalError, "the node failed to answer; its log has the cause")
		if following := s.node.Following(); following.Err() != nil && r.Method == get {
			err = whyNotFollowing(following) // on which a client tries another node
		}
	}
	return world.AsRejection(err)
}
