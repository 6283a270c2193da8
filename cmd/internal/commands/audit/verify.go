package audit

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"example.com/cadastre/eventlog/world"
)

type verifyCommand struct {
	File       string  `arg:"" help:"A file that \"cadastre audit export\" wrote, or - for standard input."`
	Key        *string `placeholder:"KEY" help:"The world's key, as GET /v1/checkpoint/key gave it. Without it, the file vouches for itself."`
	Checkpoint *string `placeholder:"FILE" help:"A checkpoint that was saved earlier, or an earlier export. The history must extend it."`
}

func (*verifyCommand) Help() string {
	return `It recomputes the Merkle tree, holds each event's fields against its leaf, and checks the checkpoint's signature. Text may be missing only where an erasure covers it.

Example:

	cadastre audit verify history.jsonl --key "$(cat world.key)" --checkpoint monday.checkpoint`
}

func (c *verifyCommand) Run(ctx context.Context) error {
	// A shell gives an empty value for a variable that is not set, which must not turn a check off.
	for flag, value := range map[string]*string{"--key": c.Key, "--checkpoint": c.Checkpoint} {
		if value != nil && strings.TrimSpace(*value) == "" {
			return errors.New(flag + " is empty")
		}
	}
	return withText(c.File, func(from *bufio.Reader) error { return c.verify(ctx, from, os.Stdout) })
}

func (c *verifyCommand) verify(ctx context.Context, from *bufio.Reader, out io.Writer) error {
	given := strings.TrimSpace(*cmp.Or(c.Key, new("")))
	h, checkpoint, err := readHeading(from, given)
	if err != nil {
		return err
	}
	x := examination{checkpoint: checkpoint}
	if c.Checkpoint != nil {
		if err := withText(*c.Checkpoint, func(from *bufio.Reader) error {
			saved, err := readSaved(from, cmp.Or(given, h.Key))
			x.saved = &saved
			return err
		}); err != nil {
			return fmt.Errorf("against --checkpoint: %w", err)
		}
	}
	if err := x.run(ctx, from, func(*world.Event) bool { return true }); err != nil {
		return err
	}

	fmt.Fprintf(out, "Verified %d events of %s.\n", checkpoint.Size, checkpoint.Origin)
	if x.erased > 0 {
		fmt.Fprintf(out, "The text of %d is erased, each by an erasure in this history.\n", x.erased)
	}
	if x.saved != nil {
		fmt.Fprintf(out, "They extend the saved checkpoint, of %d events.\n", x.saved.Size)
	}
	if given != "" {
		fmt.Fprintln(out, "The checkpoint is signed by the key that you gave.")
	} else {
		fmt.Fprintf(out, "The signature was checked only against the file's own key, which whoever wrote the file could choose. "+
			"Give --key with one that you got yourself. The file's is:\n%s\n", h.Key)
	}
	return nil
}
