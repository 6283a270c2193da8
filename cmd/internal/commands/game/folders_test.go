package game

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

type files = map[string]string

// save writes each file whole, as a watch may be looking.
func save(t *testing.T, dir string, saved files) string {
	t.Helper()
	for name, text := range saved {
		path, draft := filepath.Join(dir, name), filepath.Join(dir, ".draft")
		for _, err := range []error{os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(draft, []byte(text), 0o600), os.Rename(draft, path)} {
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	return dir
}

// lookAt keeps "go test" from repeating a cached pass once a folder that only a child process reads has changed.
func lookAt(t *testing.T, dir string) {
	if err := filepath.WalkDir(dir, func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
		t.Fatal(err)
	}
}

func matches(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Errorf("%s does not match:\n%s", pattern, text)
	}
}
