package scripts

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"strings"
)

// A message is a kind and some fields. On the pipe it is the kind's byte, the
// number of fields, and each field behind its length, all numbers as varints.
// Both ends are the same build, so the format needs no version.
type message struct {
	kind   byte
	fields []string
}

// From the parent.
const (
	methodsKind     = 'm' // the methods of ctx, as JSON; it comes first
	checkKind       = 'c' // name
	checkModuleKind = 'l' // path
	runKind         = 'r' // name, hash, player, timer, now, args, seed, whether to hide versions, then pairs of a key and its city
	severalKind     = 'n' // count; that many jobs follow, and share a write of their outcomes
	answerKind      = 'a' // JSON, or source
	stopKind        = 's' // in place of an answer: the run is over, or there is no such module
)

// From the worker.
const (
	readyKind  = 'R'
	sourceKind = 'S' // asks for the script, which it has not compiled yet
	moduleKind = 'M' // path; asks for a module's source
	askKind    = 'A' // method, callers, arguments; waits for the answer
	tellKind   = 'T' // the same, and goes on
	printKind  = 'P' // text
	usedKind   = 'V' // the script used a hidden version
	heavyKind  = 'H' // the script took more than lightSteps
	retireKind = 'X' // holds too much memory for another run
	doneKind   = 'D' // result
	failKind   = 'F' // summary, traceback
)

const (
	maxFields     = 64
	maxFieldBytes = 16 << 20 // the largest map
	pipeBuffer    = 32 << 10
)

var errGarbled = errors.New("the message is garbled")

// A wire is one end of the two pipes between parent and worker.
type wire struct {
	in  *bufio.Reader
	out *bufio.Writer
}

func newWire(in io.Reader, out io.Writer) wire {
	return wire{bufio.NewReaderSize(in, pipeBuffer), bufio.NewWriterSize(out, pipeBuffer)}
}

// post buffers a message. An error stays with the writer, for send to report.
func (w wire) post(kind byte, fields ...string) {
	_, _ = w.out.Write(binary.AppendUvarint(append(w.out.AvailableBuffer(), kind), uint64(len(fields))))
	for _, field := range fields {
		_, _ = w.out.Write(binary.AppendUvarint(w.out.AvailableBuffer(), uint64(len(field))))
		_, _ = w.out.WriteString(field)
	}
}

// send delivers a message, and all that were posted before it.
func (w wire) send(kind byte, fields ...string) error {
	w.post(kind, fields...)
	return w.out.Flush()
}

func (w wire) receive() (message, error) {
	kind, err := w.in.ReadByte()
	if err != nil {
		return message{}, err
	}
	count, err := w.number(maxFields)
	if err != nil {
		return message{}, err
	}
	fields := make([]string, count)
	for i := range fields {
		size, err := w.number(maxFieldBytes)
		if err != nil {
			return message{}, err
		}
		if fields[i], err = w.text(int(size)); err != nil {
			return message{}, err
		}
	}
	return message{kind, fields}, nil
}

// text copies a field straight out of the reader's buffer.
func (w wire) text(size int) (string, error) {
	var text strings.Builder
	text.Grow(size)
	for text.Len() < size {
		part, err := w.in.Peek(min(size-text.Len(), pipeBuffer))
		if err != nil {
			return "", err
		}
		text.Write(part)
		_, _ = w.in.Discard(len(part)) // they are in the buffer
	}
	return text.String(), nil
}

func (w wire) number(most uint64) (uint64, error) {
	n, err := binary.ReadUvarint(w.in)
	if err == nil && n > most {
		err = errGarbled
	}
	return n, err
}

// field returns the empty string for a field that the message lacks.
func (m message) field(i int) string {
	if i >= len(m.fields) {
		return ""
	}
	return m.fields[i]
}
