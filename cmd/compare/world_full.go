package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// fullWorld returns the one large world that the rows share, cut down to that many cities.
func (l *lab) fullWorld(ctx context.Context, cities int) (_ *cluster, err error) {
	if l.full == nil {
		if l.full, err = l.startFullWorld(ctx); err != nil {
			return nil, err
		}
		l.filled = l.Cities
	}
	if cities < l.filled {
		err = l.full.clear(ctx, cities, l.filled)
		l.filled = cities
	}
	return l.full, err
}

// startFullWorld starts from the kept world, if there is one. No load ever
// reaches that one, so each run begins with the same history.
func (l *lab) startFullWorld(ctx context.Context) (*cluster, error) {
	kept := filepath.Join(l.World, strconv.Itoa(l.Cities))
	if _, err := os.Stat(kept); l.World != "" && err == nil {
		logf("%s: starting from a copy of %s", l.row.Name, kept)
		return l.startCadastreIn(ctx, 1, func(dir string) error { return copyData(kept, dir) })
	}
	c, err := l.startWorld(ctx, l.Cities)
	if err != nil {
		return nil, err
	}
	if l.peakWhileFilling, err = c.nodes[0].mebibytes("VmHWM"); err == nil && l.World != "" {
		err = c.keep(ctx, kept)
	}
	if err != nil {
		c.stop()
		return nil, err
	}
	return c, nil
}

// keep stops the node for as long as it takes to copy its data.
func (c *cluster) keep(ctx context.Context, kept string) error {
	c.nodes[0].end(syscall.SIGTERM)
	draft, err := os.MkdirTemp(filepath.Dir(kept), "unfinished-")
	if err != nil {
		return err
	}
	if err := copyData(c.dir, draft); err != nil {
		return errors.Join(err, os.RemoveAll(draft))
	}
	if err := os.Rename(draft, kept); err != nil {
		return err
	}
	return c.start(ctx, c.nodes[0])
}

// copyData links Pebble's tables, which never change, and copies the rest.
func copyData(from, to string) error {
	defer syscall.Sync() // Or the first turn's syncs would wait for these writes.
	return fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		source, target := filepath.Join(from, name), filepath.Join(to, name)
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return os.MkdirAll(target, 0o700)
		case filepath.Ext(name) == ".sst":
			return os.Link(source, target)
		}
		content, err := os.ReadFile(source)
		if err != nil {
			return err
		}
		return os.WriteFile(target, content, 0o600)
	})
}
