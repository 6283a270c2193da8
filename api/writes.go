package api

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"net/http"
	"strconv"

	"example.com/cadastre/eventlog/world"
)

const (
	maxIdempotencyKeyBytes = 255
	retryHashBytes         = 16
)

// write carries out a command, and answers with its seq and key.
func (c *call) write(status int, command world.Command) (answer, error) {
	result, err := c.submit(command)
	if err != nil {
		return answer{}, err
	}
	return bodyAnswer(status, jsonType, appendAck(make([]byte, 0, 64), result)), nil
}

// submit carries out a command for the caller. A refusal by the rules is its error too.
func (c *call) submit(command world.Command) (world.Result, error) {
	retry, err := c.retryKey(command)
	if err != nil {
		return world.Result{}, err
	}
	return c.submitUnder(retry, command)
}

func (c *call) submitUnder(retry world.RetryKey, command world.Command) (world.Result, error) {
	// A queued write goes on whether or not its caller stays, and has a deadline of its own.
	ctx, limited := context.WithoutCancel(c.ctx), c.actor.Role == world.RolePlayer && c.store.Settings().WritesPerSecond > 0
	// A script ends when its caller hangs up, unless that would spare a player the charge for what it wrote.
	// A write in steps goes on without its caller, who only stops waiting.
	_, isScript := command.(*world.Call)
	if isScript && !limited || c.route.takesSteps {
		ctx = c.ctx
	}
	c.releaseStore() // a node that replaces its store waits for the holders
	result, err := c.server.node.Submit(ctx, world.Request{Actor: c.actor, Retry: retry, Command: command})
	if limited && (isScript || !deniesAccess(result.Rejection)) {
		c.chargeOutcome(result)
	}
	if result.Seq != 0 {
		c.setSeq(result.Seq)
	}
	if err == nil && result.Rejection != nil {
		err = result.Rejection
	}
	return result, err
}

// deniesAccess reports whether a refusal may be for a thing that is hidden from the caller. A charge by its size would give it away.
func deniesAccess(refusal *world.Rejection) bool {
	return refusal != nil && (refusal.Code == world.NotFound || refusal.Code == world.Forbidden)
}

// retryKey fingerprints the command and not the body, so a repeat may spell its
// JSON differently. The fingerprint is keyed, because it is kept after the text is erased.
func (c *call) retryKey(command world.Command) (world.RetryKey, error) {
	key := c.header("Idempotency-Key")
	if key == "" {
		return world.RetryKey{}, nil
	}
	if len(key) > maxIdempotencyKeyBytes {
		return world.RetryKey{}, world.Reject(world.Invalid, "Idempotency-Key has %d bytes; the limit is %d", len(key), maxIdempotencyKeyBytes)
	}
	fingerprintKey, err := c.lastingKey("request fingerprints")
	if err != nil {
		return world.RetryKey{}, err
	}
	caller := c.actor.String()
	if c.actor.Role == world.RoleNone { // known by their address, which the log must not give away
		hidden := hmac.New(sha256.New, fingerprintKey)
		hidden.Write([]byte(c.address()))
		caller = string(hidden.Sum(nil))
	}
	id := sha256.Sum256([]byte(caller + "/" + key))
	fingerprint := hmac.New(sha256.New, fingerprintKey)
	fingerprint.Write(world.Encode(append(make([]byte, 0, 128+len(c.body)), id[:]...), &world.Request{Command: command}))
	return world.RetryKey{ID: string(id[:retryHashBytes]), Fingerprint: string(fingerprint.Sum(nil)[:retryHashBytes/2])}, nil
}

func appendAck(b []byte, result world.Result) []byte {
	b = strconv.AppendUint(append(b, `{"seq":`...), uint64(result.Seq), 10)
	if result.Key.Level() == world.LevelCity {
		b, _ = result.Key.AppendText(append(b, `,"key":"`...))
		b = append(b, '"')
	}
	return append(b, '}')
}

// isPut is for a handler that serves both PUT, which sets something, and DELETE, which unsets it.
func (c *call) isPut() bool { return c.method == put }

// writeFromPath is write for a command that takes nothing from the body.
func (c *call) writeFromPath(command world.Command) (answer, error) {
	if err := c.decodeNothing(); err != nil {
		return answer{}, err
	}
	return c.write(http.StatusOK, command)
}
