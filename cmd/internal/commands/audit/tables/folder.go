package tables

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/cockroachdb/pebble/vfs"
	"github.com/go-json-experiment/json"
	"github.com/parquet-go/parquet-go"
)

const (
	// Spark and DuckDB's patterns pass over these two names.
	lockName  = "_lock"
	draftName = "_draft"

	labelKey = "cadastre"
	// layout is the version of the labels and the columns.
	layout = 1
)

// A label is in the metadata of each file. It is all that a later run needs to go on after that file.
type label struct {
	Layout int    `json:"layout"`
	Origin string `json:"origin"` // of the world's checkpoints
	Last   uint64 `json:"last"`
	Root   []byte `json:"root"` // of the Merkle tree of the events up to Last
	converter
}

// A folder is the directory of an export, which one run has to itself.
type folder struct {
	path string
	lock io.Closer
}

func openFolder(path string) (folder, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return folder{}, fmt.Errorf("cannot write into %s: %w", path, err)
	}
	lock, err := vfs.Default.Lock(filepath.Join(path, lockName))
	if _, unopened := errors.AsType[*fs.PathError](err); unopened {
		return folder{}, fmt.Errorf("cannot write into %s: %w", path, err)
	} else if err != nil {
		return folder{}, fmt.Errorf("%s is in use by another export: %w", path, err)
	}
	return folder{path, lock}, nil
}

func (f folder) close() {
	_ = os.Remove(filepath.Join(f.path, draftName)) // The next run overwrites one that stays.
	f.lock.Close()
}

// files returns the paths of the finished files, the oldest first: log time never goes back.
func (f folder) files() ([]string, error) {
	names, err := fs.Glob(os.DirFS(f.path), "day=*/[0-9]*.parquet")
	for i, name := range names {
		names[i] = filepath.Join(f.path, name)
	}
	return names, err
}

func (f folder) createDraft() (*os.File, error) {
	return os.OpenFile(filepath.Join(f.path, draftName), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
}

// publish gives a whole draft its name. It syncs all, so that no crash keeps a later file and loses this one.
func (f folder) publish(draft *os.File, day string, first int64) error {
	dir := filepath.Join(f.path, "day="+day)
	if err := errors.Join(draft.Sync(), draft.Close(), os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), filepath.Join(dir, fmt.Sprintf("%015d.parquet", first))); err != nil {
		return err
	}
	return errors.Join(syncDir(dir), syncDir(f.path))
}

func dayOf(r *row) string { return r.Time.UTC().Format(time.DateOnly) }

func syncDir(path string) error {
	dir, err := vfs.Default.OpenDir(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func readLabel(path string) (l label, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return l, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return l, err
	}
	table, err := parquet.OpenFile(file, info.Size(), parquet.SkipPageIndex(true))
	if err != nil {
		return l, fmt.Errorf("%s is damaged; delete it, and its events are exported again: %w", path, err)
	}
	switch text, _ := table.Lookup(labelKey); {
	case json.Unmarshal([]byte(text), &l) != nil || l.Last == 0:
		return l, fmt.Errorf("%s was not written by this command; move it away", path)
	case l.Layout > layout:
		return l, fmt.Errorf("%s has layout %d and this build writes %d: run a newer cadastre", path, l.Layout, layout)
	}
	return l, nil
}
