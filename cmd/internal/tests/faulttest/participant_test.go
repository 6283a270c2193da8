//go:build unix

package faulttest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

const (
	// attemptTimeout is short, so that faults leave many writes in doubt.
	attemptTimeout = time.Second
	retryPause     = 10 * time.Millisecond
	// Calls on one shelf take a commit each. If all clients traded, they would all come to wait there.
	mostTraders = 24
)

// A participant is one client. It starts each turn at its home node, whatever
// has befallen that, so nodes that are cut off are asked too.
type participant struct {
	*game
	home        int
	name, token string
	random      *rand.Rand
	reports     uint64
}

// client uses sockets for every other participant. Clusters have an odd size, so each node gets both kinds.
func (p *participant) client(options client.Options) *client.Client {
	options.HTTPClient = p.connection(p.home)
	return p.game.client(options)
}

func (p *participant) takeTurn() {
	if p.random.IntN(100) < p.tradesInHundred && p.home < mostTraders {
		p.trade()
		return
	}
	key := p.hotSpot(p.random)
	r := request{actor: server, player: players[p.random.IntN(len(players))], mark: p.marks.Add(1)}
	if p.random.IntN(2) == 0 {
		r.actor = players[p.random.IntN(len(players))]
	}
	switch roll := p.random.IntN(100); {
	case roll < 30:
		p.ask(key, request{verb: read, actor: server}, "")
		return
	case roll < 44:
		p.report()
		return
	case roll < 45:
		p.pay()
		return
	case roll < 50:
		seen, etag := p.ask(key, request{verb: read, actor: server}, "")
		r.verb, r.ifMatch = edit, seen.version
		p.ask(key, r, etag)
		return
	case roll < 60:
		if r.verb = place; r.actor != server {
			r.player = r.actor
		}
	case roll < 83:
		r.verb = edit
	case roll < 89:
		r.verb = share
	case roll < 94:
		r.verb = transfer
	case roll < 97:
		r.verb = remove
	default:
		r.verb, r.actor = tally, server
	}
	p.ask(key, r, "")
}

// ask records one operation. It tries a few nodes in turn, or only one, under
// one idempotency key. What surely had no effect is left out, so the check fails
// if it had one.
func (p *participant) ask(key string, r request, ifMatch string) (seen city, etag string) {
	op := operation{request: r, began: time.Since(p.began)}
	options := []client.CallOption{client.IdempotencyKey(fmt.Sprint("mark-", r.mark))}
	if ifMatch != "" {
		options = append(options, client.IfMatch(ifMatch))
	}
	inDoubt := false
	for try := range 1 + p.random.IntN(4) {
		node := p.client(client.Options{URLs: p.from(p.home + try)[:1], Token: p.tokens[r.actor], RetryFor: -1, AttemptTimeout: attemptTimeout})
		var err error
		op.answer, etag, err = perform(p.t.Context(), node, key, r, options)
		if p.isFromDamage(err) {
			op.code = client.ErrOutcomeUnknown
		} else if failure, is := errors.AsType[*client.Error](err); is && failure.Code != "" {
			op.code = failure.Code
		} else if err != nil {
			p.surprise(fmt.Sprint(r.verb, " ", key), err)
			return city{}, ""
		}
		if inDoubt {
			p.repeated.Add(1)
		}
		if op.code != client.ErrUnavailable && op.code != client.ErrOutcomeUnknown {
			break
		}
		if r.verb == read {
			op.code = client.ErrUnavailable // a read leaves nothing in doubt
		}
		inDoubt = inDoubt || op.code == client.ErrOutcomeUnknown
		time.Sleep(retryPause)
	}
	op.ended = time.Since(p.began)

	switch {
	case inDoubt && op.code != "":
		// A refusal leaves no receipt, so the attempt in doubt may still arrive and succeed.
		op.code = client.ErrOutcomeUnknown
		p.unknown.Add(1)
	case op.code == client.ErrUnavailable:
		return city{}, ""
	default:
		p.count(op.code == "" && r.verb != read)
	}
	p.note(func() { p.spots[key] = append(p.spots[key], op) })
	return op.city, etag
}

func (p *participant) count(written bool) {
	if p.answered.Add(1); written {
		p.written.Add(1)
	}
}

