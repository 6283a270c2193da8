package raftnode

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/vfs"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode/internal/consensus"
)

func scrubbingOften(c *Config) { c.ScrubInterval = 50 * time.Millisecond }

// files returns the paths on the node's disk that match a pattern.
func (n *testNode) files(t *testing.T, pattern string) (paths []string) {
	var walk func(dir string)
	walk = func(dir string) {
		names, _ := n.config.FS.List(dir) // a file has none
		for _, name := range names {
			name = path.Join(dir, name)
			if matches, err := path.Match(pattern, name); err != nil {
				t.Fatal(err)
			} else if matches {
				paths = append(paths, name)
			}
			walk(name)
		}
	}
	walk("/data")
	slices.Sort(paths)
	return paths
}

func readAll(t *testing.T, disk vfs.FS, name string) []byte {
	t.Helper()
	file, err := disk.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	content, err := io.ReadAll(file)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// flip changes a bit in the middle of the largest file that matches, and returns its name.
func (n *testNode) flip(t *testing.T, pattern string) (name string) {
	t.Helper()
	var content []byte
	for _, candidate := range n.files(t, pattern) {
		if other := readAll(t, n.config.FS, candidate); len(other) > len(content) {
			name, content = candidate, other
		}
	}
	file, err := n.config.FS.OpenReadWrite(name)
	if err != nil {
		t.Fatalf("%s: %v", pattern, err)
	}
	_, err = file.WriteAt([]byte{content[len(content)/2] ^ 1}, int64(len(content)/2))
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		t.Fatal(err)
	}
	return name
}

const stateTables = "/data/state-*/*.sst"

// fillTables gives each node a table whose middle is the text of one large city.
func fillTables(t *testing.T, nodes ...*testNode) {
	nodes[0].placeLarge(t)
	for _, node := range nodes {
		node.seq(t, Freshness{Linearizable: true})
		node.flush(t)
	}
}

func (n *testNode) awaitCondition(t *testing.T, want Condition, phrases ...string) {
	t.Helper()
	until(t, n.ID()+" is "+string(want)+" and says "+strings.Join(phrases, ", "), func() bool {
		cluster, _ := n.Cluster(t.Context())
		own := cluster.Nodes[slices.IndexFunc(cluster.Nodes, func(m Member) bool { return m.ID == n.ID() })]
		return own.Condition == want && !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(own.Problem, phrase) })
	})
}

func (n *testNode) awaitRepairs(t *testing.T, count uint64) {
	t.Helper()
	until(t, n.ID()+" has repaired itself", func() bool { return n.findings.Now().Repairs >= count && n.Ready() == nil })
	if got := n.status().Repairs; got != count {
		t.Fatalf("%s made %d repairs, and needed %d", n.ID(), got, count)
	}
}

func (n *testNode) assertNothingSetAside(t *testing.T) {
	t.Helper()
	if aside := n.files(t, "/data/set-aside/*"); len(aside) > 0 || n.findings.Now().Repairs > 0 {
		t.Fatalf("%s was repaired: %v", n.ID(), aside)
	}
}

func TestADamagedLeaderHandsOverAndRepairsItself(t *testing.T) {
	t.Parallel()
	nodes := startCluster(t, 3, scrubbingOften)
	fillTables(t, nodes...)
	leader, others := splitLeader(t, nodes...)
	following := leader.Following()
	table := leader.flip(t, stateTables)
	leader.awaitRepairs(t, 1)
	if leader.place(t); following.Err() == nil || leader.Following().Err() != nil {
		t.Error("streams must end with the state that they read, and start again")
	}
	assertAgree(t, nodes...)
	assertSays(t, errors.New(leader.log.String()), "handed over the lead")
	until(t, "the damaged table is set aside", func() bool { return len(leader.files(t, "/data/set-aside/*/state-*/"+path.Base(table))) == 1 })
	assertSays(t, errors.New(string(readAll(t, leader.config.FS, leader.files(t, "/data/set-aside/*/why.txt")[0]))), path.Base(table))
	for _, other := range others {
		other.assertNothingSetAside(t)
	}
}

func TestADamagedStateIsRepairedWhileTheQuorumNeedsTheNode(t *testing.T) {
	t.Parallel()
	nodes := startCluster(t, 2, scrubbingOften)
	fillTables(t, nodes...)
	nodes[1].flip(t, stateTables)
	for nodes[1].findings.Now().Repairs == 0 {
		nodes[0].place(t)
	}
	assertAgree(t, nodes...)
}

// compactOverDamage has Pebble itself meet damage, as no scrub has.
func (n *testNode) compactOverDamage(t *testing.T) {
	until(t, "the first scrub is over", func() bool { return n.scrubber.Passes.Load() > 0 })
	fillTables(t, n)
	n.seq(t, Freshness{MinSeq: n.place(t)})
	n.flip(t, stateTables)
	store := n.storage.Machine.Hold()
	defer store.Release()
	if store.DB().Compact([]byte("A"), []byte("z"), false) == nil {
		t.Fatal("the compaction met no damage")
	}
}

