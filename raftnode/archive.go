package raftnode

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/archiver"
	"example.com/cadastre/raftnode/internal/objects"
)

const (
	archivePurpose                     = "archive"
	minSegmentEvents, maxSegmentEvents = 64, 1 << 20
)

// archiveInterval is the time between two writes of the tail. Tests shorten it.
var archiveInterval = 5 * time.Second

// An ArchiveStatus is how archiving goes at one node.
type ArchiveStatus struct {
	// ArchivedSeq is the last event of the sealed segments, and OldestLocalSeq the first that the node holds itself.
	ArchivedSeq    world.Seq `json:"archived_seq"`
	OldestLocalSeq world.Seq `json:"oldest_local_seq"`
	// LagSeconds is how long ago the archive was last seen to have every event. Only the leader knows it.
	LagSeconds float64 `json:"lag_seconds,omitzero"`
	Problem    string  `json:"problem,omitzero"`
}

// openArchive parses the Config's Archive, unless that has been done.
func (c *Config) openArchive() (err error) {
	if c.Archive != "" && c.archive.Store == nil {
		c.archive, err = objects.Open(c.Archive)
	}
	return err
}

func (c *Config) checkArchive() error {
	switch {
	case bits.OnesCount64(c.SegmentEvents) != 1 || c.SegmentEvents < minSegmentEvents || c.SegmentEvents > maxSegmentEvents:
		return fmt.Errorf("the events of a segment must be a power of two from %d to %d, and %d is none", minSegmentEvents, maxSegmentEvents, c.SegmentEvents)
	case c.KeepEvents > 1<<62:
		return errors.New("there cannot be that many events to keep")
	}
	if err := c.openArchive(); err != nil || c.archive.Epoch == "" {
		return err
	}
	return errors.New("only a restore takes an epoch in the archive's address")
}

func (n *Node) newArchiver() *archiver.Archiver {
	c := n.config
	return archiver.New(n.engine, n.storage.Machine, n.findings, n.tasks, archiver.Options{
		ID: c.archive.ID, SegmentEvents: world.Seq(c.SegmentEvents), KeepEvents: world.Seq(c.KeepEvents), Interval: archiveInterval, Logger: c.Logger,
		Key: func() []byte { return n.Keys().Current.Derive(archivePurpose) },
	})
}

// lead runs while this node leads.
func (n *Node) lead(ctx context.Context) {
	n.tasks.Go(func() { n.archiver.Lead(ctx) })
	n.writes.Lead(ctx)
}

// archiveStatus is nil for a node that has no archive, and needs none.
func (n *Node) archiveStatus() *archiver.Status {
	status := n.archiver.Status()
	if n.config.archive.ID == "" && status.Problem == "" {
		return nil
	}
	return &status
}

func (n *Node) archiveMetrics() []prometheus.Collector {
	of := func(read func(archiver.Status) uint64) func() uint64 {
		return func() uint64 { return read(n.archiver.Status()) }
	}
	return []prometheus.Collector{
		gauge("archived_seq", "The last event of the archive's sealed segments.", of(func(s archiver.Status) uint64 { return uint64(s.ArchivedSeq) })),
		gauge("oldest_local_seq", "The oldest event that this node holds itself.", of(func(s archiver.Status) uint64 { return uint64(s.OldestLocalSeq) })),
		gauge("archive_lag_seconds", "How long ago the archive was last seen to have every event; 0 except on the leader.", of(func(s archiver.Status) uint64 { return uint64(s.LagSeconds) })),
		gauge("archive_failing", "1 while this node cannot write to the archive, or read back what it is to drop.", of(func(s archiver.Status) uint64 { return bit(s.Problem != "") })),
	}
}
