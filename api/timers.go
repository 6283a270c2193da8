package api

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// The states of a timer, in the order in which they are listed.
const (
	statePending = "pending"
	stateFailed  = "failed"
)

// A page of timers ends early once it holds this much of arguments, or has passed over this many.
const (
	maxTimerPageBytes = 4 << 20
	maxTimersPassed   = 10_000
)

var _ = addRoute(post, "/v1/timers/:id/retry", admins, keyedWrite.andRefusing(filters), retryTimer)

func retryTimer(c *call) (answer, error) {
	return c.writeFromPath(&world.RetryTimer{ID: world.TimerID(c.param("id"))})
}

var _ = addRoute(del, "/v1/timers/:id", admins, keyedWrite.andRefusing(filters), cancelTimer)

func cancelTimer(c *call) (answer, error) {
	return c.writeFromPath(&world.CancelTimer{ID: world.TimerID(c.param("id"))})
}

type timerView struct {
	ID     world.TimerID  `json:"id"`
	Batch  string         `json:"batch"`
	Player world.PlayerID `json:"player"`
	Due    world.Time     `json:"due"`
	Args   world.JSON     `json:"args"`
	State  string         `json:"state"`
	Code   world.Code     `json:"code,omitzero"`
}

func viewOfTimer(t *projections.PendingTimer) timerView {
	view := timerView{t.ID, t.Batch, t.Player, t.Due, t.Args.OrEmpty(), statePending, t.Code}
	if t.Failed() {
		view.State = stateFailed
	}
	return view
}

type timersPage struct {
	Timers []timerView `json:"timers"`
	Next   string      `json:"next,omitzero"`
}

// A timerCursor is the last timer that a page looked at.
type timerCursor struct {
	state string
	world.Timer
}

func (t timerCursor) String() string { return fmt.Sprintf("%s.%d.%s", t.state, t.Due, t.ID) }

// A timerQuery is a request for one page.
type timerQuery struct {
	states []string
	filter projections.TimerFilter
	after  timerCursor
	limit  int64
}

var _ = addRoute(get, "/v1/timers", staff, listRead.honouring("state batch player "+paging), listTimers)

func listTimers(c *call) (answer, error) {
	query, err := c.timerQuery()
	if err != nil {
		return answer{}, err
	}
	return c.view(func(v *projections.View) (any, error) { return query.page(v), nil })
}

func (c *call) timerQuery() (q timerQuery, err error) {
	switch state := c.query("state"); state {
	case "":
		q.states = []string{statePending, stateFailed}
	case statePending, stateFailed:
		q.states = []string{state}
	default:
		return q, world.Reject(world.Invalid, "state is %.40q; it may be %s or %s", state, statePending, stateFailed)
	}
	q.limit, err = c.pageLength()
	if q.filter.Batch = c.query("batch"); q.filter.Batch != "" {
		err = cmp.Or(err, world.CheckBatchName(q.filter.Batch))
	}
	if player := world.PlayerID(c.query("player")); player != "" {
		q.filter.Player, err = &player, cmp.Or(err, player.Check())
	}
	if after := c.query("after"); after != "" {
		err = cmp.Or(err, q.resume(after))
	}
	return q, err
}

// resume moves the query past a cursor.
func (q *timerQuery) resume(cursor string) error {
	state, rest, _ := strings.Cut(cursor, ".")
	millis, id, _ := strings.Cut(rest, ".")
	due, err := strconv.ParseUint(millis, 10, 63)
	for len(q.states) > 0 && q.states[0] != state {
		q.states = q.states[1:]
	}
	if err != nil || id == "" || len(q.states) == 0 {
		return world.Reject(world.Invalid, "after is %.40q; it must be the next of an earlier page of the same list", cursor)
	}
	q.after = timerCursor{state, world.Timer{Due: world.Time(due), ID: world.TimerID(id)}}
	return nil
}

func (q timerQuery) page(v *projections.View) (page timersPage) {
	last, size, passed := q.after, 0, 0
	for _, state := range q.states {
		var after world.Timer
		if state == q.after.state {
			after = q.after.Timer
		}
		q.filter.Failed = state == stateFailed
		for place, taken := range v.ScanTimers(q.filter, after) {
			full := int64(len(page.Timers)) == q.limit || size >= maxTimerPageBytes
			if taken && full || passed == maxTimersPassed {
				page.Next = last.String()
				return page
			}
			last = timerCursor{state, place}
			if !taken {
				passed++
				continue
			}
			t := v.KeptTimer(place.ID)
			page.Timers = append(page.Timers, viewOfTimer(&t))
			size += len(t.Args)
		}
	}
	return page
}
