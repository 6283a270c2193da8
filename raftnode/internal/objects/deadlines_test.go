//go:build unix

package objects

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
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
