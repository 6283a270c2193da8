package main

import (
	"context"
	"fmt"

	"example.com/cadastre/api/client"
)

// rows are in the order in which they run. The footprint comes before the other
// rows of the full world, whose load would add to its history.
var rows = []struct {
	name, about string
	run         func(*lab, context.Context) error
}{
	{"place", "placements on one node, against every peer", (*lab).placeRow},
	{"place3", "placements on three nodes, against etcd on three", (*lab).placeOnThreeRow},
	{"keys", "placements with idempotency keys", (*lab).keysRow},
	{"stats", "reports of 20 counters, numbered by client and n", (*lab).statsRow},
	{"socket", "placements over sockets, one at a time and 16 in flight, against bare Echo and Valkey", (*lab).socketRow},
	{"reports", "the reports of the row stats, over sockets", (*lab).socketStatsRow},
	{"commands", "the reports of the row stats, through /v1/commands", (*lab).commandsRow},
	{"batches", "a batch of two reads and two edits, on unrelated cities", (*lab).batchesRow},
	{"timers", "placements with 100,000 timers pending, against none", (*lab).timersRow},
	{"records", "puts and patches of records, against edits of cities", (*lab).recordsRow},
	{"pages", "a page of 100 records from a large collection, against a small one", (*lab).pagesRow},
	{"reads", "reads at each level of the map", (*lab).readsRow},
	{"latency", "one connection, one placement at a time", (*lab).latencyRow},
	{"streams", "memory for open streams, and the time to reach them", (*lab).streamsRow},
	{"players", "the same for streams that each follow one player", (*lab).playerStreamsRow},
	{"sockets", "memory and delays of sockets that each watch an area and report every 5 s", (*lab).socketsRow},
	{"growth", "disk for a stat report, with its history", (*lab).growthRow},
	{"footprint", "memory, restart time and disk of a full world", (*lab).footprintRow},
	{"install", "time and memory for a new node to take the full world as a snapshot", (*lab).installRow},
	{"history", "verifying, replaying, proofs and past views of a full world", (*lab).historyRow},
	{"scale", "placements, edits and city reads, nearly full against nearly empty", (*lab).scaleRow},
	{"crowded", "map reads across a full world while placements run", (*lab).crowdedRow},
	{"archive", "a node with an archive: its rate, its disk, joins, cold reads and the archive's size", (*lab).archiveRow},
	{"stalls", "how long other writes wait beside the worst requests, an erasure and a new leaderboard", (*lab).stallsRow},
	{"ranks", "any player's rank in a crowd, and reports there against another build", (*lab).ranksRow},
	{"series", "a stat's total at a thousand times, over ten events for each of the crowd", (*lab).seriesRow},
	{"baseline", "placements and reports, against another build of Cadastre", (*lab).baselineRow},
	{"soak", "steady load, for memory and for stalls", (*lab).soakRow},
}

func rowNames() (names []string) {
	for _, row := range rows {
		names = append(names, row.name)
	}
	return names
}

func describeRows() (list string) {
	for _, row := range rows {
		list += fmt.Sprintf("  %-10s %s\n", row.name, row.about)
	}
	return list
}

// placing has players claim chosen spots all over an empty world.
func (l *lab) placing(s subject, place func(n int) request) entrant {
	return l.placingBy(s, load{request: place})
}

func (l *lab) placingBy(s subject, placements load) entrant {
	placements.limit = spots
	return fresh(s, func(ctx context.Context, s server) (sample, error) {
		run, err := l.warm(ctx, s, placements)
		if err != nil {
			return sample{}, err
		}
		result, _, err := l.write(ctx, s, run, s.cities, 1)
		return result, err
	})
}

func (l *lab) placeRow(ctx context.Context) error {
	return l.contest(ctx, "Placements, one node", perSecond, l.placing(l.cadastre(1), l.place),
		rival{l.placing(l.bare(), l.place), atLeast(0.52)},
		rival{l.placing(l.valkey(), l.place), atLeast(1.1)},
		rival{l.placing(l.postgres(), l.place), atLeast(4)},
		rival{l.placing(l.etcd(1), l.place), atLeast(3.5)})
}

func (l *lab) placeOnThreeRow(ctx context.Context) error {
	return l.contest(ctx, "Placements, three nodes", perSecond, l.placing(l.cadastre(3), l.place),
		rival{l.placing(l.bare(), l.place), atLeast(0.33)},
		rival{l.placing(l.etcd(3), l.place), atLeast(4)})
}

