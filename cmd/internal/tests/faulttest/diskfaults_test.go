//go:build unix

package faulttest

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/tests/harness"
)

// Raft survives a node that forgets what it acknowledged only if a majority of the others
// has it. So a node here loses data only once the others have gone on without it, and no
// fault ends before its victim is whole again: two hidden faults could rightly lose a write.

// setAside is the directory, in a node's own, where a repair leaves what it replaced.
const setAside = "set-aside"

// victim is the leader half of the time.
func (n *nemesis) victim() *harness.Node {
	leader := n.leader()
	return pick(n.random, []*harness.Node{leader, n.anyBut(leader)})
}

// whileDown kills a node, and starts it again once the others can spare it and its files are changed.
func (n *nemesis) whileDown(node *harness.Node, change func()) {
	node.Kill()
	n.outlive(node)
	change()
	launch(node)
}

func (n *nemesis) rollBack() {
	node := n.victim()
	n.damage(node, func() {
		var putBack func()
		n.whileDown(node, func() { putBack = copyDirectory(n.t, node) })
		node.AwaitReady()
		n.stepDown() // so that the copy has an old term and vote too
		n.whileDown(node, putBack)
	})
}

func copyDirectory(t testing.TB, node *harness.Node) (putBack func()) {
	older := node.Dir + ".older"
	must(t, os.CopyFS(older, os.DirFS(node.Dir)))
	return func() {
		must(t, os.RemoveAll(node.Dir))
		must(t, os.Rename(older, node.Dir))
	}
}

// wipe empties a node's directory, and starts it with some flags.
func (n *nemesis) wipe(node *harness.Node, flags ...string) {
	lasting := node.Args
	node.Args = slices.Concat(lasting, flags)
	n.damage(node, func() { n.whileDown(node, func() { must(n.t, os.RemoveAll(node.Dir)) }) })
	node.Args = lasting
}

func (n *nemesis) wipeJoiner() {
	node := n.victim()
	n.wipe(node, "--join", n.anyBut(node).URL())
}

// wipeFounder gives the oldest member the command line that founded the world.
func (n *nemesis) wipeFounder() { n.wipe(n.nodes[0], n.founding...) }

func (n *nemesis) flipInStopped() {
	node := n.victim()
	n.damage(node, func() {
		var hit flip
		n.whileDown(node, func() { hit = n.flipBits(node, "") })
		n.awaitFound(node, hit)
		n.awaitFirstScrub(node)
	})
}

func (n *nemesis) flipInRunning(kind string) {
	node := n.victim()
	if kind == table {
		n.ensureTables(node)
	}
	n.damage(node, func() {
		hit := n.flipBits(node, kind)
		n.awaitProgress()
		n.awaitFound(node, hit)
		if !hit.checksummed {
			n.kill(node) // some files are read only at a start
			n.awaitFirstScrub(node)
		}
	})
}

// ensureTables uses a restart, which turns the journals into tables, for a small world may have none.
func (n *nemesis) ensureTables(node *harness.Node) {
	if len(storedFiles(node)[table]) == 0 {
		n.kill(node)
		n.awaitWhole(node)
	}
}

// table is the kind of file that holds most of the data, and that a running node must find damage in.
const table = ".sst"

// storedFiles lists a node's files by kind, which is the name without its numbers.
func storedFiles(node *harness.Node) map[string][]string {
	files := map[string][]string{}
	_ = filepath.WalkDir(node.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil // a running node deletes files
		}
		if entry.Name() == setAside {
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			kind := strings.Trim(entry.Name(), "0123456789")
			files[kind] = append(files[kind], path)
		}
		return nil
	})
	return files
}

// A flip is a file that was damaged.
type flip struct {
	path string
	file fs.FileInfo
	// checksummed says that it is a table, and that the damage is before the footer.
	checksummed bool
}

