package raftnode

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

func (n *testNode) awaitArchiveProblem(t *testing.T, phrase string) {
	t.Helper()
	until(t, "the operator is told: "+phrase, func() bool { return strings.Contains(n.archiver.Status().Problem, phrase) })
}

// awaitErasedThrough waits until the tip of the node's epoch says that some erasure has reached every object.
func (a *testArchive) awaitErasedThrough(t *testing.T, n *testNode) {
	t.Helper()
	epoch := n.epoch(t).Epoch
	until(t, "the erasures are done", func() bool {
		tips := a.named(t, epoch+"/tips/")
		return len(tips) > 0 && !slices.Contains(a.holding(t, `"erased_through":0`), tips[len(tips)-1]) && slices.Contains(a.named(t), tips[len(tips)-1])
	})
}

func TestARestoredWorldLeavesWhatAPlayerTypedAfterTheirErasure(t *testing.T) {
	archive := newArchive(t)
	older := newNode(t, "n1", archive.keeping(1, 64)).launch(t)
	older.beginStory(t)
	erased := older.do(t, erasure("ada")).Seq
	archive.awaitErasedThrough(t, older)
	older.do(t, &world.Place{Owner: "ada", Name: "A new start"})
	older.awaitSaved(t)
	epoch := older.epoch(t).Epoch
	older.shut(t)
	objects := strings.Join(archive.named(t, epoch+"/"), " ")

	newer, _ := restoreFrom(t, archive, "", RestoreOptions{Until: &projections.Moment{Seq: erased}})
	archive.awaitErasedThrough(t, newer.launch(t))
	expect(t, "the objects of the older epoch", strings.Join(archive.named(t, epoch+"/"), " "), objects)
	_, restored := restoreFrom(t, archive, epoch, RestoreOptions{})
	expect(t, "the players who are erased again", len(restored.Erased), 0)
}

func TestARestoredWorldFinishesAnErasureThatTheLostOneHadOnlyLogged(t *testing.T) {
	archive := newArchive(t)
	older := newNode(t, "n1", archive.keeping(1, 4096)).launch(t)
	older.beginStory(t)
	older.play(t, seeded(9), 1500) // a part of the tail that is too large to be written again
	older.awaitSaved(t)
	archive.failWith(func(ctx context.Context, request string, _ bool) error {
		if strings.Contains(request, "/erasures/") {
			<-ctx.Done() // a refusal would be a lasting problem, which awaitSaved does not get past
		}
		return ctx.Err()
	})
	older.do(t, erasure("ada"))
	older.do(t, &world.Place{Owner: "ada", Name: "A new start"})
	older.awaitSaved(t)
	epoch := older.epoch(t).Epoch
	older.shut(t)
	archive.fault.Store(nil)
	if len(archive.holding(t, typedBy("ada"))) == 0 {
		t.Fatal("the text has already gone")
	}

	newer, _ := restoreFrom(t, archive, "", RestoreOptions{})
	newer.launch(t)
	archive.awaitErased(t, "ada")
	archive.awaitErasedThrough(t, newer)
	if !slices.ContainsFunc(archive.holding(t, "A new start"), func(name string) bool { return strings.HasPrefix(name, epoch) }) {
		t.Error("what was typed after the erasure has gone too")
	}
	undone, restored := restoreFrom(t, archive, epoch, RestoreOptions{})
	expect(t, "the players who are erased again", len(restored.Erased), 0)
	examine(t, undone.config, nil, func(*projections.View) {})
}

