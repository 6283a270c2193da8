package audit

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"

	"example.com/cadastre/cmd/internal/support/textfile"
	"example.com/cadastre/eventlog/proof"
	"example.com/cadastre/eventlog/world"
)

// format is that of the audit file, which docs/audit.md describes.
const format = 1

// jsonSpace is all that JSON takes for white space. At any other, jq stops reading.
const jsonSpace = " \t\r\n"

// A heading is the first line of an audit file.
type heading struct {
	Format     int    `json:"cadastre_audit"`
	Checkpoint string `json:"checkpoint"`
	Key        string `json:"key"`
}

// withText lends use a file's text, or standard input's if path is "-", and names the file in any error.
func withText(path string, use func(*bufio.Reader) error) error {
	return textfile.With(path, func(text io.Reader) error {
		if path == "-" {
			path = "standard input"
		}
		if err := use(bufio.NewReaderSize(text, chunkBytes)); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return nil
	})
}

// skipSpace returns the first byte that is not white space, and leaves it unread. At the end it is 0.
func skipSpace(from *bufio.Reader) (byte, error) {
	for {
		switch next, err := from.ReadByte(); {
		case errors.Is(err, io.EOF):
			return 0, nil
		case err != nil:
			return 0, err
		case !strings.ContainsRune(jsonSpace, rune(next)):
			return next, from.UnreadByte()
		}
	}
}

// parseHeading reads the first line, and checks only that it is one.
func parseHeading(from *bufio.Reader) (h heading, line []byte, err error) {
	if _, err := skipSpace(from); err != nil {
		return h, nil, err
	}
	line, err = from.ReadSlice('\n')
	switch {
	case err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull):
		return h, nil, err
	case len(line) == 0:
		return h, nil, errors.New("the file is empty")
	case errors.Is(err, bufio.ErrBufferFull) || json.Unmarshal(line, &h) != nil || h.Format < 1:
		return h, nil, errors.New(`the first line is not the checkpoint that "cadastre audit export" writes there; if the file is compressed, unpack it first`)
	case h.Format > format:
		return h, nil, fmt.Errorf("the file has format %d and this build reads %d: run a newer cadastre", h.Format, format)
	}
	return h, line, nil
}

// readHeading checks the checkpoint against the keys or, with none, against the file's own.
// The line may hold nothing else: whoever reads the file would take that as verified too.
func readHeading(from *bufio.Reader, keys ...string) (h heading, checkpoint proof.Checkpoint, err error) {
	h, line, err := parseHeading(from)
	if err != nil {
		return h, checkpoint, err
	}
	if err := world.Unmarshal(line, new(heading)); err != nil {
		return h, checkpoint, fmt.Errorf("the first line holds more than a checkpoint and its key: %w", err)
	}
	if cmp.Or(keys...) == "" {
		keys = []string{strings.TrimSpace(h.Key)}
	}
	opened, err := openWithAny(h.Checkpoint, keys)
	if err != nil {
		return h, checkpoint, err
	}
	if checkpoint = opened.Checkpoint; strings.TrimSpace(h.Key) != opened.key {
		return h, checkpoint, fmt.Errorf("the first line names the key %.120q, which is not the one that signed its checkpoint", h.Key)
	}
	// A signed note ends with an empty line, and then a line for each signature.
	if signatures := h.Checkpoint[strings.LastIndex(h.Checkpoint, "\n\n")+2:]; strings.Count(signatures, "\n") > 1 {
		return h, checkpoint, errors.New("a signature was added to the first line's checkpoint; give a witness's copy with --checkpoint")
	}
	return h, checkpoint, nil
}

// readSaved reads a checkpoint as GET /v1/checkpoint gave it, or from an earlier export.
func readSaved(from *bufio.Reader, keys []string) (signed, error) {
	first, err := skipSpace(from)
	if err != nil {
		return signed{}, err
	}
	if first == '{' {
		h, checkpoint, err := readHeading(from, keys...)
		return signed{checkpoint, strings.TrimSpace(h.Key)}, err
	}
	text, err := io.ReadAll(io.LimitReader(from, chunkBytes))
	if err != nil {
		return signed{}, err
	}
	// The signature covers line ends, which editors and shells change.
	var note []byte
	for line := range bytes.Lines(bytes.TrimSpace(text)) {
		note = append(append(note, bytes.TrimSpace(line)...), '\n')
	}
	return openWithAny(string(note), keys)
}
