package api

import (
	"cmp"
	"context"
	"io"
	"math"
	"slices"
	"strconv"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode"
)

// A request is what a caller sent, whatever connection it came over.
type request struct {
	ctx        context.Context // ends when the caller leaves
	method     string
	pathValues []string // unescaped, one for each :name in the route's path
	rawQuery   string
	headers    map[string][]string // by canonical name
	peer       string              // the address at the other end of the connection
	// content is read only once the caller is admitted. Its length is -1 if none was announced.
	content       io.ReadCloser
	contentLength int64
}

// A call is what a handler gets: a request whose caller is admitted, and the store as fresh as they asked.
type call struct {
	request
	grant
	server     *Server
	route      *route
	parameters map[string]string // those of the query that the route honours
	// store is held until the answer is sent, or until release. Only a route for operators may have none.
	store *projections.Store
	// following is set for a stream. It ends when the store's history may differ from the cluster's.
	following context.Context
	body      []byte // the content, once it has been read
	charged   int64  // to server.largeBodies, until release
	meta      metadata
}

// admit checks the caller and the inputs, and waits until the node is as fresh as the request asks.
func (c *call) admit() (err error) {
	s, who := c.server, c.route.audience
	var badInput error
	c.parameters, badInput = c.route.readInputs(&c.request)
	if c.grant, err = c.identify(); err != nil {
		return err
	}
	if err := who.check(c.actor); err != nil {
		return err
	}
	freshness, err := c.freshness()
	if err := cmp.Or(badInput, err); err != nil {
		return err
	}
	if who.streams {
		// This comes before the store is taken, so that no repair falls between the two.
		c.following = s.node.Following()
		if c.following.Err() != nil {
			return whyNotFollowing(c.following)
		}
	}
	if who.anyCondition && s.withStore(func(*projections.Store) error { return nil }) != nil {
		// A node in this state may not be able to read the revocations, and its operator must still get in.
		if revoked := world.AsRejection(s.checkNotRevoked(c.grant)); revoked != nil && revoked.Code == world.Unauthenticated {
			return revoked
		}
		return who.admit(c.grant, s.node.Settings())
	}
	if c.store, err = s.node.Store(c.ctx, freshness); err != nil {
		return err
	}
	c.meta.epoch = c.store.World().Epoch
	return cmp.Or(who.admit(c.grant, c.store.Settings()), s.checkNotRevoked(c.grant))
}

func (c *call) releaseStore() {
	if c.store != nil {
		c.store.Release()
		c.store = nil
	}
}

// leadersStore releases the call's store, and returns one that has every write acknowledged so far.
func (c *call) leadersStore() (*projections.Store, error) {
	c.releaseStore()
	return c.server.node.Store(c.ctx, raftnode.Freshness{Linearizable: true})
}

// readFromLeader reads a view of leadersStore.
func (c *call) readFromLeader(read func(*projections.View)) error {
	store, err := c.leadersStore()
	if err != nil {
		return err
	}
	defer store.Release()
	return store.Read(func(v *projections.View) error {
		c.setSeq(v.Seq())
		read(v)
		return nil
	})
}

func (c *call) release() {
	c.releaseStore()
	if c.charged > 0 {
		c.server.largeBodies.Release(c.charged)
		c.charged = 0
	}
}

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
	if values := c.headers[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// query returns a parameter of the query, or "" if it is absent.
func (c *call) query(name string) string {
	if !slices.Contains(c.route.honoured, name) {
		panic("api: the route " + c.route.String() + " does not declare the input " + name)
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

// param returns the value of a :name in the route's path.
func (c *call) param(name string) string { return c.pathValues[slices.Index(c.route.pathNames, name)] }
