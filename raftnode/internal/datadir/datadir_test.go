package datadir

import (
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/vfs"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(disk vfs.FS, path string, content []byte) error {
	file := must(disk.Create(path))
	_, err := file.Write(slices.Clone(content))
	return errors.Join(err, file.Close())
}

type silent struct{ pebble.Logger }

func (silent) Infof(string, ...any) {}

func options(disk vfs.FS) *pebble.Options {
	return &pebble.Options{FS: disk, FormatMajorVersion: pebble.FormatVirtualSSTables, DisableAutomaticCompactions: true, Logger: silent{}}
}

// rowsIn opens the database as Pebble alone would, and returns its keys.
func rowsIn(disk vfs.FS) (keys string, err error) {
	db, err := pebble.Open("/data/wal", options(disk))
	if err != nil {
		return "", err
	}
	rows := must(db.NewIter(nil))
	for rows.First(); rows.Valid(); rows.Next() {
		keys += string(rows.Key())
	}
	return keys, errors.Join(rows.Close(), db.Close())
}

func TestDamagedManifestNeverLeavesAHole(t *testing.T) {
	sound := vfs.NewMem()
	db := must(pebble.Open("/data/wal", options(sound)))
	set := func(key string) error { return db.Set([]byte(key), nil, pebble.Sync) }
	if err := errors.Join(set("a"), db.Flush(), set("b"), db.Flush(), set("c"), db.Flush(), set("d"), db.Close()); err != nil {
		t.Fatal(err)
	}
	path := must(pebble.Peek("/data/wal", sound)).ManifestFilename
	manifest := must(io.ReadAll(must(sound.Open(path))))
	try := func(content []byte) (keys string, refusal error) {
		disk := vfs.NewMem()
		must(vfs.Clone(sound, disk, "/data", "/data"))
		must(0, write(disk, path, content))
		_, refusal = must(Open(disk, "/data")).Log()
		keys, err := rowsIn(disk)
		if err != nil {
			keys = "abcd" // Pebble has noticed
		}
		return keys, refusal
	}

	holes := 0
	for i := range manifest {
		flipped := slices.Clone(manifest)
		flipped[i] ^= 1
		if keys, refusal := try(flipped); keys != "abcd" {
			if holes++; refusal == nil {
				t.Fatalf("with byte %d changed the rows are %q", i, keys)
			}
		}
	}
	if holes == 0 {
		t.Error("Pebble finds this damage by itself, so checkDatabase can go")
	}
	if keys, refusal := try(slices.Concat(manifest, manifest[:20])); refusal != nil || keys != "abcd" {
		t.Errorf("a record that a power cut has torn leaves %q, %v", keys, refusal)
	}
}

func TestEveryChangeToTheIdentityIsNoticed(t *testing.T) {
	disk := vfs.NewMem()
	dir := must(Open(disk, "/data"))
	must(0, errors.Join(dir.Save(Identity{Cluster: "c", ID: "n1", Instance: "i", Founding: true}), dir.Close()))
	text := must(dir.read(identityFile))
	for i := range text {
		flipped := slices.Clone(text)
		flipped[i] ^= 1
		must(0, write(disk, "/data/node.json", flipped))
		if _, err := Open(disk, "/data"); err == nil {
			t.Fatalf("accepted %s", flipped)
		}
	}
}

func TestLostPointerDoesNotMakeTheStateLitter(t *testing.T) {
	dir := must(Open(vfs.NewMem(), "/data"))
	installed := dir.NewState()
	must(0, dir.makeDir(installed))
	for range 2 {
		if _, err := dir.State(); err == nil || !strings.Contains(err.Error(), "is damaged") {
			t.Fatalf("got %v", err)
		}
	}
	must(dir.FS.Stat(installed))
}

func TestDiskBytesFollowsTheTables(t *testing.T) {
	db := must(pebble.Open("db", &pebble.Options{FS: vfs.NewMem()}))
	defer db.Close()
	const size = 1 << 20
	noise := make([]byte, size)
	must(rand.NewChaCha8([32]byte{}).Read(noise))
	for round := range 10 {
		if err := errors.Join(db.Set([]byte("key"), noise, nil), db.Compact([]byte("a"), []byte("z"), false)); err != nil {
			t.Fatal(err)
		}
		// Journals that wait for reuse count too.
		if got := DiskBytes(db); got < size || got > 16*size {
			t.Fatalf("after %d rewrites of 1 MiB, the database takes %d bytes", round+1, got)
		}
	}
}