// flipBits damages one file of a kind. If none is given, each kind is as likely as another.
func (n *nemesis) flipBits(node *harness.Node, kind string) (hit flip) {
	const footerBytes = 53
	var file *os.File
	harness.Until(n.t, node.ID+" has a file to damage", func() bool {
		files := storedFiles(node)
		paths := files[kind]
		if kind == "" {
			paths = files[pick(n.random, slices.Sorted(maps.Keys(files)))]
		}
		if len(paths) == 0 {
			return false
		}
		var err error
		if file, err = os.OpenFile(pick(n.random, paths), os.O_RDWR, 0); !errors.Is(err, fs.ErrNotExist) {
			must(n.t, err)
		}
		return err == nil
	})
	defer file.Close()
	info, err := file.Stat()
	must(n.t, err)
	hit = flip{path: file.Name(), file: info}
	offsets := map[int64]bool{}
	for range 1 + n.random.IntN(3) {
		offsets[n.random.Int64N(info.Size())] = true
	}
	for _, offset := range slices.Sorted(maps.Keys(offsets)) {
		one, bit := make([]byte, 1), n.random.IntN(8)
		must(n.t, failureOf(file.ReadAt(one, offset)))
		one[0] ^= 1 << bit
		must(n.t, failureOf(file.WriteAt(one, offset)))
		hit.checksummed = hit.checksummed || strings.HasSuffix(hit.path, table) && offset < info.Size()-footerBytes
		n.t.Logf("          flipped bit %d of byte %d of %d in %s of %s", bit, offset, info.Size(), strings.TrimPrefix(hit.path, node.Dir+"/"), node.ID)
	}
	return hit
}

// awaitFound waits until a damaged table has been set aside, or deleted as obsolete.
func (n *nemesis) awaitFound(node *harness.Node, hit flip) {
	n.await(node.ID+" is rid of "+hit.path, func() bool {
		n.revive(node)
		now, err := os.Stat(hit.path)
		return !hit.checksummed || err != nil || !os.SameFile(now, hit.file)
	})
}

// awaitFirstScrub waits until a node has read all its files since its start, and found them sound.
func (n *nemesis) awaitFirstScrub(node *harness.Node) {
	n.await(node.ID+" has scrubbed its files", func() bool {
		n.revive(node)
		return n.metric(node, "cadastre_scrubs_total") > 0
	})
}

// failWrites is no damage: the node must exit, and be sound at its next start.
func (n *nemesis) failWrites() {
	node := n.victim()
	// One error alone might strike a copy of the state for a peer, which is no reason to exit.
	o := pick(n.random, []orders{{Failing: " .*/wal/", Once: true}, {Failing: " .*/wal/"}, {Failing: " .*/state-"}})
	o.Failing = pick(n.random, []string{"write", "sync"}) + o.Failing
	n.order(node, o)
	if node.Wait() == 0 {
		n.t.Errorf("%s exited as if all was well, with I/O errors in %q", node.ID, o.Failing)
	}
	n.order(node, orders{})
	n.kill(node)
}

// Only a flush creates a table, and the writes of a game are too small to bring one about at a chosen time.
func TestANodeThatCannotCreateTablesExitsAndLosesNothing(t *testing.T) {
	t.Parallel()
	c := newClusterWithSwitches(t, 1, nil)
	node := c.nodes[0]
	c.order(node, orders{Failing: `create .*\.sst`})
	writer := c.client(client.Options{URLs: urlsOf(node), RetryFor: -1})
	large := client.Placement{Name: "Library", Data: map[string]string{"text": strings.Repeat("a", 60_000)}}
	var placed []string
	for !strings.Contains(node.Log(), ioError) && !node.Exited() {
		if ack, err := writer.Place(t.Context(), client.WorldKey, large); err == nil {
			placed = append(placed, ack.Key)
		}
		if len(placed) > 2000 {
			t.Fatal("the node never tried to create a table")
		}
	}
	if node.Wait() == 0 || !strings.Contains(node.Log(), ioError) {
		t.Errorf("the node exited with %d, after %d I/O errors", node.Wait(), c.logged(ioError))
	}
	c.order(node, orders{})
	node.Start()
	for _, key := range placed {
		must(t, failureOf(writer.City(t.Context(), key)))
	}
}

