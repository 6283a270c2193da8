// Package textfile reads the files that people name on the command line.
package textfile

import (
	"bufio"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// With lends use a file's text, or standard input's if path is "-". It follows a
// byte-order mark: editors on Windows write one, and PowerShell writes UTF-16.
func With(path string, use func(io.Reader) error) (err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return err
		}
		defer file.Close()
	}
	return use(transform.NewReader(bufio.NewReaderSize(file, 128<<10), unicode.BOMOverride(transform.Nop)))
}

// Read returns the whole text of a file that holds what is named, such as "a script".
func Read(path, what string, maxBytes int) (text []byte, err error) {
	err = With(path, func(from io.Reader) error {
		if text, err = io.ReadAll(io.LimitReader(from, int64(maxBytes)+1)); len(text) > maxBytes {
			return fmt.Errorf("%s is larger than the %d KiB that %s may take", path, maxBytes>>10, what)
		}
		return err
	})
	return text, err
}
