package audit

import (
	"io"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/vfs"

	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/projections"
)

// FuzzEvent is an operator who signs whatever bytes they like as the last event.
// Those must be refused, or come through JSON unchanged and fold without a panic.
func FuzzEvent(f *testing.F) {
	var past []world.Event
	for _, line := range sample()[1:] {
		record := must(world.RecordOfJSON([]byte(line)))
		past = append(past, must(record.Open()))
		f.Add(record.Leaf, record.Text)
	}
	f.Fuzz(func(t *testing.T, leaf, text string) {
		record := world.Record{Leaf: leaf, Text: text}
		event, err := record.Open()
		if err != nil {
			return
		}
		line, err := record.AppendJSON(nil, &event)
		if err != nil {
			return
		}
		var read entry
		if _, err := read.decode(line, nil); err != nil {
			return
		}
		if read.leaf != leaf || read.Text != event.Text {
			t.Fatalf("%s is read as another event", line)
		}
		replay := must(projections.NewReplay("", projections.Options{FS: vfs.NewMem()}))
		defer replay.Close()
		for i := range past[:min(uint64(event.Seq-1), uint64(len(past)))] {
			must(0, replay.Fold(&past[i]))
		}
		if replay.Fold(&event) != nil {
			return
		}
		state := replay.State()
		state.Digest()
		state.AppendStats(nil)
		for _, key := range []world.Key{{}, event.Change.About().City} {
			for level := range key.Level() + 1 {
				_, _ = showMap(state, key.Up(level))
			}
		}
	})
}

// FuzzAuditFile changes a file without the key. What verifies must be the same events.
func FuzzAuditFile(f *testing.F) {
	honest := sample()[:4].sign("cadastre/test", 1)
	f.Add(honest.String())
	f.Add(honest[:2].String())
	command := verifyCommand{Key: []string{honest.heading().Key}}
	eventsIn := func(file string) (events []string) {
		from := reading(file)
		_, _, _ = readHeading(from, command.Key...)
		for e := range entries(from) {
			events = append(events, e.leaf, string(world.Encode(nil, &e.Text)))
		}
		return events
	}
	f.Fuzz(func(t *testing.T, file string) {
		if command.verify(t.Context(), reading(file), io.Discard) == nil && !slices.Equal(eventsIn(file), eventsIn(honest.String())) {
			t.Fatal("other events verify")
		}
	})
}
