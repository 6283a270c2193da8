package projections

import (
	"context"
	"slices"

	"github.com/cockroachdb/pebble"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections/internal/archive"
	"example.com/cadastre/projections/internal/history"
)

// An ObjectStore holds an archive. Names are paths with slashes. Any goroutine may call it.
type ObjectStore interface {
	// Get returns length bytes from an offset, or fewer if the object ends before. A length below 0
	// is all the rest. For an object that is not there, its error is fs.ErrNotExist.
	Get(ctx context.Context, name string, offset, length int64) ([]byte, error)
	// Put stores a whole object or nothing, and durably before it returns.
	Put(ctx context.Context, name string, content []byte) error
	// List returns in order the names that begin with a prefix. It shows every Put and Delete that has returned.
	List(ctx context.Context, prefix string) ([]string, error)
	// Delete has no error for an object that is not there.
	Delete(ctx context.Context, name string) error
}

// Archive returns what writes and reads the Store's archive.
//
// Deprecated: It is only for the node. All that reads history reads the archive by itself.
func (s *Store) Archive() *archive.Archive { return s.archive }

// whole returns the database, with the archive beneath it.
func (s *Store) whole() pebble.Reader { return s.archive.Over(s.db, archive.Newest) }

func (v *View) whole() pebble.Reader { return v.archive.Over(v.snapshot, v.seq) }

func (h head) place() archive.Place {
	return archive.Place{World: h.identity, Seq: h.seq, Time: h.time}
}

// treeKeys are those of the Merkle tree's nodes.
var treeKeys = [2]string{"T", "U"}

func (s *Store) archiveHost() archive.Host {
	return archive.Host{
		DB: s.db, Logger: s.options.Logger, Fatal: s.options.Fatal, ErasedPrefix: erasedPrefix,
		Views: slices.Concat(history.Lasting, [][2]string{treeKeys, {layoutKey, layoutKey + "\x00"}, {viewsFrom, viewsTo}}),
		Place: func() archive.Place { return s.committed.Load().place() },
		Read: func(read func(pebble.Reader, archive.Place) error) error {
			return s.Read(func(v *View) error { return read(v.snapshot, v.place()) })
		},
		AwaitIndex: func(ctx context.Context, seq world.Seq) error { return s.history.Await(ctx, seq) },
		Reload: func(change func() error) error {
			s.history.Stop()
			if err := change(); err != nil {
				return err
			}
			return s.loadLogAndViews()
		},
	}
}
