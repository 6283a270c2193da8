package api

import (
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode"
)

const problemType = "application/problem+json"

// Codes that only this package gives.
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
	world.RecordLimit:     http.StatusConflict,
	world.BatchInUse:      http.StatusConflict,
	world.NameTaken:       http.StatusConflict,
	world.AlreadyLinked:   http.StatusConflict,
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

// refusal returns the answer for an error. The call must have released its store.
func (c *call) refusal(err error) answer {
	problem := problemOf(c.explain(err))
	switch {
	case problem.Status == http.StatusInsufficientStorage, problem.Status == http.StatusServiceUnavailable && problem.Code == world.Paused:
		c.meta.retryAfter = 10 // these last until an operator acts
	case problem.Status == http.StatusServiceUnavailable:
		c.meta.retryAfter = 1
	}
	// A client that waits for a number from before a restore learns of the new epoch here.
	if store, err := c.server.node.Store(c.ctx, raftnode.Freshness{}); err == nil {
		c.meta.epoch = store.World().Epoch
		if !c.meta.hasSeq {
			c.setSeq(store.Seq())
		}
		store.Release()
	}
	body, _ := json.Marshal(problem, jsontext.AllowInvalidUTF8(true)) // nothing else in it can fail
	return answer{status: problem.Status, contentType: problemType, body: body, cacheControl: "no-store", metadata: c.meta}
}

// logFailure logs an error that is not the caller's, and lets the node see whether it means damage.
func (c *call) logFailure(err error) {
	c.server.logger.Error("a request failed", "method", c.method, "route", c.route.path, "error", err)
	c.server.node.Notice(err)
}

// explain returns what the caller may know of an error.
func (c *call) explain(err error) *world.Rejection {
	switch {
	case world.AsRejection(err) != nil:
	case c.ctx.Err() != nil:
		err = world.Reject(world.Unavailable, "the request was cancelled")
	default:
		c.logFailure(err)
		err = world.Reject(internalError, "the node failed to answer; its log has the cause")
		if following := c.server.node.Following(); following.Err() != nil && c.method == get {
			err = whyNotFollowing(following) // on which a client tries another node
		}
	}
	return world.AsRejection(err)
}
