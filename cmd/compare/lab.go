package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"example.com/cadastre/raftnode"
)

// A lab is what the rows share: a directory, the programs, and the report so far.
type lab struct {
	options
	dir      string
	secret   raftnode.Secret
	tokens   tokens
	programs map[string]string // paths, of those that were found
	setting  setting

	row  *result // the one being run
	turn string  // its work and subject

	full             *cluster
	filled           int     // cities in full
	peakWhileFilling float64 // MiB, or 0 if an earlier run filled it
}

// requirements are the programs that the comparison starts, each under its possible names.
var requirements = []struct {
	name, advice string
	commands     []string
}{
	{"valkey", "apt install valkey-server or redis-server, or micromamba install -c conda-forge valkey-server", []string{"valkey-server", "redis-server"}},
	{"postgres", "apt install postgresql and add /usr/lib/postgresql/*/bin to PATH, or micromamba install -c conda-forge postgresql", []string{"postgres"}},
	{"etcd", "apt install etcd-server, or micromamba install -c conda-forge etcd", []string{"etcd"}},
}

func newLab(ctx context.Context, o options) (*lab, error) {
	l := &lab{options: o, programs: map[string]string{}}
	l.setting = setting{
		Command: strings.Join(append([]string{"go -C cmd/compare run ."}, os.Args[1:]...), " "),
		Date:    time.Now().UTC().Format(time.DateOnly),
		Machine: describeMachine(),
	}
	l.findPeers(ctx)
	var err error
	if l.dir, err = os.MkdirTemp(o.Dir, "cadastre-compare-"); err != nil {
		return nil, err
	}
	if err := l.prepare(ctx); err != nil {
		_ = os.RemoveAll(l.dir) // The first error is the one to tell.
		return nil, err
	}
	return l, nil
}

// findPeers takes those that are not installed out of the comparison.
func (l *lab) findPeers(ctx context.Context) {
	for _, required := range requirements {
		if !slices.Contains(l.Against, required.name) {
			continue
		}
		for _, command := range slices.Backward(required.commands) {
			if path, err := exec.LookPath(command); err == nil {
				l.programs[required.name] = path
			}
		}
		if path := l.programs[required.name]; path != "" {
			l.setting.Versions = append(l.setting.Versions, versionOf(ctx, path, "--version"))
		} else {
			l.Against = slices.DeleteFunc(l.Against, func(peer string) bool { return peer == required.name })
			logf("%s is not on PATH, and is left out. To install it: %s", required.name, required.advice)
		}
	}
}

func (l *lab) prepare(ctx context.Context) error {
	// PostgreSQL may run as another user, who must get through to its directory.
	if err := os.Chmod(l.dir, 0o711); err != nil {
		return err
	}
	if l.Cadastre == "" {
		if err := l.build(ctx); err != nil {
			return err
		}
	}
	l.setting.Versions = slices.Insert(l.setting.Versions, 0, versionOf(ctx, l.Cadastre, "version"))
	if err := l.loadSecret(); err != nil {
		return err
	}
	return l.mintTokens()
}

func (l *lab) build(ctx context.Context) error {
	logf("building cadastre")
	root, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "example.com/cadastre").Output()
	if err != nil {
		return fmt.Errorf("finding the checkout: %w; run this in cmd/compare, or give --cadastre", err)
	}
	checkout := strings.TrimSpace(string(root))
	l.Cadastre = l.path("cadastre")
	args := []string{"-C", checkout, "build", "-buildvcs=auto", "-o", l.Cadastre}
	if l.Profile != "" {
		overlay, err := l.profilerOverlay(checkout)
		if err != nil {
			return err
		}
		args = append(args, "-overlay", overlay)
	}
	build := exec.CommandContext(ctx, "go", append(args, "./cmd/cadastre")...)
	build.Env = append(os.Environ(), "CGO_ENABLED=0") // As the packages are. Pebble's caches are then in Go's heap.
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building cadastre: %w\n%s", err, output)
	}
	return nil
}

// secretFile lies beside a kept world, whose copies need the same secret.
func (l *lab) secretFile() string { return filepath.Join(cmp.Or(l.World, l.dir), "secret") }

func (l *lab) loadSecret() error {
	text, err := os.ReadFile(l.secretFile())
	if errors.Is(err, fs.ErrNotExist) {
		text = []byte(rand.Text() + rand.Text())
		err = errors.Join(os.MkdirAll(filepath.Dir(l.secretFile()), 0o700), os.WriteFile(l.secretFile(), text, 0o600))
	}
	if err == nil {
		l.secret, err = raftnode.ParseSecret(string(text))
	}
	return err
}

func (l *lab) path(name string) string { return filepath.Join(l.dir, name) }

func (l *lab) close(failed bool) error {
	if l.full != nil {
		l.full.stop()
	}
	if failed || l.Keep {
		logf("the logs are kept in %s", l.dir)
		return nil
	}
	return os.RemoveAll(l.dir)
}

func versionOf(ctx context.Context, program string, args ...string) string {
	output, _ := exec.CommandContext(ctx, program, args...).Output() // A broken program shows when it is started.
	line, _, _ := strings.Cut(string(output), "\n")
	line, _, _ = strings.Cut(line, " sha=")
	return line
}

func describeMachine() string {
	memory, _ := procKibibytes("/proc/meminfo", "MemTotal") // Shown as 0 if unknown.
	return fmt.Sprintf("%d cores of %s, %.0f GiB", runtime.NumCPU(), procField("/proc/cpuinfo", "model name"), memory/(1<<20))
}

func logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
