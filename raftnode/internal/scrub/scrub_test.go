package scrub

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/bloom"
	"github.com/cockroachdb/pebble/vfs"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// database writes records of many sizes, to tables and then to a journal that is written over an older one.
func database(t *testing.T) (vfs.FS, []string) {
	disk := vfs.NewMem()
	db := must(pebble.Open("db", &pebble.Options{FS: disk, FormatMajorVersion: pebble.FormatVirtualSSTables, DisableAutomaticCompactions: true,
		Levels: []pebble.LevelOptions{{FilterPolicy: bloom.FilterPolicy(10)}}}))
	t.Cleanup(func() { db.Close() })
	random := rand.NewChaCha8([32]byte{})
	for round, count := range []int{60, 60, 60, 30} {
		for i := range count {
			value := make([]byte, i*i*i%(2*blockBytes))
			_, _ = random.Read(value)
			if err := db.Set(fmt.Append(nil, round, i), value, pebble.Sync); err != nil {
				t.Fatal(err)
			}
		}
		if round < 3 && db.Flush() != nil {
			t.Fatal("cannot flush")
		}
	}
	return disk, must(Files(disk, "db", db))
}

func checkAs(name string, content []byte) error {
	disk := vfs.NewMem()
	file := must(disk.Create(name))
	must(file.Write(bytes.Clone(content)))
	return errors.Join(file.Close(), File(disk, name, Unpaced))
}

func TestAFlippedBitIsFoundInEachKindOfFile(t *testing.T) {
	disk, paths := database(t)
	kinds := map[string]int{}
	for _, path := range paths {
		name, content := disk.PathBase(path), must(io.ReadAll(must(disk.Open(path))))
		if err := checkAs(name, content); err != nil {
			t.Fatalf("a sound file: %v", err)
		}
		// A table's footer has padding. A flip in the last record looks like a torn write.
		covered := len(content) - 60
		switch {
		case isManifest(name):
			covered = len(content) / 2
		case isJournal(name):
			covered = min(len(content), 5000)
		}
		for at := 0; at < covered; at += covered/97 + 1 {
			content[at] ^= 1 << (at % 8)
			if err := checkAs(name, content); !IsDamage(err) {
				t.Fatalf("byte %d of the %d of %s: %v", at, len(content), name, err)
			}
			content[at] ^= 1 << (at % 8)
			kinds[strings.Trim(name, "0123456789")]++
		}
	}
	if len(kinds) != 3 {
		t.Fatalf("the test covers only %v", kinds)
	}
}

func TestATornEndIsNoDamage(t *testing.T) {
	disk, paths := database(t)
	for _, path := range paths {
		name, content := disk.PathBase(path), must(io.ReadAll(must(disk.Open(path))))
		for end := 0; end < len(content); end += len(content)/97 + 1 {
			for _, rest := range [][]byte{nil, make([]byte, blockBytes)} {
				if err := checkAs(name, append(content[:end:end], rest...)); (err != nil) != strings.HasSuffix(name, tableSuffix) {
					t.Fatalf("%s cut at byte %d: %v", name, end, err)
				}
			}
		}
	}
}

func TestThePaceSeesEveryByteAndCanEndTheReading(t *testing.T) {
	disk, paths := database(t)
	stop := errors.New("stop")
	for _, path := range paths {
		read := 0
		if err := File(disk, path, func(bytes int) error { read += bytes; return nil }); err != nil || int64(read) < must(disk.Stat(path)).Size()*99/100 {
			t.Errorf("%s: read %d bytes: %v", path, read, err)
		}
		if err := File(disk, path, func(int) error { return stop }); !errors.Is(err, stop) || IsDamage(err) {
			t.Errorf("%s: %v", path, err)
		}
	}
}