func (l *lab) keysRow(ctx context.Context) error {
	return l.contest(ctx, "Placements with idempotency keys", perSecond, l.placing(l.cadastre(1), l.placeWithKey),
		rival{entrant: l.placing(l.bare(), l.placeWithKey)})
}

// reporting has all players report in turn, that many to a request. Cadastre
// first hears from each of them once, as it would have in a game under way.
func (l *lab) reporting(s subject, report func(n int) request, each int) entrant {
	return l.reportingBy(s, load{request: report}, each)
}

func (l *lab) reportingBy(s subject, reports load, each int) entrant {
	return fresh(s, func(ctx context.Context, started server) (sample, error) {
		run, err := l.warm(ctx, started, reports)
		if everyone := (l.Players + each - 1) / each; err == nil && s.peer == "" && run.first < everyone {
			var t tally
			t, err = l.generate(ctx, started, load{request: reports.request, first: run.first, limit: everyone, duration: startTimeout})
			run.first = t.next
		}
		if err != nil {
			return sample{}, err
		}
		result, _, err := l.write(ctx, started, run, started.reports, each)
		return result, err
	})
}

func (l *lab) statsRow(ctx context.Context) error {
	return l.contest(ctx, "Stat reports", perSecond, l.reporting(l.cadastre(1), l.report, 1),
		rival{l.reporting(l.bare(), l.report, 1), atLeast(0.55)})
}

func (l *lab) commandsRow(ctx context.Context) error {
	return l.contest(ctx, "Stat reports through /v1/commands", perSecond, l.reporting(l.cadastre(1), l.relayReports, l.Reports),
		rival{l.reporting(l.bare(), l.report, 1), atLeast(3)})
}

func (l *lab) latencyRow(ctx context.Context) error {
	waiting := func(s subject) entrant {
		return fresh(s, func(ctx context.Context, s server) (sample, error) {
			run, err := l.warm(ctx, s, load{request: l.place, connections: 1, limit: spots})
			if err != nil {
				return sample{}, err
			}
			result, t, err := l.write(ctx, s, run, s.cities, 1)
			if err == nil {
				result.Value = t.latency(0.5)
			}
			return result, err
		})
	}
	return l.contest(ctx, "Median latency of one placement", "µs", waiting(l.cadastre(1)), rival{waiting(l.valkey()), atMost(1)})
}

// levels holds one key of each level, from the world down. Its city is the first of a filled world.
var levels = [...]struct{ name, key string }{{"world", "Map"}, {"region", "Map_0,0"}, {"country", "Map_0,0_0,0"}, {"city", "Map_0,0_0,0_0,0"}}

// busyCountry is how many cities the country of the row reads holds: near half of its spots.
const busyCountry = 180

func (l *lab) readsRow(ctx context.Context) error {
	c, err := l.startWorld(ctx, l.nearlyEmpty())
	if err != nil {
		return err
	}
	defer c.stop()
	country, err := c.api.Map(ctx, levels[2].key)
	if err != nil {
		return err
	}
	var settlers []client.Command
	for n := country.Cities; n < busyCountry; n++ {
		settlers = append(settlers, client.PlaceCommand(country.Key, settler(n)))
	}
	if _, err := c.api.Atomically(ctx, settlers); err != nil {
		return err
	}
	bare, err := l.mirror(ctx, c)
	if err != nil {
		return err
	}
	defer bare.stop()
	for _, level := range levels {
		run := l.read(func(int) string { return level.key })
		if err := l.contest(ctx, "Reads of a "+level.name, perSecond, l.reading("Cadastre", "", c, run),
			rival{l.reading("bare Echo", "bare", bare, run), atLeast(0.9)}); err != nil {
			return err
		}
	}
	return nil
}

// mirror starts bare Echo with the bytes that a player gets from the cluster at each level.
func (l *lab) mirror(ctx context.Context, c *cluster) (_ server, err error) {
	plan := frontPlan{Peer: "bare"}
	for i, level := range levels {
		if plan.Maps[i], _, err = get(ctx, c.url()+mapsPath+level.key, l.tokens.builder(0)); err != nil {
			return nil, err
		}
	}
	return l.startFront(ctx, plan)
}

// reading measures a server that stays up between its turns, and so is warmed once.
func (l *lab) reading(name, peer string, s server, run load) entrant {
	isWarm := false
	return entrant{name, peer, func(ctx context.Context) (sample, error) {
		if !isWarm {
			if _, err := l.warm(ctx, s, run); err != nil {
				return sample{}, err
			}
			isWarm = true
		}
		t, err := l.send(ctx, s, run)
		return t.sample(t.succeeded, 0), err
	}}
}
