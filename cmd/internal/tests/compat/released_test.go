package compat

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"example.com/cadastre/cmd/internal/tests/harness"
)

// releasedCommit is the last version that knows only entry format 1.
const releasedCommit = "84404d6"

var errNoHistory = errors.New("this clone lacks commit " + releasedCommit + `, which the test builds; "git fetch --unshallow" gets it`)

// buildReleased keeps the source and the program in the user's cache. Go's own cache
// is keyed by directory, so a later run compiles and links nothing.
var buildReleased = sync.OnceValues(func() (string, error) {
	if exec.Command("git", "cat-file", "-e", releasedCommit+"^{commit}").Run() != nil {
		return "", errNoHistory
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "cadastre-test", releasedCommit)
	if _, err := os.Stat(dir); err != nil {
		if err := checkOutReleased(dir); err != nil {
			return "", fmt.Errorf("checking out %s: %w", releasedCommit, err)
		}
	}
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", "cadastre", "./cmd/cadastre")
	build.Dir, build.Env = dir, append(os.Environ(), "GOWORK=off")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", dir, err, output)
	}
	return filepath.Join(dir, "cadastre"), nil
})

// checkOutReleased makes dir appear whole, for another run may be doing the same.
func checkOutReleased(dir string) error {
	packed, err := exec.Command("git", "-C", "../../../..", "archive", "--format=zip", releasedCommit).Output()
	if err != nil {
		return err
	}
	source, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	if err != nil {
		return err
	}
	partial := fmt.Sprint(dir, ".", os.Getpid())
	defer os.RemoveAll(partial)
	if err := os.CopyFS(partial, source); err != nil {
		return err
	}
	if err := os.Rename(partial, dir); !errors.Is(err, os.ErrExist) {
		return err
	}
	return nil
}

// released returns the path of the released program, or skips the test.
func released(t *testing.T) string {
	t.Helper()
	path, err := buildReleased()
	if errors.Is(err, errNoHistory) {
		harness.SkipUnlessRequired(t, "CADASTRE_REQUIRE_HISTORY", err)
	}
	must(t, err)
	return path
}

// oldNode prepares a node of the released build.
func oldNode(t *testing.T, id string, args ...string) *harness.Node {
	t.Helper()
	program := released(t)
	node := harness.NewNode(t, id, args...)
	node.Program = program
	return node
}

// keepCopy copies a stopped node's directory, and returns what puts the copy in its place.
func keepCopy(t *testing.T, dir string) (putBack func()) {
	t.Helper()
	kept := t.TempDir()
	must(t, os.CopyFS(kept, os.DirFS(dir)))
	return func() {
		t.Helper()
		must(t, os.RemoveAll(dir))
		must(t, os.CopyFS(dir, os.DirFS(kept)))
	}
}
