package projections

import (
	"fmt"
	"log/slog"
	"os"

	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/bloom"
	"github.com/cockroachdb/pebble/vfs"
)

const (
	blockCacheBytes  = 192 << 20
	memTableBytes    = 16 << 20
	stateCompactions = 2
)

// Options say where a database lives and whom it tells. All may be left out.
type Options struct {
	FS     vfs.FS
	Logger *slog.Logger
	// Fatal is told of an error that the database cannot go on from, such as a
	// failed sync. It must not return. By default it logs and ends the process.
	Fatal func(error)
	// Damaged is told of stored bytes that fail their checksum. Unless the database
	// is writable it can still be read, but writes to it will come to block. If it
	// is nil, damage that leaves the database unwritable goes to Fatal.
	Damaged func(err error, writable bool)
}

func (o Options) withDefaults() Options {
	if o.FS == nil {
		o.FS = vfs.Default
	}
	if o.Logger == nil {
		o.Logger = slog.Default()
	}
	if o.Fatal == nil {
		o.Fatal = func(err error) {
			o.Logger.Error("stopping: the storage failed", "error", err)
			os.Exit(1)
		}
	}
	if o.Damaged == nil {
		o.Damaged = func(err error, writable bool) {
			if !writable {
				o.Fatal(err)
			}
		}
	}
	return o
}

// PebbleOptions returns what every database of a node has in common.
func PebbleOptions(o Options) *pebble.Options { return newBackground(o.withDefaults(), 1).options() }

func (b *background) options() *pebble.Options {
	o := b.Options
	// With a Split, iterators can seek past the old versions of a key.
	comparer := *pebble.DefaultComparer
	comparer.Split = func(key []byte) int { return len(key) }
	return &pebble.Options{
		FS:       o.FS,
		Comparer: &comparer,
		// Pebble v2 still opens this format, and refuses v1's default.
		FormatMajorVersion: pebble.FormatVirtualSSTables,
		MemTableSize:       memTableBytes,
		Logger:             pebbleLogger{o},
		EventListener:      &pebble.EventListener{BackgroundError: b.failed},

		MaxConcurrentCompactions: b.compactions,
	}
}

// stateOptions tunes Pebble for many small rows, read by key. The caller unrefs the cache.
func stateOptions(o Options) *pebble.Options {
	return newBackground(o, stateCompactions).stateOptions()
}

func (b *background) stateOptions() *pebble.Options {
	options := b.options()
	options.Cache = pebble.NewCache(blockCacheBytes)
	options.Cleaner = shredder{}
	options.MemTableStopWritesThreshold = 4
	// Rows land all over the world, so each compaction of level 0 rewrites the level below. Half as many will do.
	options.L0CompactionThreshold = 8
	options.L0StopWritesThreshold = 64
	for level := range 7 {
		options.Levels = append(options.Levels, pebble.LevelOptions{
			FilterPolicy:   bloom.FilterPolicy(10),
			TargetFileSize: 4 << 20 << min(level, 4),
		})
	}
	return options
}

type pebbleLogger struct{ Options }

func (l pebbleLogger) Infof(format string, args ...any) {
	l.Logger.Debug(fmt.Sprintf(format, args...), "from", "pebble")
}

// Fatalf must not return: Pebble would report the failed commit as a success.
func (l pebbleLogger) Fatalf(format string, args ...any) {
	err := fmt.Errorf(format, args...)
	l.Fatal(err)
	panic(err)
}
