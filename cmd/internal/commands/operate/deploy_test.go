package operate

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"example.com/cadastre/cmd/internal/tests/harness"
)

// TestDocumentedUnitStartsANode runs the unit's command with the variables in its example.
func TestDocumentedUnitStartsANode(t *testing.T) {
	t.Parallel()
	unit, err := os.ReadFile("../../../../docs/deploy/cadastre.service")
	check(t, err)
	first, second, credentials := harness.Serve(t), harness.NewNode(t, "n2"), t.TempDir()
	check(t, os.WriteFile(filepath.Join(credentials, "secret"), []byte(harness.Secret+"\n"), 0o400))
	text := strings.NewReplacer(
		"10.0.0.1:7400", first.HTTP, "10.0.0.2:7400", second.HTTP, "10.0.0.2:7401", second.Raft,
		"/var/lib/cadastre", second.Dir, "${CREDENTIALS_DIRECTORY}", credentials,
	).Replace(string(unit))
	if strings.Contains(text, "10.0.0.") {
		t.Fatal("the unit names a node that this test has not started")
	}

	command := strings.Fields(regexp.MustCompile(`(?m)^ExecStart=.*`).FindString(text))
	service := exec.CommandContext(t.Context(), harness.Binary(t), command[1:]...)
	service.Env, service.Stderr = regexp.MustCompile(`CADASTRE_\w+=\S+`).FindAllString(text, -1), t.Output()
	check(t, service.Start())
	t.Cleanup(func() { _ = service.Wait() }) // killed with the context
	harness.AwaitVoters(t, first, second)
}

func TestDocumentedUnitSuitsOlderSystemdAndOutlivesAWorker(t *testing.T) {
	unit, err := os.ReadFile("../../../../docs/deploy/cadastre.service")
	check(t, err)
	// An unknown specifier makes the whole line invalid, and systemd has %d only from version 251.
	if line := regexp.MustCompile(`(?m)^\w+=.*%.*`).Find(unit); line != nil {
		t.Errorf("this line has a specifier: %s", line)
	}
	if !strings.Contains(string(unit), "\nOOMPolicy=continue\n") {
		t.Error("systemd would stop the node when the kernel kills one script worker")
	}
}
