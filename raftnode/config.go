package raftnode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"time"
	"unicode/utf8"

	"github.com/cockroachdb/pebble/vfs"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/datadir"
	"example.com/cadastre/raftnode/internal/health"
	"example.com/cadastre/raftnode/internal/machine"
	"example.com/cadastre/raftnode/internal/objects"
)

// The newest formats that this build reads.
const (
	DataFormat  = datadir.Format
	EntryFormat = machine.Format
)

// Config describes a node. Dir and Secret are required.
type Config struct {
	Dir    string
	Secret Secret
	// OldSecret is the one that Secret is to replace. The node signs with it until
	// [Node.Rotate] has retired it, and ignores it from then on.
	OldSecret Secret
	// ID names the node for good. A new node without one gets a random name.
	ID string

	// Raft is the address to listen on for peers: a free port on loopback if empty.
	Raft string
	// AdvertiseRaft is the host and port that peers dial, if not the one bound.
	AdvertiseRaft string
	// AdvertiseHTTP is the URL at which clients reach this node. It is only shown.
	AdvertiseHTTP string

	// Settings is a merge patch of the defaults, used if this node creates the world.
	Settings world.JSON

	// Join asks any member of a cluster to describe it, as its Node.Cluster does.
	// With it a new node joins that cluster; without, it founds its own. Join
	// reports a wrong secret as a rejection with the code world.Unauthenticated,
	// and ErrNoCluster if there is none yet and this node is to found it.
	Join func(context.Context) (Cluster, error)
	// NonVoter keeps a node that joins from being given a vote.
	NonVoter bool
	// AwaitCall has a new node listen for a moment before it founds a cluster. If
	// a cluster expects a member at its address, it joins that one. Set it unless
	// the Secret is new.
	AwaitCall bool

	// ElectionTimeout is how long a leader may be silent: 500 ms if zero.
	ElectionTimeout time.Duration
	// SnapshotEntries is how many entries pass between two cuts of the
	// write-ahead log, and TrailingEntries how many a cut leaves for a follower
	// that is behind: 16,384 and 65,536 if zero.
	SnapshotEntries, TrailingEntries uint64
	// MinFreeBytes is the room on disk below which writes are refused: 128 MiB if zero.
	MinFreeBytes uint64
	// ScrubInterval is the time in which all stored data is read once: 24 hours if zero.
	ScrubInterval time.Duration

	// Archive is where old history goes: file:///DIR, or s3://BUCKET/PREFIX?endpoint=URL with credentials
	// in the usual AWS_ variables. Every node must name the same one. Without it, a node keeps all events itself.
	Archive string
	// SegmentEvents is how many events are sealed together, a power of two: 65,536 if zero.
	// KeepEvents is how many of the newest a node with an Archive keeps at least: 10,000,000 if zero.
	SegmentEvents, KeepEvents uint64
	archive                   objects.Location

	// FS takes every file operation: the machine's own if nil.
	FS vfs.FS
	// Logger is slog's default if nil.
	Logger *slog.Logger
	// Fatal is called when the disk fails or an entry cannot be applied, and
	// must not return. If nil, the error is logged and the process exits.
	Fatal func(error)
}

// ErrNoCluster is for Config.Join to return.
var ErrNoCluster = errors.New("no cluster has been founded yet")

var validID = regexp.MustCompile(`^[\p{L}\p{N}][\p{L}\p{N}._-]*$`)

const minElectionTimeout = 50 * time.Millisecond

func (c Config) withDefaults() Config {
	c.Raft = cmp.Or(c.Raft, "127.0.0.1:0")
	c.ElectionTimeout = cmp.Or(c.ElectionTimeout, 500*time.Millisecond)
	c.SnapshotEntries = cmp.Or(c.SnapshotEntries, 16_384)
	c.TrailingEntries = cmp.Or(c.TrailingEntries, 65_536)
	c.MinFreeBytes = cmp.Or(c.MinFreeBytes, 128<<20)
	c.ScrubInterval = cmp.Or(c.ScrubInterval, 24*time.Hour)
	c.SegmentEvents = cmp.Or(c.SegmentEvents, 65_536)
	c.KeepEvents = cmp.Or(c.KeepEvents, 10_000_000)
	c.FS = cmp.Or(c.FS, vfs.Default)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	if c.Fatal == nil {
		c.Fatal = func(err error) {
			c.Logger.Error("stopping: the storage has failed, or holds what this build cannot apply", "error", err)
			os.Exit(1)
		}
	}
	return c
}

func (c Config) check() error {
	switch {
	case c.Dir == "":
		return errors.New("a node needs a data directory")
	case c.Secret.IsZero():
		return errors.New("a node needs the cluster's secret")
	case c.ID != "" && !validID.MatchString(c.ID) || utf8.RuneCountInString(c.ID) > 64:
		return fmt.Errorf("the id %q must be 1 to 64 letters, digits, dots, dashes or underscores, and start with a letter or digit", c.ID)
	case c.ScrubInterval < 0:
		return errors.New("the scrub interval must be above 0")
	case c.ElectionTimeout < minElectionTimeout:
		return fmt.Errorf("the election timeout must be %s or more", minElectionTimeout)
	}
	return nil
}

func (c Config) storeOptions() projections.Options {
	return projections.Options{FS: c.FS, Logger: c.Logger, Fatal: c.Fatal, Archive: c.archive.Store}
}

func (c Config) healthOptions() health.Options {
	return health.Options{ScrubInterval: c.ScrubInterval, MinFreeBytes: c.MinFreeBytes, Logger: c.Logger, Fatal: c.Fatal}
}
