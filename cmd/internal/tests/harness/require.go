package harness

import (
	"os"
	"os/exec"
	"testing"
)

// SkipUnlessRequired skips a test that lacks something on this machine. If the
// variable is set, as it is in CI, the test fails instead.
func SkipUnlessRequired(t testing.TB, variable string, lack error) {
	t.Helper()
	if os.Getenv(variable) != "" {
		t.Fatalf("%v, and %s forbids skipping the test", lack, variable)
	}
	t.Skip(lack)
}

// NeedCurl is for a test that runs shell commands as a user would type them.
func NeedCurl(t testing.TB) {
	t.Helper()
	for _, program := range []string{"bash", "curl"} {
		if _, err := exec.LookPath(program); err != nil {
			SkipUnlessRequired(t, "CADASTRE_REQUIRE_CURL", err)
		}
	}
}
