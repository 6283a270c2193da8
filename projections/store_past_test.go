package projections_test

import (
	"bytes"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/vfs"
	"github.com/go-json-experiment/json"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode"
)

var histories = flag.Int("histories", 3, "how many random histories TestThePastIsWhatWasServed plays")

// An observer plays on a real node, and keeps all that it is served.
type observer struct {
	t       *testing.T
	config  raftnode.Config
	served  []servedPage
	events  []shownEvent
	moments []servedMoment
}

type servedPage struct {
	projections.Page
	key *world.Key // nil for the stats
}

// A shownEvent is an event as auditors read it, which is all that the oracles here know of it.
type shownEvent struct {
	Seq    world.Seq `json:"seq"`
	Type   string    `json:"type"`
	Actor  string    `json:"actor"`
	Key    string    `json:"key"`
	Owner  string    `json:"owner"`
	From   string    `json:"from"`
	Player string    `json:"player"`
	Buddy  string    `json:"buddy"`
	Erased bool      `json:"erased"`

	Collection string `json:"collection"`
	RecordKey  string `json:"record"`
	Batch      string `json:"batch"`
	Script     string `json:"script"`
	Holder     string `json:"holder"`
	Leader     string `json:"leader"`
	NewLeader  bool   `json:"new_leader"`

	line   []byte
	record world.Record
}

func TestThePastIsWhatWasServed(t *testing.T) {
	types := map[string]bool{"key_rotated": true} // It takes another secret, and changes no view that has a past.
	for seed := range uint64(*histories) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			secret, _ := raftnode.ParseSecret("a secret that only these tests know")
			o := &observer{t: t, config: raftnode.Config{Dir: "/data", Secret: secret, FS: vfs.NewMem(), Logger: slog.New(slog.DiscardHandler)}}
			o.play(&generator{Rand: rand.New(rand.NewPCG(seed, 0))}, seed == 0)
			o.check(raftnode.WithStore(o.config, o.examine))
			for _, event := range o.events {
				types[event.Type] = true
			}
		})
		if testing.Short() {
			return
		}
	}
	if seen := slices.Sorted(maps.Keys(types)); !slices.Equal(seen, world.EventTypes()) {
		t.Errorf("the histories have only the events %q", seen)
	}
}

func (o *observer) check(err error) {
	o.t.Helper()
	if err != nil {
		o.t.Fatal(err)
	}
}

func (o *observer) play(g *generator, large bool) {
	ctx := o.t.Context()
	node, err := raftnode.Start(ctx, o.config)
	o.check(err)
	defer func() { o.check(node.Close()) }()
	o.check(node.AwaitReady(ctx))
	store, err := node.Store(ctx, raftnode.Freshness{})
	o.check(err)
	defer store.Release()

	o.look(store) // The world still has the default grid.
	requests := []world.Request{
		{Actor: testAdmin, Command: &world.Configure{Patch: testSettings}},
		{Actor: testAdmin, Command: &world.StoreBatch{Script: world.Script{Name: "play", ForPlayers: true, Source: testScript}}},
	}
	for range 1100 {
		requests = append(requests, g.request())
	}
	if large {
		requests = append(requests, largeRequests()...)
	}
	for _, request := range requests {
		result, err := node.Submit(ctx, request)
		if err != nil && world.AsRejection(err).Code != world.Forbidden {
			o.check(err)
		}
		if err == nil && result.Rejection == nil {
			o.look(store)
		}
		if g.IntN(40) == 0 { // So that runs end anywhere, and queries meet an index that trails.
			o.checkPage(store, oneOf(g, o.served...), o.read(store))
			o.checkFilter(store, g, o.read(store))
		}
	}
	o.retryATimer(node, store)
}

func (o *observer) retryATimer(node *raftnode.Node, store *projections.Store) {
	submit := func(command world.Command) world.Result {
		result, err := node.Submit(o.t.Context(), world.Request{Actor: testAdmin, Command: command})
		o.check(err)
		return result
	}
	submit(&world.Call{Name: "play", Player: "unlucky", Args: `{"do":"then fail","word":"again"}`})
	var retry world.RetryTimer
	o.check(store.Read(func(v *projections.View) error {
		for timer := range v.TimersOf("unlucky") {
			retry.ID = timer.ID
		}
		return nil
	}))
	for changed := node.Changed(); submit(&retry).Rejection != nil; changed = node.Changed() {
		select {
		case <-changed:
		case <-time.After(time.Minute):
			o.t.Fatalf("the timer %q never failed", retry.ID)
		}
	}
	o.look(store)
}

func (o *observer) look(store *projections.Store) {
	page, err := store.Stats()
	o.check(err)
	o.served = append(o.served, servedPage{page, nil})
	o.lookAtPlayersAndArea(store)
	for _, key := range testKeys() {
		if key.Level() == world.LevelCity {
			// A timer may fire meanwhile, and only a View tells at which event a free spot was free.
			err = store.Read(func(v *projections.View) error {
				city := v.City(key.Spot())
				page = projections.Page{Body: projections.AppendCity(nil, v.Settings().Grid, &city, true), Version: city.Version, Seq: v.Seq()}
				return nil
			})
		} else {
			page, err = store.Map(key)
		}
		o.check(err)
		o.served = append(o.served, servedPage{page, &key})
	}
}

func (o *observer) read(store *projections.Store) (events []shownEvent) {
	for record, err := range store.Events(o.t.Context(), projections.Filter{}, 0, math.MaxInt64) {
		o.check(err)
		event, err := record.Open()
		o.check(err)
		shown := shownEvent{record: record}
		shown.line, err = record.AppendJSON(nil, &event)
		o.check(err)
		o.check(json.Unmarshal(shown.line, &shown))
		events = append(events, shown)
	}
	return events
}

