package eventlog

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/vfs"

	"example.com/cadastre/eventlog/world"
)

// testRecord varies in size, so that some leaves outgrow the buffer that Tree hashes them in.
func testRecord(seq world.Seq) world.Record {
	return world.Record{Leaf: fmt.Sprint("leaf ", seq, strings.Repeat(".", int(seq%9*100))), Text: strings.Repeat("text", int(seq%3))}
}

// logOf appends that many events, and opens the log anew before every seventh.
func logOf(t *testing.T, size world.Seq) *pebble.DB {
	t.Helper()
	db, err := pebble.Open("", &pebble.Options{FS: vfs.NewMem()})
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	var log *Log
	for seq := range size {
		if seq%7 == 0 {
			log, err = Open(db)
			check(t, err)
		}
		if log.Last() != seq {
			t.Fatalf("the log ends at %d after %d events", log.Last(), seq)
		}
		check(t, log.Append(db, testRecord(seq+1)))
	}
	return db
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func scanned(db *pebble.DB, after world.Seq) (records []world.Record, _ error) {
	for record, err := range Scan(db, after) {
		if err != nil {
			return records, err
		}
		records = append(records, record)
	}
	return records, nil
}

func TestEventsReadBackAsAppended(t *testing.T) {
	const size = 300 // past 255, where a key's last byte wraps
	db := logOf(t, size)
	var all []world.Record
	for seq := world.Seq(1); seq <= size; seq++ {
		record, err := Get(db, seq)
		if all = append(all, testRecord(seq)); err != nil || record != testRecord(seq) {
			t.Fatalf("event %d is %q, %v", seq, record, err)
		}
	}
	for _, after := range []world.Seq{0, 1, 255, 256, size - 1, size, size + 1} {
		if records, err := scanned(db, after); err != nil || !slices.Equal(records, all[min(after, size):]) {
			t.Errorf("a scan after %d gives %d events, %v", after, len(records), err)
		}
	}
	for _, seq := range []world.Seq{0, size + 1} {
		if _, err := Get(db, seq); !errors.Is(err, ErrNoEvent) {
			t.Errorf("event %d: %v", seq, err)
		}
	}
}

func TestScanStopsAtDamage(t *testing.T) {
	for name, damage := range map[string]func(*pebble.DB) error{
		"a gap":          func(db *pebble.DB) error { return db.Delete(Key(4), nil) },
		"an empty row":   func(db *pebble.DB) error { return db.Set(Key(4), nil, nil) },
		"a leaf too big": func(db *pebble.DB) error { return db.Set(Key(4), []byte{9, 'x'}, nil) },
	} {
		db := logOf(t, 6)
		check(t, damage(db))
		if records, err := scanned(db, 0); len(records) != 3 || err == nil || !strings.Contains(err.Error(), "event 4") {
			t.Errorf("with %s a scan gives %d events and %v", name, len(records), err)
		}
	}
}

func TestErasingTextKeepsTheRoot(t *testing.T) {
	db := logOf(t, 10)
	before, err := Root(db, 10)
	check(t, err)
	check(t, EraseText(db, 5, testRecord(5)))
	if record, err := Get(db, 5); err != nil || record != (world.Record{Leaf: testRecord(5).Leaf}) {
		t.Errorf("the erased event is %q, %v", record, err)
	}
	if after, err := Root(db, 10); err != nil || after != before {
		t.Errorf("the root went from %x to %x, %v", before, after, err)
	}
}
