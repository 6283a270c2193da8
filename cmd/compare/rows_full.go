package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// In the row crowded, placements arrive at a steady rate.
const (
	trickleConnections = 32
	tricklePerSecond   = 1000
)

func (l *lab) footprintRow(ctx context.Context) error {
	c, err := l.fullWorld(ctx, l.Cities)
	if err != nil {
		return err
	}
	// Reads all over the world fill the caches, which an idle node would not show.
	if err := l.readEveryCountry(ctx, c); err != nil {
		return err
	}
	for range l.Rounds {
		if _, err := l.send(ctx, c, l.read(anyCity(l.Cities))); err != nil {
			return err
		}
	}
	resident, err := c.nodes[0].mebibytes("VmRSS")
	if err != nil {
		return err
	}
	of := " with " + english.Sprint(l.Cities) + " cities"
	l.judge("Resident memory"+of, &resident, "MiB", atMost(1024))
	if l.peakWhileFilling > 0 {
		l.judge("Peak memory while filling", &l.peakWhileFilling, "MiB", goal{})
	}

	restarts, err := l.interleave(ctx, "Restart until ready", "s", entrant{name: "Cadastre", run: func(ctx context.Context) (sample, error) {
		took, err := c.restart(ctx)
		return sample{Value: took.Seconds()}, err
	}})
	if err != nil {
		return err
	}
	l.judge("Restart"+of, &restarts[0].Median, "s", atMost(5))
	if cities, err := c.cities(ctx); err != nil || cities != l.Cities {
		return errors.Join(err, fmt.Errorf("after a restart the world holds %d of its %d cities", cities, l.Cities))
	}

	if err := c.rest(ctx); err != nil {
		return err
	}
	disk, err := diskUsage(c.dir)
	l.judge("Disk for a city, with its history and Raft's log", new(float64(disk)/float64(l.Cities)), "bytes", atMost(400))
	return err
}

// readEveryCountry leaves a node's caches as those of one that has been up for a while.
func (l *lab) readEveryCountry(ctx context.Context, c *cluster) error {
	run := l.read(func(n int) string { return parent(spotInCountry(n, 0)) })
	run.limit, run.duration = countries, startTimeout
	_, err := l.generate(ctx, c, run)
	return err
}

// diskUsage counts allocated blocks, as du does.
func diskUsage(dir string) (bytes int64, err error) {
	err = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // Compacted away meanwhile.
		} else if err != nil {
			return err
		}
		bytes += info.Sys().(*syscall.Stat_t).Blocks * 512
		return nil
	})
	return bytes, err
}

// A sized is a running world, and the number of cities that it returns to after each turn.
type sized struct {
	*cluster
	size int
}

func (w sized) name() string { return english.Sprint(w.size) + " cities" }

func (l *lab) scaleRow(ctx context.Context) error {
	full, err := l.fullWorld(ctx, l.nearlyFull())
	if err != nil {
		return err
	}
	empty, err := l.startWorld(ctx, l.nearlyEmpty())
	if err != nil {
		return err
	}
	defer empty.stop()
	// A node that has been up for a while has read each block of its cities.
	warming := l.read(anyCity(l.nearlyFull()))
	warming.limit, warming.duration = l.Cities/20, startTimeout
	if _, err := l.generate(ctx, full, warming); err != nil {
		return err
	}
	large, small := sized{full, l.nearlyFull()}, sized{empty, l.nearlyEmpty()}
	for _, work := range []struct {
		name   string
		target float64
		enter  func(sized) entrant
	}{
		{"City reads", 0.7, func(w sized) entrant { return l.reading(w.name(), "", w.cluster, l.read(anyCity(w.size))) }},
		{"Edits", 0.85, l.editing},
		{"Placements", 0.85, l.toppingUp},
	} {
		if err := l.contest(ctx, work.name+" with "+large.name(), perSecond, work.enter(large), rival{work.enter(small), atLeast(work.target)}); err != nil {
			return err
		}
	}
	return nil
}

func (l *lab) editing(w sized) entrant {
	run := load{request: l.edit(w.size)}
	return entrant{name: w.name(), run: func(ctx context.Context) (sample, error) {
		result, t, err := l.write(ctx, w.cluster, run, w.events, 1)
		run.first = t.next
		w.nodes[0].settle(ctx)
		return result, err
	}}
}

// toppingUp places cities and then removes them. Both worlds stop at as many as
// the nearly full one has room for.
func (l *lab) toppingUp(w sized) entrant {
	run := load{request: l.place, first: w.size, limit: w.size + spots - l.nearlyFull()}
	return entrant{name: w.name(), run: func(ctx context.Context) (sample, error) {
		result, t, err := l.write(ctx, w.cluster, run, w.cities, 1)
		if err != nil {
			return result, err
		}
		return result, w.clear(ctx, run.first, t.next)
	}}
}

// crowdedRow sends no Accept-Encoding, so Cadastre and bare Echo both send plain JSON.
func (l *lab) crowdedRow(ctx context.Context) error {
	c, err := l.fullWorld(ctx, l.nearlyFull())
	if err != nil {
		return err
	}
	if err := l.readEveryCountry(ctx, c); err != nil {
		return err
	}
	bare, err := l.mirror(ctx, c)
	if err != nil {
		return err
	}
	defer bare.stop()
	for _, work := range []struct {
		name string
		key  func(int) string
	}{{"Reads of all levels", anyMap}, {"Reads of countries alone", anyCountry}} {
		run := l.read(work.key)
		if err := l.contest(ctx, work.name+", full world, placements running", perSecond,
			l.amidPlacements(sized{c, l.nearlyFull()}, l.reading("Cadastre", "", c, run)),
			rival{l.reading("bare Echo", "bare", bare, run), atLeast(0.6)}); err != nil {
			return err
		}
	}
	return nil
}

// amidPlacements keeps placing cities, which makes cached maps stale, throughout an entrant's turn.
func (l *lab) amidPlacements(w sized, e entrant) entrant {
	return entrant{e.name, e.peer, func(ctx context.Context) (result sample, err error) {
		var placed tally
		group, both := errgroup.WithContext(ctx)
		group.Go(func() (err error) {
			placed, err = l.generate(both, w, load{
				request: l.place, first: w.size, limit: spots,
				connections: trickleConnections, rate: tricklePerSecond, duration: l.Warmup + l.Duration,
			})
			return err
		})
		group.Go(func() (err error) {
			result, err = e.run(both)
			return err
		})
		if err := group.Wait(); err != nil {
			return result, err
		}
		logf("%s: with %s placements a second", l.row.Name, number(placed.sample(placed.succeeded, 0).Value))
		return result, w.clear(ctx, w.size, placed.next)
	}}
}
