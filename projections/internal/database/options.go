// Package database sets Pebble up. It owns Pebble's options, the handling of its
// background errors, and the count of open snapshots.
//
// It must not read or write any row.
package database

import (
	"fmt"
	"log/slog"
	"os"

	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/bloom"
	"github.com/cockroachdb/pebble/vfs"
)

// Options are those of package projections, which documents them.
type Options struct {
	FS      vfs.FS
	Logger  *slog.Logger
	Fatal   func(error)
	Damaged func(err error, writable bool)
}

const (
	blockCacheBytes  = 192 << 20
	memTableBytes    = 16 << 20
	stateCompactions = 2
)

// WithDefaults fills in what was left out.
func (o Options) WithDefaults() Options {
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

// CommonOptions returns what every database of a node has in common.
func CommonOptions(o Options) *pebble.Options { return newWatcher(o.WithDefaults(), 1).options() }

func (w *Watcher) options() *pebble.Options {
	o := w.Options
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
		EventListener:      &pebble.EventListener{BackgroundError: w.failed},

		MaxConcurrentCompactions: w.compactions,
	}
}

// StateOptions tunes Pebble for many small rows, read by key. The caller unrefs the cache.
func (w *Watcher) StateOptions() *pebble.Options {
	options := w.options()
	options.Cache = pebble.NewCache(blockCacheBytes)
	options.Cleaner = deletingCleaner{}
	options.MemTableStopWritesThreshold = 4
	// Writes are spread over all keys, so each compaction of level 0 rewrites the level below. This halves their number.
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

// A deletingCleaner deletes the files that Pebble is done with. By default Pebble
// keeps old write-ahead logs to write over them, erased text included, which only
// speeds up syncs. It keeps none if the cleaner has ArchiveCleaner's unexported method.
type deletingCleaner struct {
	pebble.DeleteCleaner
	noLogReuse
}

// noLogReuse embeds ArchiveCleaner one level deeper, so that DeleteCleaner's Clean is the one used.
type noLogReuse struct{ pebble.ArchiveCleaner }
