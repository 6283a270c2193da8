package api

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"strconv"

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
	if player := c.actor.Player(); player != "" {
		if err := s.limitWrite(c, string(player)); err != nil {
			return world.Result{}, err
		}
	}
	retry, err := s.retryKey(c, command)
	if err != nil {
		return world.Result{}, err
	}
	// A queued write goes on whether or not its caller stays, and has a deadline of its own.
	ctx := context.Background()
	if _, isCall := command.(*world.Call); isCall {
		ctx = c.context()
	}
	result, err := s.node.Submit(ctx, world.Request{Actor: c.actor, Retry: retry, Command: command})
	if result.Seq != 0 {
		c.setSeq(result.Seq)
	}
	if err == nil && result.Rejection != nil {
		err = result.Rejection
	}
	return result, err
}

// retryKey fingerprints the command and not the body, so a repeat may spell its
// JSON differently. The fingerprint has a key, for it outlives erased text.
func (s *Server) retryKey(c *call, command world.Command) (world.RetryKey, error) {
	key := c.header("Idempotency-Key")
	if key == "" || c.actor.Role == world.RoleNone {
		return world.RetryKey{}, nil
	}
	if len(key) > maxIdempotencyKeyBytes {
		return world.RetryKey{}, world.Reject(world.Invalid, "Idempotency-Key has %d bytes; the limit is %d", len(key), maxIdempotencyKeyBytes)
	}
	id := sha256.Sum256([]byte(c.actor.String() + "/" + key))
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
