//go:build unix

package faulttest

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

type verb string

const (
	read     verb = "read" // always linearizable
	place    verb = "place"
	edit     verb = "edit"
	transfer verb = "transfer"
	share    verb = "share" // sets the ACL to one writer
	remove   verb = "remove"
	tally    verb = "tally" // a batch that counts its own calls in the city
)

// server is the actor whom no ACL stops.
const server = "the server"

// A request is what a client asked about one spot.
type request struct {
	verb    verb
	actor   string
	player  string // the new owner or writer
	mark    int64  // the data to store, which no other request stores
	ifMatch uint64 // a version, if not 0
}

// An answer is what the client was told.
type answer struct {
	code client.Code // empty for a success
	seq  uint64      // of a write
	city city        // all of it for a read, and the tally for a tally
}

// An operation is a request and its answer, and when each was seen.
type operation struct {
	request
	answer
	began, ended time.Duration
}

// A city is the model's whole state. The zero value is a free spot.
type city struct {
	exists        bool
	owner, writer string
	mark, tally   int64
	version       uint64
	// vague says that the last write was not answered, so version is a lower bound.
	vague bool
}

// refusal says how the rules refuse a request, if they do.
func (c city) refusal(r request) client.Code {
	switch {
	case r.verb == place && c.exists:
		return client.ErrSpotTaken
	case r.verb == place:
		return ""
	case !c.exists:
		return client.ErrNotFound
	case r.actor != server && r.actor != c.owner && (r.verb != edit || r.actor != c.writer):
		return client.ErrForbidden
	case r.ifMatch != 0 && (c.vague || r.ifMatch != c.version):
		return client.ErrVersionMismatch
	}
	return ""
}

// after returns the city as a write leaves it, but for its version.
func (c city) after(r request) city {
	switch r.verb {
	case place:
		return city{exists: true, owner: r.player, mark: r.mark}
	case remove:
		return city{}
	case edit:
		c.mark = r.mark
	case transfer:
		c.owner, c.writer = r.player, ""
	case share:
		c.writer = r.player
	case tally:
		c.tally++
	}
	return c
}

// step reports whether one copy of the world, in this state, could give the answer.
func (c city) step(r request, a answer) (possible bool, next city) {
	unknown := a.code == client.ErrOutcomeUnknown
	if refusal := c.refusal(r); refusal != "" || a.code != "" && !unknown {
		return a.code == refusal || unknown, c
	}
	if r.verb == read {
		if c.vague && a.city.version >= c.version {
			c.version, c.vague = a.city.version, false
		}
		return a.city == c, c
	}
	next = c.after(r)
	if next.version, next.vague = a.seq, unknown; unknown {
		next.version = c.version + 1
		return true, next
	}
	return a.seq > c.version && (r.verb != tally || a.city.tally == next.tally), next
}

var spotModel = porcupine.Model{
	Init: func() any { return city{} },
	Step: func(state, input, _ any) (bool, any) {
		op := input.(*operation)
		return state.(city).step(op.request, op.answer)
	},
}

// checkSpot looks for one order of a spot's operations that explains every
// answer. A write with an unknown outcome may take effect at any later time, or
// after everything else, which is never.
func checkSpot(key string, operations []operation) error {
	history := make([]porcupine.Operation, len(operations))
	for i, op := range operations {
		history[i] = porcupine.Operation{Input: &operations[i], Call: int64(op.began), Return: int64(op.ended)}
		if op.code == client.ErrOutcomeUnknown {
			history[i].Return = math.MaxInt64
		}
	}
	verdict, search := porcupine.CheckOperationsVerbose(spotModel, history, harness.Patience)
	if verdict == porcupine.Ok {
		return nil
	}
	longest := slices.MaxFunc(append(search.PartialLinearizations()[0], nil), func(a, b []int) int { return cmp.Compare(len(a), len(b)) })
	return fmt.Errorf("the history of %s is %s; an order explains these, but none of those after the line:\n%s", key, verdict, transcript(operations, longest))
}

// transcript shows the operations on either side of where an explanation ends.
func transcript(operations []operation, explained []int) string {
	const shown = 10
	var before, after []string
	for _, i := range explained[max(0, len(explained)-shown):] {
		before = append(before, operations[i].String())
	}
	for i, op := range operations {
		if len(after) < shown && !slices.Contains(explained, i) {
			after = append(after, op.String())
		}
	}
	return strings.Join(slices.Concat(before, []string{"----"}, after), "\n")
}

func (o operation) String() string {
	return fmt.Sprintf("%v to %v: %+v -> %+v", o.began, o.ended, o.request, o.answer)
}
