// Package injected is no part of the product. The fault suite lays it over the
// sources, to give a node a wrong clock or a failing disk while it runs.
package injected

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/vfs"
)

// orders are what the file named by INJECTED_ORDERS holds.
type orders struct {
	Skew time.Duration
	// Failing matches what fails, such as "sync /data/wal/000002.log".
	Failing string
	Once    bool
}

var (
	skew    atomic.Int64
	failing atomic.Pointer[regexp.Regexp]
	once    atomic.Bool
)

// Unguarded turns off all that notices a history that differs, and so all healing of one.
var Unguarded = os.Getenv("INJECTED_UNGUARDED") != ""

// BlindToRecords makes all that a script read of records count as unchanged.
var BlindToRecords = os.Getenv("INJECTED_BLIND_TO_RECORDS") != ""

func init() {
	path := os.Getenv("INJECTED_ORDERS")
	if path == "" {
		return
	}
	obeyed := obey(path, "")
	go func() {
		for range time.Tick(50 * time.Millisecond) {
			obeyed = obey(path, obeyed)
		}
	}()
}

func obey(path, obeyed string) string {
	text, err := os.ReadFile(path)
	var o orders
	if err != nil || string(text) == obeyed || json.Unmarshal(text, &o) != nil {
		return obeyed // none yet, or half written
	}
	skew.Store(int64(o.Skew))
	once.Store(o.Once)
	failing.Store(nil)
	fmt.Fprintf(os.Stderr, "injected: obeying %s\n", text)
	if o.Failing != "" {
		failing.Store(regexp.MustCompile(o.Failing))
	}
	return string(text)
}

// Skew is how far the node's clock is ahead.
func Skew() time.Duration { return time.Duration(skew.Load()) }

func failure(operation, path string) error {
	pattern := failing.Load()
	if pattern == nil || !pattern.MatchString(operation+" "+path) || once.Load() && !failing.CompareAndSwap(pattern, nil) {
		return nil
	}
	fmt.Fprintf(os.Stderr, "injected: an I/O error in %s %s\n", operation, path)
	return &fs.PathError{Op: operation, Path: path, Err: syscall.EIO}
}

// Disk is a file system that fails as ordered.
type Disk struct{ vfs.FS }

func (d Disk) Unwrap() vfs.FS { return d.FS }

func (d Disk) Create(path string) (vfs.File, error) {
	if err := failure("create", path); err != nil {
		return nil, err
	}
	return watched(path)(d.FS.Create(path))
}

func (d Disk) Open(path string, options ...vfs.OpenOption) (vfs.File, error) {
	return watched(path)(d.FS.Open(path, options...))
}

func (d Disk) ReuseForWrite(old, path string) (vfs.File, error) {
	return watched(path)(d.FS.ReuseForWrite(old, path))
}

func watched(path string) func(vfs.File, error) (vfs.File, error) {
	return func(opened vfs.File, err error) (vfs.File, error) {
		if err != nil {
			return nil, err
		}
		return &file{opened, path}, nil
	}
}

type file struct {
	vfs.File
	path string
}

// Write stores half of what it fails to write.
func (f *file) Write(content []byte) (int, error) {
	if err := failure("write", f.path); err != nil {
		count, _ := f.File.Write(content[:len(content)/2])
		return count, err
	}
	return f.File.Write(content)
}

func (f *file) Read(buffer []byte) (int, error) {
	if err := failure("read", f.path); err != nil {
		return 0, err
	}
	return f.File.Read(buffer)
}

func (f *file) ReadAt(buffer []byte, offset int64) (int, error) {
	if err := failure("read", f.path); err != nil {
		return 0, err
	}
	return f.File.ReadAt(buffer, offset)
}

func (f *file) Sync() error {
	if err := failure("sync", f.path); err != nil {
		return err
	}
	return f.File.Sync()
}

func (f *file) SyncData() error {
	if err := failure("sync", f.path); err != nil {
		return err
	}
	return f.File.SyncData()
}
