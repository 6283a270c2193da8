package objects

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/vfs"
)

const (
	// draftsFolder holds objects until they are whole. One that a crash left may hold text, so it goes once it is old.
	draftsFolder = "unfinished"
	draftLife    = 5 * time.Minute
)

// A directory holds each object as a file. Every node must see the same one.
type directory string

func (d directory) path(name string) string {
	return filepath.Join(string(d), filepath.FromSlash(name))
}

func (d directory) Get(_ context.Context, name string, offset, length int64) ([]byte, error) {
	file, err := os.Open(d.path(name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if rest := max(info.Size()-offset, 0); length < 0 || length > rest {
		length = rest
	}
	content := make([]byte, length)
	_, err = io.ReadFull(io.NewSectionReader(file, offset, length), content)
	return content, err
}

func (d directory) Put(_ context.Context, name string, content []byte) error {
	if err := os.MkdirAll(d.path(draftsFolder), 0o700); err != nil {
		return err
	}
	d.removeOldDrafts()
	draft, err := os.CreateTemp(d.path(draftsFolder), "")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(content)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.MkdirAll(d.path(path.Dir(name)), 0o700); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), d.path(name)); err != nil {
		return err
	}
	for err == nil && name != "." { // any of its folders may be new
		name = path.Dir(name)
		err = d.sync(name)
	}
	return err
}

func (d directory) sync(folder string) error {
	dir, err := vfs.Default.OpenDir(d.path(folder))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (d directory) removeOldDrafts() {
	drafts, _ := os.ReadDir(d.path(draftsFolder)) // what fails now is tried at the next write
	for _, draft := range drafts {
		if info, err := draft.Info(); err == nil && time.Since(info.ModTime()) > draftLife {
			_ = os.Remove(d.path(draftsFolder + "/" + draft.Name()))
		}
	}
}

func (d directory) List(ctx context.Context, prefix string) (names []string, _ error) {
	err := fs.WalkDir(os.DirFS(string(d)), path.Dir(prefix), func(name string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist): // an empty folder comes and goes
			return nil
		case err != nil:
			return err
		case name == draftsFolder:
			return fs.SkipDir
		case !entry.IsDir() && strings.HasPrefix(name, prefix):
			names = append(names, name)
		}
		return ctx.Err()
	})
	slices.Sort(names)
	return names, err
}

func (d directory) Delete(_ context.Context, name string) error {
	err := os.Remove(d.path(name))
	if err == nil {
		err = d.sync(path.Dir(name)) // or erased text could come back with the power
	}
	if strings.Count(name, "/") > 2 {
		_ = os.Remove(d.path(path.Dir(name))) // it fails unless this was the last file of a segment or the like
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
