package backup

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"example.com/cadastre/eventlog"
	"example.com/cadastre/eventlog/world"
)

var sample = []world.Record{{Leaf: "first"}, {Leaf: "second", Text: "what a player typed"}, {Leaf: "third"}}

func write(t testing.TB, records, covered []world.Record) []byte {
	var tree eventlog.Tree
	for _, record := range covered {
		tree.Add(record.Leaf)
	}
	var file bytes.Buffer
	err := Write(&file, func(yield func(world.Record, error) bool) {
		for _, record := range records {
			yield(record, nil)
		}
	}, tree.Root())
	if err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func read(file []byte) (records []world.Record, err error) {
	_, err = Read(bytes.NewReader(file), func(record world.Record) error {
		records = append(records, record)
		return nil
	})
	return records, err
}

func TestRoundTrip(t *testing.T) {
	records := append(slices.Clone(sample), world.Record{Leaf: "large", Text: strings.Repeat("x", 3*bufferBytes)}, world.Record{Leaf: "last"})
	if got, err := read(write(t, records, records)); err != nil || !slices.Equal(got, records) {
		t.Fatalf("read %d records: %v", len(got), err)
	}
}

func TestEveryCutAndEveryChangedByteIsRefused(t *testing.T) {
	file := write(t, sample, sample)
	for i := range file {
		if _, err := read(file[:i]); err == nil {
			t.Errorf("accepted the first %d bytes", i)
		}
		damaged := slices.Clone(file)
		damaged[i] ^= 0x10
		if _, err := read(damaged); err == nil {
			t.Errorf("accepted a change to byte %d", i)
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	file := write(t, sample, sample)
	for cause, content := range map[string][]byte{
		"not a backup":         []byte("x,y,name\n1,2,Oakford\n"),
		"newer cadastre":       append([]byte(magic), version+1),
		"cut short after even": file[:len(file)-1],
		"past its end":         append(slices.Clone(file), 0),
		"Merkle root":          write(t, sample[:2], sample),
	} {
		if _, err := read(content); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

// FuzzBackupStream holds that only the very bytes which Write makes are accepted.
func FuzzBackupStream(f *testing.F) {
	f.Add(write(f, sample, sample))
	f.Add(write(f, nil, nil))
	f.Fuzz(func(t *testing.T, file []byte) {
		if records, err := read(file); err == nil && !bytes.Equal(file, write(t, records, records)) {
			t.Fatalf("accepted another spelling of %q", records)
		}
	})
}
