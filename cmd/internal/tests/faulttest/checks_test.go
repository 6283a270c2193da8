//go:build unix

package faulttest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

// A verdict holds, under the name of each check that failed, what it found.
type verdict map[string]error

// judge stops the game, and makes every check. No fault may be in force.
func (g *game) judge() (outcome, verdict) {
	g.finish()
	g.network.reset()
	if err := g.awaitOneHistory(g.patienceForRepair); err != nil {
		return outcome{}, verdict{"replicas": err} // the other checks need one world to look at
	}
	end := g.settle()
	found := verdict{
		"answers":         errors.Join(g.surprises[:min(len(g.surprises), 10)]...),
		"linearizability": g.checkLinearizability(end),
		"log":             g.checkLog(end.log),
		"totals":          g.checkTotals(end.stats),
		"gold":            g.checkGold(end.cities),
		"maps":            checkMaps(end.cities, end.replicas),
		"streams":         g.watchers.check(end.log, end.stats),
		"replicas":        g.checkReplicas(end),
	}
	maps.Copy(found, g.checkMarket(end))
	maps.DeleteFunc(found, func(_ string, err error) bool { return err == nil })
	return end, found
}

// checkLinearizability takes the final state as one more read of each spot.
func (g *game) checkLinearizability(end outcome) error {
	now := time.Since(g.began)
	for _, key := range slices.Sorted(maps.Keys(g.spots)) {
		last := operation{request: request{verb: read, actor: server}, answer: answer{code: client.ErrNotFound}, began: now, ended: now}
		if view, exists := end.cities[key]; exists {
			seen, err := cityOf(view)
			must(g.t, err)
			last.answer = answer{city: seen}
		}
		// Each write in doubt doubles the search. One whose mark is not in the log must have had no effect.
		operations := slices.DeleteFunc(slices.Clone(g.spots[key]), func(op operation) bool {
			return op.code == client.ErrOutcomeUnknown && (op.verb == place || op.verb == edit) && !end.marks[op.mark]
		})
		if err := checkSpot(key, append(operations, last)); err != nil {
			return err
		}
	}
	return nil
}

var eventOf = map[verb]string{
	place: "city_placed", edit: "city_edited", tally: "city_edited",
	transfer: "city_transferred", share: "acl_changed", remove: "city_removed",
}

// checkLog matches writes with events, one to one. It sees a write that was lost
// or doubled even if another covered it before anyone looked.
func (g *game) checkLog(log []event) error {
	acknowledged, inDoubt := map[event]bool{}, map[event]int{}
	for key, operations := range g.spots {
		for _, op := range operations {
			switch e := (event{op.seq, eventOf[op.verb], key}); {
			case op.code == client.ErrOutcomeUnknown:
				inDoubt[event{Type: e.Type, Key: key}]++
			case acknowledged[e]:
				return fmt.Errorf("two writes were acknowledged as %v", e)
			case op.code == "" && op.verb != read:
				acknowledged[e] = true
			}
		}
	}
	for _, e := range log {
		switch kind := (event{Type: e.Type, Key: e.Key}); {
		case slices.Contains(bankKeys[:], e.Key): // checkGold answers for these
		case acknowledged[e]:
			delete(acknowledged, e)
		case inDoubt[kind] > 0:
			inDoubt[kind]--
		default:
			return fmt.Errorf("the log has %v, which no write accounts for", e)
		}
	}
	for e := range acknowledged {
		return fmt.Errorf("the log lacks %d acknowledged writes, such as %v", len(acknowledged), e)
	}
	return nil
}

func (g *game) checkTotals(stats client.Stats) error {
	var total int64
	for name, score := range g.scores {
		player, err := g.at(g.nodes...).Player(g.t.Context(), name, client.Linearizable())
		if err != nil || player.Stats["score"].Int().Int64() != score {
			return fmt.Errorf("%s was acknowledged a score of %d, and has %v (%w)", name, score, player.Stats, err)
		}
		total += score
	}
	if stats.Totals["score"].Int().Int64() != total || stats.Players != int64(len(g.scores)) {
		return fmt.Errorf("%d players were acknowledged %d in all, and the stats are %+v", len(g.scores), total, stats)
	}
	return nil
}

func (g *game) checkGold(cities map[string]client.City) error {
	for bank, gold := range g.gold {
		if held, err := holdingsOf(cities[bankKeys[bank]]); err != nil || held.Gold != gold {
			return fmt.Errorf("the payments leave bank %d with %d gold, and it has %s", bank, gold, cities[bankKeys[bank]].Data)
		}
	}
	return nil
}

// checkMaps compares each level of each node's map with the cities themselves.
func checkMaps(cities map[string]client.City, replicas []replica) error {
	counts := map[string]int{}
	for key := range cities {
		for ; key != client.WorldKey; counts[key]++ {
			key = key[:strings.LastIndex(key, "_")]
		}
	}
	width, height := grid.Size()
	country := grid.Cities[0] * grid.Cities[1]
	spots := []int{width * height, country * grid.Countries[0] * grid.Countries[1], country} // by depth
	agrees := func(key string, taken, free int) bool {
		return taken == counts[key] && taken+free == spots[strings.Count(key, "_")]
	}
	for _, r := range replicas {
		for key, view := range r.maps {
			if !agrees(key, view.Cities, view.Free) || view.Level == "country" && len(view.Cells) != counts[key] {
				return fmt.Errorf("%s holds %d cities; %s shows %d, in %d cells, and %d free", key, counts[key], r.id, view.Cities, len(view.Cells), view.Free)
			}
			for _, cell := range view.Cells {
				if view.Level == "country" && cell.Owner != cities[cell.Key].Owner || view.Level != "country" && !agrees(cell.Key, cell.Cities, cell.Free) {
					return fmt.Errorf("on %s, %s has the wrong cell %+v", r.id, key, cell)
				}
			}
		}
	}
	return nil
}

// checkReplicas has the history verified against the nodes' one checkpoint, and
// replayed, with no node's help, to their one digest.
func (g *game) checkReplicas(end outcome) error {
	var replayed digest
	must(g.t, json.Unmarshal([]byte(harness.Run(g.t, "audit", "replay", end.export).OK(g.t)), &replayed))
	first := end.replicas[0]
	for _, r := range end.replicas {
		if r.digest != replayed || replayed.Seq != end.seq || replayed.Digest == "" {
			return fmt.Errorf("after event %d, %s has the digest %v, and a replay gives %v", end.seq, r.id, r.digest, replayed)
		}
		if r.checkpoint != first.checkpoint {
			return fmt.Errorf("%s has the checkpoint\n%s\nand %s has\n%s", first.id, first.checkpoint, r.id, r.checkpoint)
		}
	}
	saved := end.export + ".checkpoint"
	must(g.t, os.WriteFile(saved, []byte(first.checkpoint), 0o600))
	if verified := harness.Run(g.t, "audit", "verify", end.export, "--checkpoint", saved); verified.Exit != 0 {
		return errors.New(verified.Stderr)
	}
	return nil
}
