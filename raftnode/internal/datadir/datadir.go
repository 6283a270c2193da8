// Package datadir owns the layout of a data directory, its lock and its format
// version. It opens no database, but looks each over before giving out its path.
//
//	LOCK        held while a process uses the directory
//	node.json   the format version, and who this node is
//	peers.json  the other members, if there are any, and a copy of node.json
//	signed-with fingerprints of the secrets that the node has signed with
//	diverged    why the state must not be served, until it is repaired
//	wal/        Raft's write-ahead log
//	current     the name of the state directory in use
//	state-*/    the event log and the views; any other than the current is litter
//	set-aside/  what repairs have replaced
package datadir

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/vfs"
)

const (
	lockFile     = "LOCK"
	draftSuffix  = ".new"
	identityFile = "node.json"
	pointerFile  = "current"
	peersFile    = "peers.json"
	divergedFile = "diverged"
	asideDir     = "set-aside"
	logDir       = "wal"
	statePrefix  = "state-"
	firstState   = statePrefix + "first"
)

// A Dir is a locked data directory.
type Dir struct {
	FS   vfs.FS
	Path string
	// Identity is as it was last saved: zero in a new directory. It may be read
	// only while no entry is applied, for one may raise the format.
	Identity Identity

	lock io.Closer

	mu      sync.Mutex // held while a small file changes
	others  []string
	current string // the name of the state in use, once that is known
}

// HoldsData reports whether a node, or a restore, has ever used path.
func HoldsData(files vfs.FS, path string) bool {
	for _, name := range []string{identityFile, pointerFile, logDir, firstState} {
		if _, err := files.Stat(files.PathJoin(path, name)); err == nil {
			return true
		}
	}
	return false
}

// IsEmpty reports whether path holds at most a secret, and what a file system or
// an interrupted Open leaves there.
func IsEmpty(files vfs.FS, path string) (bool, error) {
	names, err := files.List(path)
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	harmless := []string{"secret", "lost+found", lockFile, identityFile + draftSuffix}
	return !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(harmless, name) }), err
}

// Open creates path if need be, and locks it.
func Open(files vfs.FS, path string) (*Dir, error) {
	d := &Dir{FS: files, Path: path}
	if err := d.makeDir(path); err != nil {
		return nil, fmt.Errorf("create the data directory: %w", err)
	}
	lock, err := files.Lock(d.join(lockFile))
	if unusable := new(fs.PathError); errors.As(err, &unusable) {
		return nil, fmt.Errorf("lock the data directory: %w", err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is in use by another cadastre process: stop that one, or choose another directory with --data", path)
	}
	d.lock = lock
	if err := d.readIdentity(); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// Close unlocks the directory.
func (d *Dir) Close() error { return d.lock.Close() }

// Log returns the path of the write-ahead log, which it creates if need be.
func (d *Dir) Log() (string, error) {
	if err := d.makeDir(d.join(logDir)); err != nil {
		return "", err
	}
	return d.join(logDir), d.checkDatabase(d.join(logDir), true)
}

// State returns the path of the state in use, which it creates if need be, and
// removes what interrupted transfers left. Call it before any transfer begins.
func (d *Dir) State() (string, error) {
	states, err := d.states()
	if err != nil {
		return "", err
	}
	text, err := d.read(pointerFile)
	current := string(text)
	switch {
	case errors.Is(err, fs.ErrNotExist) && slices.ContainsFunc(states, func(name string) bool { return name != firstState }):
		return "", d.Damaged(fmt.Sprintf("the file %q, which names the state in use, is missing", pointerFile))
	case errors.Is(err, fs.ErrNotExist):
		if current, err = firstState, d.makeDir(d.join(firstState)); err == nil {
			err = d.Switch(current)
		}
	case err == nil && !slices.Contains(states, current):
		return "", d.Damaged(fmt.Sprintf("the file %q names the state %q, which is missing", pointerFile, current))
	}
	if err != nil {
		return "", err
	}
	d.current = current
	for _, name := range states {
		if name != current {
			err = errors.Join(err, d.Retire(d.join(name)))
		}
	}
	return d.join(current), errors.Join(err, d.checkDatabase(d.join(current), false))
}

func (d *Dir) states() ([]string, error) {
	names, err := d.FS.List(d.Path)
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, statePrefix) }), err
}

func (d *Dir) inUse() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.current
}

// DropState removes the state of a restore that was interrupted.
func (d *Dir) DropState() error {
	return errors.Join(d.FS.RemoveAll(d.join(pointerFile)), d.FS.RemoveAll(d.join(firstState)))
}

// NewState returns an unused path for a copy of the state. Unless Switch is
// called with it, the next start removes it.
func (d *Dir) NewState() string {
	return d.join(statePrefix + strings.ToLower(rand.Text()[:12]))
}

// Switch makes path the state in use, in one atomic and durable step.
func (d *Dir) Switch(path string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.current = d.FS.PathBase(path)
	return d.replace(pointerFile, []byte(d.current))
}

// FreeBytes returns the room left on the disk, if the file system tells.
func (d *Dir) FreeBytes() (free uint64, known bool) {
	usage, err := d.FS.GetDiskUsage(d.Path)
	return usage.AvailBytes, err == nil
}

// Sync makes the names in a directory durable.
func (d *Dir) Sync(path string) error {
	dir, err := d.FS.OpenDir(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (d *Dir) join(name string) string { return d.FS.PathJoin(d.Path, name) }

// makeDir syncs the parent, also of a directory that someone else has just made:
// a name that is not synced can vanish in a power cut, with every file under it.
func (d *Dir) makeDir(path string) error {
	parent := d.FS.PathDir(path)
	_, err := d.FS.Stat(path)
	if err == nil {
		_ = d.Sync(parent) // one that is not ours may be closed to us
	}
	if !errors.Is(err, fs.ErrNotExist) || parent == path {
		return err
	}
	if err := d.makeDir(parent); err != nil {
		return err
	}
	if err := d.FS.MkdirAll(path, 0o700); err != nil {
		return err
	}
	return d.Sync(parent)
}

func (d *Dir) read(name string) ([]byte, error) {
	file, err := d.FS.Open(d.join(name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

func (d *Dir) replace(name string, content []byte) error {
	return d.write(d.join(name), writing(content))
}

func writing(content []byte) func(io.Writer) error {
	return func(to io.Writer) error {
		_, err := to.Write(content)
		return err
	}
}

// write makes a file appear whole, or not at all.
func (d *Dir) write(path string, fill func(io.Writer) error) error {
	file, err := d.FS.Create(path + draftSuffix)
	if err != nil {
		return err
	}
	if err := errors.Join(fill(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := d.FS.Rename(path+draftSuffix, path); err != nil {
		return err
	}
	return d.Sync(d.FS.PathDir(path))
}

func (d *Dir) remove(name string) error {
	err := d.FS.Remove(d.join(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return errors.Join(err, d.Sync(d.Path))
}
