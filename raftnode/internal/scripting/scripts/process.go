package scripts

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"
	"time"
)

const startTimeout = 10 * time.Second

// A Worker is the parent's handle of one process. It runs one script at a time.
type Worker struct {
	wire
	command *exec.Cmd
	pipes   [2]*os.File
	stderr  excerpt // complete once exited is closed
	exited  chan struct{}

	overdue   atomic.Bool // the kill timer fired
	retired   bool
	idleSince time.Time
}

func startWorker(ctx context.Context, methods []Method) (*Worker, error) {
	w, err := spawn()
	if err != nil {
		return nil, fmt.Errorf("starting a process for scripts: %w", err)
	}
	// Starting is not charged to the first script.
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	cancelKill := context.AfterFunc(ctx, w.kill)
	var greeting message
	if err = w.sendMethods(methods); err == nil {
		greeting, err = w.receive()
	}
	if !cancelKill() || err != nil || greeting.kind != readyKind {
		w.stop()
		return nil, errors.Join(ctx.Err(), fmt.Errorf("a process for scripts did not start (%v): %s", w.command.ProcessState, w.stderr))
	}
	return w, nil
}

func spawn() (*Worker, error) {
	program, err := ownProgram()
	if err != nil {
		return nil, err
	}
	// Pipes of our own, as exec closes its own at the exit, with output unread.
	workersIn, out, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer workersIn.Close()
	in, workersOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, out.Close())
	}
	defer workersOut.Close()

	w := &Worker{wire: newWire(in, out), pipes: [2]*os.File{in, out}, exited: make(chan struct{})}
	w.command = &exec.Cmd{Path: program, Args: []string{"cadastre", workerArgument}, Env: []string{},
		Stdin: workersIn, Stdout: workersOut, Stderr: &w.stderr}
	if err := w.command.Start(); err != nil {
		return nil, errors.Join(err, in.Close(), out.Close())
	}
	go func() {
		_ = w.command.Wait() // ProcessState says how it ended
		close(w.exited)
	}()
	return w, nil
}

func (w *Worker) usable() bool {
	select {
	case <-w.exited:
		return false
	default:
		return !w.retired
	}
}

// kill fails only for a process that has ended already.
func (w *Worker) kill() { _ = w.command.Process.Kill() }

// stop ends the process and waits for it. It may be called more than once.
func (w *Worker) stop() {
	w.retired = true
	w.kill()
	<-w.exited
	for _, pipe := range w.pipes {
		pipe.Close()
	}
}

// An excerpt keeps the first MaxPrintBytes that are written to it.
type excerpt []byte

func (e *excerpt) Write(text []byte) (int, error) {
	*e = append(*e, text[:min(len(text), MaxPrintBytes-len(*e))]...)
	return len(text), nil
}
