package api

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"
	"time"
	"weak"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

const (
	// A watcher's queue holds this many groups of changes, each of about changeGroupBytes at most.
	queuedGroups     = 32
	changeGroupBytes = 32 << 10
	// A feed that is more events behind than this drops its watchers, who catch up from the history index.
	maxFeedLag = 100_000
	// feedRest lets commits that follow closely share one read of the log. A change after a quiet spell does not wait.
	feedRest = 3 * time.Millisecond
)

// areaTile is the size of the tiles by which the feed finds the areas near a city. An area touches 25 at most.
var areaTile = world.Size{32, 32}

// A feed follows the log once for all streams of changes, and renders each change once in each form.
// An event costs it by the topics that it concerns, however many others are watched.
// It never waits for a watcher, and the state machine never waits for it.
type feed struct {
	// withStore is called under mu, so that the feed never goes back to a former store.
	withStore storeAccess
	mu        sync.Mutex
	store     storeID
	seq       world.Seq // all changes up to it have been distributed
	hidden    bool      // map_reads hid the map at seq
	watchers  sets[topic, *watcher]
	areas     sets[world.Position, area] // those that are watched, by each tile that they touch
	wanted    chan struct{}              // wakes a feed that had no watchers
}

// sets holds a set under each key, and keeps no empty one.
type sets[K, V comparable] map[K]map[V]struct{}

func (s sets[K, V]) add(key K, value V) {
	if s[key] == nil {
		s[key] = map[V]struct{}{}
	}
	s[key][value] = struct{}{}
}

func (s sets[K, V]) remove(key K, value V) {
	delete(s[key], value)
	if len(s[key]) == 0 {
		delete(s, key)
	}
}

// A watcher gets the changes of its topic that come after from. If its queue
// fills, the feed closes it. The watcher then reads the rest from the log, and joins again.
type watcher struct {
	topic topic
	from  world.Seq
	queue chan *changeGroup
}

// A changeGroup is consecutive changes of one topic, shared by all who watch that topic.
type changeGroup struct {
	eventGroup
	bytes int
	last  world.Seq
	// restricted has, by their index, the events that only some may know of. public is then all the others.
	restricted map[int]*insiders
	public     eventGroup
}

// add appends a change. If only is not nil, nobody else may know of it.
func (g *changeGroup) add(change event, seq world.Seq, only *insiders) {
	switch {
	case only != nil && g.restricted == nil:
		g.restricted, g.public.events = map[int]*insiders{len(g.events): only}, slices.Clone(g.events)
	case only != nil:
		g.restricted[len(g.events)] = only
	case g.restricted != nil:
		g.public.events = append(g.public.events, change)
	}
	g.events, g.last = append(g.events, change), seq
	g.bytes += len(change.id) + len(change.data)
}

// shareOf returns the events that an actor may know of, in a group that has restricted ones.
func (g *changeGroup) shareOf(store *projections.Store, actor world.Actor) (*eventGroup, error) {
	var known []int
	for index, only := range g.restricted {
		included, err := only.include(store, actor)
		if err != nil {
			return nil, err
		}
		if included {
			known = append(known, index)
		}
	}
	switch len(known) {
	case 0:
		return &g.public, nil
	case len(g.restricted):
		return &g.eventGroup, nil
	}
	share := &eventGroup{}
	for index, change := range g.events {
		if g.restricted[index] == nil || slices.Contains(known, index) {
			share.events = append(share.events, change)
		}
	}
	return share, nil
}

func (g *changeGroup) full() bool { return g.bytes >= changeGroupBytes }

func newFeed(withStore storeAccess) *feed {
	return &feed{withStore: withStore, watchers: sets[topic, *watcher]{}, areas: sets[world.Position, area]{}, wanted: make(chan struct{}, 1)}
}

// join adds a watcher whose from is the store's newest event.
func (f *feed) join(t topic) (*watcher, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.withStore(f.advance); err != nil {
		return nil, err
	}
	w := &watcher{t, f.seq, make(chan *changeGroup, queuedGroups)}
	f.watchers.add(t, w)
	if a, isArea := t.(area); isArea {
		for tile := range a.tiles(areaTile) {
			f.areas.add(tile, a)
		}
	}
	wake(f.wanted)
	return w, nil
}

// wake fills a channel of one place, unless it is full.
func wake(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (f *feed) leave(w *watcher) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.drop(w)
}

