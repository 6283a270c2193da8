package harness

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"example.com/cadastre/api/client"
)

// A Node is a "cadastre serve" process. Its fields may be changed between starts.
type Node struct {
	ID   string
	Dir  string
	HTTP string // host:port
	Raft string
	Args []string // further flags
	Env  []string
	// Program is another build to run, in place of this tree's.
	Program string

	t       testing.TB
	logPath string
	process *exec.Cmd
	exited  chan struct{}
}

// NewNode prepares a node without starting it. It is killed when the test ends,
// and the end of its log is shown if the test has failed.
func NewNode(t testing.TB, id string, args ...string) *Node {
	dir := t.TempDir()
	n := &Node{ID: id, Dir: filepath.Join(dir, "data"), HTTP: FreeAddress(t), Raft: FreeAddress(t), Args: args, t: t, logPath: filepath.Join(dir, "log")}
	t.Cleanup(func() {
		n.Kill()
		if log := n.Log(); t.Failed() {
			t.Logf("the log of %s ends:\n%s", id, log[max(0, len(log)-6000):])
		}
	})
	return n
}

// Serve starts a cluster of one, and waits until it is ready.
func Serve(t testing.TB, args ...string) *Node {
	t.Helper()
	return NewNode(t, "n1", args...).Start()
}

// Cluster starts the nodes n1, n2 and so on, and waits until all vote.
func Cluster(t testing.TB, size int, args ...string) []*Node {
	t.Helper()
	nodes := []*Node{Serve(t, args...)}
	for len(nodes) < size {
		nodes = append(nodes, nodes[0].Join(fmt.Sprint("n", len(nodes)+1), args...))
	}
	AwaitVoters(t, nodes...)
	return nodes
}

// Join starts a new node that joins through n, and waits until it is ready.
func (n *Node) Join(id string, args ...string) *Node {
	n.t.Helper()
	joined := NewNode(n.t, id, append([]string{"--join", n.URL()}, args...)...).Start()
	joined.Args = args
	return joined
}

// URL returns the address of the node's API.
func (n *Node) URL() string { return "http://" + n.HTTP }

// Command prepares the node's command line, for a start that is meant to fail.
func (n *Node) Command() *exec.Cmd {
	n.t.Helper()
	command := Command(n.t, append([]string{"serve", "--data", n.Dir, "--id", n.ID, "--http", n.HTTP, "--raft", n.Raft}, n.Args...)...)
	command.Env = append(command.Env, n.Env...)
	command.Path = cmp.Or(n.Program, command.Path)
	return command
}

// Start starts the node, for the first time or again, and waits until it is ready.
func (n *Node) Start() *Node {
	n.t.Helper()
	n.Launch()
	n.AwaitReady()
	return n
}

// Launch starts the node and does not wait, for it may need others to be ready.
func (n *Node) Launch() {
	n.t.Helper()
	log, err := os.OpenFile(n.logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		n.t.Fatal(err)
	}
	defer log.Close()
	process, exited := n.Command(), make(chan struct{})
	process.Stdout, process.Stderr = log, log
	dieWithParent(process)
	if err := process.Start(); err != nil {
		n.t.Fatal(err)
	}
	n.process, n.exited = process, exited
	go func() {
		_ = process.Wait() // the exit status tells
		close(exited)
	}()
}

// AwaitReady waits until /readyz says so.
func (n *Node) AwaitReady() {
	n.t.Helper()
	Until(n.t, n.ID+" is ready", func() bool {
		if n.Exited() {
			n.t.Fatalf("%s exited with %d", n.ID, n.process.ProcessState.ExitCode())
		}
		return isReady(n.URL())
	})
}

// PID returns the id of the process that was last started.
func (n *Node) PID() int { return n.process.Process.Pid }

// Signal sends a signal to the node, if it runs.
func (n *Node) Signal(signal os.Signal) {
	if n.process != nil {
		_ = n.process.Process.Signal(signal) // fails only if it has exited
	}
}

