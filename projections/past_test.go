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

// A witness plays on a real node, and keeps all that it is served.
type witness struct {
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
	line   []byte
	record world.Record
}

func TestThePastIsWhatWasServed(t *testing.T) {
	types := map[string]bool{}
	for seed := range uint64(*histories) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			secret, _ := raftnode.ParseSecret("a secret that only these tests know")
			w := &witness{t: t, config: raftnode.Config{Dir: "/data", Secret: secret, FS: vfs.NewMem(), Logger: slog.New(slog.DiscardHandler)}}
			w.play(&crowd{Rand: rand.New(rand.NewPCG(seed, 0))}, seed == 0)
			w.check(raftnode.WithStore(w.config, w.examine))
			for _, event := range w.events {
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

func (w *witness) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *witness) play(c *crowd, large bool) {
	ctx := w.t.Context()
	node, err := raftnode.Start(ctx, w.config)
	w.check(err)
	defer func() { w.check(node.Close()) }()
	w.check(node.AwaitReady(ctx))
	store, err := node.Store(ctx, raftnode.Freshness{})
	w.check(err)
	defer store.Release()

	w.look(store) // The world still has the default grid.
	requests := []world.Request{
		{Actor: crowdAdmin, Command: &world.Configure{Patch: crowdSettings}},
		{Actor: crowdAdmin, Command: &world.StoreBatch{Script: world.Script{Name: "play", ForPlayers: true, Source: crowdScript}}},
	}
	for range 900 {
		requests = append(requests, c.request())
	}
	if large {
		requests = append(requests, largeRequests()...)
	}
	for _, request := range requests {
		result, err := node.Submit(ctx, request)
		if err != nil && world.AsRejection(err).Code != world.Forbidden {
			w.check(err)
		}
		if err == nil && result.Rejection == nil {
			w.look(store)
		}
		if c.IntN(40) == 0 { // So that runs end anywhere, and queries meet an index that trails.
			w.checkPage(store, oneOf(c, w.served...), w.read(store))
			w.checkFilter(store, c, w.read(store))
		}
	}
	w.retryATimer(node, store)
}

func (w *witness) retryATimer(node *raftnode.Node, store *projections.Store) {
	submit := func(command world.Command) world.Result {
		result, err := node.Submit(w.t.Context(), world.Request{Actor: crowdAdmin, Command: command})
		w.check(err)
		return result
	}
	submit(&world.Call{Name: "play", Player: "unlucky", Args: `{"do":"then fail","word":"again"}`})
	var retry world.RetryTimer
	w.check(store.Read(func(v *projections.View) error {
		for timer := range v.TimersOf("unlucky") {
			retry.ID = timer.ID
		}
		return nil
	}))
	for changed := node.Changed(); submit(&retry).Rejection != nil; changed = node.Changed() {
		select {
		case <-changed:
		case <-time.After(time.Minute):
			w.t.Fatalf("the timer %q never failed", retry.ID)
		}
	}
	w.look(store)
}

func (w *witness) look(store *projections.Store) {
	page, err := store.Stats()
	w.check(err)
	w.served = append(w.served, servedPage{page, nil})
	w.lookAtPlayersAndArea(store)
	for _, key := range crowdKeys() {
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
		w.check(err)
		w.served = append(w.served, servedPage{page, &key})
	}
}

func (w *witness) read(store *projections.Store) (events []shownEvent) {
	for record, err := range store.Events(w.t.Context(), projections.Filter{}, 0, math.MaxInt64) {
		w.check(err)
		event, err := record.Open()
		w.check(err)
		shown := shownEvent{record: record}
		shown.line, err = record.AppendJSON(nil, &event)
		w.check(err)
		w.check(json.Unmarshal(shown.line, &shown))
		events = append(events, shown)
	}
	return events
}

func (w *witness) examine(store *projections.Store) error {
	w.events = w.read(store)
	w.checkErasures()
	live := w.digest(store)
	if replayed := w.replay(); replayed != live {
		w.t.Errorf("the replayed digest is %s, and the live one %s", replayed, live)
	}
	c := &crowd{Rand: rand.New(rand.NewPCG(0, 1))}
	for _, page := range w.served {
		w.checkPage(store, page, w.events)
	}
	w.checkPlayersAndAreas(store)
	for range 300 {
		w.checkFilter(store, c, w.events)
	}

	w.check(store.Rebuild(w.t.Context(), func(world.Seq) {}))
	if rebuilt := w.digest(store); rebuilt != live {
		w.t.Errorf("the rebuilt digest is %s, and the live one %s", rebuilt, live)
	}
	for range 1000 {
		w.checkPage(store, oneOf(c, w.served...), w.events)
	}
	w.checkFilter(store, c, w.events)
	return nil
}

func (w *witness) digest(store *projections.Store) (digest string) {
	w.check(store.Read(func(v *projections.View) error { digest = v.Digest(); return nil }))
	return digest
}

// replay goes by way of JSON, as an auditor does.
func (w *witness) replay() string {
	replay, err := projections.NewReplay("replay", projections.Options{FS: vfs.NewMem()})
	w.check(err)
	defer replay.Close()
	for _, shown := range w.events {
		record, err := world.RecordOfJSON(shown.line)
		if w.check(err); record != shown.record {
			w.t.Fatalf("%s does not give its record back", shown.line)
		}
		event, err := record.Open()
		w.check(err)
		w.check(replay.Fold(&event))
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

func (w *witness) checkErasures() {
	for _, event := range w.events {
		covered := slices.Contains(erasedSince(w.events, event.Seq), event.Owner+event.Player)
		if event.Erased && !covered || covered && event.record.Text != "" {
			w.t.Fatalf("an erasure covers it: %t, but the event is %s", covered, event.line)
		}
	}
}

var ownersText = regexp.MustCompile(`"owner":"([^"]*)","name":"[^"]*"(,"data":.*,"acl":)?`)

func (w *witness) checkPage(store *projections.Store, served servedPage, events []shownEvent) {
	w.t.Helper()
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
		past, err = store.StatsAt(w.t.Context(), served.Seq)
	} else {
		past, err = store.MapAt(w.t.Context(), *served.key, served.Seq)
	}
	if err != nil || !bytes.Equal(past.Body, want) || past.Version != served.Version {
		w.t.Fatalf("at %d the view is\n%s, %v; want\n%s", served.Seq, past.Body, err, want)
	}
}

func (w *witness) checkFilter(store *projections.Store, c *crowd, events []shownEvent) {
	w.t.Helper()
	filter := projections.Filter{
		Under:  oneOf(c, nil, new(oneOf(c, crowdKeys()...))),
		Player: oneOf(c, "", c.player()),
		Type:   oneOf(c, "", "", oneOf(c, events...).Type),
	}
	after, upTo := oneOf(c, 0, oneOf(c, events...).Seq), oneOf(c, world.Seq(len(events)), oneOf(c, events...).Seq)
	var want, got []world.Record
	for _, e := range events {
		player := string(filter.Player)
		if after < e.Seq && e.Seq <= upTo && (filter.Type == "" || filter.Type == e.Type) &&
			(filter.Under == nil || strings.HasPrefix(e.Key+"_", filter.Under.String()+"_")) &&
			(player == "" || e.Actor == "player:"+player || slices.Contains([]string{e.Owner, e.From, e.Player, e.Buddy}, player)) {
			want = append(want, e.record)
		}
	}
	for record, err := range store.Events(w.t.Context(), filter, after, upTo) {
		w.check(err)
		got = append(got, record)
	}
	if !slices.Equal(got, want) {
		w.t.Fatalf("%+v after %d up to %d picks %d events, want %d", filter, after, upTo, len(got), len(want))
	}
}
