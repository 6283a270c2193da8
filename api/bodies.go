package api

import (
	"errors"
	"io"
	"net/http"
	"reflect"

	"example.com/cadastre/eventlog/world"
)

const (
	maxBodyBytes   = 256 << 10
	smallBodyBytes = 4 << 10
	// maxLargeBodiesBytes bounds the sum of all bodies above smallBodyBytes, from when each has
	// arrived until it is answered. A client that sends slowly takes none of it.
	maxLargeBodiesBytes = 32 << 20
)

// readBody receives the body, and applies a player's rate limit before anything is parsed.
func (c *call) readBody() error {
	if err := c.receiveBody(); err != nil {
		return err
	}
	// A request that writes nothing counts against the limit only if its body is large.
	if player := c.actor.Player(); player != "" && (c.route.writes || len(c.body) > writeUnitBytes) {
		return c.limitWrite(string(player))
	}
	return nil
}

// receiveBody fills c.body. If the announced length is over the limit, it reads nothing.
func (c *call) receiveBody() (err error) {
	limit := c.route.bodyLimit
	held, isHeld := c.content.(*heldBody)
	switch {
	case c.contentLength > limit:
		err = &http.MaxBytesError{Limit: limit}
	case isHeld:
		c.body = held.Bytes()
	case 0 <= c.contentLength && (c.contentLength <= smallBodyBytes || c.contentLength <= maxBodyBytes && c.actor.Trusted()):
		c.body = make([]byte, c.contentLength)
		_, err = io.ReadFull(c.content, c.body)
	default: // memory follows the bytes that arrive, not those announced
		c.body, err = io.ReadAll(http.MaxBytesReader(nil, c.content, limit))
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return world.Reject(world.TooLarge, "the body is larger than this route's limit of %d KiB", limit>>10)
	} else if err != nil {
		return world.Reject(world.Malformed, "the body broke off: %v", err)
	}
	return c.chargeBody()
}

// chargeBody refuses a large body unparsed if the node is overloaded. Parsing
// them all would take the time that the writes already accepted need.
func (c *call) chargeBody() error {
	size := int64(len(c.body))
	if size <= smallBodyBytes {
		return nil
	}
	if err := c.server.node.CheckBacklog(); err != nil {
		return err
	}
	if !c.server.largeBodies.TryAcquire(size) {
		return world.Reject(world.Unavailable, "too many large requests are under way; this one was not applied")
	}
	c.charged = size
	return nil
}

// decode reads the body as JSON, whatever its Content-Type.
func (c *call) decode(into any) error {
	if err := c.readBody(); err != nil {
		return err
	}
	if len(c.body) == 0 {
		return world.Reject(world.Malformed, "the body is empty, and this route needs JSON")
	}
	return unmarshalBody(c.body, into)
}

// unmarshalBody is world.Unmarshal, with a short way for the commonest bodies.
func unmarshalBody(text []byte, into any) error {
	if plain, is := into.(plainBody); is {
		if readPlainly(text, plain) {
			return nil
		}
		reflect.ValueOf(into).Elem().SetZero()
	}
	return world.Unmarshal(text, into)
}

// decodeIfAny is decode for a route whose body may be left out.
func (c *call) decodeIfAny(into any) error {
	if err := c.readBody(); err != nil || len(c.body) == 0 {
		return err
	}
	return unmarshalBody(c.body, into)
}

// decodeNothing is decode for a route that takes no field, and so needs no body.
func (c *call) decodeNothing() error { return c.decodeIfAny(&struct{}{}) }
