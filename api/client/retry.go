package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"time"
)

const (
	firstPause   = 20 * time.Millisecond
	longestPause = time.Second
)

var errNoAnswer = errors.New("no answer from the node itself")

// retry makes attempts, each at the next node, until one is decided or time is up.
func (c *Client) retry(ctx context.Context, r request, accept func(*http.Response) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	body, err := encodeBody(r.body)
	if err != nil {
		return fmt.Errorf("encoding the body of %s %s: %w", r.method, r.path, err)
	}
	if c.overSocket(r) && r.changes && !r.fresh && !r.patient {
		r.turn = c.sockets.order.join(c.caller)
		defer r.turn.leave()
	}
	giveUp := time.Now().Add(c.retryFor)
	inDoubt := false
	for tries := 1; ; tries++ {
		node, turn := c.nodes.current()
		failure := c.attemptAndRenew(ctx, node, r, body, accept)
		if failure == nil {
			return nil
		}
		inDoubt = inDoubt || r.changes && failure.leavesDoubt()
		if !failure.isTransient() && (!inDoubt || failure.Code != ErrRateLimited) {
			return r.conclude(failure, inDoubt && failure.precedesReceipts())
		}
		if ctx.Err() != nil {
			return r.conclude(interrupted(ctx, failure), inDoubt)
		}
		if errors.Is(failure, errClosed) {
			return r.conclude(failure, inDoubt)
		}
		c.nodes.leave(turn)
		rounds, triedAll := tries/len(c.nodes.urls), tries%len(c.nodes.urls) == 0
		if time.Now().After(giveUp) || triedAll && !inDoubt && !c.nodes.reached.Load() {
			return r.conclude(failure, inDoubt)
		}
		if triedAll && pause(ctx, rounds) != nil {
			return r.conclude(interrupted(ctx, failure), inDoubt)
		}
	}
}

// attemptAndRenew makes an attempt and, if its token is refused and can be renewed, one more.
func (c *Client) attemptAndRenew(ctx context.Context, node string, r request, body []byte, accept func(*http.Response) error) *Error {
	token := c.caller.token()
	failure := c.attempt(ctx, node, r, body, accept)
	if failure == nil || failure.Status != http.StatusUnauthorized || c.caller.renewal == nil {
		return failure
	}
	if err := c.caller.renewal.replace(ctx, token); err != nil {
		failure.Detail, failure.cause = fmt.Sprintf("%s, and renewing it failed: %v", failure.Detail, err), err
		return failure
	}
	return c.attempt(ctx, node, r, body, accept)
}

// conclude gives the error of a call. One attempt in doubt leaves the whole call
// in doubt, even if the later ones surely did nothing.
func (r request) conclude(last *Error, inDoubt bool) error {
	if !inDoubt {
		return last
	}
	unknown := *last
	unknown.Code, unknown.IdempotencyKey = ErrOutcomeUnknown, r.idempotencyKey
	return &unknown
}

func interrupted(ctx context.Context, last *Error) *Error {
	return &Error{Code: ErrUnavailable, Detail: last.Detail, Status: last.Status, cause: ctx.Err()}
}

// pause waits longer after each failed round, with jitter so that the clients of
// a failed node do not all return together.
func pause(ctx context.Context, rounds int) error {
	limit := min(firstPause<<min(rounds, 10), longestPause)
	select {
	case <-time.After(limit/2 + rand.N(limit/2)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func networkFailure(node string, err error) *Error {
	reason := err
	if wrapper, isWrapped := errors.AsType[*url.Error](err); isWrapped {
		reason = wrapper.Err // The wrapper repeats the whole URL.
	}
	return &Error{Code: ErrUnavailable, Detail: fmt.Sprintf("no answer from %s: %v", node, reason), cause: err}
}

// isTransient reports whether another node, or a later attempt, may do better.
// A pause is the same at every node and lasts until an admin ends it, so it is left to the caller.
func (e *Error) isTransient() bool {
	return e.Code == ErrUnavailable && e.Status != http.StatusUnprocessableEntity ||
		e.Code == ErrOutcomeUnknown && e.Status == http.StatusGatewayTimeout
}

// leavesDoubt reports whether the request may have been carried out all the same.
func (e *Error) leavesDoubt() bool {
	if _, ok := errors.AsType[notSent](e.cause); ok {
		return false
	}
	if dial, ok := errors.AsType[*net.OpError](e.cause); ok && dial.Op == "dial" {
		return false
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](e.cause); ok {
		return false
	}
	return e.Status == http.StatusGatewayTimeout || e.Code == ErrUnavailable && e.cause != nil
}

// precedesReceipts reports whether a node refuses thus before it looks for the
// receipt of an earlier attempt, so that the refusal says nothing of that attempt.
func (e *Error) precedesReceipts() bool {
	return e.Code == "" || e.Status == http.StatusUnauthorized || e.Status >= http.StatusInternalServerError
}