// failRead lets the node choose: it may read again, exit, or take the table for damaged.
func (n *nemesis) failRead() {
	node := n.victim()
	n.ensureTables(node)
	n.damage(node, func() {
		before := node.LogSize()
		n.order(node, orders{Failing: `read .*\.sst`, Once: true})
		n.await(node.ID+" reads a table", func() bool { return strings.Contains(node.LogSince(before), ioError) })
		n.order(node, orders{})
		n.awaitProgress()
	})
}

// damage runs a fault that explains one repair of a node, and waits until that node is whole.
func (n *nemesis) damage(node *harness.Node, harm func()) {
	n.damaged.Store(true)
	n.revivals = 0
	before := node.LogSize()
	harm()
	n.awaitWhole(node)
	n.awaitProgress()
	n.awaitWhole(node)
	n.damaged.Store(false)

	n.damages++
	if causes := repairsIn(node.LogSince(before)); len(causes) > 0 {
		n.explained[node]++
		n.t.Logf("          %s repaired itself: %s", node.ID, strings.ReplaceAll(strings.Join(causes, "; and again: "), node.Dir+"/", ""))
	}
	// No fault here loses an acknowledged write, so no node can have had an event alone.
	for _, path := range eventsSetAside(n.t, node) {
		lost, _ := os.ReadFile(path)
		n.t.Errorf("%s set aside events that only it had:\n%.2000s", node.ID, lost)
	}
	must(n.t, os.RemoveAll(filepath.Join(node.Dir, setAside)))
}

func eventsSetAside(t testing.TB, node *harness.Node) []string {
	paths, err := filepath.Glob(filepath.Join(node.Dir, setAside, "*", "events.jsonl"))
	must(t, err)
	return paths
}

// revive does what a service manager does. A node may exit where it meets damage, but not again and again.
func (n *nemesis) revive(node *harness.Node) {
	if !node.Exited() {
		return
	}
	if n.revivals++; n.revivals > 2 {
		n.t.Fatalf("%s exits at every start", node.ID)
	}
	n.exits++
	n.t.Logf("          %s exited with %d", node.ID, node.Wait())
	n.kill(node)
}

// awaitWhole waits until a node has caught up, votes and reports no damage.
func (n *nemesis) awaitWhole(node *harness.Node) {
	n.await(node.ID+" is whole", func() bool {
		n.revive(node)
		page, _ := n.get(node, "/metrics")
		if gauge(page, "cadastre_ready") != 1 || slices.ContainsFunc([]string{"diverged", "damaged", "repairing"}, func(condition string) bool {
			return gauge(page, fmt.Sprintf("cadastre_condition{condition=%q}", condition)) > 0
		}) {
			return false
		}
		view, _ := n.client(client.Options{URLs: urlsOf(n.leader()), RetryFor: -1}).Cluster(n.t.Context()) // a failure shows no voter
		member, _ := view.Node(node.ID)
		return member.Voter && member.Healthy
	})
}

// repairsIn returns the cause of each repair in a log.
func repairsIn(log string) (causes []string) {
	for line := range strings.Lines(log) {
		if strings.Contains(line, repaired) {
			_, cause, _ := strings.Cut(strings.TrimSpace(line), "cause=")
			cause, _, _ = strings.Cut(cause, " copy_from=")
			causes = append(causes, cause)
		}
	}
	return causes
}

// checkRepairs requires that each repair was the first of a node during damage to that node.
func (n *nemesis) checkRepairs() (err error) {
	for _, node := range n.ever {
		if causes := repairsIn(node.Log()); len(causes) != n.explained[node] {
			err = errors.Join(err, fmt.Errorf("damage explains %d repairs of %s, and it made these: %q", n.explained[node], node.ID, causes))
		}
	}
	return err
}