func TestARestoredWorldNamesThePlayersWhomTheOlderClusterErasedSince(t *testing.T) {
	// In a short history the index misses the text at once. Past saved views, only the archive's list of erasures tells.
	for hasViews, phrase := range map[bool]string{false: `erasure of "ada"`, true: `(1 in all: ["ada"])`} {
		archive := newArchive(t)
		older := newNode(t, "n1", archive.keeping(1, 64)).launch(t)
		older.beginStory(t)
		reports := slices.Repeat([]world.Command{&world.Report{Player: "bo", Counters: world.Counters{{Stat: "gold", Value: 1}}}}, 700)
		if older.awaitDropped(t, older.do(t, reports...).Seq-65); hasViews {
			older.do(t, reports...)
			older.awaitDropped(t, older.do(t, reports...).Seq-65)
			older.do(t, erasure("cy"))
			archive.awaitErasedThrough(t, older)
		}
		older.awaitSaved(t)
		newer, _ := restoreFrom(t, archive, "", RestoreOptions{})
		older.do(t, erasure("ada"))
		archive.awaitErased(t, "ada")
		older.shut(t)

		newer.launch(t).awaitArchiveProblem(t, phrase)
		expectRefusal(t, newer.readEvent(t, 2), `erasure of "ada"`)
		newer.do(t, erasure("ada"))
		newer.awaitSaved(t)
		expect(t, "the error for an old event", newer.readEvent(t, 2), nil)
	}
}

func TestAnArchiveThatComesUnmountedIsNotStartedAnew(t *testing.T) {
	archive, random := newArchive(t), seeded(11)
	node := newNode(t, "n1", archive.keeping(1<<20, 64)).launch(t)
	node.beginStory(t)
	node.play(t, random, 100)
	node.awaitSealed(t, 64)
	claim := archive.named(t, "epochs/")[0]
	expect(t, "the error of a deletion", archive.ObjectStore.Delete(t.Context(), claim), nil)
	last := node.play(t, random, 200)
	node.awaitArchiveProblem(t, "not mounted")
	expect(t, "the last event that is sealed", node.archiver.Status().ArchivedSeq, 64)
	expect(t, "the error of a write", archive.ObjectStore.Put(t.Context(), claim, []byte("\n")), nil)
	node.awaitSaved(t)
	_, restored := restoreFrom(t, archive, "", RestoreOptions{})
	expect(t, "the last event", restored.Last.Seq, last)
}

func TestASegmentThatTheStoreSpoilsIsNotRecorded(t *testing.T) {
	archive := newArchive(t)
	archive.failWith(func(ctx context.Context, request string, done bool) error {
		if name, isPut := strings.CutPrefix(request, "put "); isPut && done && strings.Contains(name, "/segments/") && strings.HasSuffix(name, "/events") {
			content, _ := archive.ObjectStore.Get(ctx, name, 0, -1)
			content[len(content)/2] ^= 1
			return archive.ObjectStore.Put(ctx, name, content)
		}
		return nil
	})
	node := newNode(t, "n1", archive.keeping(1, 64)).launch(t)
	node.beginStory(t)
	node.play(t, seeded(12), 100)
	node.awaitArchiveProblem(t, "not what was just written")
	expect(t, "the last event that is sealed", node.archiver.Status().ArchivedSeq, 0)
	archive.fault.Store(nil)
	node.awaitDropped(t, 64)
}

func TestAnObjectThatCannotBeErasedKeepsNoTextInTheSavedViews(t *testing.T) {
	archive := newArchive(t)
	node := newNode(t, "n1", archive.keeping(1<<20, 64)).launch(t)
	node.beginStory(t)
	node.play(t, seeded(13), 1500)
	inViews := func() bool { return strings.Contains(strings.Join(archive.holding(t, typedBy("ada")), " "), "/views/") }
	until(t, "saved views hold the text", inViews)
	node.awaitSealed(t, 64)
	stuck := archive.named(t, "/segments/", "/text-")[0]
	archive.failWith(func(_ context.Context, request string, _ bool) error {
		if request == "get "+stuck {
			return errors.New("a bad sector")
		}
		return nil
	})
	node.do(t, erasure("ada"))
	node.awaitArchiveProblem(t, "a bad sector")
	until(t, "only that object holds the text", func() bool { return slices.Equal(archive.holding(t, typedBy("ada")), []string{stuck}) })
	archive.fault.Store(nil)
	archive.awaitErased(t, "ada")
}
