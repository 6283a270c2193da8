package api

import (
	"context"
	"sync"
	"weak"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

const (
	// A watcher's queue holds so many parcels, each of about parcelBytes at most.
	queuedParcels = 32
	parcelBytes   = 32 << 10
	// A feed that is further behind leaves its watchers to the index.
	maxFeedLag = 100_000
)

// A feed follows the log once for all watchers of maps, and renders each change once.
// It never waits for a watcher, and the state machine never waits for it.
type feed struct {
	// withStore is called under mu, so that the feed never goes back to a former store.
	withStore storeLender
	mu        sync.Mutex
	store     storeID
	seq       world.Seq // all up to it has been handed out
	watchers  map[world.Key]map[*watcher]struct{}
	wanted    chan struct{} // wakes a feed that had no watchers
}

// A watcher gets the changes under its key that come after from. If its queue
// fills, that is closed: the watcher reads the rest from the log, and joins again.
type watcher struct {
	key     world.Key
	from    world.Seq
	parcels chan parcel
}

// A parcel is rendered changes, shared by all who watch one key.
type parcel struct {
	events []byte
	last   world.Seq
}

func newFeed(withStore storeLender) *feed {
	return &feed{withStore: withStore, watchers: map[world.Key]map[*watcher]struct{}{}, wanted: make(chan struct{}, 1)}
}

// join adds a watcher whose from is the store's newest event.
func (f *feed) join(key world.Key) (*watcher, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.withStore(f.advance); err != nil {
		return nil, err
	}
	w := &watcher{key, f.seq, make(chan parcel, queuedParcels)}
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
	close(w.parcels)
	if delete(f.watchers[w.key], w); len(f.watchers[w.key]) == 0 {
		delete(f.watchers, w.key)
	}
}

// run hands out each commit. With nobody watching, it sleeps through them.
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
// one, it drops all watchers, who then join again or meet the cause themselves.
func (f *feed) advance(store *projections.Store) error {
	id, newest := weak.Make(store), store.Seq()
	if id != f.store || newest > f.seq && len(f.watchers) > 0 && (newest-f.seq > maxFeedLag || f.handOut(store, newest) != nil) {
		f.dropAll()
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

func (f *feed) handOut(store *projections.Store, upTo world.Seq) error {
	parcels := map[world.Key]parcel{}
	var rendered []byte
	for record, err := range eventlog.Scan(store.DB(), f.seq) {
		if err != nil {
			return err
		}
		event, err := record.Open()
		if err != nil {
			return err
		}
		city := event.Change.About().City
		rendered = rendered[:0]
		for level := world.LevelWorld; level <= world.LevelCity && city.Level() == world.LevelCity; level++ {
			key := city.Up(level)
			if f.watchers[key] == nil {
				continue
			}
			if len(rendered) == 0 {
				if rendered, err = appendChange(rendered, store.World().Epoch, &event); err != nil {
					return err
				}
			}
			if parcels[key] = (parcel{append(parcels[key].events, rendered...), event.Seq}); len(parcels[key].events) >= parcelBytes {
				f.deliver(key, parcels[key])
				delete(parcels, key)
			}
		}
		if event.Seq == upTo {
			break
		}
	}
	for key, p := range parcels {
		f.deliver(key, p)
	}
	return nil
}

func (f *feed) deliver(key world.Key, p parcel) {
	for w := range f.watchers[key] {
		select {
		case w.parcels <- p:
		default:
			f.drop(w)
		}
	}
}
