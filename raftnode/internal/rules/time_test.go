package rules_test

import (
	"fmt"
	"testing"
	"time"

	"example.com/cadastre/eventlog/world"
)

var ada = world.PlayerID("ada").Actor()

func gain(stat string, delta int64) *world.Report {
	return &world.Report{Counters: world.Counters{{Stat: stat, Value: delta}}}
}

func TestAReceiptLastsADayOfLogTime(t *testing.T) {
	g := newGame(t, "{}")
	request := world.Request{Actor: ada, Retry: world.RetryKey{ID: "one", Fingerprint: "f"}, Command: gain("score", 1)}
	first := g.submit(request)
	for range 24 {
		g.wait(time.Hour)
		g.expect("", ada, gain("score", 1))
		g.reopen()
		same(t, "a repeat", g.submit(request).Seq, first.Seq)
	}
	g.wait(time.Millisecond)
	same(t, "a repeat after a day", g.submit(request).Seq, first.Seq+25)
}

func TestLogTimeNeverGoesBack(t *testing.T) {
	g := newGame(t, "{}")
	began := g.now
	g.wait(-time.Hour)
	g.expect("", ada, gain("score", 1))
	same(t, "the time", g.store.Writer().State().Time(), began)
}

func TestAGainIsHeldToTheTimeSinceTheLastReport(t *testing.T) {
	g := newGame(t, `{"stats":{"gold":{"max_per_second":2}}}`)
	g.expect(world.OutOfBounds, ada, gain("gold", 121))
	g.expect("", ada, gain("gold", 120))
	g.wait(5 * time.Second)
	g.expect(world.OutOfBounds, ada, gain("gold", 11))
	// Neither a refusal nor a server's gift starts the time anew.
	g.expect("", server, &world.Report{Player: "ada", Counters: gain("gold", 1000).Counters})
	g.expect("", ada, gain("gold", 10))
	g.expect(world.OutOfBounds, ada, gain("gold", 1))
	g.expect("", ada, gain("gold", -1000))
}

func TestAPlayersSixteenLatestClientsAreRemembered(t *testing.T) {
	g := newGame(t, "{}")
	counted := func(client int) bool {
		report, before := gain("score", 1), g.store.Writer().State().Seq()
		report.Client, report.N = fmt.Sprint("tab-", client), 1
		return g.apply(ada, report).Seq > before
	}
	for client := range 17 {
		same(t, "a first report", counted(client), true)
	}
	for client := 16; client >= 0; client-- {
		same(t, fmt.Sprint("a repeat by client ", client), counted(client), client == 0)
	}
}
