//go:build unix

package objects

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"example.com/cadastre/projections"
)

func TestAReadOfADirectoryThatHangsEndsWithItsContext(t *testing.T) {
	dir := t.TempDir()
	pipe := filepath.Join(dir, "object") // to open it waits for a writer
	location, err := Open("file://" + dir)
	if err = errors.Join(err, syscall.Mkfifo(pipe, 0o600)); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := location.Store.Get(ctx, "object", 0, -1); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the read gave %v", err)
	}
	if names, err := location.Store.List(t.Context(), ""); err != nil || len(names) != 1 {
		t.Errorf("a listing beside it gave %q, %v", names, err)
	}
	if writer, err := os.OpenFile(pipe, os.O_RDWR, 0); err == nil {
		writer.Close()
	}
}

// A slowStore takes its time over each change.
type slowStore struct {
	projections.ObjectStore
	takes   time.Duration
	changes atomic.Int32
}

func (s *slowStore) Delete(context.Context, string) error {
	time.Sleep(s.takes)
	s.changes.Add(1)
	return nil
}

func (s *slowStore) Put(ctx context.Context, name string, _ []byte) error { return s.Delete(ctx, name) }

func TestAChangeDoesNotOutliveItsCallUnlessItHangs(t *testing.T) {
	for name, change := range map[string]func(context.Context, leavable) error{
		"put":    func(ctx context.Context, l leavable) error { return l.Put(ctx, "object", nil) },
		"delete": func(ctx context.Context, l leavable) error { return l.Delete(ctx, "object") },
	} {
		for takes, doneOnReturn := range map[time.Duration]int32{time.Second: 1, time.Hour: 0} {
			synctest.Test(t, func(t *testing.T) {
				store := &slowStore{takes: takes}
				ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
				defer cancel()
				if err := change(ctx, withDeadlines(store)); !errors.Is(err, context.DeadlineExceeded) || store.changes.Load() != doneOnReturn {
					t.Errorf("a %s of %s returned %v, with %d changes made", name, takes, err, store.changes.Load())
				}
				err := change(ctx, withDeadlines(store))
				time.Sleep(2 * takes)
				if err == nil || store.changes.Load() != 1 {
					t.Errorf("a %s whose context had ended returned %v, and %d changes were made in all", name, err, store.changes.Load())
				}
			})
		}
	}
}
