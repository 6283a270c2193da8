package audit

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"example.com/cadastre/eventlog/world"
)

type verifyCommand struct {
	File       string   `arg:"" help:"A file that \"cadastre audit export\" wrote, or - for standard input."`
	Key        []string `sep:"none" placeholder:"KEY" help:"The world's key, as GET /v1/checkpoint/key gave it; after a rotation, give the old and the new. Without it, the file vouches for itself."`
	Checkpoint *string  `placeholder:"FILE" help:"A checkpoint that was saved earlier, or an earlier export. The history must extend it."`
}

func (*verifyCommand) Help() string {
	return `It recomputes the Merkle tree, holds each event's fields against its leaf, and checks the checkpoint's signature. Text may be missing only where an erasure covers it. A key counts only for the events before the one that retired it.

Examples:

	cadastre audit verify history.jsonl --key "$(cat world.key)" --checkpoint monday.checkpoint
	cadastre audit verify history.jsonl --key "$(cat world.key)" --key "$(cat new.key)" --checkpoint monday.checkpoint`
}

func (c *verifyCommand) Run(ctx context.Context) error {
	// A shell gives an empty value for a variable that is not set, which must not turn a check off.
	isEmpty := func(value string) bool { return strings.TrimSpace(value) == "" }
	switch {
	case slices.ContainsFunc(c.Key, isEmpty):
		return errors.New("--key is empty")
	case c.Checkpoint != nil && isEmpty(*c.Checkpoint):
		return errors.New("--checkpoint is empty")
	}
	return withText(c.File, func(from *bufio.Reader) error { return c.verify(ctx, from, os.Stdout) })
}

func (c *verifyCommand) verify(ctx context.Context, from *bufio.Reader, out io.Writer) error {
	var given []string
	for _, key := range c.Key {
		given = append(given, strings.TrimSpace(key))
	}
	h, checkpoint, err := readHeading(from, given...)
	if err != nil {
		return err
	}
	x, export := examination{checkpoint: checkpoint}, signed{checkpoint, strings.TrimSpace(h.Key)}
	var saved *signed
	if c.Checkpoint != nil {
		saved = new(signed)
		if err := withText(*c.Checkpoint, func(from *bufio.Reader) (err error) {
			*saved, err = readSaved(from, append([]string{export.key}, given...))
			return err
		}); err != nil {
			return fmt.Errorf("against --checkpoint: %w", err)
		}
		x.saved = &saved.Checkpoint
	}
	var keys keyChain
	var badRotation error
	err = x.run(ctx, from, func(e *world.Event) bool {
		badRotation = keys.add(e)
		return badRotation == nil
	})
	if err := cmp.Or(err, badRotation, keys.check(export, saved, given)); err != nil {
		return err
	}

	fmt.Fprintf(out, "Verified %d events of %s.\n", checkpoint.Size, checkpoint.Origin)
	if x.erased > 0 {
		fmt.Fprintf(out, "The text of %d is erased, each by an erasure in this history.\n", x.erased)
	}
	if saved != nil {
		fmt.Fprintf(out, "They extend the saved checkpoint, of %d events.\n", saved.Size)
		if _, retired := keys.retired[saved.key]; !retired && saved.key != export.key {
			fmt.Fprintln(out, "Another key signed that one, and no event ties the two keys, so nothing here shows which is the newer.")
		}
	}
	for _, r := range keys.rotations {
		if r.Endorsement != "" {
			fmt.Fprintf(out, "Event %d rotated the key, and the old key endorses the new.\n", r.seq)
		} else {
			fmt.Fprintf(out, "Event %d replaced a key that was said to be lost, and so does not endorse the new.\n", r.seq)
		}
	}
	switch len(given) {
	case 0:
		fmt.Fprintf(out, "The signature was checked only against the file's own key, which whoever wrote the file could choose. "+
			"Give --key with one that you got yourself. The file's is:\n%s\n", h.Key)
	case 1:
		fmt.Fprintln(out, "The checkpoint is signed by the key that you gave.")
	default:
		fmt.Fprintln(out, "The checkpoint is signed by one of the keys that you gave.")
	}
	return nil
}
