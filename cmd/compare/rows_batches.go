package main

import (
	"context"
	"fmt"
	"net/http"
	"strconv"

	"example.com/cadastre/api/client"
)

const (
	// tradingCities is how many cities the calls take turns over: so many that no
	// two calls in flight share one.
	tradingCities = 20_000
	eventsPerCall = 3 // two edits, and the record of the run
	pendingTimers = 100_000
)

const tradeScript = `
def run(ctx, args):
    home, other = ctx.city(args["from"]), ctx.city(args["to"])
    ctx.edit(home["key"], data = {"gold": home["data"].get("gold", 0) - 1})
    ctx.edit(other["key"], data = {"gold": other["data"].get("gold", 0) + 1})
`

const goldScript = `
def run(ctx, args):
    gold = 0
    for key in args:
        gold += ctx.city(key)["data"].get("gold", 0)
    return gold
`

// The timers are due at times spread over the day after tomorrow.
const waitScript = `
def run(ctx, args):
    for _ in range(args["timers"]):
        ctx.schedule(2 * 86400 + ctx.random(86400), "wait", {"timers": 0})
`

func (l *lab) trade(n int) request {
	first := 2 * n % tradingCities
	return l.tradeBetween(n, first, first+1)
}

// tradeWithCapital is trade, but four calls in five pay the first city.
func (l *lab) tradeWithCapital(n int) request {
	if n%5 == 0 {
		return l.trade(n)
	}
	return l.tradeBetween(n, 2*n%tradingCities+1, 0)
}

func (l *lab) tradeBetween(n, from, to int) request {
	return request{method: http.MethodPost, path: "/v1/batches/trade", token: l.tokens.builder(n), body: `{"from":"` + spot(from) + `","to":"` + spot(to) + `"}`}
}

// trading has players call a batch of two reads and two edits.
func (l *lab) trading(name string, trade func(n int) request) entrant {
	return entrant{name: name, run: func(ctx context.Context) (sample, error) {
		c, err := l.startWorld(ctx, tradingCities)
		if err != nil {
			return sample{}, err
		}
		defer c.stop()
		if _, err := c.api.PutBatch(ctx, "trade", tradeScript, client.CallableByPlayers); err != nil {
			return sample{}, err
		}
		run, err := l.warm(ctx, c, load{request: trade})
		if err != nil {
			return sample{}, err
		}
		result, _, err := l.write(ctx, c, run, func(ctx context.Context) (int, error) {
			events, err := c.events(ctx)
			return events / eventsPerCall, err
		}, 1)
		if err != nil {
			return sample{}, err
		}
		return result, c.checkGold(ctx)
	}}
}

// checkGold fails unless the trades have only moved gold about. A lost update would have made or destroyed some.
func (c *cluster) checkGold(ctx context.Context) error {
	if _, err := c.api.PutBatch(ctx, "gold", goldScript, client.CallableByServer); err != nil {
		return err
	}
	const each = 1000
	sum := 0
	for first := 0; first < tradingCities; first += each {
		var keys []string
		for n := first; n < min(first+each, tradingCities); n++ {
			keys = append(keys, spot(n))
		}
		counted, err := c.api.CallBatch(ctx, client.BatchCall{Name: "gold", Args: keys})
		if err != nil {
			return err
		}
		gold, err := strconv.Atoi(string(counted.Result))
		if err != nil {
			return err
		}
		sum += gold
	}
	if sum != 0 {
		return fmt.Errorf("after the trades, the gold of all cities sums to %d and not to 0", sum)
	}
	return nil
}

func (l *lab) batchesRow(ctx context.Context) error {
	err := l.contest(ctx, "Batches of two reads and two edits", perSecond, l.trading("Cadastre", l.trade),
		rival{l.placing(l.bare(), l.place), atLeast(0.18)})
	if err != nil {
		return err
	}
	return l.contest(ctx, "Batches of which four in five touch one city", perSecond, l.trading("Cadastre", l.tradeWithCapital),
		rival{l.trading("unrelated cities", l.trade), atLeast(0.7)})
}

// withTimers is one node on which that many timers are pending.
func (l *lab) withTimers(name string, timers int) subject {
	return subject{name: name, start: func(ctx context.Context) (server, error) {
		c, err := l.startCadastre(ctx, 1)
		if err != nil {
			return nil, err
		}
		if err := c.setTimers(ctx, timers); err != nil {
			c.stop()
			return nil, fmt.Errorf("setting timers: %w", err)
		}
		return c, nil
	}}
}

func (c *cluster) setTimers(ctx context.Context, timers int) error {
	const each = 250
	if _, err := c.api.PutBatch(ctx, "wait", waitScript, client.CallableByServer); err != nil {
		return err
	}
	for set := 0; set < timers; set += each {
		call := client.BatchCall{Name: "wait", Player: settler(set).Owner, Args: map[string]int{"timers": min(each, timers-set)}}
		if _, err := c.api.CallBatch(ctx, call); err != nil {
			return err
		}
	}
	return c.rest(ctx)
}

func (l *lab) timersRow(ctx context.Context) error {
	waiting := l.withTimers(number(pendingTimers)+" timers", pendingTimers)
	return l.contest(ctx, "Placements with "+waiting.name+" pending", perSecond, l.placing(waiting, l.place),
		rival{l.placing(l.withTimers("no timers", 0), l.place), atLeast(0.9)})
}
