//go:build unix

package faulttest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

// The market is the part of the game that is kept in records. Offers lie on a few shelves,
// and each write stores what it saw, so the log shows whether its reads still held.
const (
	shelves = 2

	sellScript = `
def run(ctx, args):
    seen = [offer["key"] for offer in ctx.records("offers", prefix = args["shelf"], limit = 100)]
    ctx.put("offers", args["key"], {"mark": args["mark"], "listed": True, "seen": seen})
`
	buyScript = `
def run(ctx, args):
    offer = ctx.record("offers", args["key"])
    if not offer or offer["data"].get("sold"):
        ctx.reject("not_found", "The offer has gone.")
    ctx.put("offers", args["key"], {"mark": args["mark"], "sold": True}, owner = ctx.player)
`
	mostListed = 100
)

// trade buys the first offer on a shelf, as all other buyers want to, or adds one.
// A plain put takes no claim, so only the rules' own check keeps it from a script's list.
func (p *participant) trade() {
	ctx, mark, shelf := p.t.Context(), p.marks.Add(1), fmt.Sprint(p.random.IntN(shelves), "/")
	once, key := client.IdempotencyKey(fmt.Sprint("trade-", mark)), fmt.Sprint(shelf, mark)
	done := true
	call := func(name string) func(*client.Client) error {
		return func(c *client.Client) error {
			_, err := c.CallBatch(ctx, client.BatchCall{Name: name, Args: map[string]any{"shelf": shelf, "key": key, "mark": mark}}, once)
			done = err == nil
			return unlessNotFound(err)
		}
	}
	write := func(c *client.Client) error {
		return failureOf(c.WithToken(p.admin).PutRecord(ctx, "offers", key, client.Put{Data: offer{Mark: mark}}, once))
	}
	first := p.firstOffer(shelf)
	buys := first != "" && p.random.IntN(4) > 0
	if buys {
		key, write = first, call("buy")
	} else if p.random.IntN(2) == 0 {
		write = call("sell")
	}
	if !p.insist("trade", write) {
		return
	}
	p.note(func() { p.trades[mark] = done })
	if buys { // Whoever won it, the offer is sold, and would stand before all others.
		once := client.IdempotencyKey(fmt.Sprint("clear-", mark))
		p.insist("clear", func(c *client.Client) error {
			return unlessNotFound(failureOf(c.WithToken(p.admin).DeleteRecord(ctx, "offers", key, once)))
		})
	}
}

func unlessNotFound(err error) error {
	if errors.Is(err, client.ErrNotFound) {
		return nil
	}
	return err
}

// firstOffer asks the home node alone, which may be behind or away.
func (p *participant) firstOffer(shelf string) (key string) {
	home := p.client(client.Options{URLs: p.from(p.home)[:1], RetryFor: -1, AttemptTimeout: attemptTimeout})
	for record := range home.Records(p.t.Context(), "offers", client.RecordFilter{Prefix: shelf, Limit: 1}) {
		key = record.Key
	}
	return key
}

// An offer is the data of a record in the market.
type offer struct {
	Mark   int64    `json:"mark"`
	Sold   bool     `json:"sold,omitzero"`
	Listed bool     `json:"listed,omitzero"`
	Seen   []string `json:"seen,omitzero"`
}

type marketEvent struct {
	Seq          uint64
	Type, Record string
	Data         offer
}

func (c *cluster) marketEvents(export string) (log []marketEvent) {
	file, err := os.Open(export)
	must(c.t, err)
	defer file.Close()
	for lines := json.NewDecoder(file); ; {
		var e marketEvent
		err := lines.Decode(&e)
		if errors.Is(err, io.EOF) {
			return log
		}
		if must(c.t, err); e.Record != "" {
			log = append(log, e)
		}
	}
}

// checkMarket plays the log's events one at a time. Each must have seen what those before it left.
func (g *game) checkMarket(end outcome) verdict {
	found, offers, logged := verdict{}, map[string]offer{}, map[int64]int{}
	for _, e := range g.marketEvents(end.export) {
		if e.Type == "record_deleted" {
			delete(offers, e.Record)
			continue
		}
		if before, exists := offers[e.Record]; e.Data.Sold && (!exists || before.Sold) {
			found["buyers"] = fmt.Errorf("event %d sells %s a second time", e.Seq, e.Record)
		}
		if onShelf := keysBeside(offers, e.Record); e.Data.Listed && !slices.Equal(e.Data.Seen, onShelf) {
			found["lists"] = fmt.Errorf("event %d comes of a list of %q, and the shelf held %q", e.Seq, e.Data.Seen, onShelf)
		}
		offers[e.Record] = e.Data
		logged[e.Data.Mark]++
	}
	for mark, acknowledged := range g.trades {
		// A refusal does not settle an earlier attempt.
		if logged[mark] > 1 || acknowledged && logged[mark] == 0 {
			found["trades"] = fmt.Errorf("trade %d is in the log %d times", mark, logged[mark])
		}
	}
	for _, node := range g.nodes {
		var served []string
		for record, err := range g.at(node).Records(g.t.Context(), "offers", client.RecordFilter{}, client.MinSeq(end.seq)) {
			must(g.t, err)
			served = append(served, record.Key)
		}
		if left := slices.Sorted(maps.Keys(offers)); !slices.Equal(served, left) {
			found["trades"] = fmt.Errorf("the log leaves the offers %q, and %s lists %q", left, node.ID, served)
		}
	}
	return found
}

// keysBeside returns what a script would list on the shelf of the given key.
func keysBeside(offers map[string]offer, key string) []string {
	shelf, _, _ := strings.Cut(key, "/")
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(offers)), func(other string) bool { return !strings.HasPrefix(other, shelf+"/") })
	return keys[:min(len(keys), mostListed)]
}

// startMarket starts a game in which most turns are trades.
func startMarket(c *cluster) *game {
	g := newGame(c)
	g.tradesInHundred = 80
	g.start(*seed, 12, time.Millisecond)
	return g
}

// awaitLostRaces waits for that many more purchases that another buyer had won.
func (g *game) awaitLostRaces(more int) {
	count := func() (lost int) {
		g.note(func() {
			for _, done := range g.trades {
				if !done {
					lost++
				}
			}
		})
		return lost
	}
	enough := count() + more
	harness.Until(g.t, "buyers meet", func() bool { return count() >= enough })
}

func TestBuyersAndListsAreSerializableWhileLeadersDie(t *testing.T) {
	t.Parallel()
	g := startMarket(newCluster(t, 3, quickElections))
	n := newNemesis(g, *seed, 30)
	for range 3 {
		g.awaitLostRaces(20)
		n.kill(n.leader())
		g.awaitReady()
	}
	_, found := g.judge()
	for check, err := range found {
		t.Errorf("%s: %v", check, err)
	}
}

func TestTheChecksCatchANodeThatIgnoresWhatScriptsReadOfRecords(t *testing.T) {
	t.Parallel()
	g := startMarket(newClusterWithSwitches(t, 1, []string{"INJECTED_BLIND_TO_RECORDS=1"}))
	harness.Until(t, "the game has gone on for a while", func() bool { return g.answered.Load() > 600 })
	_, found := g.judge()
	for _, check := range []string{"buyers", "lists"} {
		if found[check] == nil {
			t.Errorf("the check of %s passed", check)
		}
	}
}
