// Package scrub reads the files of a Pebble database against their own checksums.
// It reads past Pebble's caches, changes nothing, and does not know what the
// files hold.
package scrub

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/bloom"
	"github.com/cockroachdb/pebble/sstable"
	"github.com/cockroachdb/pebble/vfs"
)

// A Pace is told of each read, and may wait. Its error ends the reading.
type Pace func(bytes int) error

// Unpaced reads as fast as the disk allows.
func Unpaced(int) error { return nil }

// A Damage is a file that cannot be read, or does not hold what was written.
type Damage struct {
	Path  string
	Cause error
}

func (d *Damage) Error() string { return fmt.Sprintf("%s: %v", d.Path, d.Cause) }
func (d *Damage) Unwrap() error { return d.Cause }

// IsDamage reports whether err means that stored bytes have gone bad.
func IsDamage(err error) bool {
	_, found := errors.AsType[*Damage](err)
	failed, _ := errors.AsType[*fs.PathError](err)
	badSector := failed != nil && failed.Op == "read" && errors.Is(failed, syscall.EIO)
	return found || badSector || pebble.IsCorruptionError(err)
}

// Files returns the paths of the tables that db uses, of its journals and of its manifests.
func Files(files vfs.FS, dir string, db *pebble.DB) ([]string, error) {
	levels, err := db.SSTables()
	if err != nil {
		return nil, err
	}
	names, err := files.List(dir)
	var paths []string
	for _, name := range names {
		if isJournal(name) || isManifest(name) {
			paths = append(paths, files.PathJoin(dir, name))
		}
	}
	for _, tables := range levels {
		for _, table := range tables {
			paths = append(paths, files.PathJoin(dir, table.BackingSSTNum.String()+tableSuffix))
		}
	}
	return paths, err
}

const tableSuffix = ".sst"

func isJournal(name string) bool  { return strings.HasSuffix(name, ".log") }
func isManifest(name string) bool { return strings.HasPrefix(name, "MANIFEST-") }

// File checks a table, a journal or a manifest, and passes any other file. Its
// error is a *Damage, unless the pace ended it or the file could not be opened
// for a reason that says nothing of the file.
func File(files vfs.FS, path string, pace Pace) error {
	check := checkTable
	switch name := filepath.Base(path); {
	case isJournal(name), isManifest(name):
		check = checkRecords
	case !strings.HasSuffix(name, tableSuffix):
		return nil
	}
	file, err := files.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &Damage{path, errors.New("the file is missing")}
	} else if err != nil {
		return err
	}
	defer file.Close()
	paced := &pacedFile{File: file, pace: pace}
	if err = check(paced, filepath.Base(path)); paced.stopped != nil || err == nil {
		return paced.stopped
	}
	return &Damage{path, err}
}

type pacedFile struct {
	vfs.File
	pace    Pace
	stopped error
}

func (f *pacedFile) ReadAt(buffer []byte, offset int64) (int, error) {
	if f.stopped = f.pace(len(buffer)); f.stopped != nil {
		return 0, f.stopped
	}
	return f.File.ReadAt(buffer, offset)
}

// Close leaves the file to its opener.
func (f *pacedFile) Close() error { return nil }

// A table's filter is read only by a reader that knows its kind.
var filters = map[string]sstable.FilterPolicy{bloom.FilterPolicy(0).Name(): bloom.FilterPolicy(0)}

func checkTable(file *pacedFile, _ string) error {
	readable, err := sstable.NewSimpleReadable(file)
	if err != nil {
		return err
	}
	table, err := sstable.NewReader(readable, sstable.ReaderOptions{Filters: filters})
	if err != nil {
		return err
	}
	defer table.Close()
	return table.ValidateBlockChecksums()
}
