// Package harness runs the real cadastre program for tests: its commands, and
// nodes on loopback that can be killed and started again. A package that uses it
// needs this, so that the program is built once and removed afterwards:
//
//	func TestMain(m *testing.M) { harness.Main(m) }
package harness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Secret is the secret of every node and command, unless a test says otherwise.
const Secret = "a secret that only these tests know"

// Patience bounds every wait. It is generous, for the machine may be busy.
const Patience = 2 * time.Minute

var buildDir string

// Main runs a package's tests.
func Main(m *testing.M) {
	var err error
	if buildDir, err = os.MkdirTemp("", "cadastre-test-"); err != nil {
		panic(err)
	}
	code := m.Run()
	os.RemoveAll(buildDir)
	os.Exit(code)
}

var errNoMain = errors.New("the package's TestMain must call harness.Main")

var build = sync.OnceValues(func() (string, error) {
	if buildDir == "" {
		return "", errNoMain
	}
	return buildInto(buildDir)
})

func buildInto(dir string, flags ...string) (string, error) {
	lookAtSources()
	path := filepath.Join(dir, "cadastre")
	// Without debugging data the link takes half as long.
	args := slices.Concat([]string{"build", "-ldflags=-w", "-o", path}, flags, []string{"example.com/cadastre/cmd/cadastre"})
	if output, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building cadastre: %w\n%s", err, output)
	}
	return path, nil
}

func moduleRoot() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "../../../../..")
}

// lookAtSources keeps "go test" from repeating a cached pass once the program has
// changed: it knows what a test has opened, and not what a test's child has.
func lookAtSources() {
	for _, dir := range []string{"api", "cmd", "eventlog", "projections", "raftnode"} {
		_ = filepath.WalkDir(filepath.Join(moduleRoot(), dir), func(path string, _ fs.DirEntry, _ error) error {
			if filepath.Base(path) == "node_modules" {
				return fs.SkipDir
			}
			return nil
		})
	}
}

// Binary returns the path of the program, which is built at the first call.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Command prepares a run of the program in an empty directory. Its environment
// has CADASTRE_SECRET and no other setting of cadastre's; an entry appended to
// Env overrides that.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	command := exec.Command(Binary(t), args...)
	command.Dir = t.TempDir()
	command.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "CADASTRE_") })
	command.Env = append(command.Env, "CADASTRE_SECRET="+Secret)
	return command
}

// An Outcome is how a command ended.
type Outcome struct {
	Stdout, Stderr string
	Exit           int
}

// Run runs the program to its end.
func Run(t testing.TB, args ...string) Outcome {
	t.Helper()
	return Finish(t, Command(t, args...))
}

// Finish runs a prepared command to its end.
func Finish(t testing.TB, command *exec.Cmd) Outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	spare := context.AfterFunc(ctx, func() { _ = command.Process.Kill() })
	_ = command.Wait() // the exit status tells
	if !spare() {
		t.Fatalf("%q did not end:\n%s", command.Args[1:], &stderr)
	}
	return Outcome{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

// OK fails the test unless the command succeeded, and returns its output.
func (o Outcome) OK(t testing.TB) string {
	t.Helper()
	if o.Exit != 0 {
		t.Fatalf("the command exited with %d:\n%s%s", o.Exit, o.Stdout, o.Stderr)
	}
	return o.Stdout
}

// Fails fails the test unless the command failed, and said each of the phrases.
func (o Outcome) Fails(t testing.TB, phrases ...string) {
	t.Helper()
	if o.Exit == 0 {
		t.Fatalf("the command succeeded:\n%s%s", o.Stdout, o.Stderr)
	}
	for _, phrase := range phrases {
		if !strings.Contains(o.Stderr, phrase) {
			t.Fatalf("the command did not say %q:\n%s", phrase, o.Stderr)
		}
	}
}

// Token returns what "cadastre token" prints, given such as "--role", "admin".
func Token(t testing.TB, args ...string) string {
	t.Helper()
	return strings.TrimSpace(Run(t, append([]string{"token"}, args...)...).OK(t))
}

// Until waits for a condition.
func Until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
