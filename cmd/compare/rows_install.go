package main

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"
)

// installRow has a read replica join the full world, which it gets as a snapshot.
func (l *lab) installRow(ctx context.Context) error {
	c, err := l.fullWorld(ctx, l.Cities)
	if err != nil {
		return err
	}
	j, err := c.joinReplica(ctx)
	if err != nil {
		return err
	}
	if !j.bySnapshot {
		logf("%s: this world is so small that the write-ahead log holds all of it, and no snapshot was sent", l.row.Name)
		return nil
	}
	l.judge("Snapshot of "+english.Sprint(l.Cities)+" cities", &j.onDisk, "MiB", goal{})
	l.judge("Time to join by it", new(j.took.Seconds()), "s", goal{})
	l.judge("Peak memory of the receiver", &j.peak, "MiB", goal{})
	l.judge("Growth of the sender's memory", &j.sendersGrowth, "MiB", goal{})
	return nil
}

// A join is what it took a node to join. Sizes are in MiB.
type join struct {
	took                        time.Duration
	peak, sendersGrowth, onDisk float64
	bySnapshot                  bool
}

// joinReplica has a read replica join, and removes it again.
func (c *cluster) joinReplica(ctx context.Context) (j join, _ error) {
	addresses, err := freeAddresses(3)
	if err != nil {
		return j, err
	}
	dir := filepath.Join(c.dir, "replica")
	defer os.RemoveAll(dir)
	replica := &node{id: "replica", url: "http://" + addresses[0], profiler: addresses[2], args: []string{"serve", "--data", dir,
		"--id", "replica", "--http", addresses[0], "--raft", addresses[1], "--secret-file", c.lab.secretFile(), "--join", c.url(), "--non-voter"}}
	leader := c.nodes[0]
	before, err := leader.mebibytes("VmRSS")
	if err != nil {
		return j, err
	}
	begun := time.Now()
	if err := c.start(ctx, replica); err != nil {
		return j, err
	}
	j.took = time.Since(begun)
	peak, peakErr := replica.mebibytes("VmHWM")
	after, afterErr := leader.mebibytes("VmRSS")
	bytesOnDisk, diskErr := diskUsage(dir)
	replica.end(os.Kill)
	log, logErr := os.ReadFile(replica.log)
	_, removeErr := c.api.RemoveNode(ctx, replica.id)
	j.peak, j.sendersGrowth, j.onDisk, j.bySnapshot = peak, after-before, float64(bytesOnDisk)/(1<<20), bytes.Contains(log, []byte("installed the snapshot"))
	return j, errors.Join(peakErr, afterErr, diskErr, logErr, removeErr)
}
