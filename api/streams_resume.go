package api

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode"
)

// A streamPlace is how far a stream that can resume has got.
type streamPlace struct {
	epoch  string
	cursor world.Seq // all up to it has been sent
}

// resuming is the inputs of such a stream.
const resuming = "after Last-Event-ID ticket"

// streamStart returns the place that the request's cursor names, and what a stream from there sends first.
func (c *call) streamStart() (streamPlace, *eventGroup, error) {
	at := streamPlace{c.store.World().Epoch, c.store.Seq()}
	epoch, cursor, err := parseCursor(cmp.Or(c.header("Last-Event-Id"), c.query("after")), at.epoch, at.cursor)
	if err != nil {
		return at, nil, err
	}
	if epoch != at.epoch {
		c.setSeq(at.cursor)
		opening := at.reset(at.cursor, "the world has been restored since that event")
		return at, opening, nil
	}
	// The cursor may come from a node that is ahead of this one.
	caughtUp, err := c.server.node.Store(c.ctx, raftnode.Freshness{MinSeq: cursor})
	if err != nil {
		return at, nil, err
	}
	caughtUp.Release()
	c.setSeq(cursor)
	// This gives a reader who drops before the first event a place to resume from.
	return streamPlace{epoch, cursor}, groupOf(event{id: eventID(epoch, cursor)}), nil
}

// reset moves the cursor, and returns the event that tells the reader to read its views again.
func (p *streamPlace) reset(at world.Seq, why string) *eventGroup {
	p.cursor = at
	return groupOf(event{id: eventID(p.epoch, at), name: "reset", data: fmt.Appendf(nil, `{"seq":%d,"detail":"%s"}`, at, why)})
}

func errStoreLacks(seq world.Seq) error {
	return world.Reject(world.Unavailable, "this node's store was replaced by one that lacks event %d", seq)
}

func eventID(epoch string, seq world.Seq) string {
	return epoch + "-" + strconv.FormatUint(uint64(seq), 10)
}

// parseCursor reads an event's id, EPOCH-SEQ, or a bare number. With neither, a stream starts now.
func parseCursor(text, epoch string, now world.Seq) (string, world.Seq, error) {
	if text == "" {
		return epoch, now, nil
	}
	digits := text
	if given, rest, isID := strings.Cut(text, "-"); isID {
		epoch, digits = given, rest
	}
	seq, err := strconv.ParseUint(digits, 10, 63)
	if err != nil || epoch == "" {
		return "", 0, world.Reject(world.Invalid, "the cursor %.60q is neither an event's number nor the id of one in a stream", text)
	}
	return epoch, world.Seq(seq), nil
}
