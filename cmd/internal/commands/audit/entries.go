package audit

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"runtime"
	"slices"

	"example.com/cadastre/eventlog/world"
)

const (
	chunkBytes   = 128 << 10
	maxLineBytes = 16 << 20 // several times the largest event
)

// An entry is one line's event, or why that line is none.
type entry struct {
	world.Event
	leaf string
	err  error
}

// entries yields one for each line that is not blank, in order. Decoding is most
// of the work of an audit, so a few chunks of lines are decoded at once.
func entries(from *bufio.Reader) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		ahead, done := make(chan chan []entry, 2*runtime.GOMAXPROCS(0)), make(chan struct{})
		defer close(done)
		go func() {
			defer close(ahead)
			for err := error(nil); err == nil; {
				var chunk []byte
				chunk, err = readChunk(from)
				decoded := make(chan []entry, 1)
				select {
				case ahead <- decoded:
					go func(err error) { decoded <- decodeChunk(chunk, err) }(err)
				case <-done:
					return
				}
			}
		}()
		for decoded := range ahead {
			chunk := <-decoded
			for i := range chunk {
				if !yield(&chunk[i]) {
					return
				}
			}
		}
	}
}

// readChunk returns whole lines, unless it also returns an error.
func readChunk(from *bufio.Reader) ([]byte, error) {
	var chunk []byte
	for chunk = make([]byte, 0, chunkBytes+4<<10); len(chunk) < chunkBytes || chunk[len(chunk)-1] != '\n'; {
		part, err := from.ReadSlice('\n')
		if chunk = append(chunk, part...); len(chunk) > chunkBytes+maxLineBytes {
			err = fmt.Errorf("its line is longer than %d MiB", maxLineBytes>>20)
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return chunk, err
		}
	}
	return chunk, nil
}

var errCutShort = errors.New("the file is cut short in the middle of its line")

func decodeChunk(chunk []byte, readErr error) []entry {
	broken := readErr != nil && !errors.Is(readErr, io.EOF)
	if broken {
		chunk = chunk[:bytes.LastIndexByte(chunk, '\n')+1]
	}
	decoded := make([]entry, 0, chunkBytes/256)
	var scratch []byte
	for line := range bytes.Lines(chunk) {
		text := bytes.Trim(line, jsonSpace)
		if len(text) == 0 {
			continue
		}
		var e entry
		if scratch, e.err = e.decode(text, scratch[:0]); e.err != nil {
			if refusal := world.AsRejection(e.err); line[len(line)-1] != '\n' && refusal != nil && refusal.Code == world.Malformed {
				e.err = errCutShort
			}
			return append(decoded, e)
		}
		decoded = append(decoded, e)
	}
	if broken {
		decoded = append(decoded, entry{err: readErr})
	}
	return decoded
}

// decode believes only the leaf, and the text that it commits to. It writes the
// event again from those, and the line must say the same.
func (e *entry) decode(line, scratch []byte) (written []byte, err error) {
	if written, err = e.rewrite(guessRecord(line), scratch); err == nil && bytes.Equal(written, line) {
		return written, nil
	}
	record, err := world.RecordOfJSON(line)
	if err != nil {
		return scratch, err
	}
	if written, err = e.rewrite(record, scratch); err != nil || bytes.Equal(written, line) {
		return written, err
	}
	return written, compareFields(line, written)
}

// rewrite takes a record as the entry's, and returns the line that an export has for it.
func (e *entry) rewrite(record world.Record, scratch []byte) (written []byte, err error) {
	if e.leaf = record.Leaf; e.leaf == "" {
		return scratch, errors.New("its line has no leaf")
	}
	if e.Event, err = record.Open(); err != nil {
		return scratch, err
	}
	return record.AppendJSON(scratch, &e.Event)
}

// compareFields passes a line that differs only in spelling, as one does that has been through jq.
func compareFields(line, written []byte) error {
	var shown, sealed map[string]world.JSON
	if err := cmp.Or(world.Unmarshal(line, &shown), world.Unmarshal(written, &sealed)); err != nil {
		return err
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(shown)), maps.Keys(sealed))
	slices.Sort(names)
	for _, name := range names {
		if shown[name] != sealed[name] {
			return fmt.Errorf("its field %.40q is %s, but by its leaf it is %s", name, excerpt(shown[name]), excerpt(sealed[name]))
		}
	}
	return nil
}

func excerpt(value world.JSON) string {
	if value == "" {
		return "absent"
	}
	return fmt.Sprintf("%.100s", value)
}
