// Package datadir owns the layout of a data directory, its lock and its format
// version. It opens no database, but looks each over before giving out its path.
//
//	LOCK        held while a process uses the directory
//	node.json   the format version, and who this node is
//	wal/        Raft's write-ahead log
//	current     the name of the state directory in use
//	state-*/    the event log and the views; any other than the current is litter
package datadir

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/vfs"
)

// Format is the version of the layout, and of all that is stored in it.
const Format = 1

const (
	lockFile     = "LOCK"
	draftSuffix  = ".new"
	identityFile = "node.json"
	pointerFile  = "current"
	logDir       = "wal"
	statePrefix  = "state-"
	firstState   = statePrefix + "first"
)

// An Identity is what a node remembers about itself, outside Raft.
type Identity struct {
	Format  int    `json:"format"`
	Cluster string `json:"cluster,omitempty"`
	ID      string `json:"id,omitempty"`
	// Instance tells this directory from any other that has had the same id.
	Instance string `json:"instance,omitempty"`
	// Raft is the address last advertised, and Moves counts its changes.
	Raft  string `json:"raft,omitempty"`
	Moves int    `json:"moves,omitempty"`
	// Founding asks the next start to make a cluster of one around the state.
	Founding bool `json:"founding,omitempty"`
	// Unfinished names an offline command that began here and has not ended.
	Unfinished string `json:"unfinished,omitempty"`
	// Checksum covers the other fields. Save sets it.
	Checksum uint32 `json:"checksum"`
}

func (i Identity) sealed() Identity {
	i.Format, i.Checksum = Format, 0
	text, _ := json.Marshal(i) // plain fields cannot fail
	i.Checksum = crc32.ChecksumIEEE(text)
	return i
}

// A Dir is a locked data directory.
type Dir struct {
	FS   vfs.FS
	Path string
	// Identity is as it was last saved: zero in a new directory.
	Identity Identity

	lock io.Closer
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

func (d *Dir) readIdentity() error {
	text, err := d.read(identityFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	// The version is judged first: a newer format may give other fields new types.
	err = json.Unmarshal(text, &d.Identity)
	if d.Identity.Format > Format {
		return fmt.Errorf("%s has data format %d and this build reads up to %d: run a newer cadastre", d.Path, d.Identity.Format, Format)
	}
	if err != nil || d.Identity != d.Identity.sealed() {
		return d.Damaged(identityFile + " fails its checksum")
	}
	return nil
}

// Save replaces the identity, durably.
func (d *Dir) Save(identity Identity) error {
	if identity = identity.sealed(); identity == d.Identity {
		return nil
	}
	text, err := json.MarshalIndent(identity, "", "  ")
	if err != nil {
		return err
	}
	if err := d.replace(identityFile, append(text, '\n')); err != nil {
		return err
	}
	d.Identity = identity
	return nil
}

// Log returns the path of the write-ahead log, which it creates if need be.
func (d *Dir) Log() (string, error) {
	if err := d.makeDir(d.join(logDir)); err != nil {
		return "", err
	}
	return d.join(logDir), d.checkDatabase(d.join(logDir))
}

// State returns the path of the state in use, which it creates if need be, and
// removes what interrupted transfers left. Call it before any transfer begins.
func (d *Dir) State() (string, error) {
	names, err := d.FS.List(d.Path)
	if err != nil {
		return "", err
	}
	states := slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, statePrefix) })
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
	for _, name := range states {
		if name != current {
			err = errors.Join(err, d.FS.RemoveAll(d.join(name)))
		}
	}
	return d.join(current), errors.Join(err, d.checkDatabase(d.join(current)))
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
	return d.replace(pointerFile, []byte(d.FS.PathBase(path)))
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
	draft := d.join(name + draftSuffix)
	file, err := d.FS.Create(draft)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := d.FS.Rename(draft, d.join(name)); err != nil {
		return err
	}
	return d.Sync(d.Path)
}
