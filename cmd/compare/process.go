package main

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	startTimeout = 5 * time.Minute
	stopTimeout  = time.Minute
	pollInterval = 10 * time.Millisecond
)

// A process is a server that the comparison started.
type process struct {
	command *exec.Cmd
	log     string
	exited  chan struct{}
}

// command prepares a server's command, free of the settings that the user keeps
// in the environment for servers of their own.
func command(program string, args ...string) *exec.Cmd {
	c := exec.Command(program, args...)
	c.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "CADASTRE_") || strings.HasPrefix(variable, "ETCD_") || strings.HasPrefix(variable, "PG")
	})
	c.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return c
}

func (l *lab) spawn(name string, c *exec.Cmd) (*process, error) {
	p := &process{command: c, log: l.path(name + ".log"), exited: make(chan struct{})}
	log, err := os.OpenFile(p.log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	c.Stdout, c.Stderr = log, log
	if err := c.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = c.Wait() // Whoever sees it exit early points to its log.
		close(p.exited)
	}()
	return p, nil
}

// await polls until ready succeeds, the process exits, or time is up.
func (p *process) await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return fmt.Errorf("%s exited (%s); see %s", p.command.Path, p.command.ProcessState, p.log)
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting for %s: %w; see %s", p.command.Path, err, p.log)
		case <-time.After(pollInterval):
		}
	}
}

// end signals the process and waits for it, killing it if it lingers.
func (p *process) end(signal os.Signal) {
	_ = p.command.Process.Signal(signal) // It may have exited already.
	select {
	case <-p.exited:
	case <-time.After(stopTimeout):
		_ = p.command.Process.Kill()
		<-p.exited
	}
}

// mebibytes reads a figure of the process's memory, such as VmRSS.
func (p *process) mebibytes(field string) (float64, error) {
	kibibytes, err := procKibibytes(fmt.Sprintf("/proc/%d/status", p.command.Process.Pid), field)
	return kibibytes / 1024, err
}

// settle waits until the process has all but stopped working, so that its
// compactions do not run on into another subject's turn.
func (p *process) settle(ctx context.Context) {
	const quietTicks, patience = 2, 30 * time.Second
	for before, start := -quietTicks-1, time.Now(); ctx.Err() == nil && time.Since(start) < patience; time.Sleep(200 * time.Millisecond) {
		now := p.ticks()
		if now-before <= quietTicks {
			return
		}
		before = now
	}
}

// ticks is the processor time used so far, in hundredths of a second.
func (p *process) ticks() int {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.command.Process.Pid))
	const userTime, systemTime = 11, 12 // after the name, which may hold spaces
	return sumFields(string(stat[bytes.LastIndexByte(stat, ')')+1:]), userTime, systemTime)
}

func procField(path, name string) string {
	text, _ := os.ReadFile(path) // A missing file has no fields.
	for line := range strings.Lines(string(text)) {
		if field, value, _ := strings.Cut(line, ":"); strings.TrimSpace(field) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func procKibibytes(path, name string) (float64, error) {
	kibibytes, err := strconv.ParseFloat(strings.TrimSuffix(procField(path, name), " kB"), 64)
	if err != nil {
		return 0, fmt.Errorf("%s has no %s", path, name)
	}
	return kibibytes, nil
}

// freeAddresses returns that many different addresses on loopback.
func freeAddresses(count int) ([]string, error) {
	addresses := make([]string, count)
	for i := range addresses {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		addresses[i] = listener.Addr().String()
	}
	return addresses, nil
}

// cleanup undoes the steps of a start, last first.
type cleanup []func()

func (c *cleanup) add(undo func()) { *c = append(*c, undo) }

func (c *cleanup) stop() {
	for _, undo := range slices.Backward(*c) {
		undo()
	}
	*c = nil
}

// scratch makes a data directory that goes when its server does.
func (l *lab) scratch(name string, c *cleanup) (string, error) {
	dir, err := os.MkdirTemp(l.dir, name+"-")
	if err == nil {
		c.add(func() { _ = os.RemoveAll(dir) }) // What is left goes with the lab's directory.
	}
	return dir, err
}