func TestALeaderWhoseStateHasHaltedIsRepaired(t *testing.T) {
	t.Parallel()
	nodes := startCluster(t, 3)
	leader, others := splitLeader(t, nodes...)
	leader.compactOverDamage(t)
	for leader.findings.Now().Repairs == 0 {
		others[0].place(t)
	}
	assertAgree(t, nodes...)
}

func TestADamagedLogIsReplacedAndTheTermAndVoteStay(t *testing.T) {
	t.Parallel()
	nodes := startCluster(t, 3, scrubbingOften, steady)
	if err := nodes[0].StepDown(t.Context()); err != nil {
		t.Fatal(err)
	}
	for range 3 {
		nodes[0].placeLarge(t)
	}
	victim := nodes[0]
	before := victim.storage.Log.Promises()
	victim.flip(t, "/data/wal/*.log")
	victim.awaitRepairs(t, 1)
	if after := victim.storage.Log.Promises(); before.VotedFor == nil || after.Term != before.Term || after.VoteTerm != before.VoteTerm || string(after.VotedFor) != string(before.VotedFor) {
		t.Errorf("it had promised %+v, and now %+v", before, after)
	}
	if len(victim.files(t, "/data/set-aside/*/wal")) != 1 || len(victim.files(t, "/data/set-aside/*/events.jsonl")) != 0 {
		t.Errorf("set aside: %v", victim.files(t, "/data/set-aside/*/*"))
	}
	victim.place(t)
	assertAgree(t, nodes...)
}

func TestNodesRepairOneAtATime(t *testing.T) {
	t.Parallel()
	nodes := startCluster(t, 3, scrubbingOften)
	fillTables(t, nodes...)
	_, damaged := splitLeader(t, nodes...)
	// The first to get its copy cannot switch to it, and so keeps its turn.
	var releases []func()
	for _, node := range damaged {
		release, _ := node.engine.Entries.Hold(t.Context())
		releases = append(releases, release)
		node.flip(t, stateTables)
	}
	until(t, "one is repaired while the other waits", func() bool {
		one, other := damaged[0].findings.Now(), damaged[1].findings.Now()
		if one.Repairing && other.Repairing && damaged[0].findings.Now() == one {
			t.Fatal("both are being repaired")
		}
		return one.Repairing && strings.Contains(other.Unrepaired, "waits for") || other.Repairing && strings.Contains(one.Unrepaired, "waits for")
	})
	for _, release := range releases {
		release()
	}
	for _, node := range damaged {
		node.awaitRepairs(t, 1)
	}
	assertAgree(t, nodes...)
}

func TestWithNoSoundPeerANodeServesWhatVerifiesAndSaysWhatToDo(t *testing.T) {
	t.Parallel()
	for size, advice := range map[int]string{1: "no peer", 2: "no sound peer"} {
		nodes := startCluster(t, size)
		fillTables(t, nodes...)
		for _, node := range nodes {
			node.flip(t, stateTables)
		}
		for _, node := range nodes {
			node.scrubber.Pass()
		}
		for _, node := range nodes {
			node.awaitCondition(t, Damaged, ".sst", advice, "restore a backup")
			if cluster, _ := node.Cluster(t.Context()); cluster.Nodes[0].Healthy {
				t.Error("a damaged node is shown as healthy")
			}
			// The first to find its damage may be handing over to the other.
			if seq := node.await(t).seq(t, Freshness{}); seq < 2 {
				t.Errorf("%s serves only up to event %d", node.ID(), seq)
			}
			node.assertNothingSetAside(t)
		}
	}
}

func TestASnapshotDoesNotPassOnDamage(t *testing.T) {
	t.Parallel()
	nodes := startCluster(t, 3)
	fillTables(t, nodes...)
	for _, node := range nodes {
		until(t, "the first scrub is over", func() bool { return node.scrubber.Passes.Load() > 0 })
		nodes[0].place(t)
		node.cut(t)
	}
	leader, others := splitLeader(t, nodes...)
	leader.flip(t, stateTables)
	newcomer := newNode(t, "n4", joining(others[0])).launch(t).await(t)
	leader.awaitRepairs(t, 1)
	assertAgree(t, append(nodes, newcomer)...)
	if newcomer.scrubber.Pass(); newcomer.findings.Now().Damage != "" {
		t.Fatal(newcomer.findings.Now().Damage)
	}
	newcomer.assertNothingSetAside(t)
}

