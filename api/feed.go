package api

import (
	"context"
	"sync"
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
)

// A feed follows the log once for all watchers of maps, and renders each change once.
// It never waits for a watcher, and the state machine never waits for it.
type feed struct {
	// withStore is called under mu, so that the feed never goes back to a former store.
	withStore storeAccess
	mu        sync.Mutex
	store     storeID
	seq       world.Seq // all changes up to it have been distributed
	watchers  map[world.Key]map[*watcher]struct{}
	wanted    chan struct{} // wakes a feed that had no watchers
}

// A watcher gets the changes under its key that come after from. If its queue
// fills, the feed closes it. The watcher then reads the rest from the log, and joins again.
type watcher struct {
	key   world.Key
	from  world.Seq
	queue chan *changeGroup
}

// A changeGroup is consecutive changes under one key, shared by all who watch that key.
type changeGroup struct {
	eventGroup
	bytes int
	last  world.Seq
}

func (g *changeGroup) add(change event, seq world.Seq) {
	g.events, g.last = append(g.events, change), seq
	g.bytes += len(change.id) + len(change.data)
}

func (g *changeGroup) full() bool { return g.bytes >= changeGroupBytes }

func newFeed(withStore storeAccess) *feed {
	return &feed{withStore: withStore, watchers: map[world.Key]map[*watcher]struct{}{}, wanted: make(chan struct{}, 1)}
}

// join adds a watcher whose from is the store's newest event.
func (f *feed) join(key world.Key) (*watcher, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.withStore(f.advance); err != nil {
		return nil, err
	}
	w := &watcher{key, f.seq, make(chan *changeGroup, queuedGroups)}
	if f.watchers[key] == nil {
		f.watchers[key] = map[*watcher]struct{}{}
	}
	f.watchers[key][w] = struct{}{}
	select {
	case f.wanted <- struct{}{}:
	default:
	}
	return w, nil
}

func (f *feed) leave(w *watcher) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.drop(w)
}

func (f *feed) drop(w *watcher) {
	if _, watching := f.watchers[w.key][w]; !watching {
		return
	}
	close(w.queue)
	delete(f.watchers[w.key], w)
	if len(f.watchers[w.key]) == 0 {
		delete(f.watchers, w.key)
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
	f.store, f.seq = id, newest
	return nil
}

func (f *feed) dropAll() {
	for _, watchers := range f.watchers {
		for w := range watchers {
			f.drop(w)
		}
	}
}

// distribute renders the changes after f.seq, and queues them for their watchers.
func (f *feed) distribute(store *projections.Store, upTo world.Seq) error {
	groups := map[world.Key]*changeGroup{}
	for record, err := range store.EventLog().Scan(f.seq) {
		if err != nil {
			return err
		}
		logged, err := record.Open()
		if err != nil {
			return err
		}
		city := logged.Change.About().City
		var change event // rendered for the first key that has a watcher
		for level := world.LevelWorld; level <= world.LevelCity && city.Level() == world.LevelCity; level++ {
			key := city.Up(level)
			if f.watchers[key] == nil {
				continue
			}
			if change.data == nil {
				if change, err = renderChange(store.World().Epoch, &logged); err != nil {
					return err
				}
			}
			group := groups[key]
			if group == nil {
				group = &changeGroup{}
				groups[key] = group
			}
			group.add(change, logged.Seq)
			if group.full() {
				f.deliver(key, group)
				delete(groups, key)
			}
		}
		if logged.Seq == upTo {
			break
		}
	}
	for key, group := range groups {
		f.deliver(key, group)
	}
	return nil
}

func (f *feed) deliver(key world.Key, group *changeGroup) {
	for w := range f.watchers[key] {
		select {
		case w.queue <- group:
		default:
			f.drop(w)
		}
	}
}