func perform(ctx context.Context, node *client.Client, key string, r request, options []client.CallOption) (a answer, etag string, err error) {
	var ack client.Ack
	data := map[string]int64{"mark": r.mark}
	switch r.verb {
	case read:
		view, err := node.City(ctx, key, client.Linearizable())
		if err != nil {
			return answer{}, "", err
		}
		a.city, err = cityOf(view)
		return a, view.ETag, err
	case tally:
		result, err := node.CallBatch(ctx, client.BatchCall{Name: "tally", Args: map[string]string{"key": key}}, options...)
		if err != nil {
			return answer{}, "", err
		}
		a.seq = result.Seq - 1 // the edit comes just before batch_ran
		err = json.Unmarshal(result.Result, &a.city.tally)
		return a, "", err
	case place:
		placement := client.Placement{Name: "Town", Data: data}
		if r.actor == server {
			placement.Owner = r.player
		}
		ack, err = node.Place(ctx, key, placement, options...)
	case edit:
		ack, err = node.Edit(ctx, key, client.Patch{Data: data}, options...)
	case transfer:
		ack, err = node.Transfer(ctx, key, r.player, options...)
	case share:
		ack, err = node.SetACL(ctx, key, client.ACL{Write: []string{"player:" + r.player}}, options...)
	case remove:
		ack, err = node.Remove(ctx, key, options...)
	}
	return answer{seq: ack.Seq}, "", err
}

// holdings is the data of any city in these tests.
type holdings struct{ Mark, Tally, Gold int64 }

func holdingsOf(view client.City) (held holdings, err error) {
	err = json.Unmarshal(view.Data, &held)
	return held, err
}

func cityOf(view client.City) (city, error) {
	held, err := holdingsOf(view)
	writers := strings.Join(cmp.Or(view.ACL, &client.ACL{}).Write, " ")
	return city{exists: true, owner: view.Owner, writer: strings.TrimPrefix(writers, "player:"), mark: held.Mark, tally: held.Tally, version: view.Version}, err
}

// report adds to the participant's score, made safe to repeat in either of the two ways.
func (p *participant) report() {
	report := client.Report{Deltas: map[string]int64{"score": 1 + p.random.Int64N(1000)}}
	var options []client.CallOption
	if p.reports++; p.reports%2 == 0 {
		report.Client, report.N = "tab", p.reports
	} else {
		options = append(options, client.IdempotencyKey(fmt.Sprint("report-", p.reports)))
	}
	if p.insist("report", func(c *client.Client) error { return failureOf(c.Report(p.t.Context(), report, options...)) }) {
		p.note(func() { p.scores[p.name] += report.Deltas["score"] })
	}
}

func (p *participant) pay() {
	from, gold := p.random.IntN(banks), 1+p.random.Int64N(1000)
	to := (from + 1 + p.random.IntN(banks-1)) % banks
	call := client.BatchCall{Name: "pay", Args: map[string]any{"from": bankKeys[from], "to": bankKeys[to], "gold": gold}}
	once := client.IdempotencyKey(fmt.Sprint("pay-", p.marks.Add(1)))
	if p.insist("pay", func(c *client.Client) error { return failureOf(c.CallBatch(p.t.Context(), call, once)) }) {
		p.note(func() { p.gold[from], p.gold[to] = p.gold[from]-gold, p.gold[to]+gold })
	}
}

// insist repeats a write until it is acknowledged, so that sums can be checked
// exactly. The Go client moves from node to node by itself; it is made anew
// because the nodes may have changed. Later tries wait longer, as on a busy
// machine a batch may queue behind its rivals for more than attemptTimeout.
func (p *participant) insist(what string, write func(*client.Client) error) (acknowledged bool) {
	wait := attemptTimeout
	for giveUp := time.Now().Add(harness.Patience); p.t.Context().Err() == nil; time.Sleep(retryPause) {
		err := write(p.client(client.Options{URLs: p.from(p.home), Token: p.token, RetryFor: 5 * attemptTimeout, AttemptTimeout: wait}))
		wait = min(2*wait, 8*attemptTimeout)
		if err == nil {
			p.count(true)
			return true
		}
		if !errors.Is(err, client.ErrUnavailable) && !errors.Is(err, client.ErrOutcomeUnknown) && !p.isFromDamage(err) || time.Now().After(giveUp) {
			p.surprise(what, err)
			break
		}
	}
	return false
}

func failureOf[T any](_ T, err error) error { return err }
