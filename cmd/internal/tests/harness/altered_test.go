package harness

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAnAlterationNeedsItsTextExactlyOnce(t *testing.T) {
	root := t.TempDir()
	path := filepath.Join(root, "a.go")
	if err := os.WriteFile(path, []byte("package a\nimport \"os\"\nvar x, y, z = 1, 2, 2"), 0o600); err != nil {
		t.Fatal(err)
	}
	sources, err := alter(root, []Alteration{{"a.go", "1", "math.Pi", "math"}, {"a.go", "2, 2", "math.E, 3", "math"}})
	if want := "package a\nimport \"math\"\nimport \"os\"\nvar x, y, z = math.Pi, math.E, 3"; err != nil || sources[path] != want {
		t.Errorf("got %q, %v", sources, err)
	}
	for old, complaint := range map[string]string{"2": "2 times", "3": "0 times"} {
		if _, err := alter(root, []Alteration{{File: "a.go", Old: old, New: "4"}}); err == nil || !strings.Contains(err.Error(), complaint) {
			t.Errorf("altering %s: got %v, want %q", old, err, complaint)
		}
	}
}
