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
	addresses, err := freeAddresses(3)
	if err != nil {
		return err
	}
	dir := filepath.Join(c.dir, "replica")
	defer os.RemoveAll(dir)
	replica := &node{id: "replica", url: "http://" + addresses[0], profiler: addresses[2], args: []string{"serve", "--data", dir,
		"--id", "replica", "--http", addresses[0], "--raft", addresses[1], "--secret-file", l.secretFile(), "--join", c.url(), "--non-voter"}}
	leader := c.nodes[0]
	before, err := leader.mebibytes("VmRSS")
	if err != nil {
		return err
	}
	begun := time.Now()
	if err := c.start(ctx, replica); err != nil {
		return err
	}
	took := time.Since(begun).Seconds()
	peak, peakErr := replica.mebibytes("VmHWM")
	after, afterErr := leader.mebibytes("VmRSS")
	bytesOnDisk, diskErr := diskUsage(dir)
	replica.end(os.Kill)
	log, logErr := os.ReadFile(replica.log)
	_, removeErr := c.api.RemoveNode(ctx, replica.id)
	if err := errors.Join(peakErr, afterErr, diskErr, logErr, removeErr); err != nil {
		return err
	}
	if !bytes.Contains(log, []byte("installed the snapshot")) {
		logf("%s: this world is so small that the write-ahead log holds all of it, and no snapshot was sent", l.row.Name)
		return nil
	}
	l.judge("Snapshot of "+english.Sprint(l.Cities)+" cities", new(float64(bytesOnDisk)/(1<<20)), "MiB", goal{})
	l.judge("Time to join by it", &took, "s", goal{})
	l.judge("Peak memory of the receiver", &peak, "MiB", goal{})
	l.judge("Growth of the sender's memory", new(after-before), "MiB", goal{})
	return nil
}
