package machine

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// A generator makes requests such as the API lets through: small ones mostly, and
// often one at, just under or just over a limit. It looks at the state, so that most apply.
type generator struct {
	*rand.Rand
	t           *testing.T
	state       *projections.State
	longestList int
}

const (
	maxListBytes = 4 << 20

	fuzzSettings = `{"grid":{"cities":[3,3],"countries":[1,1],"regions":[2,1]},"max_cities_per_player":4,` +
		`"player_writes":["place","edit","remove","transfer","acl","social","stats"],"stats":{"s0000":{"leaderboard":true}}}`
)

func oneOf[T any](g generator, options ...T) T { return options[g.IntN(len(options))] }

func (g generator) rarely() bool { return g.IntN(8) == 0 }

// near returns a small number or, with the given odds against, one close to a limit.
func (g generator) near(limit, odds int) int {
	if g.IntN(odds) > 0 {
		return g.IntN(min(limit, 4))
	}
	return oneOf(g, limit, limit, limit-1, limit+1, g.IntN(limit))
}

// word returns text of so many characters, from those that are escaped, long, or sort differently in UTF-16.
func (g generator) word(length int) string {
	letters := []string{"a", "z", "é", `"`, `\`, " ", ".", "<", "\u2028", "\ud7ff", "\ue000", "\ufffd", "😀"}
	if length == 0 {
		return ""
	}
	return oneOf(g, letters...) + strings.Repeat(oneOf(g, letters...), length-1)
}

func (g generator) player() world.PlayerID {
	if g.IntN(20) == 0 {
		return world.PlayerID(g.word(g.near(world.MaxIDLength, 2)))
	}
	return oneOf[world.PlayerID](g, "ada", "bo", "cy", "..")
}

func (g generator) stored(value any) world.JSON {
	text, err := json.Marshal(value)
	must(g.t, err)
	stored, err := world.ParseJSON(text)
	must(g.t, err)
	return stored
}

// crowd returns about as many short names as a city has room for.
func (g generator) crowd() map[string]any {
	members, first := map[string]any{}, oneOf(g, 0x4e00, 0xe000, 0x1f600)
	for i := range 7000 {
		members[string(rune(first+i))] = 0
	}
	return members
}

// object returns a city's data, or a patch of it.
func (g generator) object() world.JSON {
	members := map[string]any{}
	value := func() any {
		return oneOf[any](g, nil, 0, json.Number("1.50e400"), "}", []any{nil}, map[string]any{"a": nil})
	}
	switch g.IntN(12) {
	case 0, 1:
		return objectOf(oneOf(g, world.MaxDataBytes-1, world.MaxDataBytes, world.MaxDataBytes+1, 48_000))
	case 2:
		members = g.crowd()
	case 3, 4: // one long name
		members[oneOf(g, "", "\ufffd")+g.word(oneOf(g, 10_000, 40_000))] = oneOf[any](g, nil, 0)
	case 5, 6:
		return oneOf[world.JSON](g, "", "", "null", "{}", "[]")
	default:
		for range g.IntN(4) {
			members[g.word(g.IntN(3))] = value()
		}
	}
	for range oneOf(g, 0, 0, 0, g.near(world.MaxDataDepth-1, 2)) {
		members = map[string]any{"a": members}
	}
	return g.stored(members)
}

func (g generator) acl() world.ACL {
	acl := aclOf(g.near(world.MaxACLEntries-1, 6))
	if g.IntN(2) == 0 {
		acl.Manage = []world.Principal{oneOf[world.Principal](g, "*", "clan", "buddies", "clan:oaks")}
	}
	return acl
}

func (g generator) number() int64 {
	return oneOf[int64](g, 0, 1, 1, 7, -1, math.MaxInt64, math.MinInt64)
}

func (g generator) report(player world.PlayerID) *world.Report {
	report := &world.Report{Player: player, Absolute: g.rarely()}
	value := g.number()
	for stat := range min(1+g.near(world.MaxStats-1, 4), max(len(g.state.Settings().Stats)-1, 1)) {
		report.Counters = append(report.Counters, world.Counter{Stat: fmt.Sprintf("s%04d", stat), Value: value})
	}
	if g.IntN(2) == 0 {
		report.Client, report.N = g.word(1+g.near(world.MaxIDLength-1, 4)), oneOf[uint64](g, 1, 2, math.MaxUint64)
	}
	return report
}

func (g generator) settings() world.JSON {
	decimal := func() any {
		return oneOf[any](g, 0, 0.01, 3600, 3601, json.Number("9e15"), json.Number("1.000e0"), nil)
	}
	stat := oneOf[any](g, nil, map[string]any{}, map[string]any{"leaderboard": g.IntN(2) == 0},
		map[string]any{"min": g.number(), "max": g.number(), "max_per_second": decimal(), "server_only": g.rarely()})
	stats, figures := map[string]any{}, map[string]any{}
	for i := range 1 + g.near(world.MaxStats-2, 2) {
		stats[fmt.Sprintf("s%04d", i)], figures[fmt.Sprint(g.word(61), i)] = stat, map[string]any{"of": "score"}
	}
	moment := oneOf(g, "0000-01-01", "2020-02-29", "9999-12-31") + oneOf(g, "T00:00:00", "T23:59:59.999999999") + oneOf(g, "Z", "-00:00", "+23:59", "+24:00", "-23:60")
	return g.stored(oneOf(g,
		map[string]any{"stats": stats}, map[string]any{"stats": stats}, map[string]any{"stats": map[string]any{g.word(g.near(world.MaxIDLength, 2)): stat}},
		map[string]any{"derived": oneOf[any](g, figures, nil)}, map[string]any{"tokens_not_before": moment}, map[string]any{"tokens_not_before": moment},
		map[string]any{oneOf(g, "writes_per_second", "update_interval"): decimal()},
		map[string]any{oneOf(g, "max_cities_per_player", "guest_logins_per_hour", "max_timers_per_player"): g.number()},
		map[string]any{oneOf(g, "paused", "guests", "candybox"): g.rarely()},
		map[string]any{"grid": map[string]any{"cities": []int{g.near(world.MaxGridSide, 2), 3}}},
		map[string]any{"player_writes": slices.Repeat([]string{"place", "edit", "transfer", "acl", "social", "stats"}, 1+g.near(5000, 4))},
	))
}

// change returns a command that may stand in a list. A server names the player.
func (g generator) change(player world.PlayerID) world.Command {
	target := targetOf(g.IntN(3))
	switch g.IntN(10) {
	case 0, 1:
		return &world.Place{Within: target.Spot.Key().Up(world.Level(g.IntN(4))), Owner: player, Name: g.word(1 + g.near(world.MaxNameLength-1, 4)),
			Data: g.object(), Private: g.object(), ACL: g.acl()}
	case 2, 3, 4:
		return &world.Edit{Target: target, Name: g.word(g.near(world.MaxNameLength, 8)), Data: g.object(), Private: oneOf(g, "", g.object())}
	case 5, 6:
		return &world.Transfer{Target: target, Owner: g.player()}
	case 7:
		return oneOf[world.Command](g, &world.Remove{Target: target}, &world.SetACL{Target: target, ACL: g.acl()})
	}
	return g.report(player)
}

// list repeats a few commands, as often as the limits on a request allow.
func (g generator) list(most int, next func() world.Command) (commands []world.Command) {
	few := []world.Command{next(), next(), next()}[g.IntN(3):]
	for size, length := 0, min(g.near(most, 2), most); len(commands) < length; {
		command := few[len(commands)%len(few)]
		if size += len(world.Encode(nil, command)); size > maxListBytes/oneOf(g, 1, 16, 16) {
			break
		}
		commands = append(commands, command)
	}
	return commands
}

func (g generator) timer() world.TimerID { return world.TimerID(fmt.Sprint("t", g.IntN(3))) }

func (g generator) run(timer world.TimerID) *world.RunBatch {
	// The leader ends a script that costs too much, so a run has few writes.
	commands := g.list(30, func() world.Command {
		delay := oneOf(g, 0, 0, 0, world.MaxTimerDelay.Milliseconds())
		return oneOf(g, g.change(g.player()), world.Command(&world.Schedule{ID: g.timer(), DelayMillis: delay, Batch: "b", Args: g.object()}), world.Command(&world.CancelTimer{ID: g.timer()}))
	})
	return &world.RunBatch{Call: world.Call{Name: "b", Args: g.object()}, Version: g.state.Batch("b").Version, Timer: timer, Commands: commands, Result: g.object()}
}

func (g generator) command() (world.Actor, world.Command) {
	player := oneOf[world.PlayerID](g, "ada", "bo", "cy")
	switch g.IntN(20) {
	case 0, 1, 2:
		return admin, &world.Configure{Patch: g.settings()}
	case 3, 4, 5:
		return server, &world.Group{Atomic: g.IntN(3) == 0, Commands: g.list(g.longestList, func() world.Command { return g.change(g.player()) })}
	case 6:
		script := world.Script{Name: oneOf(g, "b", g.word(g.near(world.MaxIDLength, 2))), ForPlayers: true, Source: g.word(1 + g.near(16<<10, 2))}
		return admin, oneOf[world.Command](g, banOf(g.player(), g.IntN(3) == 0), &world.Erase{Person: world.Person{Player: g.player()}}, &world.StoreBatch{Script: script})
	case 7, 8:
		return player.Actor(), oneOf[world.Command](g, buddyOf(player, g.player(), !g.rarely()), clanOf("oaks", ""), memberOf("oaks", g.player(), !g.rarely()))
	case 9, 10:
		return player.Actor(), g.run("")
	case 11:
		return world.System, oneOf[world.Command](g, g.run(g.timer()), &world.FailTimer{ID: g.timer(), Code: world.BatchFailed, Version: g.state.Batch("b").Version})
	case 12, 13, 14:
		return player.Actor(), g.change("")
	}
	return server, g.change(g.player())
}

func (g generator) request() world.Request {
	var request world.Request
	if request.Actor, request.Command = g.command(); g.IntN(2) == 0 {
		request.Retry = world.RetryKey{ID: fmt.Sprint(g.IntN(200)), Fingerprint: "f"}
	}
	return request
}

// opening returns the requests that found a world with a batch and two large cities.
func (g generator) opening() []world.Request {
	large := func() world.Command {
		return &world.Place{Name: "A", Owner: g.player(), Data: g.stored(g.crowd()), Private: oneOf(g, g.stored(g.crowd()), objectOf(world.MaxDataBytes))}
	}
	return []world.Request{
		{Actor: world.System, Command: &world.CreateWorld{ID: "w", Settings: fuzzSettings}},
		{Actor: admin, Command: &world.StoreBatch{Script: world.Script{Name: "b", ForPlayers: true, Source: "#"}}},
		{Actor: server, Command: large()},
		{Actor: server, Command: large()},
	}
}