func (f *feed) drop(w *watcher) {
	if _, watching := f.watchers[w.topic][w]; !watching {
		return
	}
	close(w.queue)
	f.watchers.remove(w.topic, w)
	if a, isArea := w.topic.(area); isArea && f.watchers[a] == nil {
		for tile := range a.tiles(areaTile) {
			f.areas.remove(tile, a)
		}
	}
}

// run distributes the changes of each commit. While nobody watches, commits do not wake it.
func (f *feed) run(ctx context.Context, changed func() <-chan struct{}) {
	for ctx.Err() == nil {
		next := changed()
		f.mu.Lock()
		if f.withStore(f.advance) != nil {
			f.dropAll()
		}
		if len(f.watchers) == 0 {
			next = nil
		}
		f.mu.Unlock()
		time.Sleep(feedRest)
		select {
		case <-next:
		case <-f.wanted:
		case <-ctx.Done():
		}
	}
}

// advance brings the feed up to the store. If it cannot, or the store is a new
// one, it drops all watchers, who join again and get any error from their own read.
func (f *feed) advance(store *projections.Store) error {
	id, newest := weak.Make(store), store.Seq()
	// A stream that ended only at its next change would give that change away.
	hidden := store.Settings().MapReads == world.ReadByOwners
	if hidden && !f.hidden {
		f.dropWhere(showsMap)
	}
	switch {
	case id != f.store:
		f.dropAll()
	case newest <= f.seq || len(f.watchers) == 0:
	case newest-f.seq > maxFeedLag:
		f.dropAll()
	default:
		if err := f.distribute(store, newest); err != nil {
			f.dropAll()
		}
	}
	f.store, f.seq, f.hidden = id, newest, hidden
	return nil
}

func (f *feed) dropAll() { f.dropWhere(func(topic) bool { return true }) }

func (f *feed) dropWhere(picks func(topic) bool) {
	for t, watchers := range f.watchers {
		if picks(t) {
			for w := range watchers {
				f.drop(w)
			}
		}
	}
}

// distribute renders the changes after f.seq, and queues them for their watchers.
func (f *feed) distribute(store *projections.Store, upTo world.Seq) error {
	groups := map[topic]*changeGroup{}
	for logged, err := range store.EventsExceptReports(f.seq, upTo) { // no topic shows a report
		if err != nil {
			return err
		}
		if err := f.addToGroups(store, logged, groups); err != nil {
			return err
		}
	}
	for t, group := range groups {
		f.deliver(t, group)
	}
	return nil
}

// addToGroups adds an event to the group of each watched topic that shows it, and delivers those that it fills.
func (f *feed) addToGroups(store *projections.Store, e *world.Event, groups map[topic]*changeGroup) error {
	var rendered [formCount]struct {
		event
		only *insiders
	}
	grid := store.Settings().Grid
	for t := range f.topicsNear(e.Change.About(), grid) {
		in := formOf(t, e, grid)
		if in == notShown {
			continue
		}
		change := &rendered[in]
		if change.data == nil {
			var badEvent, badRead error
			change.event, badEvent = renderChange(store, e, in)
			change.only, badRead = insidersOf(store, e, in)
			if err := cmp.Or(badEvent, badRead); err != nil {
				return err
			}
		}
		group := groups[t]
		if group == nil {
			group = &changeGroup{}
			groups[t] = group
		}
		group.add(change.event, e.Seq, change.only)
		if group.full() {
			f.deliver(t, group)
			delete(groups, t)
		}
	}
	return nil
}

// topicsNear yields, once each, the watched topics that may show an event about a subject.
func (f *feed) topicsNear(about world.Subject, grid world.Grid) iter.Seq[topic] {
	return func(yield func(topic) bool) {
		if f.watchers[about.Player] != nil && !yield(about.Player) {
			return
		}
		if about.Other != about.Player && f.watchers[about.Other] != nil && !yield(about.Other) {
			return
		}
		if about.City.Level() != world.LevelCity {
			return
		}
		for level := range world.LevelCity + 1 {
			if key := about.City.Up(level); f.watchers[key] != nil && !yield(key) {
				return
			}
		}
		at := grid.Position(about.City.Spot())
		for a := range f.areas[tileOf(at, areaTile)] {
			if a.holds(at) && !yield(a) {
				return
			}
		}
	}
}

func (f *feed) deliver(t topic, group *changeGroup) {
	for w := range f.watchers[t] {
		select {
		case w.queue <- group:
		default:
			f.drop(w)
		}
	}
}
