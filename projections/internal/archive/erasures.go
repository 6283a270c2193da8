package archive

import (
	"math"
	"slices"
	"sync"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/rows"
)

// Newest stands for whatever event is the newest.
const Newest = world.Seq(math.MaxUint64)

// erasures are those of the log, by player. A read withholds what they cover, whatever the objects and the cache still hold.
type erasures struct {
	mu       sync.Mutex
	byPlayer map[world.PlayerID][]world.Seq
	last     world.Seq
}

// noteErasures takes in the erasures that have been committed, and returns the last.
func (a *Archive) noteErasures() (world.Seq, error) {
	e := &a.erasures
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.byPlayer == nil {
		e.byPlayer = map[world.PlayerID][]world.Seq{}
	}
	err := a.eachErasure(e.last, Newest, func(seq world.Seq, player world.PlayerID) {
		e.byPlayer[player], e.last = append(e.byPlayer[player], seq), seq
	})
	return e.last, err
}

func (a *Archive) eachErasure(after, upTo world.Seq, visit func(world.Seq, world.PlayerID)) error {
	source, prefix := &rows.Source{DB: a.host.DB}, a.host.ErasedPrefix
	for key, player := range source.Scan(rows.SeqKey(prefix, after+1), rows.PastPrefix(prefix)) {
		seq := world.Seq(rows.Unordered(key[len(prefix):]))
		if seq > upTo {
			break
		}
		visit(seq, world.PlayerID(player))
	}
	return source.Err()
}

// cover reports whether a player was erased after one event, and up to another.
func (e *erasures) cover(player world.PlayerID, after, upTo world.Seq) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.ContainsFunc(e.byPlayer[player], func(seq world.Seq) bool { return after < seq && seq <= upTo })
}
