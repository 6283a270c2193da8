package raftnode

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/vfs"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
	"example.com/cadastre/raftnode/internal/consensus"
)

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

func (n *testNode) relaunch(t *testing.T, change func(*Config)) {
	t.Helper()
	n.shut(t)
	change(&n.config)
	n.launch(t)
}

func TestHistoryGivesTheSameAnswersFromTheArchive(t *testing.T) {
	archive, random := newArchive(t), seeded(1)
	node := newNode(t, "n1", archive.keeping(1, 64), func(c *Config) { c.Archive, c.archive = "", Config{}.archive }).launch(t)
	node.beginStory(t)
	last := node.play(t, random, 3000)
	want := node.answers(t, last)

	node.relaunch(t, archive.keeping(uint64(last/2), 512)) // half of it goes
	node.awaitDropped(t, 1024)
	expectAnswers(t, "a node that has dropped half", node.answers(t, last), want)
	node.relaunch(t, archive.keeping(1, 64))
	newest := node.play(t, random, 1000)
	node.awaitDropped(t, last)
	expectAnswers(t, "a node that has dropped all", node.answers(t, last), want)

	joiner := newNode(t, "n2", archive.keeping(1, 64), joining(node), func(c *Config) { c.NonVoter = true }).launch(t)
	joiner.awaitDropped(t, newest-64)
	expectAnswers(t, "a node that joined", joiner.answers(t, last), want)
	assertAgree(t, node, joiner)

	var file bytes.Buffer
	store, _ := joiner.Store(t.Context(), Freshness{})
	err := Backup(t.Context(), store, &file)
	if store.Release(); err == nil {
		_, err = CheckBackup(t.Context(), &file)
	}
	expect(t, "the error of a backup", err, nil)

	var digest string
	joiner.view(t, Freshness{}, func(v *projections.View) { digest = v.Digest() })
	joiner.shut(t)
	checked, err := Check(t.Context(), Config{Dir: joiner.config.Dir, FS: joiner.config.FS})
	if err != nil || checked.Events > 200 {
		t.Errorf("a check without the archive read %d events: %v", checked.Events, err)
	}
	err = WithStore(joiner.config, func(store *projections.Store) error {
		expect(t, "the error of a rebuild", store.Rebuild(t.Context(), func(world.Seq) {}), nil)
		expectAnswers(t, "a rebuilt node", answers(t, store, last), want)
		return store.Read(func(v *projections.View) error {
			expect(t, "the digest after a rebuild", v.Digest(), digest)
			return nil
		})
	})
	expect(t, "the error of a stopped node", err, nil)
}

func TestNothingIsDroppedUntilAllMembersNameTheArchive(t *testing.T) {
	archive := newArchive(t)
	first := newNode(t, "n1", archive.keeping(1, 64)).launch(t)
	second := newNode(t, "n2", newArchive(t).keeping(1, 64), joining(first), func(c *Config) { c.NonVoter = true }).launch(t)
	first.beginStory(t)
	last := first.play(t, seeded(2), 300)
	until(t, "the operator is told", func() bool {
		cluster, _ := first.Cluster(t.Context())
		return strings.Contains(cluster.Nodes[0].Problem, "n2 does not name this archive") && cluster.Nodes[0].Healthy
	})
	expect(t, "the oldest event", first.archiver.Status().OldestLocalSeq, 1)
	second.seq(t, Freshness{MinSeq: last})
	second.relaunch(t, archive.keeping(1, 64))
	first.awaitDropped(t, last-64)
	second.awaitDropped(t, last-64)
}

func (n *testNode) readEvent(t *testing.T, seq world.Seq) error {
	store, err := n.Store(t.Context(), Freshness{})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Release()
	_, err = store.EventLog().Get(seq)
	return err
}

func expectRefusal(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !consensus.HasCode(err, world.Unavailable) || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v; want unavailable, with %q", err, phrase)
		}
	}
}

