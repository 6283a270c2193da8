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

	"example.com/cadastre/cmd/internal/textfile"
	"example.com/cadastre/eventlog/proof"
)

// format is that of the audit file, which docs/audit.md describes.
const format = 1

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
		case !strings.ContainsRune(" \t\r\n", rune(next)):
			return next, from.UnreadByte()
		}
	}
}

// readHeading checks the checkpoint against the key or, with none, against the file's own.
func readHeading(from *bufio.Reader, key string) (h heading, checkpoint proof.Checkpoint, err error) {
	if _, err := skipSpace(from); err != nil {
		return h, checkpoint, err
	}
	line, err := from.ReadSlice('\n')
	switch {
	case err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull):
		return h, checkpoint, err
	case len(line) == 0:
		return h, checkpoint, errors.New("the file is empty")
	case json.Unmarshal(line, &h) != nil || h.Format < 1:
		return h, checkpoint, errors.New(`the first line is not the checkpoint that "cadastre audit export" writes there; if the file is compressed, unpack it first`)
	case h.Format > format:
		return h, checkpoint, fmt.Errorf("the file has format %d and this build reads %d: run a newer cadastre", h.Format, format)
	}
	checkpoint, err = proof.Open(h.Checkpoint, cmp.Or(key, h.Key))
	return h, checkpoint, err
}

// readSaved reads a checkpoint as GET /v1/checkpoint gave it, or from an earlier export.
func readSaved(from *bufio.Reader, key string) (proof.Checkpoint, error) {
	first, err := skipSpace(from)
	if err != nil {
		return proof.Checkpoint{}, err
	}
	if first == '{' {
		_, checkpoint, err := readHeading(from, key)
		return checkpoint, err
	}
	text, err := io.ReadAll(io.LimitReader(from, chunkBytes))
	if err != nil {
		return proof.Checkpoint{}, err
	}
	// The signature covers line ends, which editors and shells change.
	var signed []byte
	for line := range bytes.Lines(bytes.TrimSpace(text)) {
		signed = append(append(signed, bytes.TrimSpace(line)...), '\n')
	}
	return proof.Open(string(signed), key)
}