func (o *observer) examine(store *projections.Store) error {
	o.events = o.read(store)
	o.checkErasures()
	live := o.digest(store)
	if replayed := o.replay(); replayed != live {
		o.t.Errorf("the replayed digest is %s, and the live one %s", replayed, live)
	}
	g := &generator{Rand: rand.New(rand.NewPCG(0, 1))}
	for _, page := range o.served {
		o.checkPage(store, page, o.events)
	}
	o.checkPlayersAndAreas(store)
	o.checkRecords(store)
	for range 300 {
		o.checkFilter(store, g, o.events)
	}

	o.check(store.Rebuild(o.t.Context(), func(world.Seq) {}))
	if rebuilt := o.digest(store); rebuilt != live {
		o.t.Errorf("the rebuilt digest is %s, and the live one %s", rebuilt, live)
	}
	for range 1000 {
		o.checkPage(store, oneOf(g, o.served...), o.events)
	}
	o.checkRecords(store)
	o.checkFilter(store, g, o.events)
	return nil
}

func (o *observer) digest(store *projections.Store) (digest string) {
	o.check(store.Read(func(v *projections.View) error { digest = v.Digest(); return nil }))
	return digest
}

// replay goes by way of JSON, as an auditor does.
func (o *observer) replay() string {
	replay, err := projections.NewReplay("replay", projections.Options{FS: vfs.NewMem()})
	o.check(err)
	defer replay.Close()
	for _, shown := range o.events {
		record, err := world.RecordOfJSON(shown.line)
		if o.check(err); record != shown.record {
			o.t.Fatalf("%s does not give its record back", shown.line)
		}
		event, err := record.Open()
		o.check(err)
		o.check(replay.Fold(&event))
	}
	return replay.State().Digest()
}

func erasedSince(events []shownEvent, seq world.Seq) (players []string) {
	for _, later := range events[min(int(seq), len(events)):] {
		if later.Type == "player_erased" {
			players = append(players, later.Player)
		}
	}
	return players
}

func (o *observer) checkErasures() {
	for _, event := range o.events {
		covered := slices.Contains(erasedSince(o.events, event.Seq), event.Owner+event.Player)
		if event.Erased && !covered || covered && event.record.Text != "" {
			o.t.Fatalf("an erasure covers it: %t, but the event is %s", covered, event.line)
		}
	}
}

var ownersText = regexp.MustCompile(`"owner":"([^"]*)","name":"[^"]*"(,"data":.*,"acl":)?`)

func (o *observer) checkPage(store *projections.Store, served servedPage, events []shownEvent) {
	o.t.Helper()
	erased := erasedSince(events, served.Seq)
	want := ownersText.ReplaceAllFunc(served.Body, func(text []byte) []byte {
		parts := ownersText.FindSubmatch(text)
		if !slices.Contains(erased, string(parts[1])) {
			return text
		}
		text = fmt.Appendf(nil, `"owner":"%s","name":null,"erased":true`, parts[1])
		if parts[2] != nil {
			text = append(text, `,"data":null,"private":null,"acl":`...)
		}
		return text
	})
	var past projections.Page
	var err error
	if served.key == nil {
		past, err = store.StatsAt(o.t.Context(), served.Seq)
	} else {
		past, err = store.MapAt(o.t.Context(), *served.key, served.Seq)
	}
	if err != nil || !bytes.Equal(past.Body, want) || past.Version != served.Version {
		o.t.Fatalf("at %d the view is\n%s, %v; want\n%s", served.Seq, past.Body, err, want)
	}
}

func (o *observer) checkFilter(store *projections.Store, g *generator, events []shownEvent) {
	o.t.Helper()
	filter := projections.Filter{
		Under:  oneOf(g, nil, new(oneOf(g, testKeys()...))),
		Player: oneOf(g, "", g.player()),
		Type:   oneOf(g, "", "", oneOf(g, events...).Type),
	}
	if g.IntN(3) == 0 {
		id := oneOf(g, testRecords...)
		filter.Under, filter.Record = nil, oneOf(g, id, world.RecordID{Collection: id.Collection})
	}
	filter.Batch = oneOf(g, "", "", "", "", "play", "pla")
	after, upTo := oneOf(g, 0, oneOf(g, events...).Seq), oneOf(g, world.Seq(len(events)), oneOf(g, events...).Seq)
	var want, got []world.Record
	for _, e := range events {
		player := string(filter.Player)
		if after < e.Seq && e.Seq <= upTo && (filter.Type == "" || filter.Type == e.Type) &&
			(filter.Record.Collection == "" || filter.Record.Collection == e.Collection) && (filter.Record.Key == "" || filter.Record.Key == e.RecordKey) &&
			(filter.Batch == "" || filter.Batch == e.Batch || e.Type == "batch_ran" && filter.Batch == e.Script) &&
			(filter.Under == nil || strings.HasPrefix(e.Key+"_", filter.Under.String()+"_")) &&
			(player == "" || e.Actor == "player:"+player || e.Holder == "player:"+player || e.NewLeader && e.Leader == player ||
				slices.Contains([]string{e.Owner, e.From, e.Player, e.Buddy}, player)) {
			want = append(want, e.record)
		}
	}
	for record, err := range store.Events(o.t.Context(), filter, after, upTo) {
		o.check(err)
		got = append(got, record)
	}
	if !slices.Equal(got, want) {
		o.t.Fatalf("%+v after %d up to %d picks %d events, want %d", filter, after, upTo, len(got), len(want))
	}
}