func TestAStoreThatIsDownOrStallsBlocksNoWrite(t *testing.T) {
	archive, random := newArchive(t), seeded(3)
	node := newNode(t, "n1", archive.keeping(1, 64)).launch(t)
	node.beginStory(t)
	node.play(t, random, 200)
	node.awaitDropped(t, 192)

	archive.goDown()
	node.relaunch(t, func(*Config) {})
	last := node.play(t, random, 500)
	until(t, "the operator is told", func() bool { return strings.Contains(node.archiver.Status().Problem, "connection refused") })
	expectRefusal(t, node.readEvent(t, 5), "cannot read", "segments/", "connection refused")
	expect(t, "the error for a recent event", node.readEvent(t, last-400), nil)

	resume := make(chan struct{})
	archive.failWith(func(ctx context.Context, _ string, _ bool) error {
		select {
		case <-resume:
		case <-ctx.Done():
		}
		return ctx.Err()
	})
	last = node.play(t, random, 500)
	expect(t, "the oldest event", node.archiver.Status().OldestLocalSeq, 193)
	close(resume)
	node.awaitDropped(t, last-64)
	node.awaitSaved(t)
	if log := node.log.String(); !strings.Contains(log, "archiving cannot go on") || !strings.Contains(log, "no longer held up") {
		t.Error("the log does not tell of the outage and its end")
	}

	node.relaunch(t, func(c *Config) { c.Archive, c.archive = "", Config{}.archive })
	expectRefusal(t, node.readEvent(t, 5), "--archive")
}

func TestAMissingOrAlteredObjectIsNamedAndNeverServed(t *testing.T) {
	archive := newArchive(t)
	node := newNode(t, "n1", archive.keeping(1<<20, 64)).launch(t)
	node.beginStory(t)
	last := node.play(t, seeded(4), 100)
	want := node.answers(t, last)
	node.awaitSealed(t, 64)
	node.shut(t)
	store, ctx := archive.ObjectStore, t.Context()
	spoil := func(name string, check func()) {
		whole, _ := store.Get(ctx, name, 0, -1)
		spoilt := [][]byte{nil, whole[:len(whole)/2]}
		for at := 3; at < len(whole); at += len(whole) / 7 {
			spoilt = append(spoilt, bytes.Clone(whole))
			spoilt[len(spoilt)-1][at] ^= 4
		}
		for _, content := range spoilt {
			if _ = store.Delete(ctx, name); content != nil {
				_ = store.Put(ctx, name, content)
			}
			check()
		}
		_ = store.Put(ctx, name, whole)
	}
	withStore := func(use func(*projections.Store)) {
		expect(t, "the error of a stopped node", WithStore(node.config, func(s *projections.Store) error { use(s); return nil }), nil)
	}
	always := func() bool { return true }
	names := archive.named(t, "/segments/")
	expect(t, "the objects of a segment", len(names), 2)
	for _, name := range names {
		spoil(name, func() {
			withStore(func(s *projections.Store) {
				expectRefusal(t, s.Archive().DropOld(ctx, 1, always), name[:strings.LastIndex(name, "/")])
				expect(t, "the last event dropped", s.Archive().Dropped(), 0)
			})
		})
	}
	withStore(func(s *projections.Store) { expect(t, "the error of a drop", s.Archive().DropOld(ctx, 1, always), nil) })
	spoil(names[1], func() {
		withStore(func(s *projections.Store) {
			_, err := s.EventLog().Get(2)
			expectRefusal(t, err, names[1][:strings.Index(names[1], "text-")])
		})
	})
	withStore(func(s *projections.Store) { expectAnswers(t, "a mended archive", answers(t, s, last), want) })
}

// restoreFrom returns a node that is restored, and not started.
func restoreFrom(t *testing.T, archive *testArchive, epoch string, options RestoreOptions) (*testNode, Restored) {
	t.Helper()
	node := newNode(t, "restored", archive.keeping(1, 64))
	config := node.config
	config.archive.Epoch = epoch
	restored, err := RestoreFromArchive(t.Context(), config, options)
	if err != nil {
		t.Fatal(err)
	}
	return node, restored
}