func TestDamageToAnyFileIsHealedAtTheStart(t *testing.T) {
	t.Parallel()
	nodes := startCluster(t, 3, scrubbingOften, steady)
	fillTables(t, nodes...)
	victim := nodes[2]
	victim.shut(t)
	victim.launch(t) // which moves the log into a table
	for range 3 {
		victim.placeLarge(t)
	}
	if err := victim.StepDown(t.Context()); err != nil { // so that it has voted
		t.Fatal(err)
	}
	if leader, _ := splitLeader(t, nodes...); leader == victim && victim.StepDown(t.Context()) != nil {
		t.Fatal("it still leads")
	}
	want, promised := victim.fingerprint(t), victim.storage.Log.Promises()
	victim.shut(t)

	sound, repaired, tried := image{}.read(t, victim.config.FS, "/data"), map[string]bool{}, 0
	for _, name := range slices.Sorted(maps.Keys(sound)) {
		ways := map[string][]byte{"missing": nil}
		if content := slices.Clone(sound[name]); len(content) > 0 {
			content[len(content)/2] ^= 4
			ways["flipped"] = content
		}
		for how, content := range ways {
			if tried++; !sampled(tried) {
				continue
			}
			t.Run(name+" "+how, func(t *testing.T) {
				node := newNode(t, "n3", scrubbingOften, steady, onDisk(sound.with(t, name, content)), func(c *Config) { c.Raft = victim.RaftAddress() }).launch(t)
				until(t, "a scrub finds it sound", func() bool { return node.scrubber.Passes.Load() > 0 && node.findings.Now().IsSound() })
				if got := node.fingerprint(t); got != want || node.self != victim.self {
					t.Fatalf("%+v serves %s\nin place of %s", node.self, got, want)
				}
				if now := node.storage.Log.Promises(); now.Term < promised.Term || now.VoteTerm < promised.VoteTerm {
					t.Errorf("it had promised %+v, and now %+v", promised, now)
				}
				if node.findings.Now().Repairs > 0 {
					repaired[name] = true
				}
			})
		}
	}
	for _, kind := range []string{"wal/0", "wal/MANIFEST", "first/0", "first/MANIFEST", "current"} {
		if !testing.Short() && !slices.ContainsFunc(slices.Collect(maps.Keys(repaired)), func(name string) bool { return strings.Contains(name, kind) }) {
			t.Errorf("no damage to %s needed a repair, so the test shows little", kind)
		}
	}
}

func TestCheckNamesADamagedFile(t *testing.T) {
	t.Parallel()
	node := newNode(t, "n1").launch(t)
	fillTables(t, node)
	node.place(t)
	node.shut(t)
	if checked, err := Check(t.Context(), node.config); err != nil || checked.Events != 3 || checked.Bytes < 20_000 {
		t.Fatalf("checked %+v: %v", checked, err)
	}
	table := node.flip(t, stateTables)
	_, err := Check(t.Context(), node.config)
	assertSays(t, err, "damaged")
	assertSays(t, err, strings.TrimSuffix(path.Base(table), ".sst"))
}

func TestFailedBackgroundWorkStopsTheNode(t *testing.T) {
	t.Parallel()
	node := newDoomedNode(t, "n1")
	node.place(t)
	node.disk.pattern.Store(new("/data/state-*/*.sst"))
	store := node.storage.Machine.Hold()
	_, err := store.DB().AsyncFlush()
	if store.Release(); err != nil {
		t.Fatal(err)
	}
	until(t, "the node stops", func() bool { return len(node.fatal) > 0 })
	assertSays(t, <-node.fatal, errDisk.Error())
	node.disk.pattern.Store(nil)
	if lines := strings.Count(node.log.String(), "background work failed"); lines != 1 {
		t.Errorf("it logged the failure %d times", lines)
	}
}

func TestDamageThatACompactionMeetsLeavesALoneNodeReadable(t *testing.T) {
	t.Parallel()
	node := newNode(t, "n1").launch(t)
	node.compactOverDamage(t)
	node.awaitCondition(t, Damaged, "restore a backup")
	if _, err := node.Submit(t.Context(), placement()); !consensus.HasCode(err, world.Unavailable) || node.seq(t, Freshness{}) != 3 {
		t.Fatalf("a write got %v", err)
	}
}

// A badSectorDisk fails each read of the first state's tables, once it is told to.
type badSectorDisk struct {
	vfs.FS
	bad atomic.Bool
}

type badSectorFile struct {
	vfs.File
	disk *badSectorDisk
}

func (d *badSectorDisk) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	file, err := d.FS.Open(name, options...)
	if matches, _ := path.Match("/data/state-first/*.sst", name); matches && err == nil {
		file = badSectorFile{file, d}
	}
	return file, err
}

func (f badSectorFile) ReadAt(buffer []byte, offset int64) (int, error) {
	if f.disk.bad.Load() {
		return 0, &fs.PathError{Op: "read", Path: "table", Err: syscall.EIO}
	}
	return f.File.ReadAt(buffer, offset)
}

func TestABadSectorIsRepairedLikeAnyDamage(t *testing.T) {
	t.Parallel()
	disk := &badSectorDisk{FS: vfs.NewMem()}
	leader := newNode(t, "n1").launch(t)
	replica := newNode(t, "n2", onDisk(disk), nonVoter, joining(leader)).launch(t).await(t)
	until(t, "the first scrub is over", func() bool { return replica.scrubber.Passes.Load() > 0 })
	fillTables(t, leader, replica)
	for disk.bad.Store(true); replica.findings.Now().Repairs == 0; {
		leader.place(t)
	}
	assertAgree(t, leader, replica)
}
