package api

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"net/http"
	"strconv"
	"time"

	"example.com/cadastre/eventlog/world"
)

const (
	maxIdempotencyKeyBytes = 255
	retryHashBytes         = 16
)

// write carries out a command, and answers with its seq and key.
func (s *Server) write(c *call, status int, command world.Command) error {
	result, err := s.submit(c, command)
	if err != nil {
		return err
	}
	return c.send(status, jsonType, appendAck(make([]byte, 0, 64), result))
}

// submit carries out a command for the caller. A refusal by the rules is its error too.
func (s *Server) submit(c *call, command world.Command) (world.Result, error) {
	retry, err := s.retryKey(c, command)
	if err != nil {
		return world.Result{}, err
	}
	// A queued write goes on whether or not its caller stays, and has a deadline of its own.
	ctx, limited := context.Background(), c.actor.Role == world.RolePlayer && c.store.Settings().WritesPerSecond > 0
	switch unconditional(command).(type) {
	case *world.Call:
		if !limited { // or else hanging up would spare a player the charge for what the script wrote
			ctx = c.context()
		}
	case *world.Erase, *world.Configure:
		// These may go on in steps for minutes. The steps need no caller.
		ctx = c.context()
		control := http.NewResponseController(c.Response().Writer)
		// A writer that takes no deadline has none to miss.
		_ = control.SetWriteDeadline(time.Time{})
		defer func() { _ = control.SetWriteDeadline(time.Now().Add(answerTimeout)) }()
	}
	c.releaseStore() // a node that replaces its store waits for the holders
	result, err := s.node.Submit(ctx, world.Request{Actor: c.actor, Retry: retry, Command: command})
	if limited {
		s.chargeOutcome(c, result)
	}
	if result.Seq != 0 {
		c.setSeq(result.Seq)
	}
	if err == nil && result.Rejection != nil {
		err = result.Rejection
	}
	return result, err
}

func unconditional(command world.Command) world.Command {
	if conditional, is := command.(*world.Conditional); is {
		return conditional.Command
	}
	return command
}

// retryKey fingerprints the command and not the body, so a repeat may spell its
// JSON differently. The fingerprint has a key, for it outlives erased text.
func (s *Server) retryKey(c *call, command world.Command) (world.RetryKey, error) {
	key := c.header("Idempotency-Key")
	if key == "" {
		return world.RetryKey{}, nil
	}
	if len(key) > maxIdempotencyKeyBytes {
		return world.RetryKey{}, world.Reject(world.Invalid, "Idempotency-Key has %d bytes; the limit is %d", len(key), maxIdempotencyKeyBytes)
	}
	caller := c.actor.String()
	if c.actor.Role == world.RoleNone { // known by their address, which the log must not give away
		hidden := hmac.New(sha256.New, s.fingerprintKey)
		hidden.Write([]byte(c.address()))
		caller = string(hidden.Sum(nil))
	}
	id := sha256.Sum256([]byte(caller + "/" + key))
	fingerprint := hmac.New(sha256.New, s.fingerprintKey)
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