func TestARestoreNeedsOnlyTheArchiveAndReadsLittleOfIt(t *testing.T) {
	archive, random := newArchive(t), seeded(5)
	node := newNode(t, "n1", archive.keeping(1, 64)).launch(t)
	node.beginStory(t)
	node.play(t, random, 200)
	for range 6 {
		node.do(t, slices.Repeat([]world.Command{&world.Report{Player: "bo", Counters: world.Counters{{Stat: "gold", Value: 1}}}}, 1000)...)
		node.awaitSaved(t)
	}
	last := node.do(t, &world.Edit{Target: world.Target{Spot: storyHome(0)}, Name: "Last"}).Seq
	node.awaitSaved(t)
	want := node.answers(t, last)
	node.shut(t)

	wrong := Config{Dir: "/new", FS: vfs.NewMem()}
	archive.keeping(1, 64)(&wrong)
	wrong.Secret, _ = ParseSecret("another secret than that of the cluster")
	if _, err := RestoreFromArchive(t.Context(), wrong, RestoreOptions{}); err == nil || !strings.Contains(err.Error(), "not signed with this secret") {
		t.Errorf("a restore with another secret gave %v", err)
	} else if _, err := wrong.FS.Stat("/new"); err == nil {
		t.Error("a restore that was refused left a directory")
	}

	var read sync.Map
	archive.failWith(func(_ context.Context, request string, _ bool) error {
		if verb, name, _ := strings.Cut(request, " "); verb == "put" || verb == "delete" {
			t.Error("a restore wrote to the archive")
		} else {
			read.Store(name, true)
		}
		return nil
	})
	again, restored := restoreFrom(t, archive, "", RestoreOptions{})
	archive.fault.Store(nil)
	expect(t, "the last event", restored.Last.Seq, last)
	const early = 130
	fromStart, _ := restoreFrom(t, archive, "", RestoreOptions{Until: &projections.Moment{Seq: early}})
	unread := slices.DeleteFunc(archive.named(t, "/segments/", "/events"), func(name string) bool { _, was := read.Load(name); return was })
	if segments := int(last / 64); len(unread) < segments/8 {
		t.Errorf("the restore read all but %d of %d segments", len(unread), segments)
	}
	examine(t, fromStart.config, nil, func(v *projections.View) {
		if v.Seq() > early+1 || v.Seq()+50 < early {
			t.Errorf("a restore until %d ends at %d", early, v.Seq())
		}
	})
	again.launch(t)
	expectAnswers(t, "the restored world", again.answers(t, last), want)
	again.awaitDropped(t, again.play(t, random, 200)-64)
	expectAnswers(t, "the restored world, later", again.answers(t, last), want)
	again.shut(t)
	examine(t, again.config, nil, func(*projections.View) {})
}

func erasure(player world.PlayerID) world.Command {
	return &world.Erase{Person: world.Person{Player: player}}
}

func (a *testArchive) awaitErased(t *testing.T, player world.PlayerID) {
	t.Helper()
	until(t, "the archive has no text of "+string(player), func() bool { return len(a.holding(t, typedBy(player))) == 0 })
}

func TestErasureReachesSegmentsFramesTheTailAndSavedViews(t *testing.T) {
	archive, random := newArchive(t), seeded(6)
	node := newNode(t, "n1", archive.keeping(1, 64)).launch(t)
	local := newNode(t, "n2", archive.keeping(1<<20, 64), joining(node), func(c *Config) { c.NonVoter = true }).launch(t)
	node.beginStory(t)
	node.play(t, random, 1500)
	last := node.do(t, &world.Place{Owner: "ada", Name: typedBy("ada")}).Seq
	node.awaitDropped(t, 1400)
	until(t, "segments, the tail and saved views hold the text", func() bool {
		held := strings.Join(archive.holding(t, typedBy("ada")), " ")
		return strings.Contains(held, "/segments/") && strings.Contains(held, "/tail/") && strings.Contains(held, "/views/")
	})
	if before := strings.Join(node.answers(t, last), " "); !strings.Contains(before, typedBy("ada")) { // which also fills the cache
		t.Fatal("no answer has the text")
	}

	erased := node.do(t, erasure("ada")).Seq
	local.seq(t, Freshness{MinSeq: erased})
	want := local.answers(t, last)
	if all := strings.Join(want, " "); strings.Contains(all, typedBy("ada")) || !strings.Contains(all, typedBy("bo")) {
		t.Fatal("the answers have the wrong text")
	}
	expectAnswers(t, "a node just after the erasure", node.answers(t, last), want)
	node.do(t, &world.Place{Owner: "ada", Name: "A new start"})
	archive.awaitErased(t, "ada")
	node.relaunch(t, func(*Config) {})
	expectAnswers(t, "a node that reads the new objects", node.answers(t, last), want)
	node.awaitSaved(t)
	if len(archive.holding(t, "A new start")) == 0 || len(archive.named(t, "/views/")) == 0 {
		t.Error("later text, or the saved views, are gone too")
	}
	restored, _ := restoreFrom(t, archive, "", RestoreOptions{Until: &projections.Moment{Seq: last}})
	examine(t, restored.config, []world.PlayerID{"ada"}, func(*projections.View) {})
}

