package raftnode

import (
	"bytes"
	"iter"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/vfs"
)

// A tapedDisk notes every change made to it. One run of a workload so yields the
// disk as it was at each sync, whichever way the goroutines fell.
type tapedDisk struct {
	vfs.FS
	mu    sync.Mutex
	steps []step
	// promised is what the test has been told is durable. It only rises.
	promised uint64
}

type step struct {
	redo     func(*playback) error
	syncs    string // the path, if the step is a sync
	promised uint64
}

type playback struct {
	*vfs.MemFS
	open map[*tapedFile]vfs.File
}

func newTapedDisk() *tapedDisk { return &tapedDisk{FS: vfs.NewStrictMem()} }

func (d *tapedDisk) promise(durable uint64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.promised = max(d.promised, durable)
}

func (d *tapedDisk) length() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.steps)
}

// A crash is what a disk holds after the machine or the process has died.
type crash struct {
	disk     vfs.FS
	when     string
	promised uint64
}

// crashes yields two disks for each sync after the first so many steps, and for
// the end: one that has lost all that was not synced, and one that has lost nothing.
func (d *tapedDisk) crashes(t *testing.T, from int) iter.Seq[crash] {
	steps := append(slices.Clone(d.steps), step{syncs: "nothing, at the end", promised: d.promised})
	return func(yield func(crash) bool) {
		for i := from; i < len(steps); i++ {
			if steps[i].syncs == "" {
				continue
			}
			killed, unpowered := play(t, steps[:i]), play(t, steps[:i])
			unpowered.ResetToSyncedState()
			if !yield(crash{unpowered, "power cut before syncing " + steps[i].syncs, steps[i].promised}) ||
				!yield(crash{killed, "kill before syncing " + steps[i].syncs, steps[i].promised}) {
				return
			}
		}
	}
}

func play(t *testing.T, steps []step) *vfs.MemFS {
	p := &playback{vfs.NewStrictMem(), map[*tapedFile]vfs.File{}}
	for _, step := range steps {
		if err := step.redo(p); err != nil {
			t.Fatal(err)
		}
	}
	for _, file := range p.open {
		file.Close()
	}
	return p.MemFS
}

func (d *tapedDisk) tape(do func() error, step step) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	err := do()
	if step.promised = d.promised; err == nil {
		d.steps = append(d.steps, step)
	}
	return err
}

func (d *tapedDisk) change(do func(vfs.FS) error) error {
	return d.tape(func() error { return do(d.FS) }, step{redo: func(p *playback) error { return do(p.MemFS) }})
}

func (d *tapedDisk) open(path string, open func(vfs.FS) (vfs.File, error)) (vfs.File, error) {
	file := &tapedFile{disk: d, path: path}
	err := d.tape(func() (err error) {
		file.File, err = open(d.FS)
		return err
	}, step{redo: func(p *playback) (err error) {
		p.open[file], err = open(p.MemFS)
		return err
	}})
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (d *tapedDisk) Create(path string) (vfs.File, error) {
	return d.open(path, func(fs vfs.FS) (vfs.File, error) { return fs.Create(path) })
}

func (d *tapedDisk) OpenDir(path string) (vfs.File, error) {
	return d.open(path, func(fs vfs.FS) (vfs.File, error) { return fs.OpenDir(path) })
}

func (d *tapedDisk) ReuseForWrite(old, path string) (vfs.File, error) {
	return d.open(path, func(fs vfs.FS) (vfs.File, error) { return fs.ReuseForWrite(old, path) })
}

func (d *tapedDisk) Link(old, path string) error {
	return d.change(func(fs vfs.FS) error { return fs.Link(old, path) })
}

func (d *tapedDisk) Rename(old, path string) error {
	return d.change(func(fs vfs.FS) error { return fs.Rename(old, path) })
}

func (d *tapedDisk) Remove(path string) error {
	return d.change(func(fs vfs.FS) error { return fs.Remove(path) })
}

func (d *tapedDisk) RemoveAll(path string) error {
	return d.change(func(fs vfs.FS) error { return fs.RemoveAll(path) })
}

func (d *tapedDisk) MkdirAll(path string, mode os.FileMode) error {
	return d.change(func(fs vfs.FS) error { return fs.MkdirAll(path, mode) })
}

type tapedFile struct {
	vfs.File
	disk *tapedDisk
	path string
}

func (f *tapedFile) change(syncs string, do func(vfs.File) error) error {
	return f.disk.tape(func() error { return do(f.File) }, step{syncs: syncs, redo: func(p *playback) error { return do(p.open[f]) }})
}

func (f *tapedFile) Write(data []byte) (int, error) {
	kept := bytes.Clone(data)
	return len(data), f.change("", func(file vfs.File) error {
		_, err := file.Write(bytes.Clone(kept)) // under the race detector it scribbles on what it is given
		return err
	})
}

func (f *tapedFile) Sync() error     { return f.change(f.path, vfs.File.Sync) }
func (f *tapedFile) SyncData() error { return f.Sync() }
