package api

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/labstack/echo/v4"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode"
)

const (
	maxBodyBytes   = 256 << 10
	smallBodyBytes = 4 << 10
	// maxLargeBodiesBytes bounds all other bodies together, from when each has
	// arrived until it is answered. A client that sends slowly takes none of it.
	maxLargeBodiesBytes = 32 << 20
)

// A call is one request, from a caller who has been admitted.
type call struct {
	echo.Context
	grant
	server     *Server
	inputs     *inputReader
	parameters map[string]string // those of the query that the route honours
	// store is held until the handler returns, or calls release. Only a route for operators may have none.
	store *projections.Store
	// following is, for a stream, the time for which the store's history is the cluster's.
	following context.Context
	body      []byte // once it has been read
	charged   int64  // to server.largeBodies, until release
}

// begin finds out who calls, and waits until the node is as fresh as they ask.
func (s *Server) begin(c *call, who audience) (err error) {
	var badInput error
	c.parameters, badInput = c.inputs.read(c.Request())
	if c.grant, err = s.identify(c, who); err != nil {
		return err
	}
	if err := who.check(c.actor); err != nil {
		return err
	}
	freshness, err := c.freshness()
	if err := cmp.Or(badInput, err); err != nil {
		return err
	}
	if who.tickets {
		// Before the store is taken, so that no repair falls between the two.
		if c.following = s.node.Following(); c.following.Err() != nil {
			return whyNotFollowing(c.following)
		}
	}
	if who.anyCondition && s.withStore(func(*projections.Store) error { return nil }) != nil {
		return who.admit(c.grant, s.node.Settings())
	}
	if c.store, err = s.node.Store(c.context(), freshness); err != nil {
		return err
	}
	c.setHeader(epochHeader, c.store.World().Epoch)
	return who.admit(c.grant, c.store.Settings())
}

func (c *call) releaseStore() {
	if c.store != nil {
		c.store.Release()
		c.store = nil
	}
}

func (c *call) release() {
	c.releaseStore()
	if c.charged > 0 {
		c.server.largeBodies.Release(c.charged)
		c.charged = 0
	}
}

func (c *call) context() context.Context { return c.Request().Context() }

func (c *call) freshness() (raftnode.Freshness, error) {
	seq, err := c.number("min_seq", 0, 0, math.MaxInt64)
	consistency := c.query("consistency")
	if consistency != "" && consistency != "local" && consistency != "linearizable" {
		err = world.Reject(world.Invalid, "consistency is %.40q; it may be local or linearizable", consistency)
	}
	return raftnode.Freshness{MinSeq: world.Seq(seq), Linearizable: consistency == "linearizable"}, err
}

// header returns a header of the request, by its canonical name.
func (c *call) header(name string) string {
	if values := c.Request().Header[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// query returns a parameter of the query, or "" if it is absent.
func (c *call) query(name string) string {
	if !slices.Contains(c.inputs.honoured, name) {
		panic("api: routeInputs does not say that " + c.inputs.route + " honours " + name)
	}
	return c.parameters[name]
}

// number returns a whole number from the query, or absent if it has none.
func (c *call) number(name string, absent, least, most int64) (int64, error) {
	text := c.query(name)
	if text == "" {
		return absent, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < least || n > most {
		return 0, world.Reject(world.Invalid, "%s is %.40q; it must be a whole number from %d to %d", name, text, least, most)
	}
	return n, nil
}

// param returns a part of the path, unescaped once. Echo routes by the escaped
// path only where the URL has kept one.
func (c *call) param(name string) string {
	value := c.Param(name)
	if c.Request().URL.RawPath != "" {
		value, _ = url.PathUnescape(value) // the server has parsed it before
	}
	return value
}

// read takes in the body, and holds a player to their rate before anything is parsed.
func (c *call) read(limit int64) error {
	if err := c.receive(limit); err != nil {
		return err
	}
	// A request that writes nothing is free, unless it brings something to parse.
	if player := c.actor.Player(); player != "" && (c.inputs.writes || len(c.body) > writeUnitBytes) {
		return c.server.limitWrite(c, string(player))
	}
	return nil
}

// receive refuses unread a length that is announced and too large.
func (c *call) receive(limit int64) (err error) {
	r := c.Request()
	switch {
	case r.ContentLength > limit:
		err = &http.MaxBytesError{Limit: limit}
	case 0 <= r.ContentLength && r.ContentLength <= smallBodyBytes:
		c.body = make([]byte, r.ContentLength)
		_, err = io.ReadFull(r.Body, c.body)
	default: // memory follows the bytes that arrive, not those announced
		c.body, err = io.ReadAll(http.MaxBytesReader(c.Response().Writer, r.Body, limit))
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
	if err := c.read(maxBodyBytes); err != nil {
		return err
	}
	if len(c.body) == 0 {
		return world.Reject(world.Malformed, "the body is empty, and this route needs JSON")
	}
	return world.Unmarshal(c.body, into)
}

// decodeNothing is decode for a route that takes no field, and so needs no body.
func (c *call) decodeNothing() error {
	if err := c.read(maxBodyBytes); err != nil || len(c.body) == 0 {
		return err
	}
	return world.Unmarshal(c.body, &struct{}{})
}