// Kill ends the node with SIGKILL.
func (n *Node) Kill() {
	if n.Signal(syscall.SIGKILL); n.process != nil {
		<-n.exited
	}
}

// Stop ends the node with SIGTERM, and fails the test unless it exits cleanly.
func (n *Node) Stop() {
	n.t.Helper()
	n.Signal(syscall.SIGTERM)
	if exit := n.Wait(); exit != 0 {
		n.t.Fatalf("%s exited with %d", n.ID, exit)
	}
}

// Wait returns the node's exit status, once it has exited.
func (n *Node) Wait() int {
	n.t.Helper()
	Until(n.t, n.ID+" has exited", n.Exited)
	return n.process.ProcessState.ExitCode()
}

// Exited reports whether the process that was last started has ended.
func (n *Node) Exited() bool {
	select {
	case <-n.exited:
		return true
	default:
		return false
	}
}

// Log returns all that the node has printed, over all its starts.
func (n *Node) Log() string {
	log, _ := os.ReadFile(n.logPath) // absent before the first start
	return string(log)
}

// LogSize returns how many bytes the node has printed.
func (n *Node) LogSize() int64 {
	info, err := os.Stat(n.logPath)
	if err != nil {
		return 0 // absent before the first start
	}
	return info.Size()
}

// LogSince returns what the node has printed since its log had the given size.
func (n *Node) LogSince(size int64) string {
	file, err := os.Open(n.logPath)
	if err != nil {
		return ""
	}
	defer file.Close()
	log, _ := io.ReadAll(io.NewSectionReader(file, size, math.MaxInt64-size)) // what was read will do
	return string(log)
}

// AwaitLog waits until the node has printed a phrase.
func (n *Node) AwaitLog(phrase string) {
	n.t.Helper()
	Until(n.t, fmt.Sprintf("%s prints %q", n.ID, phrase), func() bool { return strings.Contains(n.Log(), phrase) })
}

// Run runs a command, such as "cluster", "list", against the node.
func (n *Node) Run(args ...string) Outcome {
	n.t.Helper()
	command := Command(n.t, args...)
	command.Env = append(command.Env, "CADASTRE_URL="+n.URL())
	return Finish(n.t, command)
}

// Client returns an admin's client of this node alone.
func (n *Node) Client() *client.Client {
	n.t.Helper()
	return Client(n.t, n)
}

// Client returns an admin's client, which moves on from a node that fails.
func Client(t testing.TB, nodes ...*Node) *client.Client {
	t.Helper()
	options := client.Options{Token: AdminToken(t), RetryFor: Patience}
	for _, node := range nodes {
		options.URLs = append(options.URLs, node.URL())
	}
	c, err := client.New(options)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

var adminToken struct {
	sync.Mutex
	text string
}

// AdminToken returns one admin's token, the same at each call.
func AdminToken(t testing.TB) string {
	t.Helper()
	adminToken.Lock()
	defer adminToken.Unlock()
	if adminToken.text == "" {
		adminToken.text = Token(t, "--role", "admin")
	}
	return adminToken.text
}

// AwaitVoters waits until each of the nodes sees them all as healthy voters.
func AwaitVoters(t testing.TB, nodes ...*Node) {
	t.Helper()
	for _, asked := range nodes {
		admin := asked.Client()
		Until(t, asked.ID+" sees that all vote", func() bool {
			cluster, _ := admin.Cluster(t.Context()) // a failure shows no voters
			for _, node := range nodes {
				if member, _ := cluster.Node(node.ID); !member.Voter || !member.Healthy {
					return false
				}
			}
			return true
		})
	}
}

// Leader waits until one of the nodes, which must all be running, says that it leads.
func Leader(t testing.TB, nodes ...*Node) (leader *Node, followers []*Node) {
	t.Helper()
	Until(t, "a node leads", func() bool {
		leader, followers = nil, nil
		for _, node := range nodes {
			if cluster, _ := node.Client().Cluster(t.Context()); leader == nil && cluster.Leader == node.ID {
				leader = node
			} else {
				followers = append(followers, node)
			}
		}
		return leader != nil
	})
	return leader, followers
}
