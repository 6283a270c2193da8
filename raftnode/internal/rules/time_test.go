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

func TestAReceiptIsFoundByALeaderWhoseClockIsBehind(t *testing.T) {
	report := func(id string) world.Request {
		return world.Request{Actor: server, Retry: world.RetryKey{ID: id, Fingerprint: "f"},
			Command: &world.Report{Player: "ada", Counters: world.Counters{{Stat: "score", Value: 1}}}}
	}
	for _, ahead := range []time.Duration{0, 5 * time.Hour, 100 * time.Hour} {
		for _, behind := range []time.Duration{time.Hour, 3 * time.Hour, 30 * time.Hour, 1000 * time.Hour} {
			g := newGame(t, `{}`)
			g.wait(3*time.Hour + ahead) // the true time is two hours past midnight
			g.submit(report("by a clock that is ahead"))
			g.wait(-ahead)
			g.submit(report("by a true clock"))
			g.wait(-behind)
			g.submit(report("by a clock that is behind"))
			for _, id := range []string{"by a clock that is ahead", "by a true clock", "by a clock that is behind"} {
				if !g.submit(report(id)).Repeated {
					t.Errorf("after a clock %s ahead, one %s behind applied again the request %s", ahead, behind, id)
				}
			}
		}
	}
}