func TestARestoredWorldTakesTheArchiveOver(t *testing.T) {
	archive, random := newArchive(t), seeded(7)
	older := newNode(t, "n1", archive.keeping(1, 64)).launch(t)
	older.beginStory(t)
	cut := older.play(t, random, 1200)
	older.awaitSaved(t)
	end := older.play(t, random, 1200)
	older.awaitSaved(t)
	var epoch string
	older.view(t, Freshness{}, func(v *projections.View) { epoch = v.World().Epoch })
	want := older.answers(t, cut)

	newer, restored := restoreFrom(t, archive, "", RestoreOptions{Until: &projections.Moment{Seq: cut + 7}, Paused: true})
	expect(t, "the last event", restored.Last.Seq, cut)
	newer.launch(t).awaitSaved(t)
	until(t, "the older cluster says that it has stopped", func() bool {
		older.place(t)
		return strings.Contains(older.archiver.Status().Problem, "has taken the archive over")
	})
	objects := strings.Join(archive.named(t, epoch+"/"), " ")
	older.play(t, random, 100)
	newer.awaitDropped(t, newer.play(t, random, 300)-64)
	expectAnswers(t, "the restored world", newer.answers(t, cut), want)
	expect(t, "the objects of the older epoch", strings.Join(archive.named(t, epoch+"/"), " "), objects)

	newer.do(t, erasure("bo"))
	archive.awaitErased(t, "bo")
	undone, restored := restoreFrom(t, archive, epoch, RestoreOptions{})
	if restored.Last.Seq < end || len(restored.Erased) != 1 {
		t.Errorf("the older history came back up to %d, with the erasures %v", restored.Last.Seq, restored.Erased)
	}
	examine(t, undone.config, []world.PlayerID{"bo"}, func(*projections.View) {})

	stranger := newNode(t, "x", archive.keeping(1, 64)).launch(t)
	until(t, "another world is refused", func() bool { return strings.Contains(stranger.archiver.Status().Problem, "another world") })
}

func TestAPowerCutThatUndoesADropLosesNothing(t *testing.T) {
	archive := newArchive(t)
	node := newNode(t, "n1", archive.keeping(1<<20, 64)).launch(t)
	node.beginStory(t)
	last := node.play(t, seeded(14), 400)
	node.awaitSaved(t)
	want := node.answers(t, last)
	node.shut(t)

	node.config.FS.(*vfs.MemFS).SetIgnoreSyncs(true)
	node.config.KeepEvents = 1
	node.launch(t).awaitDropped(t, last-64)
	node.cutPower(t)
	node.config.KeepEvents = 1 << 20
	expect(t, "the oldest local event", node.launch(t).archiver.Status().OldestLocalSeq, 1)
	expectAnswers(t, "the node without the drop", node.answers(t, last), want)
	node.relaunch(t, archive.keeping(1, 64))
	node.awaitDropped(t, last-64)
	expectAnswers(t, "the node after a second drop", node.answers(t, last), want)
}

// The power goes at a request to the store that the seed picks, so at each step of sealing, erasing and dropping in turn.
func TestPowerCutsAndLostRepliesLoseNothing(t *testing.T) {
	archive, random := newArchive(t), seeded(8)
	node := newNode(t, "n1", archive.keeping(1, 64)).launch(t)
	oracle := newNode(t, "n2", archive.keeping(1<<20, 64), joining(node), func(c *Config) { c.NonVoter = true }).launch(t)
	node.beginStory(t)
	last := node.do(t, &world.Place{Owner: "dee", Name: typedBy("dee")}).Seq
	for step := range int64(40) {
		var requests atomic.Int64
		reached := make(chan struct{})
		archive.goDown()
		if last = node.play(t, random, 100); step == 20 {
			node.do(t, erasure("dee"))
		}
		archive.failWith(func(context.Context, string, bool) error {
			switch count := requests.Add(1); {
			case count == step+1:
				close(reached)
			case count <= step:
				return nil
			}
			return errors.New("the reply was lost")
		})
		for waiting := true; waiting; {
			select {
			case <-reached:
				waiting = false
			default:
				last = node.place(t)
			}
		}
		oracle.seq(t, Freshness{MinSeq: last})
		node.cutPower(t)
		node.launch(t)
	}
	archive.fault.Store(nil)
	node.awaitDropped(t, last-64)
	archive.awaitErased(t, "dee")
	archive.awaitErasedThrough(t, node) // which replaces the saved views that the restore will read
	node.awaitSaved(t)
	if strings.Contains(oracle.log.String(), "diverged") {
		t.Fatal("a power cut undid an entry that the other node had applied")
	}
	want := oracle.answers(t, last)
	expectAnswers(t, "the node", node.answers(t, last), want)
	restored, _ := restoreFrom(t, archive, "", RestoreOptions{})
	expectAnswers(t, "a restored world", restored.launch(t).answers(t, last), want)
}
