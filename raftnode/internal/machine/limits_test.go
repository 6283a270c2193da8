package machine

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/rules"
)

var (
	fuzzFor  = flag.Duration("requests-for", 0, "make requests at the limits for this long, in place of the few seeds that always run")
	fuzzSeed = flag.Uint64("requests-seed", 0, "the first seed")
)

const (
	quickSeeds       = 6
	requestsPerWorld = 80
)

// What a request may use for each byte of its own size and of the cost that it is charged.
const (
	allocatedPerByte = 24
	loggedPerByte    = 2
	allowanceBytes   = 256 << 10 // the JSON library fills its caches on first use
)

// TestRequestsAtTheLimitsApplyWithinBudgetAndReplay runs for half an hour with
//
//	go test ./raftnode/internal/machine -run AtTheLimits -cpu 1 -timeout 0 -requests-for 30m -requests-seed 1000 -v
func TestRequestsAtTheLimitsApplyWithinBudgetAndReplay(t *testing.T) {
	began, seed, types := time.Now(), *fuzzSeed, map[string]int{}
	for ; !t.Failed() && (seed < *fuzzSeed+quickSeeds || time.Since(began) < *fuzzFor); seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			// A third of the worlds have each format, and a third are upgraded halfway.
			logs, digest := decideInMemory(t, seed, []int{0, requestsPerWorld / 2, math.MaxInt}[seed%3], types)
			checkOtherRoutes(t, logs, digest)
		})
	}
	t.Logf("%d requests in %d worlds left these events: %v", (seed-*fuzzSeed)*requestsPerWorld, seed-*fuzzSeed, types)
	for _, kind := range []string{"city_placed", "city_edited", "city_transferred", "stats_added", "config_changed", "batch_ran", "record_put", "record_edited"} {
		if types[kind] == 0 && !t.Failed() {
			t.Errorf("no request left a %s", kind)
		}
	}
}

// decideInMemory runs the rules with no database, whose own goroutines would count against the budget.
func decideInMemory(t *testing.T, seed uint64, upgradeAt int, types map[string]int) (logs []*raft.Log, digest string) {
	g := generator{rand.New(rand.NewPCG(seed, 0)), t, projections.NewState(), world.MaxCommands}
	if *fuzzFor == 0 {
		g.longestList = 60 // in the first format, a full list takes seconds
	}
	stamp := rules.Stamp{Format: rules.First, Time: world.TimeOf(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))}
	for opening := g.opening(); len(logs) < requestsPerWorld; {
		if len(logs) >= upgradeAt && stamp.Format == rules.First {
			stamp.Format, g.longestList = rules.Newest, world.MaxCommands
			opening = append(opening, g.secondOpening()...)
		}
		stamp.Time += oneOf[world.Time](g, 0, 5, 5, 5, 70_000, -70_000, 3600_000*oneOf[world.Time](g, 1, 30))
		request := g.request()
		if len(opening) > 0 {
			request, opening = opening[0], opening[1:]
		} else if stamp.Format > rules.First && g.IntN(2) == 0 {
			request.Actor, request.Command = g.secondCommand(stamp.Time)
		}
		encoded, needed, err := AppendRequest(nil, &request)
		must(t, err)
		if rules.Format(needed) > stamp.Format {
			continue
		}
		data := NewEntry(byte(stamp.Format), stamp.Time, encoded)
		for _, event := range decideWithinBudget(t, g.state, data) {
			types[event.Change.Type()]++
		}
		logs = append(logs, &raft.Log{Index: uint64(len(logs) + 1), Term: 1, Data: data})
	}
	return logs, g.state.Digest()
}

func decideWithinBudget(t *testing.T, state *projections.State, data []byte) []world.Event {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	e, err := parseEntry(data)
	must(t, err)
	request := e.requests[0]
	result, events := rules.Apply(state, e.stamp, request)
	records, logged := make([]world.Record, len(events)), 0
	for i := range events {
		records[i] = events[i].Seal(e.seed)
		logged += len(records[i].Leaf) + len(records[i].Text)
	}
	runtime.ReadMemStats(&after)

	what := fmt.Sprintf("a %T of %d bytes in format %d, charged %d,", request.Command, len(data), e.stamp.Format, result.Cost)
	if err := state.Err(); err != nil {
		t.Fatalf("%s cannot be applied: %v", what, err)
	}
	charged := len(data) + result.Cost
	if allocated := int(after.TotalAlloc - before.TotalAlloc); allocated > allowanceBytes+allocatedPerByte*charged {
		t.Fatalf("%s allocated %d bytes", what, allocated)
	}
	if logged > loggedPerByte*charged {
		t.Fatalf("%s logged %d bytes", what, logged)
	}
	// The command that passes the limit is the last, and may be the transfer of a full city.
	most := rules.MaxRequestCost + 5*world.MaxDataBytes
	if _, erases := request.Command.(*world.Erase); e.stamp.Format == rules.First && !erases {
		most = 3 * rules.WorstCost(request.Command)
	}
	if result.Cost > most+16*len(data) {
		t.Fatalf("%s costs more than %d", what, most)
	}
	if again, _, err := AppendRequest(nil, &request); err != nil || !bytes.Equal(again, data[headerBytes:]) {
		t.Fatalf("%s is encoded differently the second time: %v", what, err)
	}
	// The events of a long list are much alike, and the last has the receipt.
	for _, record := range records[max(len(records)-4, 0):] {
		checkEncodings(t, record, e.seed)
	}
	return events
}

// checkEncodings holds that an event survives its stored form and its export.
func checkEncodings(t *testing.T, record world.Record, seed [32]byte) {
	event, err := record.Open()
	must(t, err)
	line, err := record.AppendJSON(nil, &event)
	must(t, err)
	exported, err := world.RecordOfJSON(line)
	must(t, err)
	if event.Seal(seed) != record || exported != record {
		t.Fatalf("this event is encoded differently the second time: %.500s", line)
	}
}

// checkOtherRoutes holds that a real store, and a replay of its log, reach the same views.
func checkOtherRoutes(t *testing.T, logs []*raft.Log, want string) {
	r, replayed := newRig(t), projections.NewState()
	r.ApplyBatch(logs[:len(logs)/2])
	for _, log := range logs[len(logs)/2:] {
		r.Apply(log)
	}
	must(t, r.store.Load().Read(func(view *projections.View) error {
		for record, err := range view.EventLog().Scan(0) {
			must(t, err)
			event, err := record.Open()
			must(t, err)
			replayed.Fold(&event)
		}
		if view.Digest() != want || replayed.Digest() != want {
			t.Errorf("the store has %s and a replay %s; want %s", view.Digest(), replayed.Digest(), want)
		}
		stats, _ := view.AppendStats(nil)
		pages := [][]byte{stats, []byte(view.Settings().JSON())}
		for city := range view.Cities() {
			pages = append(pages, projections.AppendCity(nil, view.Settings().Grid, &city, true))
		}
		for collection := range view.Settings().Collections {
			for record := range view.GameRecords(world.RecordRange{Collection: collection}) {
				pages = append(pages, projections.AppendGameRecord(nil, &record, true))
			}
		}
		for _, page := range pages {
			if !json.Valid(page) {
				t.Errorf("a view is not JSON: %.500s", page)
			}
		}
		return replayed.Err()
	}))
}
