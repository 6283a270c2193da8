package api

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// maxPageBytes ends a page of large events before its limit.
const maxPageBytes = 4 << 20

func (s *Server) routeHistory() {
	s.route(get, "/v1/events", auditors, readEvents)
	s.route(get, "/v1/digest", auditors, readDigest)
	s.route(get, "/v1/audit", auditors, s.exportHistory)
	s.route(get, "/v1/checkpoint", anyone, s.readCheckpoint)
	s.route(get, "/v1/checkpoint/key", anyone, s.readCheckpointKey)
	s.route(get, "/v1/proofs/inclusion", auditors, proveInclusion)
	s.route(get, "/v1/proofs/consistency", auditors, proveConsistency)
}

func (c *call) eventFilter() (projections.Filter, error) {
	filter := projections.Filter{Player: world.PlayerID(c.query("player")), Type: c.query("type")}
	if types := world.EventTypes(); filter.Type != "" && !slices.Contains(types, filter.Type) {
		return filter, world.Reject(world.Invalid, "%.40q is not a type of event; these are %s", filter.Type, strings.Join(types, ", "))
	}
	if text := c.query("key"); text != "" {
		key, err := world.ParseKey(text)
		if err := cmp.Or(err, c.store.Settings().Grid.Check(key)); err != nil {
			return filter, err
		}
		filter.Under = &key
	}
	if filter.Player != "" {
		return filter, filter.Player.Check()
	}
	return filter, nil
}

// readEvents always gives next, so that the last page tells where to poll from.
func readEvents(c *call) error {
	filter, badFilter := c.eventFilter()
	after, badAfter := c.number("after", 0, 0, math.MaxInt64)
	limit, badLimit := c.pageLength()
	if err := cmp.Or(badFilter, badAfter, badLimit); err != nil {
		return err
	}
	newest, body := c.store.Seq(), []byte(`{"events":[`)
	next, count, more := world.Seq(after), int64(0), false
	for record, err := range c.store.Events(c.context(), filter, next, newest) {
		if more = count == limit || len(body) >= maxPageBytes; more {
			break
		}
		if count++; count > 1 {
			body = append(body, ',')
		}
		if err == nil {
			body, next, err = appendEvent(body, record)
		}
		if err != nil {
			return err
		}
	}
	if !more {
		next = max(next, newest)
	}
	c.setSeq(newest)
	return c.send(http.StatusOK, jsonType, fmt.Appendf(body, `],"next":%d,"more":%t}`, next, more))
}

func appendEvent(b []byte, record world.Record) ([]byte, world.Seq, error) {
	event, err := record.Open()
	if err == nil {
		b, err = record.AppendJSON(b, &event)
	}
	return b, event.Seq, err
}

// readDigest is a download, because reading all views of a large world outlasts the deadline of an answer.
func readDigest(c *call) error {
	var answer struct {
		Seq    world.Seq `json:"seq"`
		Digest string    `json:"digest"`
	}
	if err := c.store.Read(func(v *projections.View) error {
		answer.Seq, answer.Digest = v.Seq(), v.Digest()
		return nil
	}); err != nil {
		return err
	}
	c.setSeq(answer.Seq)
	return c.download(jsonType, func(w io.Writer) error { return json.MarshalWrite(w, answer) })
}

// moment returns the event that the parameter "at" names, for a caller who may read the past.
func (c *call) moment() (world.Seq, error) {
	if err := auditors.check(c.actor); err != nil {
		return 0, err
	}
	// A query reads the plus of a time zone as a space, unless it was escaped.
	at, err := projections.ParseMoment(strings.ReplaceAll(c.query("at"), " ", "+"))
	if err != nil {
		return 0, err
	}
	return c.store.SeqAt(at)
}

// viewAt is view for a route that honours "at". Given that, it renders the State that recall returns.
func (c *call) viewAt(recall func(at world.Seq) (*projections.State, error), render func(*projections.State) any) error {
	if c.query("at") == "" {
		return c.view(func(v *projections.View) (any, error) { return render(&v.State), nil })
	}
	at, err := c.moment()
	if err != nil {
		return err
	}
	past, err := recall(at)
	if err != nil {
		return err
	}
	c.setSeq(at)
	return c.json(http.StatusOK, render(past))
}

func (s *Server) readPastMap(c *call) error {
	at, badMoment := c.moment()
	key, badKey := world.ParseKey(c.param("key"))
	if err := cmp.Or(badMoment, badKey); err != nil {
		return err
	}
	page, err := c.store.MapAt(c.context(), key, at)
	if err != nil {
		return err
	}
	if key.Level() == world.LevelCity && page.Version == 0 {
		c.setSeq(at)
		return world.Reject(world.NotFound, "%s held no city at event %d", key, at)
	}
	return c.sendPastPage(page)
}

func (s *Server) readPastStats(c *call) error {
	at, err := c.moment()
	if err != nil {
		return err
	}
	page, err := c.store.StatsAt(c.context(), at)
	if err != nil {
		return err
	}
	return c.sendPastPage(page)
}

// sendPastPage tags a page by its bytes too: an erasure changes them, and not its version.
func (c *call) sendPastPage(page projections.Page) error {
	return c.sendPage(page, variantOf(page.Body))
}
