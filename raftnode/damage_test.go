package raftnode

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/vfs"

	"example.com/cadastre/eventlog/world"
)

// An image is the content of each file of a data directory.
type image map[string][]byte

func (i image) read(t *testing.T, disk vfs.FS, dir string) image {
	names, err := disk.List(dir)
	for _, name := range names {
		name = path.Join(dir, name)
		if info, _ := disk.Stat(name); info.IsDir() {
			i.read(t, disk, name)
		} else if file, _ := disk.Open(name); err == nil {
			i[name], err = io.ReadAll(file)
			file.Close()
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return i
}

// with returns a disk that holds the image, but for one file. Nil content leaves that out.
func (i image) with(t *testing.T, changed string, content []byte) vfs.FS {
	disk, files := vfs.NewMem(), maps.Clone(i)
	if files[changed] = content; content == nil {
		delete(files, changed)
	}
	for name, content := range files {
		err := disk.MkdirAll(path.Dir(name), 0o700)
		file, _ := disk.Create(name)
		if _, failed := file.Write(bytes.Clone(content)); errors.Join(err, failed, file.Close()) != nil {
			t.Fatal(err, failed)
		}
	}
	return disk
}

// damages returns ways in which a file goes bad.
func damages(content []byte) map[string][]byte {
	ways := map[string][]byte{"missing": nil}
	if len(content) == 0 {
		return ways
	}
	ways["empty"], ways["cut in half"] = []byte{}, content[:len(content)/2]
	const places = 6
	for place := range places {
		at := (2*place + 1) * len(content) / (2 * places)
		flipped := bytes.Clone(content)
		flipped[at] ^= 0x04
		ways[fmt.Sprint("flipped at ", at)] = flipped
	}
	return ways
}

// serveAll starts a node and reads all that it has. The error is whatever the node reports.
func serveAll(t *testing.T, disk vfs.FS) (fingerprint string, err error) {
	fatal, finished := make(chan error, 1), make(chan struct{})
	config := newNode(t, "n1", onDisk(disk), haltOnFatal(fatal)).config
	ctx, cancel := context.WithTimeout(t.Context(), testPatience)
	defer cancel()
	go func() {
		defer close(finished)
		var node *Node
		if node, err = Start(ctx, config); err == nil {
			defer node.Close()
			fingerprint, err = fingerprintOf(node)
		}
	}()
	select {
	case stopped := <-fatal:
		cancel()
		<-finished
		return "", stopped
	case <-finished:
	}
	if len(fatal) > 0 {
		return "", <-fatal
	}
	if ctx.Err() != nil {
		t.Fatal("the node neither starts nor says why")
	}
	return fingerprint, err
}

// placeLarge founds a city that fills blocks of its own, which a start does not read.
func (n *testNode) placeLarge(t *testing.T) {
	var noise strings.Builder
	for range 500 {
		noise.WriteString(rand.Text())
	}
	request := placement()
	request.Command = &world.Place{Name: "Oakford", Data: world.JSON(`{"noise":"` + noise.String() + `"}`)}
	var result world.Result
	err := persistently(t, func(ctx context.Context) (err error) {
		result, err = n.Submit(ctx, request)
		return err
	})
	if err != nil || result.Rejection != nil {
		t.Fatal(err, result.Rejection)
	}
}

func TestDamagedFileIsReportedAndNeverServed(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a node for each of some hundreds of damages")
	}
	t.Parallel()
	// Each of the two databases gets tables, and a journal that is ahead of them.
	node := newNode(t, "n1").launch(t)
	for round := range 3 {
		node.placeLarge(t)
		node.flush(t)
		if node.place(t); round == 0 {
			node.cut(t)
		}
		if node.place(t); round < 2 {
			node.shut(t)
			node.launch(t)
		}
	}
	want := node.fingerprint(t)
	node.shut(t)

	sound, reported := image{}.read(t, node.config.FS, "/data"), map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(sound)) {
		for how, content := range damages(sound[name]) {
			t.Run(name+" "+how, func(t *testing.T) {
				got, err := serveAll(t, sound.with(t, name, content))
				switch {
				case err == nil && got != want:
					t.Fatalf("served %s\nin place of %s", got, want)
				case err != nil:
					t.Log(err)
					reported[name] = true
				}
			})
		}
	}
	for _, kind := range []string{".sst", ".log", "MANIFEST", "node.json", "current"} {
		if !strings.Contains(fmt.Sprint(reported), kind) {
			t.Errorf("no damage to %s mattered, so the test shows little", kind)
		}
	}
}
