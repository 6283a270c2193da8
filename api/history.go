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

// eventFilters is the inputs that eventFilter reads.
const eventFilters = "key player type collection record batch"

func (c *call) eventFilter() (projections.Filter, error) {
	filter := projections.Filter{Player: world.PlayerID(c.query("player")), Type: c.query("type"), Batch: c.query("batch")}
	if types := world.EventTypes(); filter.Type != "" && !slices.Contains(types, filter.Type) {
		return filter, world.Reject(world.Invalid, "%.40q is not a type of event; these are %s", filter.Type, strings.Join(types, ", "))
	}
	var err error
	if filter.Record, err = c.recordFilter(); err != nil {
		return filter, err
	}
	if text := c.query("key"); text != "" {
		key, err := world.ParseKey(text)
		if err := cmp.Or(err, c.store.Settings().Grid.Check(key)); err != nil {
			return filter, err
		}
		filter.Under = &key
	}
	if filter.Batch != "" {
		err = world.CheckBatchName(filter.Batch)
	}
	if filter.Player != "" {
		err = cmp.Or(err, filter.Player.Check())
	}
	return filter, err
}

// recordFilter takes a collection that the settings no longer declare, as history still has its events.
func (c *call) recordFilter() (world.RecordID, error) {
	switch id := (world.RecordID{Collection: c.query("collection"), Key: c.query("record")}); {
	case id == world.RecordID{}:
		return id, nil
	case id.Collection == "":
		return id, world.Reject(world.Invalid, "record needs collection, because a key names a record only within one")
	case c.query("key") != "":
		return id, world.Reject(world.Invalid, "key picks the events of cities; those of one record in a collection are picked by record")
	default:
		return id, world.RecordID{Collection: id.Collection, Key: cmp.Or(id.Key, "any")}.Check()
	}
}

var _ = addRoute(get, "/v1/events", auditors, historyRead.honouring(eventFilters+" reverse "+paging).advising("owner", "use player"), readEvents)

// readEvents always gives next, so that the last page tells where to poll from. Reversed, nothing follows the last page's.
func readEvents(c *call) (answer, error) {
	filter, badFilter := c.eventFilter()
	after, badAfter := c.number("after", 0, 0, math.MaxInt64)
	limit, badLimit := c.pageLength()
	reverse, badReverse := c.flag("reverse")
	if err := cmp.Or(badFilter, badAfter, badLimit, badReverse); err != nil {
		return answer{}, err
	}
	newest, body := c.store.Seq(), []byte(`{"events":[`)
	next, count, more := world.Seq(after), int64(0), false
	events, end := c.store.Events(c.ctx, filter, next, newest), max(next, newest)
	if reverse {
		below := cmp.Or(next, newest+1)
		events, end = eventsBackwards(c.ctx, c.store, filter, min(below-1, newest)), 1
	}
	for record, err := range events {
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
			return answer{}, err
		}
	}
	if !more {
		next = end
	}
	c.setSeq(newest)
	return bodyAnswer(http.StatusOK, jsonType, fmt.Appendf(body, `],"next":%d,"more":%t}`, next, more)), nil
}

func appendEvent(b []byte, record world.Record) ([]byte, world.Seq, error) {
	event, err := record.Open()
	if err == nil {
		b, err = record.AppendJSON(b, &event)
	}
	return b, event.Seq, err
}

const replayForPastDigest = `a node has only the digest of the present, and "cadastre audit replay --until" gives an earlier one`

var _ = addRoute(get, "/v1/digest", auditors, hashRead.andRefusing(filters).advising("at", replayForPastDigest), readDigest)

// readDigest is a download, because reading all views of a large world outlasts the deadline of an answer.
func readDigest(c *call) (answer, error) {
	var digest struct {
		Seq    world.Seq `json:"seq"`
		Digest string    `json:"digest"`
	}
	if err := c.store.Read(func(v *projections.View) error {
		digest.Seq, digest.Digest = v.Seq(), v.Digest()
		return nil
	}); err != nil {
		return answer{}, err
	}
	c.setSeq(digest.Seq)
	return downloadAnswer(jsonType, func(w io.Writer) error { return json.MarshalWrite(w, digest) }), nil
}

// pastSeq returns the event that the parameter "at" names, for a caller who may read the past.
func (c *call) pastSeq() (world.Seq, error) {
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

// viewAt is view for a route that honours "at". Given that, it renders the State that readPast returns.
func (c *call) viewAt(readPast func(at world.Seq) (*projections.State, error), render func(*projections.State) any) (answer, error) {
	if c.query("at") == "" {
		return c.view(func(v *projections.View) (any, error) { return render(&v.State), nil })
	}
	at, err := c.pastSeq()
	if err != nil {
		return answer{}, err
	}
	past, err := readPast(at)
	if err != nil {
		return answer{}, err
	}
	c.setSeq(at)
	return jsonAnswer(render(past))
}

func readPastMap(c *call) (answer, error) {
	at, badMoment := c.pastSeq()
	key, badKey := world.ParseKey(c.param("key"))
	if err := cmp.Or(badMoment, badKey); err != nil {
		return answer{}, err
	}
	page, err := c.store.MapAt(c.ctx, key, at)
	if err != nil {
		return answer{}, err
	}
	if key.Level() == world.LevelCity && page.Version == 0 {
		c.setSeq(at)
		return answer{}, world.Reject(world.NotFound, "%s held no city at event %d", key, at)
	}
	return c.pastPageAnswer(page)
}

func readPastStats(c *call) (answer, error) {
	at, err := c.pastSeq()
	if err != nil {
		return answer{}, err
	}
	page, err := c.store.StatsAt(c.ctx, at)
	if err != nil {
		return answer{}, err
	}
	return c.pastPageAnswer(page)
}

// pastPageAnswer tags a page by its bytes too: an erasure changes them, and not its version.
func (c *call) pastPageAnswer(page projections.Page) (answer, error) {
	return c.pageAnswer(page, variantOf(page.Body))
}
