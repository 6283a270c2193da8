package datadir

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"strings"
	"time"
)

// keepFile, in a state directory, names the folder that it goes to once it is out of use.
const keepFile = "SET-ASIDE"

// An Aside is the folder for what one repair replaces. Only the operator deletes it.
type Aside struct {
	dir  *Dir
	Path string
}

// NewAside makes a folder, with the reason for it in why.txt.
func (d *Dir) NewAside(why string) (Aside, error) {
	name := time.Now().UTC().Format("20060102T150405Z-") + strings.ToLower(rand.Text()[:4])
	aside := Aside{d, d.FS.PathJoin(d.Path, asideDir, name)}
	if err := d.makeDir(aside.Path); err != nil {
		return aside, err
	}
	return aside, aside.Write("why.txt", writing([]byte(why+"\n")))
}

// Write adds a file, durably.
func (a Aside) Write(name string, fill func(io.Writer) error) error {
	return a.dir.write(a.dir.FS.PathJoin(a.Path, name), fill)
}

// KeepState has the state in use come here, in place of being removed, once
// another is switched to. If it is not known which is in use, that holds for
// every state but the given one.
func (a Aside) KeepState(replacement string) error {
	d := a.dir
	states, err := d.states()
	for _, name := range states {
		if name == d.inUse() || d.inUse() == "" && d.join(name) != replacement {
			err = errors.Join(err, d.write(d.FS.PathJoin(d.Path, name, keepFile), writing([]byte(d.FS.PathBase(a.Path)))))
		}
	}
	return err
}

// TakeLog moves the write-ahead log here. It must be closed.
func (a Aside) TakeLog() error { return a.take(a.dir.join(logDir)) }

func (a Aside) take(path string) error {
	d := a.dir
	if err := d.makeDir(a.Path); err != nil {
		return err
	}
	if err := d.FS.Rename(path, d.FS.PathJoin(a.Path, d.FS.PathBase(path))); err != nil {
		return err
	}
	return errors.Join(d.Sync(a.Path), d.Sync(d.Path))
}

// Retire removes a state that is closed and out of use, unless it is to be kept.
func (d *Dir) Retire(path string) error {
	name, err := d.read(d.FS.PathJoin(d.FS.PathBase(path), keepFile))
	if errors.Is(err, fs.ErrNotExist) {
		return d.FS.RemoveAll(path)
	} else if err != nil {
		return err
	}
	return Aside{d, d.FS.PathJoin(d.Path, asideDir, d.FS.PathBase(string(name)))}.take(path)
}

// Divergence returns why the state here was found to differ from the cluster's, if it was.
func (d *Dir) Divergence() (string, error) {
	why, err := d.read(divergedFile)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(why)), err
}

// SaveDivergence keeps a restart from serving such a state. An empty reason ends that.
func (d *Dir) SaveDivergence(why string) error {
	if why == "" {
		return d.remove(divergedFile)
	}
	return d.replace(divergedFile, []byte(why+"\n"))
}
